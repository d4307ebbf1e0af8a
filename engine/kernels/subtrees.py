"""What lies under each node of one tree, and cutting it off. Children follow parents, so nothing recurses."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Floats, Int32s, Int64s, Records
from engine.kernels.jit import inline, kernel
from engine.kernels.tree import (
    BIT_SET,
    LEAF,
    Trees,
    add_shares,
    goes_right,
    leading_class,
    set_length,
    share_of,
)


class Outline(NamedTuple):
    """An entry for each node."""

    parents: Int64s
    depths: Int64s
    weights: Floats


class AsLeaves(NamedTuple):
    """Each node as if it were a leaf."""

    predictions: Floats
    losses: Floats  # on the training rows: the weight of errors, or the squared error less the leaves' own
    savings: Floats  # how much less its two children lose; 0 for a leaf


@kernel
def outline_tree(tree: Trees, outline: Outline) -> None:
    outline.parents[0] = outline.depths[0] = n_leaves = 0
    for index in range(len(tree.nodes)):
        left = index + tree.nodes[index].offset
        if left == index:
            outline.weights[index] = tree.leaf_weights[n_leaves]
            n_leaves += 1
        else:
            outline.parents[left] = outline.parents[left + 1] = index
            outline.depths[left] = outline.depths[left + 1] = outline.depths[index] + 1
    for left in range(len(tree.nodes) - 2, 0, -2):
        outline.weights[outline.parents[left]] = outline.weights[left] + outline.weights[left + 1]


@kernel
def numbers_as_leaves(nodes: Records, outline: Outline, as_leaves: AsLeaves) -> None:
    """Fill `as_leaves`, which start as zeros."""
    means, weights = as_leaves.predictions, outline.weights
    for index in range(len(nodes)):
        means[index] = nodes[index].value
    for left in range(len(nodes) - 2, 0, -2):
        parent, right = outline.parents[left], left + 1
        gap, right_share = means[right] - means[left], weights[right] / weights[parent]
        means[parent] = means[left] + gap * right_share
        as_leaves.savings[parent] = gap * gap * weights[left] * right_share
        as_leaves.losses[parent] = (
            as_leaves.losses[left] + as_leaves.losses[right] + as_leaves.savings[parent]
        )


@kernel
def classes_as_leaves(tree: Trees, outline: Outline, stack: Floats, as_leaves: AsLeaves) -> None:
    """Fill `as_leaves`, which start as zeros. `stack` has a column for each class, and the depth + 2 rows."""
    for index in range(len(tree.nodes)):
        value = tree.nodes[index].value
        if tree.nodes[index].kind == LEAF:
            as_leaves.predictions[index] = leader = leading_class(value, tree.distributions)
            as_leaves.losses[index] = outline.weights[index] * (
                1 - share_of(leader, value, tree.distributions)
            )
    # Backwards through depth-first order, the class weights of a pair's splits are always on top.
    top = -1
    for left in range(len(tree.nodes) - 2, 0, -2):
        for child in range(left, left + 2):
            if tree.nodes[child].kind == LEAF:
                top += 1
                stack[top].fill(0.0)
                add_shares(tree.nodes[child].value, tree.distributions, outline.weights[child], stack[top], 0)
        top, parent, leader = top - 1, outline.parents[left], 0
        noise = outline.weights[parent] * 1e-12
        for label in range(stack.shape[1]):
            stack[top, label] += stack[top + 1, label]
            leader = label if stack[top, label] > stack[top, leader] + noise else leader
        as_leaves.predictions[parent], as_leaves.losses[parent] = (
            leader,
            outline.weights[parent] - stack[top, leader],
        )
        saving = as_leaves.losses[parent] - as_leaves.losses[left] - as_leaves.losses[left + 1]
        as_leaves.savings[parent] = saving if saving > noise else 0.0


@kernel
def add_losses(
    tree: Trees, predictions: Floats, is_regression: bool, rows: tuple[Floats, Floats, Floats], sums: Floats
) -> None:
    """Add what each node would lose as a leaf to `sums[0]`, and the squares of those losses to `sums[1]`."""
    matrix, targets, weights = rows
    for row in range(len(matrix)):
        index = 0
        while True:
            node, miss = tree.nodes[index], predictions[index] - targets[row]
            loss = miss * miss if is_regression else 1.0 * (miss != 0)
            sums[0, index] += weights[row] * loss
            sums[1, index] += weights[row] * min(loss, 1e140) ** 2
            if node.kind == LEAF:
                break
            index += node.offset + goes_right(node, matrix[row, node.feature], tree.sets)


class Regrowth(NamedTuple):
    """What `cut_back` needs beside the two trees."""

    weights: Floats  # of the old nodes
    means: Floats  # of the old nodes, in a regression
    n_categories: Int32s
    class_weights: Floats  # zeros; empty in a regression
    pending: Int64s  # room for twice the nodes
    sources: Int64s  # is given the old index of each new node


@kernel
def cut_back(old: Trees, splits: NDArray[np.bool_], work: Regrowth, new: Trees) -> tuple[int, int, int]:
    """Copy the tree, with a leaf where `splits` is false. Counts the nodes, set words and entries."""
    n_nodes, n_pending, n_words, n_entries = 1, 1, 0, 0
    work.pending[0] = work.sources[0] = 0
    while n_pending:
        n_pending -= 1
        index = work.pending[n_pending]
        source, node = work.sources[index], new.nodes[index]
        new.nodes[index] = old.nodes[source]
        if node.kind == LEAF or not splits[source]:
            node.kind, node.offset, node.feature, node.value = LEAF, 0, 0, work.means[source]
            if len(work.class_weights):
                _sum_classes(old, source, work, work.pending[n_pending:])
                node.value, n_entries = _write_classes(work.class_weights, new.distributions, n_entries)
            continue
        if node.kind >= BIT_SET:
            first, node.value = int(node.value), n_words
            for at in range(
                first, first + set_length(node.kind, first, old.sets, work.n_categories[node.feature])
            ):
                new.sets[n_words], n_words = old.sets[at], n_words + 1
        work.sources[n_nodes], work.sources[n_nodes + 1] = source + node.offset, source + node.offset + 1
        work.pending[n_pending], work.pending[n_pending + 1] = n_nodes + 1, n_nodes
        node.offset, n_nodes, n_pending = n_nodes - index, n_nodes + 2, n_pending + 2
    return n_nodes, n_words, n_entries


@inline
def _sum_classes(tree: Trees, root: int, work: Regrowth, pending: Int64s) -> None:
    pending[0], n_pending = root, 1
    while n_pending:
        n_pending -= 1
        index = pending[n_pending]
        node = tree.nodes[index]
        if node.kind == LEAF:
            add_shares(node.value, tree.distributions, work.weights[index], work.class_weights, 0)
        else:
            pending[n_pending], pending[n_pending + 1] = index + node.offset, index + node.offset + 1
            n_pending += 2


@inline
def _write_classes(class_weights: Floats, distributions: Floats, first: int) -> tuple[float, int]:
    """Move `class_weights` into a leaf. Gives its value, and where the next distribution starts."""
    at = first + 1
    for label in range(len(class_weights)):
        if class_weights[label] > 0:
            distributions[at], distributions[at + 1], class_weights[label] = label, class_weights[label], 0.0
            at += 2
    distributions[first] = (at - first) // 2
    return (float(distributions[first + 1]), first) if distributions[first] == 1 else (-1.0 - first, at)
