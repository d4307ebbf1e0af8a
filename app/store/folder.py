"""Opens the data folder, and gives up its reserve when the disk is full."""

import sqlite3
from pathlib import Path

from app.errors import StorageError
from app.store.artifacts import ModelFiles
from app.store.catalogue import Catalogue
from app.store.database import Database
from app.store.job_records import JobRecords
from app.store.traffic import TrafficRecords
from app.store.workers import Workers


class DataFolder:
    def __init__(self, path: Path) -> None:
        try:
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.files = ModelFiles(path / "models")
            self.files.release_reserve()  # merely opening the catalogue takes room
            self.workers = Workers(path / "workers")
            self._database = Database(path / "catalogue.sqlite")
            self.catalogue = Catalogue(self._database, path / "revision", self.workers.own_id)
        except (OSError, sqlite3.Error) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise StorageError(f"The data folder {path} cannot be used ({cause}). See --data-dir.") from error
        self.files.hold_reserve()
        self.jobs = JobRecords(self._database, self.workers.own_id)
        self.traffic = TrafficRecords(self._database)

    def close(self) -> None:
        self._database.close()
        self.workers.leave()
        self.files.hold_reserve()  # with the room that closing has freed, for the next start
