"""Reads Parquet and Arrow."""

import io
import struct
from collections.abc import Callable, Sequence

import polars as pl

from engine.data import ReadOptions, Table
from engine.errors import DataError, WealdError
from engine.limits import Limits
from engine.readers.guards.arrow import check_arrow_file, check_arrow_stream
from engine.readers.guards.parquet import check_parquet
from engine.readers.guards.sizes import check_bytes, check_shape

_DAMAGE = (
    *(pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError),
    *(struct.error, LookupError, TypeError, ValueError, OverflowError, RecursionError),  # from measuring
)


def read_parquet(body: bytes, options: ReadOptions, wanted: Sequence[str], limits: Limits) -> Table:
    return Table.of(_read("Parquet", check_parquet, pl.read_parquet, body, limits), options)


def read_arrow_file(body: bytes, options: ReadOptions, wanted: Sequence[str], limits: Limits) -> Table:
    return Table.of(_read("Arrow", check_arrow_file, pl.read_ipc, body, limits), options)


def read_arrow_stream(body: bytes, options: ReadOptions, wanted: Sequence[str], limits: Limits) -> Table:
    return Table.of(_read("Arrow", check_arrow_stream, pl.read_ipc_stream, body, limits), options)


def _read(
    kind: str,
    check: Callable[[bytes, Limits], None],
    parse: Callable[[io.BytesIO], pl.DataFrame],
    body: bytes,
    limits: Limits,
) -> pl.DataFrame:
    try:
        check(body, limits)
        frame = parse(io.BytesIO(body))
        check_shape(*frame.shape, limits)
        check_bytes(sum(map(_text_bytes, frame)), limits, f"The {kind} file's text, cell by cell,")
        for cells in frame.select(pl.selectors.categorical()):
            # polars does not check that a dictionary is UTF-8, but the last of these casts does.
            cells.unique().cast(pl.String).cast(pl.Binary).cast(pl.String)
        return frame
    except WealdError:
        raise
    except _DAMAGE:
        raise DataError(
            f"The {kind} file is damaged or cut short, or of a kind that cannot be read."
        ) from None


def _text_bytes(cells: pl.Series) -> int:
    """A dictionary lets one long text stand in any number of cells, each of which will get a copy."""
    if isinstance(cells.dtype, pl.Categorical | pl.Enum):
        lengths = cells.cat.len_bytes()
    elif cells.dtype in (pl.String, pl.Binary):
        lengths = cells.cast(pl.Binary).bin.size()
    else:
        return 0
    return int(lengths.cast(pl.Int64).sum())
