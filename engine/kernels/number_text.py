"""Read rows of numbers from CSV or JSON text, each to the nearest float64.

A number is written as JSON writes it. A missing one is NaN; or null in JSON, and NA or nothing in CSV.
A column with any other cell is only marked, for the general rules.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.cpython.unsafe.numbers import leading_zeros
from numba.extending import intrinsic

from engine.arrays import Bytes, Flags, Floats, Indexes, Int32s
from engine.kernels.jit import inline, kernel, subroutine
from engine.kernels.simd import peek, poke

_ZERO, _NINE, _MINUS, _PLUS, _POINT, _SMALL_E, _LARGE_E = b"09-+.eE"
_SPACE, _QUOTE, _BACKSLASH, _BRACKET, _BRACE = b' "\\[{'
_SPACES = sum(1 << code for code in b" \t\r\n")
_NULL, _NAN, _NA = tuple(b"null"), tuple(b"NaN"), tuple(b"NA")
_FAILED = -1
_MOST_DIGITS = 19  # fit in 64 bits
_LEAST_POWER, _MOST_POWER = -307, 288  # between which no result is subnormal or infinite
_EXACT_TENS = np.array([float(10**power) for power in range(23)])
_HALVINGS = 0.5 ** np.arange(64)


def _wide_ten(power: int) -> tuple[int, int, float]:
    """10 ** power as a fraction of 128 bits, rounded down and in two halves, and the scale of that."""
    scaled = (10 ** (power - _LEAST_POWER) << 2_000) // 10**-_LEAST_POWER
    size = scaled.bit_length()
    high, low = divmod(scaled >> (size - 128), 2**64)
    return high, low, math.ldexp(1, size - 2_000)


_WIDE_TENS = [_wide_ten(power) for power in range(_LEAST_POWER, _MOST_POWER + 1)]
_HIGH_HALVES, _LOW_HALVES, _SCALES = (
    np.array(part, dtype)
    for part, dtype in zip(zip(*_WIDE_TENS, strict=True), (np.uint64, np.uint64, np.float64), strict=True)
)


@intrinsic  # type: ignore[untyped-decorator]
def _high_product(_typing: Any, left: Any, right: Any) -> Any:
    """The upper 64 bits."""

    def build(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(argument, wide) for argument in arguments))
        return builder.trunc(builder.lshr(product, wide(64)), ir.IntType(64))

    return types.uint64(types.uint64, types.uint64), build


@inline
def _to_float(digits: Any, power: int) -> float:
    """digits * 10 ** power, after Clinger and after Eisel and Lemire. NaN if the rounding is in doubt."""
    if digits <= np.uint64(2**53) and abs(power) < len(_EXACT_TENS):
        exact, ten = float(np.int64(digits)), peek(_EXACT_TENS, abs(power))
        return float(exact / ten if power < 0 else exact * ten)
    if not digits or not _LEAST_POWER <= power <= _MOST_POWER:
        return math.nan if digits else 0.0
    at, shift = power - _LEAST_POWER, leading_zeros(digits)
    digits <<= shift
    carried = _high_product(digits, _LOW_HALVES[at])
    low = digits * _HIGH_HALVES[at] + carried
    high = _high_product(digits, _HIGH_HALVES[at]) + np.uint64(low < carried)
    # The true product is less than 2 above these 128 bits. A last bit that is set stands for all below it.
    least = float(high | np.uint64(low != 0))
    most = float((high + np.uint64(low >= np.uint64(2**64 - 2))) | np.uint64(1))
    return float(least * _HALVINGS[shift] * _SCALES[at]) if least == most else math.nan


@inline
def _add_digits(text: Bytes, at: int, number: Any) -> tuple[int, Any]:
    while _ZERO <= peek(text, at) <= _NINE:
        at, number = at + 1, number * np.uint64(10) + np.uint64(peek(text, at) - _ZERO)
    return at, number


@inline
def _read_number(text: Bytes, at: int) -> tuple[int, float, bool]:
    """Where it stops, its value or NaN, and whether it has a point."""
    is_negative = peek(text, at) == _MINUS
    first = at + is_negative
    at, digits = _add_digits(text, first, np.uint64(0))
    n_digits, power = at - first, 0
    if not n_digits or (n_digits > 1 and peek(text, first) == _ZERO):
        return at, math.nan, False
    has_point = peek(text, at) == _POINT
    if has_point:
        start = at + 1
        at, digits = _add_digits(text, start, digits)
        if at == start:
            return at, math.nan, False
        n_digits, power = n_digits + at - start, start - at
    while n_digits > _MOST_DIGITS:
        if peek(text, first) != _ZERO and peek(text, first) != _POINT:
            return at, math.nan, False
        n_digits, first = n_digits - (peek(text, first) == _ZERO), first + 1
    if peek(text, at) == _SMALL_E or peek(text, at) == _LARGE_E:
        sign = peek(text, at + 1)
        start = at + 1 + (sign == _MINUS) + (sign == _PLUS)
        at, exponent = _add_digits(text, start, np.uint64(0))
        if not 0 < at - start < 5:
            return at, math.nan, False
        power += -int(np.int64(exponent)) if sign == _MINUS else int(np.int64(exponent))
    value = _to_float(digits, power)
    return at, value * (1 - 2 * is_negative), has_point


@inline
def _past_word(text: Bytes, at: int, word: Any) -> int:
    for index in range(len(word)):
        if peek(text, at + index) != word[index]:
            return at
    return at + len(word)


@inline
def _past_spaces(text: Bytes, at: int) -> int:
    while peek(text, at) <= _SPACE and _SPACES >> peek(text, at) & 1:
        at += 1
    return at


@subroutine
def _end_of_cell(text: Bytes, at: int, end: int, delimiter: int, is_json: bool) -> int:
    is_quoted = False
    while at < end and (is_quoted or text[at] != delimiter):
        if is_json and not is_quoted and (text[at] == _BRACKET or text[at] == _BRACE):
            return _FAILED
        is_quoted ^= text[at] == _QUOTE
        at += 2 if is_json and text[at] == _BACKSLASH else 1
    return _FAILED if is_quoted or at > end else at


@kernel
def read_cells(
    text: Bytes,
    starts: Indexes,
    ends: Indexes,
    delimiter: int,
    is_json: bool,
    numbers: Floats,
    cell_ends: Int32s,
    has_others: Flags,
    has_points: Flags,
) -> bool:
    """Whether each row has as many cells as `numbers` is wide. If so, all the arrays after it are filled.

    At each of `ends` lies a line end or a closing bracket, which stops every loop. A JSON row's start
    is moved past its opening bracket. `cell_ends` count from there.
    """
    width = numbers.shape[1]
    for row in range(len(starts)):
        at, end = starts[row], ends[row]
        if is_json:
            at = starts[row] = _past_spaces(text, at) + 1
            if text[at - 1] != _BRACKET:
                return False
        row_start = at
        for column in range(width):
            first = _past_spaces(text, at) if is_json else at
            at, value, has_point = _read_number(text, first)
            is_read = value == value
            if not is_read:
                at = _past_word(text, first, _NULL) if is_json else _past_word(text, first, _NA)
                at = max(at, _past_word(text, first, _NAN))
                is_read = at > first or not is_json
            if not is_read or (peek(text, at) != delimiter and at != end):
                if not (is_read and is_json and _past_spaces(text, at) == end):
                    has_others[column] = True
                at = _end_of_cell(text, first, end, delimiter, is_json)
            if at == _FAILED or (at == end) != (column == width - 1):
                return False
            if has_point > peek(has_points, column):  # threads share it, so it is seldom written
                has_points[column] = True
            poke(numbers, row * width + column, value)
            poke(cell_ends, row * width + column, at - row_start)
            at += 1
    return True


@kernel
def join_cells(text: Bytes, starts: Indexes, ends: Indexes, separator: int, joined: Bytes) -> None:
    """Each is followed by `separator`."""
    size = 0
    for cell in range(len(starts)):
        for at in range(starts[cell], ends[cell]):
            poke(joined, size, peek(text, at))
            size += 1
        joined[size] = separator
        size += 1
