"""The form of a tree, which growing writes and everything else reads."""

from typing import Any, NamedTuple

import numpy as np

from engine.arrays import Floats, Int32s, Int64s, Records
from engine.kernels.jit import inline
from engine.kernels.simd import WIDTH, add_to, count, inside, load_where, peek

NODE = np.dtype(
    [
        # A numeric split: the threshold. A categorical split: where its set starts in `sets`.
        # A leaf: its number, or its one class, or -1 minus where its classes start in `distributions`.
        ("value", np.float64),
        ("offset", np.uint32),  # how far on the left child is, with the right one next to it; 0 in a leaf
        ("feature", np.uint16),
        ("kind", np.uint16),
    ]
)

LEAF = 0
MISSING_LEFT = 1  # x <= value goes left, and so does a missing x
MISSING_RIGHT = 2
# The categories in the set go right. The left child is the heavier, and takes all that the node never saw.
BIT_SET = 3  # a bit for each category of the feature
LIST_SET = 4  # a length and then the categories, where bits would take much more room


class Trees(NamedTuple):
    """Trees laid end to end. Within each, pairs of children follow in depth-first order, left first."""

    nodes: Records
    roots: Int64s  # where each tree starts in `nodes`, and last where they all end
    leaf_weights: Floats  # of the training rows in each leaf, in the order of `nodes`
    sets: Int32s
    distributions: Floats  # for each leaf with several classes: how many, then pairs of class and weight

    @property
    def n_trees(self) -> int:
        return len(self.roots) - 1

    def tree(self, index: int) -> Trees:
        """One of the trees, without a copy."""
        return self.between(index, index + 1)

    def between(self, first_tree: int, stop_tree: int) -> Trees:
        roots = self.roots[first_tree : stop_tree + 1]
        first, stop = int(roots[0]), int(roots[-1])
        # A tree has one leaf more than it has splits.
        leaf_weights = self.leaf_weights[(first + first_tree) // 2 : (stop + stop_tree) // 2]
        return Trees(self.nodes[first:stop], roots - first, leaf_weights, self.sets, self.distributions)


@inline
def goes_right(node: Any, cell: float, sets: Int32s) -> bool:
    if node.kind < BIT_SET:
        return bool((cell > node.value) | ((node.kind == MISSING_RIGHT) & np.isnan(cell)))
    return not np.isnan(cell) and in_set(node, int(cell), sets)


@inline
def in_set(node: Any, category: int, sets: Int32s) -> bool:
    first = int(node.value)
    if node.kind == BIT_SET:
        return bool(peek(sets, first + (category >> 5)) >> (category & 31) & 1)
    stop = first + 1 + peek(sets, first)
    matches = 0
    for at in range(first + 1, stop, WIDTH):
        matches += count((load_where(sets, at, inside(at, stop)) == category) & inside(at, stop))
    return matches > 0


@inline
def distribution_of(leaf_value: float, distributions: Floats) -> tuple[int, int, float]:
    """Where the pairs of a leaf with several classes start and stop, and their whole weight."""
    first = int(-leaf_value)
    stop, weight = first + 2 * int(peek(distributions, first - 1)), 0.0
    for at in range(first, stop, 2):
        weight += peek(distributions, at + 1)
    return first, stop, weight


@inline
def add_shares(leaf_value: float, distributions: Floats, amount: float, totals: Floats, origin: int) -> None:
    """Divide `amount` among a leaf's classes, whose totals start at `totals[origin]`."""
    if leaf_value >= 0:
        add_to(totals, origin + int(leaf_value), amount)
        return
    first, stop, weight = distribution_of(leaf_value, distributions)
    for at in range(first, stop, 2):
        add_to(totals, origin + int(peek(distributions, at)), amount * peek(distributions, at + 1) / weight)


@inline
def share_of(label: int, leaf_value: float, distributions: Floats) -> float:
    if leaf_value >= 0:
        return 1.0 if leaf_value == label else 0.0
    first, stop, weight = distribution_of(leaf_value, distributions)
    own = 0.0
    for at in range(first, stop, 2):
        own += peek(distributions, at + 1) if peek(distributions, at) == label else 0.0
    return own / weight


@inline
def leading_class(leaf_value: float, distributions: Floats) -> int:
    """A leaf's heaviest class, and the first of those that tie."""
    if leaf_value >= 0:
        return int(leaf_value)
    first = leader = int(-leaf_value)
    for at in range(first + 2, first + 2 * int(distributions[first - 1]), 2):
        if distributions[at + 1] > distributions[leader + 1]:
            leader = at
    return int(distributions[leader])


@inline
def set_length(kind: int, first: int, sets: Int32s, n_categories: int) -> int:
    return (n_categories + 31) >> 5 if kind == BIT_SET else 1 + int(sets[first])
