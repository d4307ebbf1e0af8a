"""Smooth the leaves, by scaling every step on the way down to them.

A leaf's value is the mean of all rows, plus a *step* at each split: the child's mean less its parent's.
A step is multiplied by the sum of two factors, one for the size of the parent and one for its feature.
Sums of 1 give the leaf back, and factors that fall with the size are hierarchical shrinkage.
"""

from typing import NamedTuple

import numpy as np

from engine.arrays import Bytes, Floats, Int32s, Int64s, Records
from engine.kernels.jit import inline, kernel
from engine.kernels.predict.compact_nodes import Predictor
from engine.kernels.predict.out_of_bag import ROWS_PER_CHUNK, find_left_out_leaves, new_found
from engine.kernels.predict.traverse import Inputs, Preload
from engine.kernels.predict.votes import NUMBERS
from engine.kernels.simd import WIDTH, load, peek, poke, positions, repeat, store, total, where
from engine.kernels.tree import Trees, share_of

N_SIZES = N_GROUPS = WIDTH  # of nodes, each twice the last; and of features
N_FACTORS = N_SIZES + N_GROUPS
MOST_PENDING = 256  # right children, on the way down a tree


class Smoothing(NamedTuple):
    means: Floats  # of all rows: a regression's one, the second of two classes' share, or every class's
    units: Floats  # the weight of one row, as an array so that a file can hold it
    groups: Int64s  # for each feature
    factors: Floats  # by size, and then by group


class NodeMeans(NamedTuple):
    """Room for one tree."""

    weights: Floats
    means: Floats  # nodes x outputs
    parents: Int32s
    firsts: Int32s  # the first out-of-bag row of a leaf or -1; at a split, -1 if no leaf below has one
    slots: Int32s  # where its steps are on the stack


@inline
def _average_nodes(trees: Trees, tree: int, is_regression: bool, room: NodeMeans) -> None:
    nodes, n_outputs = trees.nodes[trees.roots[tree] : trees.roots[tree + 1]], room.means.shape[1]
    leaf = (trees.roots[tree + 1] + tree + 1) // 2
    for index in range(len(nodes) - 1, -1, -1):
        value, left, at = nodes[index].value, index + nodes[index].offset, index * n_outputs
        if left == index:
            leaf -= 1
            poke(room.weights, index, peek(trees.leaf_weights, leaf))
            for output in range(n_outputs):
                label = output + (n_outputs == 1)
                poke(
                    room.means,
                    at + output,
                    value if is_regression else share_of(label, value, trees.distributions),
                )
            continue
        weight = peek(room.weights, left) + peek(room.weights, left + 1)
        poke(room.weights, index, weight)
        poke(room.parents, left, index)
        right_share = peek(room.weights, left + 1) / weight
        for output in range(n_outputs):
            low, high = (
                peek(room.means, left * n_outputs + output),
                peek(room.means, (left + 1) * n_outputs + output),
            )
            poke(room.means, at + output, low + (high - low) * right_share)


@inline
def _size_of(weight: float, smoothing: Smoothing) -> int:
    """0 below 4 rows, 1 below 8, and so on; from the exponent of a float."""
    return int(
        min(max(int(np.float64(weight / smoothing.units[0]).view(np.int64) >> 52) - 1024, 0), N_SIZES - 1)
    )


@kernel
def sum_steps(
    trees: Trees,
    predictor: Predictor,
    inputs: Inputs,
    left_out: Bytes,
    first_tree: int,
    smoothing: Smoothing,
    room: NodeMeans,
    nexts: Int32s,
    stack: Floats,
    sums: Floats,
) -> None:
    """Add to `sums` (rows x outputs * N_FACTORS) the steps that each factor would scale, out of bag."""
    found = new_found()
    for tree in range(first_tree, first_tree + len(left_out)):
        nodes = trees.nodes[trees.roots[tree] : trees.roots[tree + 1]]
        _average_nodes(trees, tree, predictor.vote == NUMBERS, room)
        room.firsts[: len(nodes)].fill(-1)
        for first in range(0, len(sums), ROWS_PER_CHUNK):
            bits = left_out[tree - first_tree]
            for at in range(
                find_left_out_leaves(predictor, inputs, tree, bits, first, found, Preload(0, 0, 0))[0]
            ):
                row, leaf = found.rows[at], found.places[at] - trees.roots[tree]
                poke(nexts, row, peek(room.firsts, leaf))
                poke(room.firsts, leaf, row)
        for left in range(len(nodes) - 2, 0, -2):
            poke(
                room.firsts,
                peek(room.parents, left),
                max(peek(room.firsts, left), peek(room.firsts, left + 1)),
            )
        _descend(nodes, smoothing, room, nexts, stack, sums)


