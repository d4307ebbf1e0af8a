"""Names, versions and aliases, and the file that each version is in."""

import mmap
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from app.errors import ConflictError, NotFoundError
from app.store.database import Database
from app.store.job_records import OPEN
from engine.errors import CancelledError

NAME = r"[A-Za-z0-9_-]{1,64}"
ALIAS = r"[A-Za-z][A-Za-z0-9_-]{0,63}"
_REFERENCE = re.compile(rf"(?P<name>{NAME})(?:@(?:(?P<version>[0-9]{{1,18}})|(?P<alias>{ALIAS})))?")
_MAX_REMEMBERED = 10_000


class Saved(NamedTuple):
    """A model's files, as they were written."""

    file: str
    file_bytes: int
    has_sample: bool


class Version(NamedTuple):
    id: str
    name: str
    number: int
    aliases: list[str]
    created: str
    saved: Saved
    outline: str  # JSON: enough of the card to list the version without opening its file


class Catalogue:
    """Answers from memory until any worker changes something.

    Each change raises a revision number in the database, and in a file that all workers map into memory.
    The file is written before the commit, so a crash in between can only cause needless look-ups.
    """

    def __init__(self, database: Database, revision_file: Path, worker: str) -> None:
        self._database, self._worker = database, worker
        self._announced = _map_number(revision_file)
        self._remembered: dict[str, tuple[int, Version]] = {}
        with self._database.write() as db:
            self._announced[0] = _revision(db)

    def resolve(self, reference: str) -> Version:
        """The version that `name`, `name@3` or `name@alias` stands for at this moment."""
        known = self._remembered.get(reference)
        if known is None or known[0] != self._announced[0]:
            if len(self._remembered) >= _MAX_REMEMBERED:
                self._remembered.clear()
            with self._database.read() as db:
                known = self._remembered[reference] = (_revision(db), _matching(db, reference, limit=1)[0])
        return known[1]

    def page(self, name: str | None, limit: int = -1, offset: int = 0) -> tuple[list[Version], int]:
        """Some versions, by name and then number, and how many there are in all."""
        chosen = "FROM versions WHERE ?1 IS NULL OR name = ?1"
        with self._database.read() as db:
            [total] = db.execute(f"SELECT count(*) {chosen}", [name]).fetchone()
            rows = db.execute(
                f"SELECT * {chosen} ORDER BY name, version LIMIT ?2 OFFSET ?3", [name, limit, offset]
            )
            return [_version(db, row) for row in rows], total

    def file_sizes(self) -> dict[str, int]:
        with self._database.read() as db:
            return dict(db.execute("SELECT file, file_bytes FROM versions").fetchall())

    def add(self, name: str, saved: Saved, outline: str, job_id: str | None = None) -> Version:
        """The job succeeds in the same transaction, so that a cancelled one never leaves a model."""
        created = datetime.now(UTC).isoformat(timespec="seconds")
        with self._change() as db:
            # A name outlives its versions, so that no number is used twice.
            db.execute("INSERT OR IGNORE INTO names VALUES (?, 0)", [name])
            db.execute("UPDATE names SET last_version = last_version + 1 WHERE name = ?", [name])
            db.execute(
                "INSERT INTO versions SELECT name, last_version, ?, ?, ?, ?, ? FROM names WHERE name = ?",
                [*saved, created, outline, name],
            )
            db.execute("DELETE FROM loose_files WHERE file = ?", [saved.file])
            [version] = _matching(db, name, limit=1)
            succeed = f"UPDATE jobs SET state = 'succeeded', progress = 1, model = ? WHERE id = ? AND {OPEN}"
            if job_id and not db.execute(succeed, [version.id, job_id]).rowcount:
                raise CancelledError("The job was cancelled.")
        return version

    def remove(self, reference: str, *, every_version: bool) -> list[str]:
        """Return the files that are now loose."""
        with self._change() as db:
            versions = _matching(db, reference)
            _refuse_unsafe_removal(versions, every_version)
            files = [version.saved.file for version in versions]
            for file in files:
                db.execute("DELETE FROM versions WHERE file = ?", [file])
                self._note_loose(db, file)
        return files

    def set_alias(self, name: str, alias: str, number: int) -> None:
        with self._change() as db:
            _matching(db, f"{name}@{number}")
            db.execute("INSERT OR REPLACE INTO aliases VALUES (?, ?, ?)", [name, alias, number])

    def remove_alias(self, name: str, alias: str) -> None:
        with self._change() as db:
            _matching(db, f"{name}@{alias}")
            db.execute("DELETE FROM aliases WHERE name = ? AND alias = ?", [name, alias])

    # A loose file is one that a worker is writing or deleting. Only those are ever cleaned up after a
    # crash, so a lost or outdated catalogue cannot cost a model's file.

    def note_loose(self, file: str) -> None:
        with self._database.write() as db:
            self._note_loose(db, file)

    def forget_loose(self, files: list[str]) -> None:
        with self._database.write() as db:
            db.executemany("DELETE FROM loose_files WHERE file = ?", [[file] for file in files])

    def abandoned_files(self, is_alive: Callable[[str], bool]) -> list[str]:
        def loose() -> list[tuple[str, str]]:
            with self._database.read() as db:
                return [tuple(row) for row in db.execute("SELECT file, worker FROM loose_files")]

        dead = {worker for _, worker in loose() if not is_alive(worker)}
        # Read again, since a worker may have added its file to the catalogue just before it died.
        return [file for file, worker in loose() if worker in dead]

    def _note_loose(self, db: sqlite3.Connection, file: str) -> None:
        db.execute("INSERT INTO loose_files VALUES (?, ?)", [file, self._worker])

    @contextmanager
    def _change(self) -> Iterator[sqlite3.Connection]:
        with self._database.write() as db:
            yield db
            db.execute("UPDATE revision SET number = number + 1")
            self._announced[0] = _revision(db)


