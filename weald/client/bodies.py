"""A request's body: frames and arrays in Parquet, files as they are, and lists of rows in JSON."""

import datetime as dt
import io
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from decimal import Decimal
from pathlib import Path
from typing import IO, Any

import numpy as np
import orjson
import polars as pl

from weald.frames import as_labels, as_polars


@contextmanager
def table_request(table: Any, fields: dict[str, Any], validation: Any = None) -> Iterator[dict[str, Any]]:
    """httpx's arguments. Any file stays open within the block."""
    fields = {name: as_labels(value) for name, value in fields.items() if value is not None}
    if isinstance(table, list | tuple) and validation is None:
        yield {"content": _json(fields | {"rows": table})}
        return
    if _is_numbers(table):
        fields["header_row"] = 0  # which says that the names x0, x1, ... are Parquet's need, not the caller's
    with ExitStack() as stack:
        tables = {"file": table, "validation": validation}
        files = {name: _part(rows, stack) for name, rows in tables.items() if rows is not None}
        texts = {
            name: value if isinstance(value, str) else _json(value).decode() for name, value in fields.items()
        }
        yield {"files": files, "data": texts}


def _part(table: Any, stack: ExitStack) -> tuple[str, IO[bytes] | bytes]:
    if isinstance(table, str | os.PathLike):
        return Path(table).name, stack.enter_context(Path(table).expanduser().open("rb"))
    if _is_numbers(table):
        table = pl.DataFrame(table, [f"x{index}" for index in range(table.shape[1])], orient="row")
    if not isinstance(table := as_polars(table), pl.DataFrame):
        return "rows.json", _json({"rows": table})
    if pl.Object in table.dtypes:  # a column of Parquet has one type
        return "rows.json", _json({"columns": table.columns, "rows": table.rows()})
    table.write_parquet(content := io.BytesIO(), statistics=False)
    return "rows.parquet", content


def _is_numbers(table: Any) -> bool:
    return type(table) is np.ndarray and table.ndim == 2 and table.dtype.kind in "iuf"


def _json(value: Any) -> bytes:
    return orjson.dumps(value, _plain, orjson.OPT_NON_STR_KEYS)


def _plain(value: Any) -> Any:
    match value:
        case pl.Series():
            return value.to_list()
        case np.ndarray() | np.generic():
            return value.tolist()
        case dt.date():  # pandas' own kind
            return value.isoformat()
        case dt.timedelta():
            return value.total_seconds()
        case Decimal():
            return float(value)
    raise TypeError
