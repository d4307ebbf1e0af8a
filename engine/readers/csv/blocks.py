"""Reads a long text file a block at a time. Each block is read as a file, with the first one's header."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import TextIO

from engine.data import ReadOptions, Table
from engine.limits import Limits
from engine.readers.csv.dialect import NO_DELIMITER
from engine.readers.csv.reader import read_delimited

_MOST_LINES_IN_A_CELL = 10_000  # past these, an open quote is taken for an inch mark


def read_delimited_blocks(
    stream: TextIO, options: ReadOptions, wanted: Sequence[str], limits: Limits, size: int
) -> Iterator[Table]:
    """`size` is in characters."""
    head, n_earlier = None, 0
    options = options.model_copy(update={"encoding": "utf-8"})
    for text, is_last in _split(stream, size):
        table = read_delimited(((head or "") + text).encode(), options, wanted, limits)
        assert table.sheet is not None
        if head is None:
            delimiter, n_rows = table.delimiter or NO_DELIMITER, table.sheet.n_head_rows
            head = _first_rows(text, delimiter, n_rows)
            options = options.model_copy(update={"delimiter": delimiter, "header_row": n_rows})
        yield replace(table, sheet=replace(table.sheet, has_end=is_last), n_earlier=n_earlier)
        n_earlier += table.n_rows


def _split(stream: TextIO, size: int) -> Iterator[tuple[str, bool]]:
    """Each block, and whether it is the last. That one is never short, so that totals show as such."""
    text = _to_row_end(stream.read(size), stream)
    while len(following := _to_row_end(stream.read(size), stream)) >= size:
        yield text, False
        text = following
    yield text + following, True


def _first_rows(text: str, delimiter: str, n_rows: int) -> str:
    stream = io.StringIO(text, newline="")
    rows = csv.reader(iter(stream.readline, ""), delimiter=delimiter, skipinitialspace=delimiter != " ")
    list(islice(rows, n_rows))
    return text[: stream.tell()]


def _to_row_end(text: str, stream: TextIO) -> str:
    """Read on to a line's end that lies outside quotes."""
    parts, n_quotes = [text], text.count('"')
    for line in islice(iter(stream.readline, ""), _MOST_LINES_IN_A_CELL):
        parts.append(line)
        if (n_quotes := n_quotes + line.count('"')) % 2 == 0:
            break
    return "".join(parts)
