"""Finds the header among the first rows of a text file or a sheet."""

import re
from collections.abc import Sequence
from statistics import median_low

from engine.data.tables.names import fold, numbered_names, tidy

ROWS_SEARCHED = 100

_NUMBER = re.compile(r"\s*[-+]?[\d.,]+\s*")

Row = Sequence[str]


def extent(row: Row) -> int:
    """A row's width, less the empty cells at its end."""
    return next((width for width in range(len(row), 0, -1) if row[width - 1].strip()), 0)


def count_names(row: Row, wanted: set[str]) -> int:
    """How many of the folded `wanted` names a row holds."""
    return len(wanted.intersection(map(fold, row))) if wanted else 0


def find_header(rows: Sequence[Row], wanted: Sequence[str]) -> int:
    """The index of the row with most of the `wanted` names, or else of the first that is no title."""
    keys, counts = set(map(fold, wanted)), []
    usual_width = median_low([width for width in map(extent, rows) if width] or [0])
    for index, row in enumerate(rows):
        counts.append(count_names(row, keys))
        is_first_with_all = counts[-1] == len(keys) and counts.count(len(keys)) == 1
        if keys and is_first_with_all and extent(row) >= usual_width:
            return index
    most = max(counts, default=0)
    first, *later = [index for index, row in enumerate(rows) if counts[index] == most and extent(row)] or [0]
    if not rows or extent(rows[first]) >= usual_width:
        return first
    # A narrow row is a title or an export's details, if a row of names follows it.
    return next((index for index in later if _could_be_names(rows[index], usual_width)), first)


def header_names(header: Row | None, width: int) -> list[str]:
    if header is None:
        return numbered_names(width)
    return [tidy(name) for name in header[:width]] + [""] * (width - len(header))


def note_titles(above: Sequence[Row]) -> list[str]:
    count = sum(extent(row) > 0 for row in above)
    return [f"Skipped {count} row{'s' if count > 1 else ''} above the header."] if count else []


def _could_be_names(row: Row, width: int) -> bool:
    return extent(row) >= width and not any(map(_NUMBER.fullmatch, row))
