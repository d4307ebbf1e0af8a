"""The catalogue in PostgreSQL, for any number of replicas."""

import os
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from sqlalchemy import URL, Connection, create_engine
from sqlalchemy.exc import DBAPIError

from app.errors import OutageError, StorageError
from app.store.outages import OutageLog
from app.store.sql.database import AWAY, Database
from app.store.sql.tables import FORMAT_VERSION

_CONNECTING = {"connect_timeout": "3", "application_name": "weald"}  # unless the URL says otherwise
_WRITERS_LOCK = int.from_bytes(b"weald")
_BEGIN_READ = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"
# A writer must see what the one before it committed, and must not keep the lock if its replica freezes.
_BEGIN_WRITE = f"""SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '10s'; SELECT pg_advisory_xact_lock({_WRITERS_LOCK})"""


class Postgres(Database):
    def __init__(self, url: URL, most_seconds: float) -> None:
        """A transaction that takes longer than `most_seconds` is given up."""
        secrets = [url.password, *url.normalized_query.get("password", ()), os.environ.get("PGPASSWORD")]
        self._secrets, self._log = list(filter(None, secrets)), OutageLog("The catalogue's database")
        engine = create_engine(
            url.set(drivername="postgresql+psycopg", query={**_CONNECTING, **url.query}),
            connect_args={"prepare_threshold": None},  # a pooler may give each transaction another session
            max_overflow=-1,  # callers are bounded by `_readers` and by the write lock
        )
        super().__init__(engine, most_seconds)
        self._readers: Any = threading.Semaphore(4)
        self._prepare()

    @contextmanager
    def _begin(self, writes: bool) -> Iterator[Connection]:
        with ExitStack() as stack:
            if not writes:
                stack.enter_context(self.turn(self._readers))
            db = stack.enter_context(self._engine.connect())
            for is_retry in False, True:  # a pooled connection may date from before a restart
                stack.enter_context(_deadline(db, self._most_seconds))
                try:
                    db.exec_driver_sql(_BEGIN_WRITE if writes else _BEGIN_READ)
                    break
                except DBAPIError as error:
                    if is_retry or not error.connection_invalidated:
                        raise
                    db.rollback()
            yield db
        if writes:  # a standby, or a server whose disk is full, still answers reads
            self._log.note_success()

    def _explain(self, error: DBAPIError) -> StorageError:
        cause = str(error.orig)
        for secret in self._secrets:
            cause = cause.replace(secret, "***")
        self._log.note_failure(cause.partition("\n")[0])
        return OutageError(AWAY)

    def _format(self, db: Connection) -> int:
        db.exec_driver_sql("CREATE TABLE IF NOT EXISTS weald_format (number INTEGER NOT NULL)")
        return int(db.exec_driver_sql("SELECT coalesce(max(number), 0) FROM weald_format").scalar_one())

    def _upgrade(self, db: Connection, found: int) -> None:
        db.exec_driver_sql(f"INSERT INTO weald_format VALUES ({FORMAT_VERSION})")


@contextmanager
def _deadline(db: Connection, seconds: float) -> Iterator[None]:
    """Cut the connection after `seconds`. The driver would wait for ever on a server that has frozen."""

    def cut() -> None:
        with suppress(OSError):
            line.shutdown(socket.SHUT_RDWR)

    with socket.socket(fileno=socket.dup(db.connection.fileno())) as line:
        timer = threading.Timer(seconds, cut)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
