"""Exact path-dependent TreeSHAP, in time linear in the nodes.

On the path to a leaf, let z be the share of training weight that passes a column's splits, and o be 1 if
the row passes them all, else 0. With f(t) = z + (o - z) t, the column's Shapley value from that leaf is

    value * integral over 0..1 of (o - z) / f(t) * product of every column's f(t).

The product is a polynomial, so Gauss-Legendre points integrate it exactly, WIDTH points at once. Leaves
under a node share its factor, so one sum per node serves them all.
"""

from typing import Any, NamedTuple

import numpy as np

from engine.arrays import Floats, Int64s, Records
from engine.kernels.jit import inline, kernel
from engine.kernels.predict.compact_nodes import Predictor
from engine.kernels.predict.votes import NUMBERS, SCORE, SCORES, add_vote
from engine.kernels.simd import WIDTH, Vector, load, peek, repeat, store, total
from engine.kernels.tree import LEAF, distribution_of, goes_right

# One element of the path from the root, and the state of its column there.
PATH_ELEMENT = np.dtype(
    [
        ("node", np.int64),
        ("n_visited", np.int64),  # of the node's children
        ("column", np.int64),
        ("earlier", np.int64),  # the depth of the last element on the same column, or 0
        ("share", np.float64),  # z
        ("passes", np.float64),  # o
    ]
)


class Path(NamedTuple):
    """An entry, or WIDTH of them, for each depth. Depth 0 stands for a column that has not been split."""

    elements: Records
    products: Floats
    inverse_factors: Floats
    sums: Floats  # of value * product, over the leaves seen so far
    last_depths: Int64s  # for each column
    credits: Floats  # WIDTH for each column


class Quadrature(NamedTuple):
    points: Floats
    weights: Floats


@kernel
def add_shapley_values(
    tree: Predictor,
    weights: Floats,
    columns: Int64s,
    matrix: Floats,
    directions: Floats,
    rule: Quadrature,
    path: Path,
    values: Floats,
    bases: Floats,
) -> None:
    """Add to `values` (rows x columns) and `bases`, for the outputs along each row's direction."""
    for row in range(len(matrix)):
        for first in range(0, len(rule.points), WIDTH):
            store(path.products, 0, load(rule.weights, first))
            base = _visit_nodes(
                tree, weights, columns, matrix[row], directions[row], load(rule.points, first), path
            )
        bases[row] += base
        for column in range(values.shape[1]):
            values[row, column] += total(load(path.credits, column * WIDTH))
            store(path.credits, column * WIDTH, repeat(0.0))


@inline
def _visit_nodes(
    tree: Predictor,
    weights: Floats,
    columns: Int64s,
    cells: Floats,
    direction: Floats,
    points: Vector,
    path: Path,
) -> float:
    """Credit the columns, and give the mean of the leaves' values."""
    depth, root, weighted_values = 0, path.elements[0], 0.0
    root.node, root.n_visited, root.share, root.passes = 0, 0, 1.0, 1.0
    store(path.inverse_factors, 0, repeat(1.0))
    while depth >= 0:
        here = path.elements[np.uint32(depth)]
        node = tree.nodes[np.uint32(here.node)]
        if node.kind != LEAF and here.n_visited < 2:
            child = here.node + node.offset + here.n_visited
            passes = goes_right(node, cells[node.feature], tree.sets) == here.n_visited
            here.n_visited += 1
            depth += 1
            _enter(
                child, columns[node.feature], weights[child] / weights[here.node], passes, depth, points, path
            )
            continue
        if node.kind == LEAF:
            value = _along(direction, peek(tree.compact_nodes, here.node), tree)
            store(path.sums, depth * WIDTH, load(path.products, depth * WIDTH) * value)
            weighted_values += value * weights[here.node]
        if depth:
            _leave(here, depth, path)
        depth -= 1
    return float(weighted_values / weights[0])


@inline
def _enter(
    node: int, column: int, share: float, passes: bool, depth: int, points: Vector, path: Path
) -> None:
    here, earlier = path.elements[np.uint32(depth)], path.last_depths[np.uint32(column)]
    before = path.elements[np.uint32(earlier)]
    here.node, here.n_visited, here.column, here.earlier = node, 0, column, earlier
    here.share, here.passes = before.share * share, before.passes * passes
    path.last_depths[np.uint32(column)] = depth
    factor = points * (here.passes - here.share) + here.share
    product = load(path.products, (depth - 1) * WIDTH) * load(path.inverse_factors, earlier * WIDTH)
    store(path.products, depth * WIDTH, product * factor)
    store(path.inverse_factors, depth * WIDTH, 1.0 / factor)
    store(path.sums, depth * WIDTH, repeat(0.0))


@inline
def _leave(here: Any, depth: int, path: Path) -> None:
    """Credit the column for the leaves below, and take back what its earlier element will credit for them."""
    before, below = path.elements[np.uint32(here.earlier)], load(path.sums, depth * WIDTH)
    own = load(path.inverse_factors, depth * WIDTH) * (here.passes - here.share)
    earlier = load(path.inverse_factors, here.earlier * WIDTH) * (before.passes - before.share)
    store(
        path.credits, here.column * WIDTH, load(path.credits, here.column * WIDTH) + below * (own - earlier)
    )
    store(path.sums, (depth - 1) * WIDTH, load(path.sums, (depth - 1) * WIDTH) + below)
    path.last_depths[np.uint32(here.column)] = here.earlier


@inline
def _along(direction: Floats, leaf: float, tree: Predictor) -> float:
    if tree.vote in (NUMBERS, SCORE):
        return float(leaf * direction[0])
    value = 0.0
    if tree.vote == SCORES:
        for label in range(len(direction)):
            value += direction[label] * peek(tree.scores, int(leaf) + label)
        return value
    if leaf >= 0:
        return float(peek(direction, int(leaf)))
    first, stop, weight = distribution_of(leaf, tree.distributions)
    for at in range(first, stop, 2):
        value += peek(direction, int(tree.distributions[at])) * tree.distributions[at + 1]
    return value / weight


@kernel
def add_mean_leaves(predictor: Predictor, leaf_weights: Floats, totals: Floats) -> None:
    """Add each tree's mean leaf to the one row of `totals`."""
    vote, leaf = SCORE if predictor.vote == NUMBERS else predictor.vote, 0
    for tree in range(len(predictor.roots) - 1):
        first, stop = predictor.roots[tree], predictor.roots[tree + 1]
        whole = leaf_weights[leaf : leaf + (stop - first + 1) // 2].sum()
        for place in range(first, stop):
            if predictor.nodes[place].kind == LEAF:
                add_vote(
                    vote, predictor.compact_nodes[place], leaf_weights[leaf] / whole, predictor, totals, 0
                )
                leaf += 1
