"""Parses JSON and JSON Lines, within the limits."""

import math
import re
from typing import Any

import numpy as np
import pydantic_core

from engine.errors import DataError, LimitError, Place
from engine.limits import Limits
from engine.readers.guards.sizes import check_bytes, check_cells
from engine.readers.text import to_utf8

_ESCAPE = re.compile(rb"\\.", re.DOTALL)
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_STEPS = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)], np.int8)
_CHUNK_BYTES = 2**20


def parse_json(body: bytes, limits: Limits) -> Any:
    """For a body with no table. A bare NaN becomes null, and an infinity is refused."""
    check_size(body, limits)
    return only_finite(parse_cells(to_utf8(body, None, []), limits))


def parse_cells(text: bytes, limits: Limits) -> Any:
    """NaN and infinities stay, so that the rules for cells can name their row and column."""
    _check_depth(text, limits)
    return _parse(text)


def parse_lines(text: bytes, limits: Limits) -> list[Any]:
    _check_depth(text, limits)
    return [_parse(line, row) for row, line in enumerate(filter(bytes.strip, text.splitlines()), 1)]


def only_finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: only_finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [only_finite(item) for item in value]
    if isinstance(value, float) and math.isinf(value):
        raise DataError("The JSON holds a number that is infinite, or too large for a 64-bit float.")
    return None if value != value else value


def check_size(text: bytes, limits: Limits) -> None:
    check_bytes(len(text), limits, "The body")
    if len(text) > 2 * limits.max_cells:  # a value and its comma take two bytes at least
        check_cells(text.count(b","), limits)


def _check_depth(text: bytes, limits: Limits) -> None:
    if len(text) < 4_096 and text.count(b"[") + text.count(b"{") <= limits.max_json_depth:
        return
    unescaped = _ESCAPE.sub(b"", text) if b"\\" in text else text
    depth, quoted = 0, False
    for start in range(0, len(unescaped), _CHUNK_BYTES):
        marks = unescaped[start : start + _CHUNK_BYTES].translate(None, _NOT_STRUCTURE).replace(b'""', b"")
        if not marks:
            continue
        codes = np.frombuffer(marks, np.uint8)
        inside = np.logical_xor.accumulate(codes == ord('"')) ^ quoted
        depths = depth + np.cumsum(np.where(inside, 0, _STEPS[codes]))
        if depths.max() > limits.max_json_depth:
            raise LimitError(
                f"The JSON is nested deeper than the limit max_json_depth, {limits.max_json_depth}."
            )
        depth, quoted = depths[-1], inside[-1]


def _parse(text: bytes, row: int | None = None) -> Any:
    """Takes the NaN that Python's own json module writes, and names the line of a fault."""
    try:
        return pydantic_core.from_json(text, allow_inf_nan=True)
    except ValueError as error:
        if row is None:
            raise DataError(f"The body is not valid JSON: {error}.") from None
        message = f"Row {row} of the JSON Lines is not valid JSON: {str(error).replace('line 1 ', '')}."
        raise DataError(message, [Place(message, row=row)]) from None
