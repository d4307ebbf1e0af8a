"""The present layout of the catalogue. A change here needs a migration for each kind of database."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    Dialect,
    Double,
    ForeignKeyConstraint,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
)

FORMAT_VERSION = 3
metadata = MetaData()


class _Text(TypeDecorator[str]):
    impl, cache_ok = Text, True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "\ufffd")  # which PostgreSQL cannot store


def _key(name: str, kind: Any = _Text) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _required(name: str, kind: Any = _Text, **options: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **options)


def _of_version(on_delete: str | None = None) -> ForeignKeyConstraint:
    columns = ["name", "version"]
    return ForeignKeyConstraint(columns, [f"versions.{column}" for column in columns], ondelete=on_delete)


revision = Table("revision", metadata, _required("number", BigInteger))
names = Table(
    "names", metadata, _key("name"), _required("last_version", BigInteger), _required("revision", BigInteger)
)
versions = Table(
    "versions",
    metadata,
    _key("name"),
    _key("version", BigInteger),
    _required("file", unique=True),
    _required("file_bytes", BigInteger),
    _required("has_sample", BigInteger),
    _required("created"),
    _required("outline"),
    _required("search_text"),
)
aliases = Table(
    "aliases", metadata, _key("name"), _key("alias"), _required("version", BigInteger), _of_version()
)
alias_history = Table(
    "alias_history",
    metadata,
    _key("name"),
    _key("alias"),
    _key("number", BigInteger),
    _required("version", BigInteger),
    Column("at", _Text),
)
loose_files = Table("loose_files", metadata, _key("file"), _required("worker"))
heartbeats = Table("heartbeats", metadata, _key("worker"), _required("beat", BigInteger))
jobs = Table(
    "jobs",
    metadata,
    _key("id"),
    _required("worker"),
    _required("state"),
    _required("progress", Double),
    *(Column(name, _Text) for name in ("model", "error", "name", "created", "started", "ended")),
    _required("number", BigInteger),
)
traffic = Table(
    "traffic",
    metadata,
    _key("name"),
    *(_key(name, BigInteger) for name in ("version", "seconds", "start")),
    _required("counts", LargeBinary),
    _of_version("CASCADE"),
)
traffic_statuses = Table(
    "traffic_statuses",
    metadata,
    _key("name"),
    _key("version", BigInteger),
    _required("published", BigInteger),
    _required("status"),
    _of_version("CASCADE"),
)


def timestamp() -> str:
    """Now, as the catalogue writes it."""
    return datetime.now(UTC).isoformat(timespec="seconds")
