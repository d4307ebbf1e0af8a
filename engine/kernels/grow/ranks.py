"""Turn a feature's values into their ranks, which keep float64's order at a small integer's cost."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Floats, Int32s, Int64s
from engine.kernels.bits import bit_length
from engine.kernels.jit import inline, kernel
from engine.kernels.simd import peek, poke

SLOT_BITS = 14
MOST_HASHED = 2 ** (SLOT_BITS - 2)  # a quarter full, so that probes are short
_SPREAD = 0x61C8864680B583EB  # odd, and from the golden ratio
_MAGNITUDE = 2**63 - 1  # all of a float64 but its sign
_TILE = 64


@kernel
def number_distinct(bits: Int64s, most: int, slots: Int32s, distinct: Int64s, numbers: Int32s) -> int:
    """Number the distinct values as they first appear, and count them; or give up, with -1, past `most`."""
    slots.fill(-1)
    n_distinct = 0
    for row in range(len(bits)):
        value = bits[row]
        slot = (value ^ (value >> 32)) * _SPREAD >> (64 - SLOT_BITS) & (2**SLOT_BITS - 1)
        while peek(slots, slot) >= 0 and peek(distinct, peek(slots, slot)) != value:
            slot = (slot + 1) & (2**SLOT_BITS - 1)
        if peek(slots, slot) < 0:
            if n_distinct == most:
                return -1
            slots[slot], distinct[n_distinct] = n_distinct, value
            n_distinct += 1
        numbers[row] = peek(slots, slot)
    return n_distinct


@inline
def _row_mask(n_rows: int) -> int:
    return (1 << bit_length(n_rows - 1)) - 1


@kernel
def tag_with_rows(bits: Int64s, tagged: Int64s) -> None:
    """Integers that sort as the float64s do, except that their last bits give way to the row."""
    mask = _row_mask(len(bits))
    for row in range(len(bits)):
        tagged[row] = (bits[row] ^ (bits[row] >> 63 & _MAGNITUDE)) & ~mask | row


@kernel
def rank_in_order(values: Floats, order: Int64s, ranks: Int32s) -> int:
    """Rank the values, and count the distinct finite ones. The last bits of `order` name the rows.

    A few of them may be out of place. With more, it gives up with -1.
    """
    mask, place, n_swaps, row = _row_mask(len(values)), 0, 0, 0
    while place < len(order):
        row, before = peek(order, place) & mask, peek(order, max(place - 1, 0)) & mask
        if peek(values, row) >= peek(values, before):
            poke(ranks, row, peek(ranks, before) + (peek(values, row) > peek(values, before)) if place else 0)
            place += 1
        elif n_swaps < len(order):
            order[place - 1], order[place], place, n_swaps = row, before, place - 1, n_swaps + 1
        else:
            return -1
    return int(ranks[row] + (values[row] < np.inf))


@kernel
def renumber(numbers: Int32s, replacements: Int32s) -> None:
    for row in range(len(numbers)):
        numbers[row] = peek(replacements, numbers[row])


@kernel
def transpose(source: NDArray[Any], first: int, target: NDArray[Any]) -> None:
    """Copy the columns of `source` from `first` on into the rows of `target`, by tiles that fit the cache."""
    for top in range(0, len(source), _TILE):
        tile = source[top : top + _TILE]
        for column in range(len(target)):
            line = target[column, top:]
            for row in range(len(tile)):
                line[row] = tile[row, np.uint32(first + column)]
