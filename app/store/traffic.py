"""What each version has been asked, as counts that all workers add to. No row is kept."""

import sqlite3
import zlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.store.catalogue import Version
from app.store.database import Database

Floats = NDArray[np.float64]

HOUR, DAY, _EVER = 3_600, 86_400, 2**62
# Each request is counted in a period of every length, in seconds. So many of each are kept, newest first.
_PERIODS_KEPT = {HOUR: 49, DAY: 91, _EVER: 1}
_OF_VERSION = "name = ? AND version = ?"


class Total(NamedTuple):
    counts: Floats | None  # None if nothing was counted
    since: int  # where the first period starts, in seconds since 1970. 0 stands for all traffic


class TrafficRecords:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, counted: list[tuple[Version, Floats]], now: float) -> None:
        """All or nothing. The counts of a version that has been deleted are dropped."""
        with self._database.write() as db:
            for version, counts in counted:
                if _exists(db, version):
                    for seconds in _PERIODS_KEPT:
                        _add_to_period(db, version, seconds, counts, now)

    def total(self, version: Version, since: float | None, now: float) -> Total:
        """From the start of the shortest period that is still kept and has `since` in it."""
        since = max(since or 0, 0)
        seconds = next(seconds for seconds in _PERIODS_KEPT if _oldest_start(seconds, now) <= since)
        start = int(since // seconds * seconds)
        with self._database.read() as db:
            rows = db.execute(
                f"SELECT counts FROM traffic WHERE {_OF_VERSION} AND seconds = ? AND start >= ?",
                [version.name, version.number, seconds, start],
            ).fetchall()
        return Total(np.sum([_unpack(row[0]) for row in rows], axis=0) if rows else None, start)

    def publish(self, statuses: list[tuple[Version, str]], now: float) -> None:
        """Replace each version's status, a JSON text that any worker can report without the model."""
        with self._database.write() as db:
            for version, status in statuses:
                if _exists(db, version):
                    key = [version.name, version.number]
                    db.execute(f"DELETE FROM traffic_statuses WHERE {_OF_VERSION}", key)
                    db.execute("INSERT INTO traffic_statuses VALUES (?, ?, ?, ?)", [*key, int(now), status])

    def statuses(self, limit: int) -> list[tuple[str, int, int, str]]:
        """The name, number, time and status of the versions that were last asked."""
        latest = "SELECT * FROM traffic_statuses ORDER BY published DESC, name, version LIMIT ?"
        with self._database.read() as db:
            return [tuple(row) for row in db.execute(latest, [limit])]


def _exists(db: sqlite3.Connection, version: Version) -> bool:
    found = db.execute(f"SELECT 1 FROM versions WHERE {_OF_VERSION}", [version.name, version.number])
    return found.fetchone() is not None


def _add_to_period(db: sqlite3.Connection, version: Version, seconds: int, more: Floats, now: float) -> None:
    """It reads and then writes, so no other writer may come between."""
    periods, key = f"{_OF_VERSION} AND seconds = ?", [version.name, version.number, seconds]
    start = int(now // seconds * seconds)
    row = db.execute(f"SELECT counts FROM traffic WHERE {periods} AND start = ?", [*key, start]).fetchone()
    if row is None:
        db.execute(f"DELETE FROM traffic WHERE {periods} AND start < ?", [*key, _oldest_start(seconds, now)])
        db.execute("INSERT INTO traffic VALUES (?, ?, ?, ?, ?)", [*key, start, _pack(more)])
    else:
        counts = _pack(_unpack(row[0]) + more)
        db.execute(f"UPDATE traffic SET counts = ? WHERE {periods} AND start = ?", [counts, *key, start])


def _oldest_start(seconds: int, now: float) -> int:
    return (int(now // seconds) - _PERIODS_KEPT[seconds] + 1) * seconds


def _pack(counts: Floats) -> bytes:
    return zlib.compress(counts.astype("<f8").tobytes(), 1)


def _unpack(packed: bytes) -> Floats:
    return np.frombuffer(zlib.decompress(packed), "<f8")
