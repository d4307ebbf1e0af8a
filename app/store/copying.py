"""Copies a catalogue and its files to another place, while a service may go on changing them."""

import secrets
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table

import engine
from app.errors import ConflictError, DamagedModelError
from app.store import job_records
from app.store.artifacts import ModelFiles
from app.store.location import Location
from app.store.sql import tables
from app.store.sql.sqlite import back_up
from app.store.versions import Version, read_versions
from engine.errors import ModelFileError

_MOST_SECONDS = 600
_OF_RUNNING_WORKERS = {tables.revision, tables.loose_files, tables.heartbeats}


class _Dump(NamedTuple):
    rows: dict[Table, list[dict[str, Any]]]
    versions: dict[str, Version]  # by file


def copy_store(source: Location, target: Location) -> list[Version]:
    """The target's catalogue must be empty. It is filled in one transaction, once all files are there."""
    dump = _dump(source, target.data_dir)
    target.make_folders()
    with closing(target.open_database(_MOST_SECONDS)) as database:
        with database.read() as db:
            _require_empty(db)
        dump = _copy_files(source, target, dump)
        with database.write() as db:
            _require_empty(db)
            db.execute(tables.jobs.delete())
            for table, rows in dump.rows.items():
                if rows:
                    db.execute(table.insert(), rows)
            job_records.fail_open(db)
            db.execute(tables.revision.update().values(number=secrets.randbits(63)))
    return list(dump.versions.values())


def _dump(source: Location, scratch: Path) -> _Dump:
    with ExitStack() as stack:
        if isinstance(source.database, Path):  # opening the original would migrate it under its service
            scratch.mkdir(mode=0o700, parents=True, exist_ok=True)
            copy = Path(stack.enter_context(TemporaryDirectory(dir=scratch)), "catalogue.sqlite")
            back_up(source.database, copy)
            source = replace(source, database=copy)
        db = stack.enter_context(stack.enter_context(closing(source.open_database(_MOST_SECONDS))).read())
        kept = [table for table in tables.metadata.sorted_tables if table not in _OF_RUNNING_WORKERS]
        return _Dump(
            {table: [dict(row) for row in db.execute(table.select()).mappings()] for table in kept},
            {version.saved.file: version for each in read_versions(db).values() for version in each},
        )


def _copy_files(source: Location, target: Location, dump: _Dump) -> _Dump:
    """Return a dump whose files are all in the target: a later one, if a version was deleted meanwhile."""
    if source.storage == target.storage:
        return dump
    source_files, target_files, copied = source.open_files(), target.open_files(), set[str]()
    while waiting := [version for file, version in dump.versions.items() if file not in copied]:
        for version in waiting:
            try:
                _copy_version(source_files, target_files, version)
            except (OSError, ModelFileError) as error:
                dump = _dump(source, target.data_dir)
                if version.saved.file not in dump.versions:
                    break
                raise DamagedModelError(
                    f"The model {version.id} is damaged. Restore the files {version.saved.file}.*, "
                    "or delete this version, and copy again."
                ) from error
            copied.add(version.saved.file)
    for file in copied - dump.versions.keys():
        target_files.delete(file)
    return dump


def _copy_version(source: ModelFiles, target: ModelFiles, version: Version) -> None:
    def read(files: ModelFiles) -> tuple[bytes, bytes | None]:
        with files.open_model(version.saved) as file:
            return file.read(), files.read_sample(version.saved)

    content, sample = read(source)
    model = engine.load_model(content)  # a damaged file must not pass for a backup
    if sample is not None:
        engine.load_sample(sample, model)
    try:  # an earlier copy may have left it, or the two addresses may be one place
        is_there = read(target) == (content, sample)
    except OSError:
        is_there = False
    if not is_there:
        target.write(version.saved.file, content, sample)


def _require_empty(db: Connection) -> None:
    if db.execute(tables.names.select().limit(1)).first():
        raise ConflictError(
            "The target has held models already. Copy into a new folder or an empty database."
        )
