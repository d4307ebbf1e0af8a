"""Move trees between their forms: a batch, a whole forest, and a file's columns."""

from typing import NamedTuple

import numpy as np

from engine.arrays import Bytes, Floats, Int32s, Int64s, Records
from engine.kernels.jit import inline, kernel
from engine.kernels.simd import peek, poke
from engine.kernels.tree import BIT_SET, LEAF, LIST_SET, Trees, set_length

GAIN_ROWS = 8


@kernel
def copy_nodes(source: Records, target: Records, first_set_word: int, first_entry: int) -> None:
    """Copy nodes whose sets and distributions have moved to these places. A regression's never move."""
    for index in range(len(source)):
        node = source[index]
        target[index] = node
        is_mixed = (node.kind == LEAF) & (node.value < 0)
        target[index].value = node.value + ((node.kind >= BIT_SET) * first_set_word - is_mixed * first_entry)


@kernel
def add_gains(nodes: Records, gains: Floats, by_feature: Floats) -> None:
    """Add the nodes' gains to any row of `by_feature`. Taking turns, sums need not wait for each other."""
    for index in range(len(nodes)):
        by_feature[index % GAIN_ROWS, nodes[index].feature] += gains[index]


class Packed(NamedTuple):
    """Nodes with nothing that can be derived: their order alone says where each one's children are."""

    kinds: Bytes
    features: Int32s  # of the splits
    thresholds: Floats  # of the splits
    leaf_values: Floats


@kernel
def pack(nodes: Records, packed: Packed) -> None:
    """Fill `packed`, whose last three arrays have one spare entry."""
    n_splits = 0
    for index in range(len(nodes)):
        node = nodes[index]
        packed.kinds[index] = node.kind
        poke(packed.features, n_splits, node.feature)
        poke(packed.thresholds, n_splits, node.value)
        poke(packed.leaf_values, index - n_splits, node.value)
        n_splits += node.kind != LEAF


@kernel
def unpack(packed: Packed, roots: Int64s, nodes: Records, pending: Int64s) -> bool:
    """Fill `nodes`, and say whether each stretch between `roots` is exactly one tree."""
    n_splits = 0
    for index in range(len(nodes)):
        node, is_leaf = nodes[index], packed.kinds[index] == LEAF
        node.kind, node.offset = packed.kinds[index], 0
        node.feature = 0 if is_leaf else packed.features[n_splits]
        node.value = packed.leaf_values[index - n_splits] if is_leaf else packed.thresholds[n_splits]
        n_splits += not is_leaf
    n_linked = 0
    for tree in range(len(roots) - 1):
        n_linked += _link(nodes[roots[tree] : roots[tree + 1]], pending)
    return n_linked == len(roots) - 1


@inline
def _link(nodes: Records, pending: Int64s) -> bool:
    n_linked, n_pending, pending[0] = 1, 1, 0
    while n_pending:
        n_pending -= 1
        index = pending[n_pending]
        if nodes[index].kind != LEAF:
            if n_linked + 2 > len(nodes):
                return False
            nodes[index].offset = n_linked - index
            pending[n_pending], pending[n_pending + 1] = n_linked + 1, n_linked
            n_linked, n_pending = n_linked + 2, n_pending + 2
    return n_linked == len(nodes)


@kernel
def nodes_are_sound(trees: Trees, n_categories: Int32s, n_classes: int) -> bool:
    """Whether every index that a node holds leads where the kernels will assume it does."""
    # An honest file uses each set and distribution once. Sharing long ones would slow every traversal.
    n_unread = len(trees.sets) + len(trees.distributions)
    for node in trees.nodes:
        if node.kind > LIST_SET or node.feature >= len(n_categories) or np.isnan(node.value):
            return False
        if node.kind == LEAF:
            n_read = _check_leaf(node.value, trees.distributions, n_classes)
        elif (node.kind >= BIT_SET) != (n_categories[node.feature] > 0):
            return False
        else:
            n_read = _check_set(node.kind, node.value, trees.sets, n_categories[node.feature])
        n_unread -= n_read
        if n_read < 0 or n_unread < 0:
            return False
    return True


@kernel
def codes_are_sound(matrix: Floats, n_categories: Int32s) -> bool:
    for row in matrix:
        for feature in range(len(row)):
            if n_categories[feature] and (row[feature] < 0 or row[feature] >= n_categories[feature]):
                return False
    return True


@inline
def _is_index(value: float, stop: int) -> bool:
    return bool(0 <= value < stop and value == np.floor(value))


@inline
def _check_leaf(value: float, distributions: Floats, n_classes: int) -> int:
    """How many entries of `distributions` the leaf has, or -1 if it is unsound."""
    if n_classes == 0:
        return 0 if abs(value) <= 1e101 else -1
    if value >= 0:
        return 0 if _is_index(value, n_classes) else -1
    if not _is_index(-value - 1, len(distributions)):
        return -1
    first, n_pairs = int(-value), distributions[int(-value) - 1]
    if not (n_pairs >= 1 and _is_index(n_pairs, n_classes + 1)) or first + 2 * n_pairs > len(distributions):
        return -1
    for at in range(first, first + 2 * int(n_pairs), 2):
        if not (_is_index(distributions[at], n_classes) and 1e-100 < distributions[at + 1] < 1e100):
            return -1
    return 1 + 2 * int(n_pairs)


@inline
def _check_set(kind: int, value: float, sets: Int32s, n_categories: int) -> int:
    """How many words of `sets` the split has, or -1 if it is unsound."""
    if kind < BIT_SET:
        return 0
    if not _is_index(value, len(sets)):
        return -1
    length = set_length(kind, int(value), sets, n_categories)
    if length < 1 or value + length > len(sets):
        return -1
    for at in range(int(value) + 1, int(value) + length if kind == LIST_SET else 0):
        if not 0 <= peek(sets, at) < n_categories:
            return -1
    return length
