"""Reads rows that are mostly numbers straight into an array, or declines them.

It decides nothing. Any column can still be had as it was written, for the general rules.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from engine.arrays import Bytes, Indexes, Int32s
from engine.data.tables.table import Numbers
from engine.errors import DataError
from engine.kernels.number_text import join_cells, read_cells
from engine.limits import Limits
from engine.parallel import all_cores, map_blocks, map_in_order
from engine.readers.json_text import parse_cells

LEAST_BYTES = 2**13  # a smaller body gains nothing
_CHUNK_BYTES = 2**20
_FIRST_ROW = re.compile(rb'"rows"\s*:\s*(\[)\s*\[([^\]]{,2000000}+)\]')
_NUMBER = re.compile(rb"\s*-?\d[-+.\deE]*\s*")
_CELLS_SEEN = 100
_COMMA, _NEWLINE, _RETURN, _CLOSING = b",\n\r]"
_JSON_SPACE = b" \t\r\n"


class NumberRows(NamedTuple):
    numbers: Numbers
    text: Bytes
    starts: Indexes  # of the rows
    cell_ends: Int32s  # rows x columns, from the row's start

    def values(self, at: int, limits: Limits) -> list[Any]:
        """Of a column of JSON."""
        values: list[Any] = self.numbers.texts.get(at) or parse_cells(
            b"[%b]" % self.column(at, b",")[:-1], limits
        )
        return values

    def column(self, at: int, separator: bytes) -> bytes:
        """Its cells as they were written, each followed by `separator`."""
        starts = self.starts + self.cell_ends[:, at - 1] + 1 if at else self.starts
        ends = self.starts + self.cell_ends[:, at]
        joined = np.empty(int((ends - starts).sum()) + len(ends), np.uint8)
        join_cells(self.text, starts, ends, ord(separator), joined)
        return joined.tobytes()


def read_number_lines(text: bytes, n_skipped: int, delimiter: str) -> NumberRows | None:
    """The lines after the first `n_skipped`. The text ends with a line end."""
    codes = np.frombuffer(text, np.uint8)
    newlines = np.append(-1, _find(codes, 0, _NEWLINE))[n_skipped:]
    if len(newlines) < 2:
        return None
    starts, ends = newlines[:-1] + 1, newlines[1:] - (codes[newlines[1:] - 1] == _RETURN)
    width = _width(text[starts[0] : ends[0]], delimiter.encode())
    return _read(codes, starts, ends, width, ord(delimiter), is_json=False)


def read_number_arrays(body: bytes, limits: Limits) -> tuple[NumberRows, slice] | None:
    """The arrays of the first key `rows`, at whatever depth, and where their list lies."""
    if len(body) < LEAST_BYTES or not (first := _FIRST_ROW.match(body, body.find(b'"rows"'))):
        return None
    if not (width := _width(first[2], b",")):
        return None
    codes = np.frombuffer(body, np.uint8)
    closings = _find(codes[:-1], first.end(1), _CLOSING, partial(_up_to_the_end, codes))
    n_rows = int((codes[closings + 1] != _COMMA).argmax()) + 1 if len(closings) else 0
    if len(closings) <= n_rows or body[closings[n_rows - 1] + 1 : closings[n_rows]].strip(_JSON_SPACE):
        return None
    starts = np.append(first.end(1), closings[: n_rows - 1] + 2)
    rows = _read(codes, starts, closings[:n_rows], width, _COMMA, is_json=True)
    if rows is None:
        return None
    try:  # nothing has checked yet that these are JSON
        texts = {at: rows.values(at, limits) for at in np.flatnonzero(~rows.numbers.is_plain).tolist()}
    except DataError:
        return None
    rows.numbers.texts.update(texts)
    is_whole = all(len(values) == n_rows for values in texts.values())
    return (rows, slice(first.start(1), closings[n_rows] + 1)) if is_whole else None


def _width(row: bytes, delimiter: bytes) -> int:
    """Or 0, unless the row starts with mostly numbers."""
    cells = row.split(delimiter, _CELLS_SEEN)[:_CELLS_SEEN]
    n_numbers = len(list(filter(None, map(_NUMBER.fullmatch, cells))))
    if 2 * n_numbers < len(cells):
        return 0
    return sum(part.count(delimiter) for part in row.split(b'"')[::2]) + 1


def _up_to_the_end(codes: Bytes, closings: Indexes) -> Indexes:
    """The list has ended by the second without a comma. Or a body of brackets would fill the memory."""
    bare = np.flatnonzero(codes[closings + 1] != _COMMA)
    return closings[: bare[1] + 1].copy() if len(bare) > 2 else closings


def _find(codes: Bytes, start: int, code: int, trim: Callable[[Indexes], Indexes] = np.asarray) -> Indexes:
    def find(at: int) -> Indexes:
        return trim(np.flatnonzero(codes[at : at + _CHUNK_BYTES] == code) + at)

    return np.concatenate(list(map_in_order(find, range(start, len(codes), _CHUNK_BYTES), _threads(codes))))


def _threads(codes: Bytes) -> int:
    return all_cores() if len(codes) > _CHUNK_BYTES else 1


def _read(
    codes: Bytes, starts: Indexes, ends: Indexes, width: int, delimiter: int, is_json: bool
) -> NumberRows | None:
    lengths = ends - starts
    # A short row cannot be whole, and many would make the array far larger than the text.
    if not width or lengths.min() < (2 * width if is_json else width - 1) or lengths.max() >= 2**31:
        return None
    array, cell_ends = np.empty((len(starts), width)), np.empty((len(starts), width), np.int32)
    has_others, has_points = np.zeros((2, width), np.bool_)

    def read(rows: slice) -> bool:
        filled = array[rows], cell_ends[rows], has_others, has_points
        return read_cells(codes, starts[rows], ends[rows], delimiter, is_json, *filled)

    if not all(map_blocks(read, len(starts), width, _threads(codes))):
        return None
    return NumberRows(Numbers(array, ~has_others, has_points, {}), codes, starts, cell_ends)
