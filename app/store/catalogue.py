"""Names, versions and aliases, and the file that each version is in."""

import mmap
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from app.errors import ConflictError, NotFoundError
from app.store.database import Database, timestamp
from app.store.job_records import OPEN
from engine.errors import CancelledError

NAME = r"[A-Za-z0-9_-]{1,64}"
ALIAS = r"[A-Za-z][A-Za-z0-9_-]{0,63}"
_REFERENCE = re.compile(rf"(?P<name>{NAME})(?:@(?:(?P<version>[0-9]{{1,18}})|(?P<alias>{ALIAS})))?")
_MAX_REMEMBERED = 10_000
_MOVES_KEPT = 1_000  # of each alias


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


class Move(NamedTuple):
    """An alias was pointed at a version."""

    version: int
    at: str | None  # None for an alias that is older than the history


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

    def page(
        self, name: str | None, search: str = "", limit: int = 2**62, offset: int = 0
    ) -> tuple[list[Version], int]:
        """Some versions, by name and then number, and how many there are in all.

        Each word of `search` must be part of a version's search text or of one of its aliases, in any case.
        """
        has_word = """(instr(search_text, ?) OR EXISTS (SELECT 1 FROM aliases
            WHERE aliases.name = versions.name AND aliases.version = versions.version
            AND instr(lower(alias), ?)))"""
        words = search.casefold().split()
        chosen = " AND ".join(["FROM versions WHERE name = coalesce(?, name)", *[has_word] * len(words)])
        values = [name, *(word for word in words for _ in range(2))]
        with self._database.read() as db:
            [total] = db.execute(f"SELECT count(*) {chosen}", values).fetchone()
            rows = db.execute(
                f"SELECT * {chosen} ORDER BY name, version LIMIT ? OFFSET ?", [*values, limit, offset]
            )
            return [_version(db, row) for row in rows], total

    def file_sizes(self) -> dict[str, int]:
        with self._database.read() as db:
            return dict(db.execute("SELECT file, file_bytes FROM versions").fetchall())

    def add(
        self, name: str, saved: Saved, outline: str, keywords: list[str], job_id: str | None = None
    ) -> Version:
        """The job succeeds in the same transaction, so that a cancelled one never leaves a model."""
        created, search_text = timestamp(), " ".join([name, *keywords]).casefold()
        with self._change() as db:
            # A name outlives its versions, so that no number is used twice.
            db.execute("INSERT OR IGNORE INTO names VALUES (?, 0)", [name])
            db.execute("UPDATE names SET last_version = last_version + 1 WHERE name = ?", [name])
            db.execute(
                "INSERT INTO versions SELECT name, last_version, ?, ?, ?, ?, ?, ? FROM names WHERE name = ?",
                [*saved, created, outline, search_text, name],
            )
            db.execute("DELETE FROM loose_files WHERE file = ?", [saved.file])
            [version] = _matching(db, name, limit=1)
            succeed = f"""UPDATE jobs SET state = 'succeeded', progress = 1, model = ?, name = ?,
                started = coalesce(started, created), ended = ? WHERE id = ? AND {OPEN}"""
            if job_id and not db.execute(succeed, [version.id, name, created, job_id]).rowcount:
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

    def set_alias(
        self, name: str, alias: str, number: int, check: Callable[[Version, Version], None]
    ) -> None:
        """`check` is given the alias's present version, if it has one, and the new one. It may refuse."""
        with self._change() as db:
            [version] = _matching(db, f"{name}@{number}")
            taken = dict(db.execute("SELECT alias, version FROM aliases WHERE name = ?", [name]).fetchall())
            if alias not in taken:
                _refuse_lookalike(name, alias, taken)
            elif taken[alias] == number:
                return
            else:
                check(_matching(db, f"{name}@{alias}")[0], version)
            db.execute("INSERT OR REPLACE INTO aliases VALUES (?, ?, ?)", [name, alias, number])
            _record_move(db, name, alias, number)

    def alias_history(self, name: str, alias: str) -> list[Move]:
        """Newest first, so the first is where the alias points now."""
        moves = "SELECT version, at FROM alias_history WHERE name = ? AND alias = ? ORDER BY number DESC"
        with self._database.read() as db:
            _matching(db, f"{name}@{alias}")
            return [Move(*row) for row in db.execute(moves, [name, alias])]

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


def _record_move(db: sqlite3.Connection, name: str, alias: str, version: int) -> None:
    own, key = "FROM alias_history WHERE name = ? AND alias = ?", [name, alias]
    [number] = db.execute(f"SELECT coalesce(max(number), 0) + 1 {own}", key).fetchone()
    db.execute("INSERT INTO alias_history VALUES (?, ?, ?, ?, ?)", [*key, number, version, timestamp()])
    db.execute(f"DELETE {own} AND number <= ?", [*key, number - _MOVES_KEPT])


def _refuse_lookalike(name: str, alias: str, taken: Iterable[str]) -> None:
    for other in taken:
        if other.lower() == alias.lower():
            raise ConflictError(
                f"{name!r} has the alias {other!r}, which differs from {alias!r} only in case. "
                "Move that one, or choose another word."
            )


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
