"""The SQLite file behind the catalogue and the jobs: its layout, its transactions and its format version."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock

from app.errors import StorageError

# Entry n takes the database from format n to n + 1. A release appends here, and never edits an entry.
_MIGRATIONS = [
    """
    CREATE TABLE revision (number INTEGER NOT NULL);
    INSERT INTO revision VALUES (0);
    CREATE TABLE names (name TEXT PRIMARY KEY, last_version INTEGER NOT NULL);
    CREATE TABLE versions (
        name TEXT NOT NULL, version INTEGER NOT NULL, file TEXT NOT NULL UNIQUE,
        file_bytes INTEGER NOT NULL, has_sample INTEGER NOT NULL,
        created TEXT NOT NULL, outline TEXT NOT NULL,
        PRIMARY KEY (name, version)
    );
    CREATE TABLE aliases (
        name TEXT NOT NULL, alias TEXT NOT NULL, version INTEGER NOT NULL,
        PRIMARY KEY (name, alias), FOREIGN KEY (name, version) REFERENCES versions
    );
    CREATE TABLE loose_files (file TEXT PRIMARY KEY, worker TEXT NOT NULL);
    CREATE TABLE jobs (
        id TEXT PRIMARY KEY, worker TEXT NOT NULL, state TEXT NOT NULL, progress REAL NOT NULL,
        model TEXT, error TEXT
    );
    """,
    """
    ALTER TABLE versions ADD COLUMN search_text TEXT NOT NULL DEFAULT '';
    UPDATE versions
        SET search_text = casefold(name || ' ' || coalesce(json_extract(outline, '$.target'), ''));
    CREATE TABLE alias_history (
        name TEXT NOT NULL, alias TEXT NOT NULL, number INTEGER NOT NULL, version INTEGER NOT NULL, at TEXT,
        PRIMARY KEY (name, alias, number)
    );
    INSERT INTO alias_history SELECT name, alias, 1, version, NULL FROM aliases;
    ALTER TABLE jobs ADD COLUMN name TEXT;
    ALTER TABLE jobs ADD COLUMN created TEXT;
    ALTER TABLE jobs ADD COLUMN started TEXT;
    ALTER TABLE jobs ADD COLUMN ended TEXT;
    UPDATE jobs SET name = substr(model, 1, instr(model, '@') - 1);
    CREATE TABLE traffic (
        name TEXT NOT NULL, version INTEGER NOT NULL, seconds BIGINT NOT NULL, start BIGINT NOT NULL,
        counts BLOB NOT NULL,
        PRIMARY KEY (name, version, seconds, start),
        FOREIGN KEY (name, version) REFERENCES versions ON DELETE CASCADE
    );
    CREATE TABLE traffic_statuses (
        name TEXT NOT NULL, version INTEGER NOT NULL, published BIGINT NOT NULL, status TEXT NOT NULL,
        PRIMARY KEY (name, version), FOREIGN KEY (name, version) REFERENCES versions ON DELETE CASCADE
    );
    """,
]
FORMAT_VERSION = len(_MIGRATIONS)


class Database:
    """Reads have a connection of their own, so that they never wait for a write to reach the disk."""

    def __init__(self, path: Path) -> None:
        with FileLock(path.with_suffix(".lock")):  # workers start together
            self._writer = _connect(path)
            _migrate(self._writer, path)
        self._reader = _connect(path)
        self._write_lock, self._read_lock = threading.Lock(), threading.Lock()

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        """One consistent view."""
        with self._read_lock, self._reader:
            self._reader.execute("BEGIN")
            yield self._reader

    @contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        """One transaction, which is on the disk when the block ends."""
        try:
            with self._write_lock, self._writer:
                self._writer.execute("BEGIN IMMEDIATE")
                yield self._writer
        except sqlite3.OperationalError as error:
            raise StorageError(f"The catalogue could not be written ({error}). Nothing changed.") from error

    def close(self) -> None:
        with self._write_lock, self._read_lock:
            self._reader.close()
            self._writer.close()


def timestamp() -> str:
    """Now, as the catalogue writes it."""
    return datetime.now(UTC).isoformat(timespec="seconds")


def _connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
    connection.row_factory = sqlite3.Row
    connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON")
    return connection


def _migrate(connection: sqlite3.Connection, path: Path) -> None:
    [found] = connection.execute("PRAGMA user_version").fetchone()
    if found > FORMAT_VERSION:
        raise StorageError(
            f"{path} has format {found}, and this release reads up to {FORMAT_VERSION}. Upgrade Weald."
        )
    connection.create_function("casefold", 1, str.casefold)  # SQLite's lower() knows only ASCII
    for number in range(found, FORMAT_VERSION):
        connection.executescript(f"BEGIN; {_MIGRATIONS[number]} PRAGMA user_version = {number + 1}; COMMIT")
