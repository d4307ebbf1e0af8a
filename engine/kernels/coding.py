"""Give categories that are numbers their codes."""

from typing import NamedTuple

import numpy as np

from engine.arrays import Floats, Int64s
from engine.kernels.jit import inline, kernel
from engine.kernels.simd import peek, poke


class Coding(NamedTuple):
    places: Int64s  # for each column, where the array has it
    firsts: Int64s  # for each column, where its categories start below, and last where they all end
    numbers: Floats  # each column's categories, sorted and followed by NaN; none for a column of amounts
    codes: Floats


@kernel
def code_numbers(coding: Coding, array: Floats, matrix: Floats) -> None:
    """Fill `matrix`. A category that is not listed becomes NaN."""
    places, firsts, numbers, codes = coding
    for row in range(len(matrix)):
        for column in range(len(places)):
            cell = peek(array, row * array.shape[1] + peek(places, column))
            first, last = peek(firsts, column), peek(firsts, column + 1) - 1
            if first <= last:
                at = last if np.isnan(cell) else _search(numbers, first, last, cell)
                cell = peek(codes, at) if peek(numbers, at) == cell or np.isnan(cell) else np.nan
            poke(matrix, row * len(places) + column, cell)


@inline
def _search(numbers: Floats, first: int, stop: int, wanted: float) -> int:
    """The last place whose number is at most `wanted`, or else `first`."""
    distance = wanted - peek(numbers, first)
    if 0 <= distance < stop - first and peek(numbers, first + int(distance)) == wanted:  # numbered in a row
        return first + int(distance)
    size = stop - first
    while size > 1:
        half = size // 2
        first, size = first + half * (peek(numbers, first + half) <= wanted), size - half
    return first
