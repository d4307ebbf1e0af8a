"""Opens the catalogue and the files for one worker, and keeps it in touch with the others."""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from app.errors import StorageError
from app.store.catalogue import Catalogue
from app.store.heartbeats import BEAT_SECONDS, Heartbeats
from app.store.job_records import JobRecords
from app.store.location import Location
from app.store.mirror import Mirror
from app.store.traffic import TrafficRecords
from app.store.workers import Workers
from app.telemetry.logs import log_failure

_POLL_SECONDS = 0.25


class Store:
    def __init__(self, location: Location) -> None:
        # The workers that share a SQLite file find each other beside it.
        home = location.database.parent if isinstance(location.database, Path) else None
        try:
            location.make_folders()
            self.files = location.open_files()
            self.files.release_reserve()  # merely opening the catalogue takes room
            self.workers = Workers((home or location.data_dir) / "workers")
            self._database = database = location.open_database()
            mirror = Mirror(database, home and home / "revision")
        except OSError as error:
            is_own = Path(error.filename or location.data_dir).is_relative_to(location.data_dir)
            raise StorageError(
                f"The data folder {location.data_dir} cannot be used ({error.strerror}). See --data-dir."
                if is_own
                else f"{error.filename} cannot be used ({error.strerror})."
            ) from error
        self.files.hold_reserve()
        own_id = self.workers.own_id
        self.catalogue = Catalogue(database, mirror, own_id)
        self.jobs = JobRecords(database, own_id)
        self.traffic = TrafficRecords(database)
        self._heartbeats = None if home else Heartbeats(database, own_id)
        self.is_alive = (self._heartbeats or self.workers).is_alive
        self._closing = threading.Event()
        self._threads: list[threading.Thread] = []
        if self._heartbeats:
            self._repeat("poll", mirror.refresh, _POLL_SECONDS)
            self._repeat("heartbeat", self._heartbeats.beat, BEAT_SECONDS)

    def close(self) -> None:
        self._closing.set()
        for thread in self._threads:
            thread.join()
        if self._heartbeats:
            with suppress(StorageError):  # the others will then notice the silence
                self._heartbeats.leave()
        self._database.close()
        self.workers.leave()
        self.files.hold_reserve()  # with the room that closing has freed, for the next start

    def _repeat(self, name: str, step: Callable[[], object], seconds: float) -> None:
        def run() -> None:
            while not self._closing.wait(seconds):
                try:
                    with suppress(StorageError):  # the database has logged it
                        step()
                except Exception as error:
                    log_failure(f"The {name}", error)

        self._threads.append(threading.Thread(target=run, name=name, daemon=True))
        self._threads[-1].start()
