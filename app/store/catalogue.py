"""Names, versions and aliases, and the file that each version is in."""

from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager, suppress

from pydantic import BaseModel, Field
from sqlalchemy import Connection, func, select

from app.errors import ConflictError, NotFoundError, OutageError, StorageError
from app.store import job_records
from app.store.mirror import Mirror
from app.store.sql import tables
from app.store.sql.database import Database
from app.store.sql.tables import alias_history, aliases, loose_files, names, timestamp
from app.store.versions import Saved, Version, matching, name_in, read_versions

_MAX_REMEMBERED = 10_000
_MOVES_KEPT = 1_000  # of each alias
_NOBODY = ""  # owns the loose files that any worker may delete


class AliasMove(BaseModel):
    version: int
    at: str | None = Field(description="In ISO 8601. Null if release 0.1 set it.")


class Catalogue:
    """Only `peek` and `file_sizes` never wait for the database."""

    def __init__(self, database: Database, mirror: Mirror, worker: str) -> None:
        self._database, self._mirror, self._worker = database, mirror, worker

    def peek(self, reference: str) -> Version | None:
        """What the reference stands for, as far as this worker has heard."""
        snapshot = self._mirror.latest()
        version = snapshot.resolved.get(reference)
        if version is None:
            if len(snapshot.resolved) >= _MAX_REMEMBERED:
                snapshot.resolved.clear()
            with suppress(NotFoundError):
                version = snapshot.resolved[reference] = matching(snapshot.by_name, reference)[0]
        return version

    def resolve(self, reference: str) -> Version:
        """The version that `name`, `name@3` or `name@alias` stands for at this moment."""
        return matching(self._mirror.refresh().by_name, reference)[0]

    def page(
        self, name: str | None, search: str = "", limit: int | None = None, offset: int = 0
    ) -> tuple[list[Version], int]:
        """Some versions, by name and then number, and how many there are in all.

        Each word of `search` must be part of a version's search text or of one of its aliases, in any case.
        """
        by_name, words = self._mirror.refresh().by_name, search.casefold().split()
        found = [
            version
            for each in (sorted(by_name) if name is None else [name])
            for version in reversed(by_name.get(each, []))
            if all(word in " ".join([version.search_text, *version.aliases]).casefold() for word in words)
        ]
        return found[offset:][:limit], len(found)

    def file_sizes(self) -> dict[str, int]:
        every = self._mirror.latest().by_name.values()
        return {version.saved.file: version.saved.file_bytes for versions in every for version in versions}

    def add(
        self, name: str, saved: Saved, outline: str, keywords: list[str], job_id: str | None = None
    ) -> Version:
        """The job succeeds in the same transaction, so that a cancelled one never leaves a model."""
        with self._change(name) as db:
            if db.scalar(select(loose_files.c.worker).filter_by(file=saved.file)) != self._worker:
                raise OutageError("This replica was out of touch for too long. Send the request again.")
            db.execute(loose_files.delete().filter_by(file=saved.file))
            row = {
                **saved._asdict(),
                "has_sample": int(saved.has_sample),
                "created": timestamp(),
                "outline": outline,
                "search_text": " ".join([name, *keywords]).casefold(),
            }
            db.execute(tables.versions.insert().values(name=name, version=_next_number(db, name), **row))
            version = _matching(db, name)[0]
            if job_id:
                job_records.succeed(db, job_id, version)
        return version

    def remove(self, reference: str, *, every_version: bool) -> list[str]:
        """Return the files that are now loose."""
        with self._change(name_in(reference)) as db:
            versions = _matching(db, reference)
            _refuse_unsafe_removal(versions, every_version)
            files = [version.saved.file for version in versions]
            for file in files:
                db.execute(tables.versions.delete().filter_by(file=file))
                db.execute(loose_files.insert().values(file=file, worker=_NOBODY))
        return files

    def set_alias(
        self, name: str, alias: str, number: int, check: Callable[[Version, Version], None]
    ) -> None:
        """`check` is given the alias's present version, if it has one, and the new one. It may refuse."""
        with self._change(name) as db:
            by_name = read_versions(db, [name])
            [version] = matching(by_name, f"{name}@{number}")
            taken = {other: each for each in by_name[name] for other in each.aliases}
            if alias not in taken:
                _refuse_lookalike(name, alias, taken)
            elif taken[alias].number == number:
                return
            else:
                check(taken[alias], version)
            db.execute(aliases.delete().filter_by(name=name, alias=alias))
            db.execute(aliases.insert().values(name=name, alias=alias, version=number))
            _record_move(db, name, alias, number)

    def alias_history(self, name: str, alias: str) -> list[AliasMove]:
        """Newest first, so the first is where the alias points now."""
        moves = alias_history.select().filter_by(name=name, alias=alias)
        with self._database.read() as db:
            _matching(db, f"{name}@{alias}")
            rows = db.execute(moves.order_by(alias_history.c.number.desc()))
            return [AliasMove(version=row.version, at=row.at) for row in rows]

    def remove_alias(self, name: str, alias: str) -> None:
        with self._change(name) as db:
            _matching(db, f"{name}@{alias}")
            db.execute(aliases.delete().filter_by(name=name, alias=alias))

    # A loose file is one that a worker is writing or deleting. Only those are ever cleaned up after a
    # crash, so a lost or outdated catalogue cannot cost a model's file.

    def note_loose(self, file: str) -> None:
        with self._database.write() as db:
            db.execute(loose_files.insert().values(file=file, worker=self._worker))

    def forget_loose(self, files: list[str]) -> None:
        with self._database.write() as db:
            for file in files:
                db.execute(loose_files.delete().filter_by(file=file))

    def abandoned_files(self, is_alive: Callable[[str], bool], in_hand: Container[str]) -> list[str]:
        """The loose files that can never become a version. `in_hand` has those that this worker is adding."""

        def is_abandoned(file: str, worker: str) -> bool:
            if worker == self._worker:
                return file not in in_hand
            return worker == _NOBODY or not is_alive(worker)

        with self._database.read() as db:
            loose = db.execute(loose_files.select()).all()
        if not (files := [row.file for row in loose if is_abandoned(row.file, row.worker)]):
            return []
        # Taken from their owner first: it may have added them since, or be alive after all and about to.
        with self._database.write() as db:
            disown = loose_files.update().values(worker=_NOBODY)
            return [file for file in files if db.execute(disown.filter_by(file=file)).rowcount]

    @contextmanager
    def _change(self, name: str) -> Iterator[Connection]:
        with self._database.write() as db:
            yield db
            self._mirror.announce(db, name)
        with suppress(StorageError):  # the change is made, and the next poll will find it
            self._mirror.refresh()


def _matching(db: Connection, reference: str) -> list[Version]:
    return matching(read_versions(db, [name_in(reference)]), reference)


def _next_number(db: Connection, name: str) -> int:
    """A name outlives its versions, so that no number is used twice."""
    last: int | None = db.scalar(select(names.c.last_version).filter_by(name=name))
    if last is None:
        db.execute(names.insert().values(name=name, last_version=1, revision=0))
        return 1
    db.execute(names.update().filter_by(name=name).values(last_version=last + 1))
    return last + 1


def _record_move(db: Connection, name: str, alias: str, version: int) -> None:
    key, number = {"name": name, "alias": alias}, alias_history.c.number
    last = db.scalar(select(func.max(number)).filter_by(**key)) or 0
    db.execute(alias_history.insert().values(**key, number=last + 1, version=version, at=timestamp()))
    db.execute(alias_history.delete().filter_by(**key).where(number <= last + 1 - _MOVES_KEPT))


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