def _map_number(path: Path) -> "memoryview[int]":
    with path.open("a+b") as file:
        file.write(bytes(max(0, 8 - file.tell())))  # a hole would fault when written on a full disk
        file.flush()
        return memoryview(mmap.mmap(file.fileno(), 8)).cast("q")


def _revision(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT number FROM revision").fetchone()[0])


def _matching(db: sqlite3.Connection, reference: str, limit: int = -1) -> list[Version]:
    """The one version that a number or alias picks, or all those of a bare name, newest first."""
    parts = _REFERENCE.fullmatch(reference)
    if parts is None:
        raise NotFoundError(f"{reference!r:.80} names no model. Write name, name@3 or name@alias.")
    rows = db.execute(
        """SELECT * FROM versions WHERE name = :name AND (:version IS NULL OR version = :version)
        AND (:alias IS NULL OR version = (SELECT version FROM aliases WHERE name = :name AND alias = :alias))
        ORDER BY version DESC LIMIT :limit""",
        {**parts.groupdict(), "limit": limit},
    ).fetchall()
    if not rows:
        raise NotFoundError(f"There is no model {reference!r}. GET /models lists those there are.")
    return [_version(db, row) for row in rows]


def _version(db: sqlite3.Connection, row: sqlite3.Row) -> Version:
    name, number = row["name"], row["version"]
    found = db.execute("SELECT alias FROM aliases WHERE name = ? AND version = ?", [name, number])
    aliases = sorted(alias for [alias] in found)
    saved = Saved(*(row[field] for field in Saved._fields))
    return Version(f"{name}@{number}", name, number, aliases, row["created"], saved, row["outline"])


def _refuse_unsafe_removal(versions: list[Version], every_version: bool) -> None:
    if len(versions) > 1 and not every_version:
        raise ConflictError(
            f"{versions[0].name!r} has {len(versions)} versions. "
            f"Name one, such as {versions[-1].id}, or add ?all=true to delete them all."
        )
    for version in versions:
        if version.aliases:
            raise ConflictError(
                f"The alias {version.aliases[0]!r} points at {version.id}. Move or delete the alias first."
            )
