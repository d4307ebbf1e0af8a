"""Reads one sheet of a workbook."""

import io
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from engine.data import ReadOptions, Table
from engine.data.parse.categories import written
from engine.data.tables.cells import EXACT_IN_FLOAT
from engine.data.tables.names import match_names, name_key
from engine.data.tables.table import Sheet
from engine.data.wording import quote, reason, some
from engine.errors import DataError, OptionError
from engine.limits import Limits
from engine.readers.guards.xls import check_xls
from engine.readers.guards.xlsx import check_xlsx
from engine.readers.header import ROWS_SEARCHED, Row, count_names, find_header, note_titles
from engine.readers.merged import Grid, Merge, fill_down, join_headings, within
from engine.readers.sheets import sheet_table, told_header


def read_xlsx(body: bytes, options: ReadOptions, wanted: Sequence[str], limits: Limits) -> Table:
    check_xlsx(body, limits)
    return _read_workbook(body, options, wanted, limits)


def read_xls(body: bytes, options: ReadOptions, wanted: Sequence[str], limits: Limits) -> Table:
    check_xls(body, limits)
    return _read_workbook(body, options, wanted, limits)


def _read_workbook(body: bytes, options: ReadOptions, wanted: Sequence[str], limits: Limits) -> Table:
    keys = set(map(name_key, wanted))
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(body)) as book:
            rows, merges, warnings = _choose_sheet(book, options.sheet, keys)
            choices = _visible_sheets(book)
    except (CalamineError, OSError, OverflowError) as error:
        raise DataError(f"The workbook cannot be read: {reason(error)}.") from None
    fill_down(rows, merges, limits)
    at = told_header(options, len(rows))
    head = join_headings(_as_text(rows[: ROWS_SEARCHED if at is None else at + 1]), merges, keys)
    at = find_header(head, wanted) if at is None else at
    data = rows[at + 1 :]
    blank = np.flatnonzero([all(map(_is_blank, row)) for row in data])
    table = sheet_table(
        head[at] if at >= 0 else None,
        (len(data), len(rows[0])),
        lambda index: [_plain(row[index]) for row in data],
        lambda index: all(_is_blank(row[index]) for row in data),
        Sheet(blank_rows=blank, choices=choices),
        options,
    )
    return replace(table, warnings=warnings + note_titles(head[: max(at, 0)]))


def _visible_sheets(book: CalamineWorkbook) -> list[str]:
    return [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]


def _choose_sheet(
    book: CalamineWorkbook, told: str | None, keys: set[str]
) -> tuple[Grid, list[Merge], list[str]]:
    """The sheet asked for, or else the first visible one with most of the wanted names' `keys`."""
    names = _visible_sheets(book)
    best: tuple[int, str, Grid, list[Merge]] | None = None
    for name in names if told is None else [_named_sheet(told, book.sheet_names)]:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
        score = max((count_names(row, keys) for row in _as_text(rows[:ROWS_SEARCHED])), default=-1)
        if rows and (best is None or score > best[0]):
            best = score, name, rows, within(sheet.merged_cell_ranges, rows)
        if score == len(keys):
            break
    if best is None:
        raise DataError(
            "The workbook has no visible sheet with cells." if told is None else "The sheet is empty."
        )
    _, name, rows, merges = best
    if told is None and len(names) > 1:
        return rows, merges, [f"Read the sheet {quote(name)} of {some(names)}. For another, set `sheet`."]
    return rows, merges, []


def _named_sheet(told: str, names: list[str]) -> str:
    if (index := match_names([told], names)[0]) is not None:
        return names[index]
    if told.isdecimal() and 1 <= int(told) <= len(names):
        return names[int(told) - 1]
    raise OptionError(f"The workbook has no `sheet` {quote(told)}. It has {some(names)}.")


def _as_text(rows: Grid) -> list[Row]:
    return [[cell if isinstance(cell, str) else written(_plain(cell)) for cell in row] for row in rows]


def _is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def _plain(cell: Any) -> Any:
    """A workbook keeps every number as a float, but shows 3.0 as 3."""
    if type(cell) is float:
        return int(cell) if cell.is_integer() and abs(cell) < EXACT_IN_FLOAT else cell
    if type(cell) is CellError:
        return None if cell.value == "#N/A" else cell.value
    return cell
