"""A worker's copy of all versions and aliases, so that a prediction never waits for the database."""

import mmap
import secrets
import threading
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, select

from app.store.sql import tables
from app.store.sql.database import Database
from app.store.versions import Version, read_versions


class Snapshot(NamedTuple):
    revision: int | None
    revisions: dict[str, int]  # of each name
    by_name: dict[str, list[Version]]
    resolved: dict[str, Version]  # the references that have been looked up in it


class Mirror:
    """Each change gives the catalogue, and the name that it touched, a new revision.

    Revisions are random, so that a database which was restored from a backup never repeats one.
    Workers on one host also find the revision in `revision_file`, which they map into memory. It is written
    before the commit, so a crash in between can only cause needless look-ups. Replicas poll instead.
    """

    def __init__(self, database: Database, revision_file: Path | None) -> None:
        self._database, self._lock = database, threading.Lock()
        self._snapshot = Snapshot(None, {}, {}, {})
        self._announced = _map_number(revision_file) if revision_file else None
        if self._announced is not None:
            with database.write() as db:
                self._announced[0] = _revision(db)
        self.refresh()

    def latest(self) -> Snapshot:
        """Quick enough for the event loop."""
        if self._announced is not None and self._announced[0] != self._snapshot.revision:
            return self.refresh()
        return self._snapshot

    def refresh(self) -> Snapshot:
        with self._database.turn(self._lock), self._database.read() as db:
            old, revision = self._snapshot, _revision(db)
            if revision != old.revision:
                rows = db.execute(select(tables.names.c.name, tables.names.c.revision))
                revisions = {row.name: row.revision for row in rows}
                changed = [name for name, number in revisions.items() if old.revisions.get(name) != number]
                kept = {
                    name: old.by_name[name] for name in old.by_name.keys() & revisions.keys() - {*changed}
                }
                self._snapshot = Snapshot(revision, revisions, kept | read_versions(db, changed), {})
            return self._snapshot

    def announce(self, db: Connection, name: str) -> None:
        revision = secrets.randbits(63)
        db.execute(tables.revision.update().values(number=revision))
        db.execute(tables.names.update().filter_by(name=name).values(revision=revision))
        if self._announced is not None:
            self._announced[0] = revision


def _revision(db: Connection) -> int:
    return int(db.execute(tables.revision.select()).scalar_one())


def _map_number(path: Path) -> memoryview[int]:
    with path.open("a+b") as file:
        file.write(bytes(max(0, 8 - file.tell())))  # a hole would fault when written on a full disk
        file.flush()
        return memoryview(mmap.mmap(file.fileno(), 8)).cast("q")
