"""Which replicas are alive. Each raises a number in the database, so no two clocks have to agree."""

import secrets
import time
from collections.abc import Callable

from app.errors import StorageError
from app.store.sql.database import Database
from app.store.sql.tables import heartbeats

BEAT_SECONDS = 1.0
DEAD_SECONDS = 15.0


class Heartbeats:
    def __init__(self, database: Database, worker: str, clock: Callable[[], float] = time.monotonic) -> None:
        self._database, self._worker, self._clock = database, worker, clock
        self._first_seen: dict[tuple[str, int], float] = {}  # by worker and beat
        self._last_look = clock()
        self.beat()

    def beat(self) -> None:
        """Show that this worker lives, and strike off those whose beat has stood still for too long."""
        try:
            with self._database.write() as db:
                db.execute(heartbeats.delete().filter_by(worker=self._worker))
                db.execute(heartbeats.insert().values(worker=self._worker, beat=secrets.randbits(63)))
                for worker in self._silent([tuple(row) for row in db.execute(heartbeats.select())]):
                    db.execute(heartbeats.delete().filter_by(worker=worker))
        except StorageError:
            self._first_seen = {}  # the others may not have got through either
            raise

    def is_alive(self, worker: str) -> bool:
        with self._database.read() as db:
            found = db.execute(heartbeats.select().filter_by(worker=worker)).first()
        return found is not None or worker == self._worker

    def leave(self) -> None:
        with self._database.write() as db:
            db.execute(heartbeats.delete().filter_by(worker=self._worker))

    def _silent(self, beats: list[tuple[str, int]]) -> list[str]:
        now = self._clock()
        seen = self._first_seen if now - self._last_look < DEAD_SECONDS / 3 else {}  # or the database stalled
        self._first_seen, self._last_look = {beat: seen.get(beat, now) for beat in beats}, now
        return [worker for (worker, _), since in self._first_seen.items() if now - since > DEAD_SECONDS]
