"""A fast path for a batch of rows that hold nothing but numbers, which simdjson reads straight into an array.

It decides nothing: whatever it does not recognise it declines, and the general reader takes over.
"""

import re
import threading
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

_HAS_SIMDJSON = find_spec("simdjson") is not None  # it has no wheel for the newest Pythons
# A smaller body gains nothing, and a parser keeps the memory of the largest that it has read.
_SIZES = range(2**13, 2**23)
_FIRST_ROW_OF_NUMBERS = re.compile(rb'"rows"\s*:\s*\[\s*\[[-+.,\deE\s]+\]')
_REFUSALS = (ValueError, TypeError, KeyError, RuntimeError)
_parsers = threading.local()  # a new parser's page faults would take longer than its parsing


def read_number_rows(body: bytes) -> tuple[dict[str, bytes], NDArray[np.float64]] | None:
    """The JSON of a prediction's other fields, and its rows."""
    if not (len(body) in _SIZES and _HAS_SIMDJSON and _FIRST_ROW_OF_NUMBERS.search(body)):
        return None
    with suppress(*_REFUSALS):
        return _read_envelope(body)
    return None


def read_number_lines(lines: bytes) -> NDArray[np.float64] | None:
    """Lines of comma-separated numbers, which with brackets around them are JSON."""
    if not (len(lines) in _SIZES and _HAS_SIMDJSON) or lines.translate(None, b"0123456789+-.eE,\n"):
        return None
    with suppress(*_REFUSALS):
        return _as_array(_parse(b"[[%b]]" % lines.replace(b"\n", b"],[")))
    return None


def _parse(text: bytes) -> Any:
    import simdjson

    if not hasattr(_parsers, "parser"):
        _parsers.parser = simdjson.Parser()
    return _parsers.parser.parse(text)


def _read_envelope(body: bytes) -> tuple[dict[str, bytes], NDArray[np.float64]] | None:
    document = _parse(body)
    names, rows = list(document), document["rows"]
    if "model" not in names or len(set(names)) < len(names) or not hasattr(rows, "as_buffer"):
        return None
    fields = {name: _as_json(document[name]) for name in names if name != "rows"}
    # `as_buffer` flattens arrays of any depth, so there must be none but the rows themselves.
    n_arrays = np.count_nonzero(np.frombuffer(body, np.uint8) == ord("["))
    if n_arrays != 1 + len(rows) + sum(field.count(b"[") for field in fields.values()):
        return None
    return fields, _as_array(rows)


def _as_array(rows: Any) -> NDArray[np.float64]:
    [width] = set(map(len, rows))  # a row that is a number raises TypeError
    return np.frombuffer(rows.as_buffer(of_type="d")).reshape(len(rows), width)


def _as_json(value: Any) -> bytes:
    return bytes(value.mini) if hasattr(value, "mini") else msgspec.json.encode(value)
