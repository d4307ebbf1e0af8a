"""A name's versions as the database has them, and which of them a reference picks."""

import re
from collections import defaultdict
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Table, true

from app.errors import NotFoundError
from app.store.sql import tables

NAME = r"[A-Za-z0-9_-]{1,64}"
ALIAS = r"[A-Za-z][A-Za-z0-9_-]{0,63}"
_REFERENCE = re.compile(rf"({NAME})(?:@(?:([0-9]{{1,18}})|({ALIAS})))?")
_MOST_NAMES_IN_A_QUERY = 500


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
    search_text: str


def read_versions(db: Connection, names: list[str] | None = None) -> dict[str, list[Version]]:
    """Newest first, for at least these names."""

    def chosen(table: Table) -> ColumnElement[bool]:
        return true() if names is None or len(names) > _MOST_NAMES_IN_A_QUERY else table.c.name.in_(names)

    aliases, found = defaultdict(list), defaultdict(list)
    for row in db.execute(tables.aliases.select().where(chosen(tables.aliases))):
        aliases[row.name, row.version].append(row.alias)
    newest_first = tables.versions.select().order_by(tables.versions.c.version.desc())
    for row in db.execute(newest_first.where(chosen(tables.versions))):
        saved = Saved(row.file, row.file_bytes, bool(row.has_sample))
        name, number, own = row.name, row.version, sorted(aliases[row.name, row.version])
        found[name].append(
            Version(f"{name}@{number}", name, number, own, row.created, saved, row.outline, row.search_text)
        )
    return dict(found)


def name_in(reference: str) -> str:
    return reference.partition("@")[0]


def matching(by_name: dict[str, list[Version]], reference: str) -> list[Version]:
    """The one version that a number or alias picks, or all those of a bare name, newest first."""
    parts = _REFERENCE.fullmatch(reference)
    if parts is None:
        raise NotFoundError(f"{reference!r:.80} names no model. Write name, name@3 or name@alias.")
    name, number, alias = parts.groups()
    found = by_name.get(name, [])
    if number:
        found = [version for version in found if version.number == int(number)]
    if alias:
        found = [version for version in found if alias in version.aliases]
    if not found:
        raise NotFoundError(f"There is no model {reference!r}. GET /models lists those there are.")
    return found
