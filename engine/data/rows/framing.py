"""The rows that frame the data: units above it, and totals and notes below."""

import math
import re
from collections.abc import Container
from typing import Any

import numpy as np

from engine.arrays import Floats, Indexes
from engine.data.parse.numbers import read_numbers
from engine.data.parse.style import MISSING_AMONG_NUMBERS, Style
from engine.data.tables.cells import NO_ROWS, Cells
from engine.data.tables.names import fold
from engine.data.tables.table import Sheet, Table

_NUMBER = re.compile(r"[-+(\u2212$€£ ]*[.,]?\d[-+\d.,' e)%$€£]*")
_UNIT = re.compile(
    r"[(\[].*[)\]]|[%°$€£].{0,2}|[^\W\d]{1,4}[23]?/[^\W\d]{1,4}[23]?|(?:[kcdmμn]?[mgls]|ft|in)[23]?"
    r"|[km]?(?:w|wh|v|hz|pa|j|n|b)|h|min|sec|t|ha|lbs?|oz|mi|mph|rpm|ppm|psi|bar|hpa|mmhg|kcal|db|deg ?[cf]?"
    r"|eur|usd|gbp|chf|pcs|yrs?|(?:unit|year|month|day|hour|minute|second|gram|metre|meter|degree|count)s?"
)
_TOTAL = re.compile(
    r"(?:grand |sub)?(?:totals?|totale|totaal|sum|summe|somme|suma|gesamt|gesamtsumme|gesamtergebnis|ergebnis"
    r"|average|mean|mittelwert|合计|合計|итого):?"
)
_RULE = re.compile(r"[-=:+ ]{3,}")
_NOTE = re.compile(r"[*#©] ?\w+ |\w[\w ]*: \w")  # "* Estimated values", "Source: a survey"
COLUMNS_SEEN = 50
_ROWS_SEEN = 30
_MOST_CLOSING_ROWS = 5


def are_surely_data(first: list[str], last: list[str]) -> bool:
    """A quick test that a table's first row is no row of units, and its last no total or note."""
    if not any(is_number(_plain(cell)) for cell in first[:COLUMNS_SEEN]):
        return False
    return is_number(_plain(last[0])) or len(_words(list(map(_plain, last[:COLUMNS_SEEN])))) > 1


def framing_rows(
    table: Table, sheet: Sheet, empty: Indexes, categories: Container[str] = ()
) -> tuple[Indexes, list[str]]:
    """Their indexes, with the blank rows among the totals and notes. `empty` rows hold no data."""
    filled = np.delete(np.arange(table.n_rows), empty)
    if len(filled) < 2:
        return NO_ROWS, []
    columns = [table.cells(index) for index in range(min(len(table.names), COLUMNS_SEEN))]
    seen = np.union1d(filled[:_ROWS_SEEN], filled[-_MOST_CLOSING_ROWS:])
    rows = [
        [_plain(cell) for cell in row]
        for row in zip(*(_values(cells, seen) for cells in columns), strict=True)
    ]
    skipped, warnings, end = [], [], len(filled)
    if not table.n_earlier and _is_units_row(rows[0], rows[1:]):
        skipped.append(filled[0])
        warnings.append(f"Skipped row {filled[0] + 1}, which gives units.")
    elif not table.n_earlier and _RULE.fullmatch("".join(rows[0])) and len(max(rows[0], key=len)) > 2:
        skipped.append(filled[0])
        warnings.append(f"Skipped row {filled[0] + 1}, which underlines the header.")
    while sheet.has_end and len(rows) > 1 and len(filled) - end < _MOST_CLOSING_ROWS:
        row, last = rows.pop(), filled[end - 1]
        apart = last in sheet.ragged_rows or last > filled[end - 2] + 1
        if any(word in categories for _, word in _words(row)):
            break
        if _is_total_row(row, rows) or _adds_up(row, columns, filled[len(skipped) : end]):
            warnings.append(f"Skipped row {table.n_earlier + last + 1}, which gives totals.")
        elif _is_note(row, rows) and (apart or _is_sentence(row, rows)):
            warnings.append(f"Skipped row {table.n_earlier + last + 1}, a note below the table.")
        else:
            break
        end -= 1
    closing = np.arange(filled[end - 1] + 1, table.n_rows) if end < len(filled) else NO_ROWS
    return np.concatenate([np.array(skipped, np.intp), closing]), warnings


