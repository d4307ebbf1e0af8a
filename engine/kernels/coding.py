"""Give categories that are numbers their codes."""

from typing import NamedTuple

import numpy as np

from engine.arrays import Floats, Int64s
from engine.kernels.jit import inline, kernel
from engine.kernels.simd import peek, poke


class Coding(NamedTuple):
    places: Int64s  # for each column, where the array has it
    coded: Int64s  # the columns of categories
    firsts: Int64s  # for each of those, where its categories start below, and last where they all end
    numbers: Floats  # each one's categories, sorted and followed by NaN
    codes: Floats


@kernel
def code_numbers(coding: Coding, array: Floats, matrix: Floats) -> None:
    """Fill `matrix`. A category that is not listed becomes NaN."""
    places, coded, firsts, numbers, codes = coding
    for row in range(len(matrix)):
        source, target = row * array.shape[1], row * len(places)
        for column in range(len(places)):
            poke(matrix, target + column, peek(array, source + peek(places, column)))
        for nth in range(len(coded)):
            place, first, last = target + peek(coded, nth), peek(firsts, nth), peek(firsts, nth + 1) - 1
            cell = peek(matrix, place)
            at = last if np.isnan(cell) else _search(numbers, first, last, cell)
            poke(matrix, place, peek(codes, at) if peek(numbers, at) == cell or np.isnan(cell) else np.nan)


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
