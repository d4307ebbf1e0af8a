"""Makes a table of the rows below a header, the same way for a text file and a workbook."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from engine.data import ReadOptions, Table
from engine.data.tables.table import Sheet
from engine.errors import OptionError
from engine.readers.header import Row, header_names


def told_header(options: ReadOptions, n_rows: int) -> int | None:
    """The header's index by `header_row`, which is -1 for a file without one."""
    if options.header_row is None:
        return None
    if options.header_row > n_rows:
        raise OptionError(f"`header_row` is {options.header_row}, but the file has only {n_rows} rows.")
    return options.header_row - 1


def sheet_table(
    header: Row | None,
    shape: tuple[int, int],
    values: Callable[[int], Sequence[Any] | pl.Series],
    is_empty: Callable[[int], bool],
    sheet: Sheet,
    options: ReadOptions,
) -> Table:
    """Columns with neither a name nor a value are margins, and are skipped."""
    n_rows, width = shape
    names = header_names(header, width)
    kept = [index for index, name in enumerate(names) if name or not is_empty(index)]
    table = Table.from_columns([names[index] for index in kept], n_rows, lambda at: values(kept[at]), options)
    from_the_right = sheet.from_the_right
    written = [] if header is None else [*header, *[""] * width]
    sheet = replace(
        sheet,
        header=written and [written[index] for index in kept],
        from_the_right=lambda at: from_the_right(kept[at]),
    )
    return replace(table, sheet=sheet, positional=header is None)
