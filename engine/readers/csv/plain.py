"""The fast path for a short, clean CSV to predict, where polars' calls would cost more than the cells.

It decides nothing, and declines whatever the general reader might see differently.
"""

from typing import Any

from engine.data import Encoded, Encoder, ReadOptions
from engine.data.rows import are_surely_data
from engine.limits import Limits
from engine.readers.number_rows import read_number_lines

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
    if encoder.takes_numbers(names, options):
        array = read_number_lines(lines)
        if array is not None and array.shape[1] == len(names):
            return encoder.encode_array(array)
    rows = _split_rows(lines)
    return None if rows is None else encoder.encode_text(rows, names, options)


def _split_rows(text: bytes) -> list[Any] | None:
    if text.count(b"\n") >= _MOST_LINES:
        return None
    lines = text.decode().split("\n")
    if not all(line.strip(", ") for line in lines):
        return None
    rows = [line.split(",") for line in lines]
    if len(rows) > 1 and not are_surely_data(rows[0], rows[-1]):
        return None
    return [[cell or None for cell in row] if "" in row else row for row in rows]
