"""Decide which splits of a tree stay. Pairs of children are visited backwards, which is bottom-up."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Floats, Int64s
from engine.kernels.jit import inline, kernel

NONE = -1


@kernel
def reduced_error(parents: Int64s, losses: Floats, splits: NDArray[np.bool_]) -> None:
    """Keep a split only if its pruned subtree loses less than a leaf would. Overwrites `losses`."""
    for left in range(len(parents) - 2, 0, -2):
        parent, below = parents[left], losses[left] + losses[left + 1]
        splits[parent] = below < losses[parent] * (1 - 1e-12)
        losses[parent] = below if splits[parent] else losses[parent]


@kernel
def sum_over_leaves(parents: Int64s, values: Floats) -> None:
    """Replace each split's value with the sum of its leaves' values."""
    for left in range(len(parents) - 2, 0, -2):
        values[parents[left]] = values[left] + values[left + 1]


class Heaps(NamedTuple):
    """For each subtree, a skew heap of the groups of splits that collapse together, greatest alpha on top."""

    tops: Int64s  # NONE for a leaf
    lefts: Int64s
    rights: Int64s
    n_splits: Floats  # in the group


@kernel
def weakest_links(parents: Int64s, savings: Floats, heaps: Heaps, alphas: Floats) -> None:
    """Find the loss for each leaf at which each split collapses, in n log n. Overwrites `savings`."""
    for left in range(len(parents) - 2, 0, -2):
        parent, top = parents[left], _merge(heaps.tops[left], heaps.tops[left + 1], heaps, alphas)
        heaps.n_splits[parent] = 1
        # A group that would outlast this split goes with it instead.
        while top != NONE and alphas[top] * heaps.n_splits[parent] >= savings[parent]:
            savings[parent] += savings[top]
            heaps.n_splits[parent] += heaps.n_splits[top]
            top = _merge(heaps.lefts[top], heaps.rights[top], heaps, alphas)
        alphas[parent] = savings[parent] / heaps.n_splits[parent]
        heaps.tops[parent], heaps.lefts[parent], heaps.rights[parent] = parent, top, NONE
    for index in range(1, len(parents)):
        alphas[index] = min(alphas[index], alphas[parents[index]])


@inline
def _merge(one: int, other: int, heaps: Heaps, alphas: Floats) -> int:
    top = last = NONE
    while one != NONE or other != NONE:
        if one == NONE or (other != NONE and alphas[other] > alphas[one]):
            one, other = other, one
        if last == NONE:
            top = one
        else:
            heaps.lefts[last] = one
        if other == NONE:
            break
        last, one = one, heaps.rights[one]
        heaps.rights[last] = heaps.lefts[last]
    return top
