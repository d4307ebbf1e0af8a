"""Finds the header among the first rows of a text file or a sheet."""

import re
from collections.abc import Sequence
from statistics import median_low

from engine.data.tables.names import name_key, numbered_names, tidy

ROWS_SEARCHED = 100

_NUMBER = re.compile(r"\s*[-+]?[\d.,]+\s*")

Row = Sequence[str]


def extent(row: Row) -> int:
    """A row's width, less the empty cells at its end."""
    return next((width for width in range(len(row), 0, -1) if row[width - 1].strip()), 0)


def count_names(row: Row, wanted: set[str]) -> int:
    """How many of the `wanted` keys of names a row holds."""
    return len(wanted.intersection(map(name_key, row))) if wanted else 0


def find_header(rows: Sequence[Row], wanted: Sequence[str]) -> int:
    """The index of the row with most of the `wanted` names, or else of the first that is no title."""
    keys, counts = set(map(name_key, wanted)), []
    usual_width = median_low([width for width in map(extent, rows) if width] or [0])
    for index, row in enumerate(rows):
        counts.append(count_names(row, keys))
        is_first_with_all = counts[-1] == len(keys) and counts.count(len(keys)) == 1
        if keys and is_first_with_all and extent(row) >= usual_width:
            return index
    most = max(counts, default=0)
    first, *later = [index for index, row in enumerate(rows) if counts[index] == most and extent(row)] or [0]
    if not rows:
        return first
    if extent(rows[first]) >= usual_width:
        return _past_wide_titles(rows, [first, *later], usual_width)
    # A narrow row is a title or an export's details, if a row of names follows it.
    named = (at for at, index in enumerate(later) if _could_be_names(rows[index], usual_width))
    return first if (at := next(named, None)) is None else _past_wide_titles(rows, later[at:], usual_width)


def _past_wide_titles(rows: Sequence[Row], candidates: list[int], width: int) -> int:
    """A title with a date at its right is as wide as the table, but has gaps where the header has none."""
    first = candidates[0]
    n_gaps = width - n_filled(rows[first][1:]) - 1  # the first name is often left out
    for index in candidates[1:] if n_gaps > 0 else ():
        if n_filled(rows[index][1:]) > n_filled(rows[first][1:]) and 2 * n_filled(rows[index]) > width:
            is_names = _could_be_names(rows[index], width)
            above_numbers = any(has_numbers(row) for row in rows[index + 1 :])
            return index if is_names and (n_gaps > 1 or above_numbers) else first
        if has_numbers(rows[index]) and 2 * n_filled(rows[index]) > width:
            break
    return first


def n_filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def has_numbers(row: Row) -> bool:
    return any(map(_NUMBER.fullmatch, row))


def header_names(header: Row | None, width: int) -> list[str]:
    if header is None:
        return numbered_names(width)
    return [tidy(name) for name in header[:width]] + [""] * (width - len(header))


def note_titles(above: Sequence[Row]) -> list[str]:
    count = sum(extent(row) > 0 for row in above)
    return [f"Skipped {count} row{'s' if count > 1 else ''} above the header."] if count else []


def _could_be_names(row: Row, width: int) -> bool:
    return extent(row) >= width and not has_numbers(row)
