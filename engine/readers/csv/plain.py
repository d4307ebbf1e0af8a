"""The fast path for a short, clean CSV to predict, where polars' calls would cost more than the cells.

It decides nothing, and declines whatever the general reader might see differently.
"""

from typing import Any

import numpy as np

from engine.data import Encoded, Encoder, ReadOptions
from engine.data.rows import are_surely_data
from engine.data.tables.table import Numbers
from engine.limits import Limits
from engine.readers.number_rows import LEAST_BYTES, read_number_lines

# Polars has a cost for each column, which a few thousand rows make up for.
_MOST_BYTES, _MOST_LINES = 2**23, 2_000
_PLAIN = bytes(set(range(32, 127)) - set(b'";|')) + b"\n"  # printable ASCII, less quotes and other delimiters


def encode_plain_text(body: bytes, encoder: Encoder, options: ReadOptions, limits: Limits) -> Encoded | None:
    told = options.encoding, options.delimiter, options.decimal, options.header_row
    if len(body) > min(_MOST_BYTES, limits.max_cells) or told != (None,) * len(told):
        return None
    text = body.replace(b"\r\n", b"\n") if b"\r" in body else body
    if text.translate(None, _PLAIN):
        return None
    header, _, lines = text.rstrip(b"\n").partition(b"\n")
    names = header.decode().split(",")
    if len(names) < 2 or "" in names or names != list(map(str.strip, names)) or encoder.schema.decimal == ",":
        return None
    numbers = _only_numbers(text) if len(lines) >= LEAST_BYTES and encoder.takes_numbers(names) else None
    if numbers and (encoded := encoder.try_fast_path(numbers, names, options)):
        return encoded
    return encoder.try_fast_path(_split_rows(lines), names, options, are_text=True)


def _only_numbers(text: bytes) -> Numbers | None:
    """With one at the start of every row, none is blank, or gives units or totals."""
    rows = read_number_lines(text if text.endswith(b"\n") else text + b"\n", 1, ",")
    return rows.numbers if rows and not np.isnan(rows.numbers.array[:, 0]).any() else None


def _split_rows(text: bytes) -> list[Any] | None:
    lines = text.decode().split("\n", _MOST_LINES)
    if len(lines) > _MOST_LINES or not all(line.strip(", ") for line in lines):
        return None
    rows = [line.split(",") for line in lines]
    if len(rows) > 1 and not are_surely_data(rows[0], rows[-1]):
        return None
    return [[cell or None for cell in row] if "" in row else row for row in rows]
