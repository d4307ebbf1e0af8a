"""Reads a table by what training decided, since one row to predict is no evidence."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from engine.arrays import Floats
from engine.data.column_threads import map_columns
from engine.data.parse.categories import read_categories
from engine.data.parse.dates import read_dates, read_times, require_dates, require_times
from engine.data.parse.decimal_mark import choose_mark
from engine.data.parse.epochs import with_epochs
from engine.data.parse.quantities import (
    Notation,
    notation_in_name,
    read_quantities,
    require_quantities,
    without_notation,
)
from engine.data.parse.style import Style
from engine.data.schema import Column, Schema
from engine.data.tables.cells import Cells
from engine.data.tables.faults import Fault, joined
from engine.data.tables.names import describe_absence, match_names
from engine.data.tables.table import Table
from engine.data.wording import quote, some, some_rows
from engine.errors import MAX_PLACES, DataError, Place

_BLOCK_CELLS = 100_000


class Encoded(NamedTuple):
    matrix: Floats  # rows x features, in C order
    warnings: list[str]
    kept: dict[str, Any] | None = None
    unseen: dict[str, int] | None = None  # by column, how many of its NaNs are categories that are new


def name_by_position(table: Table, layouts: Sequence[list[str]]) -> Table:
    """Give a table without names those of the first layout that is as wide."""
    if not table.positional:
        return table
    for names in layouts:
        if len(names) == len(table.names):
            return table.renamed(names)
    raise DataError(
        f"Rows without names must have {len(layouts[0])} values, in the order of training "
        f"({some(layouts[0])}), but these have {len(table.names)}."
    )


def find_columns(table: Table, wanted: Sequence[str], layout: Sequence[str]) -> list[int]:
    """Where the table has each wanted column. Every row must have it, and only once."""
    found = match_names(wanted, table.names, layout)
    if absent := [name for name, index in zip(wanted, found, strict=True) if index is None]:
        strangers = sorted(set(table.names).difference(layout))
        more = f" The model needs {some(absent)}." if len(absent) > 1 else " The model needs it."
        row = 1 if table.records else None
        message = describe_absence(absent[0], table.names, strangers) + more + table.header_hint
        places = [Place(f"Column {quote(name)} is absent.", name, row) for name in absent[:MAX_PLACES]]
        raise DataError(message, places)
    indexes = [index for index in found if index is not None]
    _refuse_repeats(table, indexes, layout)
    _refuse_absent_keys(table, wanted, indexes)
    return indexes


def style_of(table: Table, trained: Schema, numeric: dict[int, Notation | None]) -> Style:
    options = table.options
    mark = options.decimal or choose_mark(
        [without_notation(cells, numeric[index]) for index, cells in table.readable(numeric).items()],
        lambda: table.text_besides(numeric),
        table.delimiter,
        (trained.delimiter, trained.decimal),
    )
    return Style(
        trained.missing_values if options.missing_values is None else options.missing_values,
        options.date_format or trained.date_format,
        mark,
        table.delimiter is not None,
        list(table.warnings),
    )


def numeric_among(trained: Schema, indexes: Sequence[int]) -> dict[int, Notation | None]:
    columns = zip(indexes, trained.columns, strict=True)
    return {index: column.notation for index, column in columns if column.type == "numeric"}


def encode_columns(table: Table, trained: Schema, indexes: Sequence[int], style: Style) -> Floats:
    def encode(at: int, style: Style) -> list[Floats]:
        column = trained.columns[at]
        return column.expand(_read_column(table.cells(indexes[at]), column, style))

    encoded = map_columns(encode, range(len(indexes)), style, table.n_rows)
    features = [feature for features in encoded for feature in features]
    matrix = np.empty((table.n_rows, len(features)))
    step = max(256, _BLOCK_CELLS // len(features))  # a block of rows stays in the cache while it is filled
    for start in range(0, table.n_rows, step):
        np.stack(
            [feature[start : start + step] for feature in features], axis=1, out=matrix[start : start + step]
        )
    return matrix


def _read_column(cells: Cells, column: Column, style: Style) -> Floats:
    match column.type:
        case "numeric":
            return _read_amounts(cells, column, style)
        case "categorical":
            codes, n_unseen = read_categories(cells, column.codes, column.value_codes, style)
            if n_unseen:
                style.unseen[column.name] = n_unseen
            return codes
        case "time":
            return require_times(cells, read_times(cells, style))
        case _:
            dates = read_dates(cells, style, column.date_order, column.first_year)
            parsed = with_epochs(cells, dates.parsed, column.low or 0, column.high or 0)
            return require_dates(cells, dates._replace(parsed=parsed))


def _read_amounts(cells: Cells, column: Column, style: Style) -> Floats:
    is_flag = {column.low, column.high} <= {0, 1, None}  # a converted model does not know its ranges
    parsed = read_quantities(cells, column.notation, style, is_flag)
    if len(parsed.stray) and column.notation is None:
        parsed = read_quantities(cells, notation_in_name(column.name), style, is_flag)
    return require_quantities(cells, parsed, column.notation)


def _refuse_repeats(table: Table, indexes: Sequence[int], layout: Sequence[str]) -> None:
    if not table.repeats:
        return
    expected, needed = (
        {*layout, *(table.names[index] for index in indexes)},
        {table.names[i] for i in indexes},
    )
    for name, stem in table.repeats.items():
        if stem in needed and name not in expected:
            message = f"Two columns are named {quote(stem)}, and the model needs one. Rename the other."
            raise DataError(message, [Place(message, stem)])


def _refuse_absent_keys(table: Table, wanted: Sequence[str], indexes: Sequence[int]) -> None:
    if table.records is None:
        return
    errors = []
    for name, index in zip(wanted, indexes, strict=True):
        if len(rows := table.records.rows_lacking(table.records.names[index]) + 1):
            verb = "lack" if len(rows) > 1 else "lacks"
            finding = f"{some_rows(rows).capitalize()} {verb} the column {quote(name)}."
            errors.append(Fault(name, finding, "Send null if the value is unknown.").error(int(rows[0])))
    if errors:
        raise joined(errors)