@inline
def _descend(
    nodes: Records, smoothing: Smoothing, room: NodeMeans, nexts: Int32s, stack: Floats, sums: Floats
) -> None:
    """Pairs of children are in depth-first order, so the left takes a new slot and the right its parent's."""
    n_outputs, width = room.means.shape[1], sums.shape[1]
    stack[0].fill(0.0)
    room.slots[0] = 0
    for output in range(n_outputs):
        root_step = room.means[0, output] - smoothing.means[output]
        stack[0, output * N_FACTORS + _size_of(room.weights[0], smoothing)] = root_step
    for left in range(1, len(nodes), 2):
        parent = peek(room.parents, left)
        if peek(room.firsts, parent) < 0:
            continue
        at_size = positions() == _size_of(peek(room.weights, parent), smoothing)
        at_group = positions() == peek(smoothing.groups, nodes[np.uint32(parent)].feature)
        source = peek(room.slots, parent)
        for child in range(left, left + 2):
            # Past the stack's end the sums go wrong, which only makes for poorer factors.
            slot = min(source + (child == left), MOST_PENDING - 1)
            poke(room.slots, child, slot)
            for output in range(n_outputs):
                step = peek(room.means, child * n_outputs + output) - peek(
                    room.means, parent * n_outputs + output
                )
                at = output * N_FACTORS
                by_size = load(stack, source * width + at) + where(at_size, repeat(step), 0.0)
                by_group = load(stack, source * width + at + N_SIZES) + where(at_group, repeat(step), 0.0)
                store(stack, slot * width + at, by_size)
                store(stack, slot * width + at + N_SIZES, by_group)
            row = -1 if nodes[np.uint32(child)].offset else peek(room.firsts, child)
            while row >= 0:
                for at in range(0, width, WIDTH):
                    store(
                        sums, row * width + at, load(sums, row * width + at) + load(stack, slot * width + at)
                    )
                row = peek(nexts, row)


@kernel
def add_products(steps: Floats, residuals: Floats, weights: Floats, folds: Int64s, products: Floats) -> None:
    """Each fold's normal equations, with their right side last. BLAS would round them as its threads fall."""
    for row in range(len(steps)):
        by_size, by_group = load(steps, row * N_FACTORS), load(steps, row * N_FACTORS + N_SIZES)
        for factor in range(N_FACTORS + 1):
            amount = weights[row] * (steps[row, factor] if factor < N_FACTORS else residuals[row])
            at = (folds[row] * (N_FACTORS + 1) + factor) * N_FACTORS
            store(products, at, load(products, at) + by_size * amount)
            store(products, at + N_SIZES, load(products, at + N_SIZES) + by_group * amount)


@kernel
def scale_steps(steps: Floats, folds: Int64s, factors: Floats, sums: Floats) -> None:
    """Sum each row's steps, times the factors of its fold."""
    for row in range(len(steps)):
        own, at = row * N_FACTORS, folds[row] * N_FACTORS
        by_group = load(steps, own + N_SIZES) * load(factors, at + N_SIZES)
        sums[row] = total(load(steps, own) * load(factors, at) + by_group)


@kernel
def smooth_leaves(
    trees: Trees,
    first_tree: int,
    stop_tree: int,
    smoothing: Smoothing,
    room: NodeMeans,
    smoothed: Floats,
    predictor: Predictor,
) -> None:
    """Write the leaves of `predictor`. `smoothed` is shaped like `room.means`."""
    n_outputs, factors = len(smoothing.means), smoothing.factors
    for tree in range(first_tree, stop_tree):
        root, nodes = trees.roots[tree], trees.nodes[trees.roots[tree] : trees.roots[tree + 1]]
        _average_nodes(trees, tree, predictor.vote == NUMBERS, room)
        factor, leaf = max(factors[_size_of(room.weights[0], smoothing)], 0.0), (root + tree) // 2
        for output in range(n_outputs):
            smoothed[0, output] = (room.means[0, output] - smoothing.means[output]) * (factor - 1)
        # These are differences from the nodes' own means, so that factors of 1 change no bit.
        for index in range(len(nodes)):
            left, at = index + nodes[index].offset, index * n_outputs
            if left > index:
                group = N_SIZES + peek(smoothing.groups, nodes[index].feature)
                factor = max(
                    peek(factors, _size_of(peek(room.weights, index), smoothing)) + peek(factors, group), 0.0
                )
                for output in range(n_outputs):
                    for child in left * n_outputs + output, (left + 1) * n_outputs + output:
                        step = peek(room.means, child) - peek(room.means, at + output)
                        poke(smoothed, child, peek(smoothed, at + output) + step * (factor - 1))
            elif n_outputs == 1:
                poke(predictor.compact_nodes, root + index, peek(room.means, at) + peek(smoothed, at))
            else:
                poke(predictor.compact_nodes, root + index, leaf * n_outputs)
                for output in range(n_outputs):
                    score = peek(room.means, at + output) + peek(smoothed, at + output)
                    poke(predictor.scores, leaf * n_outputs + output, score)
                leaf += 1
