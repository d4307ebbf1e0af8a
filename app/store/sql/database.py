"""Transactions that mean the same in every kind of database."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DBAPIError, IntegrityError

from app.errors import OutageError, StorageError
from app.store.sql import tables

AWAY = "The catalogue's database does not answer. Try again shortly."


class Database(ABC):
    def __init__(self, engine: Engine, most_seconds: float) -> None:
        self._engine, self._most_seconds, self._write_lock = engine, most_seconds, threading.Lock()

    def read(self) -> AbstractContextManager[Connection]:
        """One consistent view, which waits for no write."""
        return self._transaction(writes=False)

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """Writes run one at a time, over all replicas, and are on the disk when the block ends.

        After an `OutageError` it is not known whether the transaction was committed.
        """
        with self.turn(self._write_lock), self._transaction(writes=True) as db:
            yield db

    @contextmanager
    def turn(self, lock: threading.Lock) -> Iterator[None]:
        """Hold `lock`, unless those ahead are stuck on the database."""
        if not lock.acquire(timeout=self._most_seconds):
            raise OutageError(AWAY)
        try:
            yield
        finally:
            lock.release()

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self, writes: bool) -> Iterator[Connection]:
        try:
            with self._begin(writes) as db:
                yield db
                db.commit()
        except IntegrityError:
            raise
        except DBAPIError as error:
            raise self._explain(error) from None  # the driver's own words may hold credentials

    def _prepare(self) -> None:
        """Make the tables, or bring them up to this release's format."""
        with self.write() as db:
            found = self._format(db)
            if found > tables.FORMAT_VERSION:
                raise StorageError(
                    f"The catalogue has format {found}, and this release reads up to "
                    f"{tables.FORMAT_VERSION}. Upgrade Weald."
                )
            if found < tables.FORMAT_VERSION:
                tables.metadata.create_all(db, checkfirst=found > 0)  # at first, one that exists is not ours
                self._upgrade(db, found)
            if found == 0:
                db.execute(tables.revision.insert().values(number=0))

    @abstractmethod
    def _begin(self, writes: bool) -> AbstractContextManager[Connection]: ...

    @abstractmethod
    def _explain(self, error: DBAPIError) -> StorageError: ...

    @abstractmethod
    def _format(self, db: Connection) -> int:
        """0 for an empty database."""

    @abstractmethod
    def _upgrade(self, db: Connection, found: int) -> None:
        """Migrate from an older format, if there was one, and record the present one."""
