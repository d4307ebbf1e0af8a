"""The fast lane for a small, clean CSV to predict, where polars' calls would cost more than the cells.

It decides nothing, and declines whatever the general reader might see differently.
"""

from app.tables.limits import TableLimits
from engine.columns import Encoded, ReadOptions, Schema
from engine.columns.rows import are_surely_data

_MOST_BYTES = 2**19
_PLAIN = bytes(set(range(32, 127)) - set(b'";|')) + b"\n"  # printable ASCII, less quotes and other delimiters


def encode_plain_text(
    body: bytes, schema: Schema, options: ReadOptions, limits: TableLimits
) -> Encoded | None:
    told = options.encoding, options.delimiter, options.decimal, options.header_row
    if len(body) > min(_MOST_BYTES, limits.max_cells) or told != (None,) * len(told):
        return None
    text = body.replace(b"\r\n", b"\n") if b"\r" in body else body
    if text.translate(None, _PLAIN):
        return None
    header, *lines = text.decode().rstrip("\n").split("\n")
    names = header.split(",")
    is_tidy = len(names) > 1 and "" not in names and names == list(map(str.strip, names))
    if not is_tidy or not lines or not all(line.strip(", ") for line in lines):
        return None
    rows = [line.split(",") for line in lines]
    if len(rows) > 1 and not are_surely_data(rows[0], rows[-1]):
        return None
    return schema.encode_text(
        [[cell or None for cell in row] if "" in row else row for row in rows], names, options
    )