def _values(cells: Cells, rows: Indexes) -> list[Any]:
    parts = [part.gather(rows).to_list() for part in cells.parts]
    return [next((value for value in cell if value is not None), None) for cell in zip(*parts, strict=True)]


def _plain(cell: Any) -> str:
    """Folded text, empty if the cell is missing."""
    text = fold(str(cell)[:200])
    return "" if text in MISSING_AMONG_NUMBERS else text


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def _words(row: list[str]) -> list[tuple[int, str]]:
    return [(index, cell) for index, cell in enumerate(row) if cell.strip("-") and not is_number(cell)]


def _numeric_columns(rows: list[list[str]]) -> list[bool]:
    filled = ([cell for cell in column if cell] for column in zip(*rows, strict=True))
    return [2 * sum(map(is_number, column)) > len(column) for column in filled]


def _is_units_row(row: list[str], below: list[list[str]]) -> bool:
    if any(map(is_number, row)):
        return False
    if set(row) == {"", "-"} and row.count("-") > 1 and not any("-" in later for later in below):
        return True  # a dash for each quantity that has no unit
    above_numbers = [
        cell for cell, numeric in zip(row, _numeric_columns(below), strict=True) if numeric and cell
    ]
    n_units = sum(_UNIT.fullmatch(cell) is not None for cell in above_numbers)
    recurs = any(cell and cell == other for later in below for cell, other in zip(row, later, strict=True))
    return n_units > 0 and 2 * n_units >= len(above_numbers) and not recurs


def _is_total_row(row: list[str], above: list[list[str]]) -> bool:
    """A word such as "Total", new to its column, with nothing but numbers beside it."""
    words = _words(row)
    if len(words) != 1 or not any(map(is_number, row)):
        return False
    [(index, word)] = words
    is_new = all(other[index] != word for other in above)
    return is_new and _TOTAL.fullmatch(word) is not None and not any(map(is_number, row[:index]))


def _adds_up(row: list[str], columns: list[Cells], rows: Indexes) -> bool:
    """Totals that no known word marks: the row starts with no number, and each of its numbers is a sum."""
    numeric = [cells for cells, cell in zip(columns, row, strict=True) if is_number(cell)]
    n_words = sum(map(bool, row)) - len(numeric)
    # One sum alone may be chance, unless the row holds nothing else.
    if len(rows) < 5 or is_number(row[0]) or n_words > 1 or len(numeric) <= n_words:
        return False
    return any(
        all(_ends_in_its_sum(read_numbers(cells, style).values[rows]) for cells in numeric)
        for style in (Style(decimal="."), Style(decimal=","))
    )


def _ends_in_its_sum(values: Floats) -> bool:
    with np.errstate(all="ignore"):
        total = np.nansum(values[:-1])
    return int(np.count_nonzero(np.nan_to_num(values[:-1]))) > 2 and math.isclose(
        total, values[-1], rel_tol=1e-6
    )


def _is_note(row: list[str], above: list[list[str]]) -> bool:
    first, *others = row
    is_new = all(other[0] != first for other in above)
    return bool(others) and not any(others) and not is_number(first) and is_new


def _is_sentence(row: list[str], above: list[list[str]]) -> bool:
    """Whether the first cell reads as a note: by its start, or by far more words than its column has."""
    n_words = max((len(other[0].split()) for other in above if any(other[1:])), default=0)
    return _NOTE.match(row[0]) is not None or (len(row) > 2 and len(row[0].split()) > n_words + 2)
