"""Reads a batch of rows that hold nothing but numbers straight into an array, or declines it."""

import re
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

import msgspec
import numpy as np

from engine.arrays import Floats

# A smaller body gains nothing, and a larger takes much memory. The newest Pythons have no simdjson.
_SIZES = range(2**13, 2**23) if find_spec("simdjson") else range(0)
_FIRST_ROW_OF_NUMBERS = re.compile(rb'"rows"\s*:\s*\[\s*\[[-+.,\deE\s]+\]')


def read_number_rows(body: bytes) -> tuple[dict[str, bytes], Floats] | None:
    """The JSON of the body's other fields, and its rows."""
    if len(body) not in _SIZES or not _FIRST_ROW_OF_NUMBERS.search(body):
        return None
    import simdjson

    with suppress(ValueError, TypeError, KeyError, AttributeError, RuntimeError):
        document: Any = simdjson.Parser().parse(body)
        names, rows = list(document), document["rows"]
        fields = {name: _as_json(document[name]) for name in names if name != "rows"}
        # `as_buffer` flattens arrays of any depth, so there must be none but the rows themselves.
        n_arrays = 1 + len(rows) + sum(field.count(b"[") for field in fields.values())
        is_flat = np.count_nonzero(np.frombuffer(body, np.uint8) == ord("[")) == n_arrays
        if is_flat and len(fields) == len(names) - 1:
            [width] = set(map(len, rows))
            return fields, np.frombuffer(rows.as_buffer(of_type="d")).reshape(len(rows), width)
    return None


def _as_json(value: Any) -> bytes:
    return bytes(value.mini) if hasattr(value, "mini") else msgspec.json.encode(value)
