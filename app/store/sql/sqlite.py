"""The catalogue in a file, for the workers of one host."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from filelock import FileLock
from sqlalchemy import Connection, QueuePool, create_engine
from sqlalchemy.exc import DBAPIError

from app.errors import StorageError
from app.store.sql.database import Database
from app.store.sql.tables import FORMAT_VERSION

_MOST_SECONDS = 30
# Each takes the database to the format that is its key. Tables that it lacked have been made by then.
_MIGRATIONS = {
    2: """
    ALTER TABLE versions ADD COLUMN search_text TEXT NOT NULL DEFAULT '';
    UPDATE versions
        SET search_text = casefold(name || ' ' || coalesce(json_extract(outline, '$.target'), ''));
    INSERT INTO alias_history SELECT name, alias, 1, version, NULL FROM aliases;
    ALTER TABLE jobs ADD COLUMN name TEXT;
    ALTER TABLE jobs ADD COLUMN created TEXT;
    ALTER TABLE jobs ADD COLUMN started TEXT;
    ALTER TABLE jobs ADD COLUMN ended TEXT;
    UPDATE jobs SET name = substr(model, 1, instr(model, '@') - 1);
    """,
    3: """
    ALTER TABLE names ADD COLUMN revision BIGINT NOT NULL DEFAULT 0;
    ALTER TABLE jobs ADD COLUMN number BIGINT NOT NULL DEFAULT 0;
    UPDATE jobs SET number = rowid;
    """,
}


class Sqlite(Database):
    def __init__(self, path: Path) -> None:
        engine = create_engine(
            "sqlite://", creator=partial(_connect, path), poolclass=QueuePool, max_overflow=-1
        )
        super().__init__(engine, _MOST_SECONDS)
        with FileLock(path.with_suffix(".lock")):  # workers start together
            self._prepare()

    @contextmanager
    def _begin(self, writes: bool) -> Iterator[Connection]:
        with self._engine.connect() as db:
            db.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
            yield db

    def _explain(self, error: DBAPIError) -> StorageError:
        return StorageError(f"The catalogue could not be used ({error.orig}). Nothing changed.")

    def _format(self, db: Connection) -> int:
        return int(db.exec_driver_sql("PRAGMA user_version").scalar_one())

    def _upgrade(self, db: Connection, found: int) -> None:
        for number in range(found + 1, FORMAT_VERSION + 1) if found else ():
            for statement in _MIGRATIONS[number].split(";"):
                db.exec_driver_sql(statement)
        db.exec_driver_sql(f"PRAGMA user_version = {FORMAT_VERSION}")


def back_up(path: Path, copy: Path) -> None:
    """A consistent copy of a catalogue that may be in use."""
    try:
        with (
            closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as source,
            closing(sqlite3.connect(copy)) as target,
        ):
            source.backup(target)
    except sqlite3.Error as error:
        raise StorageError(f"The catalogue {path} cannot be read ({error}).") from error


def _connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=_MOST_SECONDS, isolation_level=None, check_same_thread=False)
    connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")
    connection.create_function("casefold", 1, str.casefold)  # SQLite's lower() knows only ASCII
    return connection
