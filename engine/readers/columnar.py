"""Reads Parquet and Arrow."""

import os
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import polars as pl
from polars.datatypes import DataTypeClass

from engine.data import ReadOptions, Table
from engine.data.tables.cells import unusable
from engine.data.tables.names import numbered_names
from engine.data.wording import reason
from engine.errors import DataError, WealdError
from engine.limits import Limits
from engine.readers.guards.arrow import checked_arrow_file, checked_arrow_stream
from engine.readers.guards.parquet import check_parquet
from engine.readers.guards.sizes import check_bytes, check_shape

_DAMAGE = (
    *(pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError),
    *(struct.error, LookupError, TypeError, ValueError, OverflowError, RecursionError),  # from measuring
)


# Without these, polars refuses a whole file for a zone such as +05:30, or for one column of intervals.
os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
os.environ.setdefault("POLARS_IMPORT_INTERVAL_AS_STRUCT", "1")
pl.Config.reload_env_vars()


def read_parquet(body: bytes, options: ReadOptions, wanted: Sequence[str], limits: Limits) -> Table:
    with _reading("Parquet"):
        check_parquet(body, limits)
        scan, schema = _scan_parquet(body)
        return _as_table(scan.collect(), schema, options, limits)


def read_parquet_blocks(
    path: Path, options: ReadOptions, limits: Limits, n_cells: int
) -> Iterator[tuple[Table, float]]:
    """Tables of about `n_cells`, each with the share of the file that has been read."""
    with _reading("Parquet"):
        scan, schema = _scan_parquet(path)
        n_rows, step = max(1, scan.select(pl.len()).collect().item()), max(1, n_cells // max(1, len(schema)))
        for start in range(0, n_rows, step):
            table = _as_table(scan.slice(start, step).collect(), schema, options, limits)
            yield replace(table, n_earlier=start), min(1, (start + step) / n_rows)


def _scan_parquet(source: bytes | Path) -> tuple[pl.LazyFrame, pl.Schema]:
    """The columns that can be read, and the schema of all."""
    schema = pl.scan_parquet(source, glob=False).collect_schema()
    asked = {name: _in_microseconds(dtype) for name, dtype in schema.items() if not _obstacle(dtype)}
    casts = pl.ScanCastOptions(datetime_cast="nanosecond-downcast")
    return pl.scan_parquet(
        source, glob=False, schema=asked, extra_columns="ignore", cast_options=casts
    ), schema


def read_arrow_file(body: bytes, options: ReadOptions, wanted: Sequence[str], limits: Limits) -> Table:
    with _reading("Arrow"):
        scan = pl.scan_ipc(checked_arrow_file(body, limits))
        schema = scan.collect_schema()
        readable = [at for at, dtype in enumerate(schema.dtypes()) if not _obstacle(dtype)]
        return _as_table(scan.select(pl.nth(readable)).collect(), schema, options, limits)


def read_arrow_stream(body: bytes, options: ReadOptions, wanted: Sequence[str], limits: Limits) -> Table:
    with _reading("Arrow"):
        frame = pl.read_ipc_stream(checked_arrow_stream(body, limits))
        # Not a query, which would wait for polars' threads behind other requests' large tables.
        readable = pl.DataFrame([cells for cells in frame if not _obstacle(cells.dtype)])
        return _as_table(readable, frame.schema, options, limits)


@contextmanager
def _reading(kind: str) -> Iterator[None]:
    try:
        yield
    except WealdError:
        raise
    except _DAMAGE as error:
        raise DataError(
            f"The {kind} file is damaged or cut short, or of a kind that cannot be read: {reason(error)}."
        ) from None


def _as_table(frame: pl.DataFrame, schema: pl.Schema, options: ReadOptions, limits: Limits) -> Table:
    """A column that is in `schema` but cannot be read keeps its name, and fails only if it is asked for."""
    names, obstacles = schema.names(), list(map(_obstacle, schema.dtypes()))
    check_shape(frame.height, len(names), limits)
    check_bytes(sum(map(_text_bytes, frame)), limits, "The file's text, cell by cell,")
    for cells in frame:
        if cells.dtype == pl.Categorical:
            # polars does not check that a dictionary is UTF-8, but the last of these casts does.
            cells.unique().cast(pl.String).cast(pl.Binary).cast(pl.String)
    if options.header_row == 0 and frame.columns == numbered_names(len(names)):
        return Table.of(frame.to_numpy(), options)  # an array, whose names the format made it invent

    def values(at: int) -> pl.Series:
        if obstacle := obstacles[at]:
            raise unusable(names[at], obstacle)
        return frame.get_column(names[at])

    return replace(Table.from_columns(names, frame.height, values, options), frame=frame)


def _in_microseconds(dtype: pl.DataType) -> pl.DataType:
    """Spark's int96 would be read in nanoseconds, which end in the year 2262."""
    if isinstance(dtype, pl.Datetime) and dtype.time_unit == "ns":
        return pl.Datetime("us", dtype.time_zone)
    return dtype


def _obstacle(dtype: pl.DataType | DataTypeClass) -> str | None:
    """Why a column of this type is not read, if it is not."""
    if isinstance(dtype, pl.BaseExtension):
        return _obstacle(dtype.ext_storage())
    if dtype.is_nested():
        return f"nested values, {dtype!s:.100}"
    try:
        if dtype.is_decimal():
            pl.Series([0]).cast(dtype, strict=False)
    except pl.exceptions.PolarsError as error:
        return f"{dtype} values ({reason(error)})"
    return None


def _text_bytes(cells: pl.Series) -> int:
    """A dictionary lets one long text stand in any number of cells, each of which will get a copy."""
    if isinstance(cells.dtype, pl.BaseExtension):
        return _text_bytes(cells.ext.storage())
    if isinstance(cells.dtype, pl.Categorical | pl.Enum):
        lengths = cells.cat.len_bytes()
    elif cells.dtype in (pl.String, pl.Binary):
        lengths = cells.cast(pl.Binary).bin.size()
    else:
        return 0
    return int(lengths.cast(pl.Int64).sum())
