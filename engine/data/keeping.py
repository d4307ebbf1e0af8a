"""Columns that pass through a prediction unchanged, such as an id."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from pydantic import Field

from engine.data.tables.names import describe_absence, match_names
from engine.data.tables.table import Table
from engine.errors import OptionError, Place
from engine.options import Options


class KeepOptions(Options):
    keep: list[str] = Field(
        default=[],
        fail_fast=True,
        max_length=1_000,
        description="Columns to pass through unchanged, such as an id.",
    )


def kept_columns(table: Table, names: Sequence[str]) -> dict[str, Any]:
    """Each as a list or a polars Series, whichever it came as."""
    columns = {}
    for name, index in zip(names, match_names(names, table.names), strict=True):
        if index is None:
            message = f"{describe_absence(name, table.names)} It is named in `keep`."
            raise OptionError(message, [Place(message, name[:200])])
        columns[table.names[index]] = _as_given(table, index)
    return columns


def plain_values(values: Any) -> list[Any]:
    """A column as JSON and CSV hold it. What they have no type for becomes text that loses nothing."""
    if not isinstance(values, pl.Series):
        return list(values.tolist() if isinstance(values, np.ndarray) else values)
    if isinstance(values.dtype, pl.BaseExtension):
        return plain_values(values.ext.storage())
    if values.dtype.is_temporal():
        values = values.dt.to_string("iso:strict")
    elif values.dtype.is_decimal() or values.dtype == pl.Binary:
        values = values.cast(pl.String)
    listed: list[Any] = values.to_list()
    return listed


def _as_given(table: Table, index: int) -> Sequence[Any] | pl.Series:
    table.cells(index)  # which refuses what is no cell, such as a list
    given = table.given(index)
    if table.kept is None:
        return given
    return given.gather(table.kept) if isinstance(given, pl.Series) else [given[row] for row in table.kept]
