"""Turn a feature's values into their ranks, which keep float64's order at a small integer's cost."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.kernels.compiler import kernel
from engine.kernels.lanes import peek, poke
from engine.kernels.trees import Floats, Int32s, Int64s

SLOT_BITS = 14
MOST_HASHED = 2 ** (SLOT_BITS - 2)  # a quarter full, so that probes are short
_SPREAD = 0x61C8864680B583EB  # odd, and from the golden ratio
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


@kernel
def rank_in_order(values: Floats, order: Int64s, ranks: Int32s) -> int:
    """Rank the values that `order` sorts, and count the distinct finite ones."""
    n_distinct, previous = 0, np.nan
    for row in order:
        value = peek(values, row)
        n_distinct += value != previous
        poke(ranks, row, n_distinct - 1)
        previous = value
    return n_distinct - (previous == np.inf)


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
