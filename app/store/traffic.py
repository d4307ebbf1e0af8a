"""What each version has been asked, as counts that all workers add to. No row is kept."""

import zlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from app.store.sql.database import Database
from app.store.sql.tables import traffic, traffic_statuses, versions
from app.store.versions import Version

Floats = NDArray[np.float64]

HOUR, DAY, _EVER = 3_600, 86_400, 2**62
# Each request is counted in a period of every length, in seconds. So many of each are kept, newest first.
_PERIODS_KEPT = {HOUR: 49, DAY: 91, _EVER: 1}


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
        periods = select(traffic.c.counts).filter_by(**_key(version), seconds=seconds)
        with self._database.read() as db:
            packed = db.scalars(periods.where(traffic.c.start >= start)).all()
        return Total(np.sum([_unpack(counts) for counts in packed], axis=0) if packed else None, start)

    def publish(self, statuses: list[tuple[Version, str]], now: float) -> None:
        """Replace each version's status, a JSON text that any worker can report without the model."""
        with self._database.write() as db:
            for version, status in statuses:
                if _exists(db, version):
                    key = _key(version)
                    db.execute(traffic_statuses.delete().filter_by(**key))
                    db.execute(traffic_statuses.insert().values(**key, published=int(now), status=status))

    def statuses(self, limit: int) -> list[tuple[str, int, int, str]]:
        """The name, number, time and status of the versions that were last asked."""
        columns = traffic_statuses.c
        latest = traffic_statuses.select().order_by(columns.published.desc(), columns.name, columns.version)
        with self._database.read() as db:
            return [tuple(row) for row in db.execute(latest.limit(limit))]


def _key(version: Version) -> dict[str, Any]:
    return {"name": version.name, "version": version.number}


def _exists(db: Connection, version: Version) -> bool:
    return db.scalar(select(versions.c.file).filter_by(**_key(version))) is not None


def _add_to_period(db: Connection, version: Version, seconds: int, more: Floats, now: float) -> None:
    periods = {**_key(version), "seconds": seconds}
    period = {**periods, "start": int(now // seconds * seconds)}
    packed = db.scalar(select(traffic.c.counts).filter_by(**period))
    if packed is None:
        db.execute(traffic.delete().filter_by(**periods).where(traffic.c.start < _oldest_start(seconds, now)))
        db.execute(traffic.insert().values(**period, counts=_pack(more)))
    else:
        db.execute(traffic.update().filter_by(**period).values(counts=_pack(_unpack(packed) + more)))


def _oldest_start(seconds: int, now: float) -> int:
    return (int(now // seconds) - _PERIODS_KEPT[seconds] + 1) * seconds


def _pack(counts: Floats) -> bytes:
    return zlib.compress(counts.astype("<f8").tobytes(), 1)


def _unpack(packed: bytes) -> Floats:
    return np.frombuffer(zlib.decompress(packed), "<f8")
