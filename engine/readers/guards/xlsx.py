"""Measures a workbook before it is parsed, since a few kilobytes can stand for gigabytes of cells."""

import re

import polars as pl

from engine.limits import Limits
from engine.readers.guards.archives import member_path, open_zip, unpack
from engine.readers.guards.sizes import check_bytes, check_shape

_TAG = r"<(?:\w+:)?"
_SHEET_DATA = re.compile(rb"<(?:\w+:)?sheetData\b")
_STRING_END = re.compile(rb"</(?:\w+:)?si\s*>|<(?:\w+:)?si\s*/>")


def check_xlsx(body: bytes, limits: Limits) -> None:
    with open_zip(body) as archive:
        members = archive.infolist()
        check_bytes(sum(member.file_size for member in members), limits, "The workbook, once unpacked,")
        shared = [member for member in members if "sharedstrings" in member_path(member)]
        lengths = [len(item) for member in shared for item in _STRING_END.split(unpack(archive, member))]
        for member in members:
            if member not in shared and _SHEET_DATA.search(content := unpack(archive, member)):
                _check_sheet(content.decode(errors="replace"), lengths, limits)


def _check_sheet(xml: str, string_lengths: list[int], limits: Limits) -> None:
    sheet = pl.Series([xml])
    check_shape(*_measure_grid(sheet), limits)
    # The parser copies a shared string into every cell that refers to it.
    if max(string_lengths, default=0) * len(xml) // len('<c t="s"><v>0</v></c>') > limits.max_body_bytes:
        indexes = _find(sheet, rf"""t\s*=\s*["']s["'][^<]*{_TAG}v>\d+""", r"(\d+)$").cast(
            pl.UInt32, strict=False
        )
        copied = pl.Series(string_lengths).gather(indexes.clip(0, len(string_lengths) - 1)).sum()
        check_bytes(int(copied), limits, "The workbook's text, cell by cell,")


def _measure_grid(sheet: pl.Series) -> tuple[int, int]:
    """The parser fills the whole rectangle up to the farthest cell with a value."""
    cells = _find(sheet, rf"{_TAG}c(?:\s[^>]*[^/>]|\s)?>")
    letters = cells.str.extract(r"""\sr\s*=\s*["']([A-Za-z]+)\d+["']""").unique()
    n_rows = _largest(cells.str.extract(r"""\sr\s*=\s*["'][A-Za-z]+(\d+)["']"""))
    width = max(map(_column_number, letters.drop_nulls()), default=0)
    if letters.has_nulls():  # a cell without an address follows the one before it
        tags = _find(sheet, rf"{_TAG}(?:row|c)\b[^>]*>")
        is_row = tags.str.contains(rf"^{_TAG}row")
        width += _largest(is_row.cum_sum().unique_counts()) - 1
        n_rows = max(n_rows, int(is_row.sum()), _largest(tags.str.extract(r"""\sr\s*=\s*["'](\d+)""")))
    return n_rows, width


def _find(sheet: pl.Series, pattern: str, part: str | None = None) -> pl.Series:
    found = sheet.str.extract_all(pattern).explode().drop_nulls()
    return found.str.extract(part) if part else found


def _largest(numbers: pl.Series) -> int:
    return int(numbers.cast(pl.Float64).clip(0, 1e18).fill_null(0).to_numpy().max(initial=0))


def _column_number(letters: str) -> int:
    return sum(
        26**place * (ord(letter) - ord("A") + 1) for place, letter in enumerate(letters.upper()[:9][::-1])
    )
