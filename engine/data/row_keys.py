"""The columns that say which rows belong together, and in which order rows came."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Floats
from engine.data.infer import learn_column
from engine.data.parse.categories import learn_categories
from engine.data.parse.style import Style
from engine.data.schema import Schema
from engine.data.tables.cells import Cells
from engine.data.tables.names import describe_absence, match_names
from engine.data.tables.table import Table
from engine.data.wording import quote
from engine.errors import OptionError


class RowKey(NamedTuple):
    column: str
    values: NDArray[Any]  # for each row


def read_groups(cells: Cells, style: Style) -> RowKey:
    """Groups are numbered from 0. A row without one is a group of its own."""
    categories, codes = learn_categories(cells, replace(style, warnings=[]))
    if categories[0] is None:
        codes = np.where(codes == 0, len(categories) + np.arange(len(codes)), codes)
    return RowKey(cells.name, np.unique(codes, return_inverse=True)[1])


def find_times(table: Table, name: str | None, schema: Schema, matrix: Floats, style: Style) -> RowKey | None:
    """The column that is named; or the fullest column of dates, and of those the latest."""
    if name is None:
        dates = [
            RowKey(column.name, matrix[:, span.start])
            for column, span in zip(schema.columns, schema.spans, strict=True)
            if column.type in ("date", "datetime")
        ]
        return min(dates, key=lambda key: (np.isnan(key.values).sum(), -np.nanmean(key.values)), default=None)
    if not name:
        return None
    [index] = match_names([name], table.names)
    if index is None:
        raise OptionError(f"{describe_absence(name, table.names)} It is named in `time`.")
    cells, quiet = table.cells(index), replace(style, warnings=[])
    learnt = learn_column(cells, None, quiet) or learn_column(cells, "numeric", quiet)
    if learnt is None or learnt.column.low is None:
        raise OptionError(f"`time` needs dates or numbers, and column {quote(cells.name)} holds neither.")
    return RowKey(cells.name, learnt.values)
