"""Exact path-dependent TreeSHAP, in time linear in the nodes.

Let each column be known with the chance t. Its Shapley value is the integral, over t from 0 to 1, of how
the tree's mean answer moves with that one column's chance. This is a polynomial in t, so Gauss-Legendre
points integrate it exactly.

A row follows its own way at a split if the column is known, and else goes by the training weights. Say it
has agreed with the column's earlier splits on the path, which kept a share z of the weight. Then

    known = t / (t + z (1 - t))       is the chance that the column is known, given the way so far,
    lean                              is how much likelier that makes the right child, and the column earns
    reach * lean * (right child's mean - left child's mean) * z / (t + z (1 - t)) ** 2,

where `reach` is the chance of coming to the split. A row that has disagreed has a lean of 0.

A *lane* is one row at one point. All lanes visit all nodes together, so they share all that depends on the
tree alone. No lane affects another, so a row's values do not depend on the rows beside it.
"""

from typing import Any, NamedTuple

import numpy as np

from engine.arrays import Floats, Int32s, Int64s, Records
from engine.kernels.jit import inline, kernel
from engine.kernels.predict.compact_nodes import Predictor
from engine.kernels.predict.votes import NUMBERS, SCORE, SCORES, add_vote
from engine.kernels.simd import (
    WIDTH,
    Vector,
    as_integers,
    count,
    gather,
    load,
    peek,
    poke,
    repeat,
    scratch,
    store,
    where,
)
from engine.kernels.subtrees import Outline
from engine.kernels.tree import BIT_SET, LEAF, LIST_SET, MISSING_RIGHT, distribution_of

# A split on the path from the root.
STEP = np.dtype(
    [
        ("right", np.int64),  # where that child is
        ("column", np.int64),
        ("earlier", np.int64),  # the depth of the last step on the same column, or 0
        ("kept", np.float64),  # z
        ("right_share", np.float64),  # of the training weight
        ("share", np.float64),  # the same, for the child that is being visited
        ("side", np.float64),  # -1 while that is the left one, and then 1
    ]
)
_LEAST_SHARE = 1e-100  # so that a lean keeps its sign beside a child without weight


class WeighedTrees(NamedTuple):
    predictor: Predictor
    weights: Floats  # of the training rows at each node
    columns: Int64s  # for each feature


class Path(NamedTuple):
    """An entry for each depth. Depth 0 stands above the root, and for a column that has not been split."""

    steps: Records
    knowns: Floats  # this and the next: WIDTH for each depth, as every vector of lanes has the same points
    gains: Floats  # z / (t + z (1 - t)) ** 2
    last_depths: Int64s  # for each column


class Lanes(NamedTuple):
    """Each is laid out as so many x lanes."""

    cells: Floats  # for each feature
    directions: Floats  # for each output
    credits: Floats  # for each column
    reaches: Floats  # for each depth, and times the point's weight
    leans: Floats  # for each depth
    means: Floats  # a stack, of the subtrees that wait for their sibling


class Quadrature(NamedTuple):
    points: Floats
    weights: Floats


@kernel
def weigh_nodes(nodes: Records, leaf_weights: Floats, weights: Floats) -> None:
    """`weights` end in two spare zeros, which stand for a leaf's children. A branch would be mispredicted."""
    last_leaf = len(leaf_weights) - 1
    for place in range(len(nodes) - 1, -1, -1):
        offset = nodes[np.uint32(place)].offset
        is_leaf = int(offset == 0)
        left, own = place + offset + (len(nodes) - place & -is_leaf), peek(leaf_weights, max(last_leaf, 0))
        poke(weights, place, is_leaf * own + peek(weights, left) + peek(weights, left + 1))
        last_leaf -= is_leaf


@kernel
def count_columns_on_paths(nodes: Records, outline: Outline, columns: Int64s, counts: Int64s) -> None:
    """Count the distinct columns that are split above each node of one tree. `counts` start as zeros."""
    for left in range(1, len(nodes), 2):
        split = above = outline.parents[left]
        column, is_new = columns[nodes[split].feature], True
        while above and is_new:
            above = outline.parents[above]
            is_new = columns[nodes[above].feature] != column
        counts[left] = counts[left + 1] = counts[split] + is_new


@kernel
def add_shapley_values(
    trees: WeighedTrees,
    matrix: Floats,
    directions: Floats,
    rule: Quadrature,
    path: Path,
    lanes: Lanes,
    values: Floats,
) -> None:
    """Add to `values` (rows x columns), for the outputs along each row's direction.

    The number of points in `rule` must divide WIDTH.
    """
    n_points, points = len(rule.points), scratch(WIDTH, 0.0)
    n_lanes = -(-len(matrix) * n_points // WIDTH) * WIDTH
    for lane in range(n_lanes):
        row, point = min(lane // n_points, len(matrix) - 1), lane % n_points
        points[lane % WIDTH], lanes.reaches[lane] = rule.points[point], rule.weights[point]
        for feature in range(matrix.shape[1]):
            lanes.cells[feature * n_lanes + lane] = matrix[row, feature]
        for output in range(directions.shape[1]):
            lanes.directions[output * n_lanes + lane] = directions[row, output]
    lanes.credits.fill(0.0)
    top = path.steps[0]
    top.kept, top.share, top.side, lanes.leans[:n_lanes] = 1.0, 1.0, 1.0, 1.0
    store(path.knowns, 0, repeat(0.0))
    for root in trees.predictor.roots[:-1]:
        if n_lanes == WIDTH:  # as a constant, this spares a single row all the loops
            _visit_nodes(trees, root, load(points, 0), directions.shape[1], path, lanes, WIDTH)
        else:
            _visit_nodes(trees, root, load(points, 0), directions.shape[1], path, lanes, n_lanes)
    for lane in range(len(matrix) * n_points):
        for column in range(values.shape[1]):
            values[lane // n_points, column] += lanes.credits[column * n_lanes + lane]


@inline
def _visit_nodes(
    trees: WeighedTrees, place: int, points: Vector, n_outputs: int, path: Path, lanes: Lanes, n_lanes: int
) -> None:
    depth = last_mean = 0
    while True:
        while trees.predictor.nodes[np.uint32(place)].kind != LEAF:
            depth += 1
            _take_step(trees, place, points, depth, path)
            _enter(trees.predictor, place, depth, path, lanes, n_lanes)
            place += trees.predictor.nodes[np.uint32(place)].offset
        _value_leaf(trees.predictor, place, n_outputs, last_mean, lanes, n_lanes)
        while path.steps[np.uint32(depth)].side > 0:
            if not depth:
                return
            last_mean -= n_lanes
            _leave(depth, last_mean, path, lanes, n_lanes)
            depth -= 1
        step = path.steps[np.uint32(depth)]
        place, step.share, step.side = step.right, step.right_share, 1.0
        last_mean += n_lanes


@inline
def _take_step(trees: WeighedTrees, place: int, points: Vector, depth: int, path: Path) -> None:
    """All that a split has for any row."""
    node, step = trees.predictor.nodes[np.uint32(place)], path.steps[np.uint32(depth)]
    right, column = place + node.offset + 1, peek(trees.columns, node.feature)
    earlier = peek(path.last_depths, column)
    kept = path.steps[np.uint32(earlier)].kept * path.steps[np.uint32(earlier)].share
    right_share = max(_LEAST_SHARE, peek(trees.weights, right) / peek(trees.weights, place))
    step.right, step.column, step.earlier, step.kept = right, column, earlier, kept
    step.right_share, step.share, step.side = right_share, max(_LEAST_SHARE, 1 - right_share), -1.0
    poke(path.last_depths, column, depth)
    inverse = 1.0 / (points + (1.0 - points) * kept)
    store(path.knowns, depth * WIDTH, points * inverse)
    store(path.gains, depth * WIDTH, inverse * inverse * kept)


@inline
def _enter(predictor: Predictor, place: int, depth: int, path: Path, lanes: Lanes, n_lanes: int) -> None:
    node, step = predictor.nodes[np.uint32(place)], path.steps[np.uint32(depth)]
    parent, earlier_side = path.steps[np.uint32(depth - 1)], path.steps[np.uint32(step.earlier)].side
    share, pull = parent.share, load(path.knowns, (depth - 1) * WIDTH) * parent.side
    if_left, if_right = repeat(-step.right_share), repeat(step.share)
    if_missing = step.share if node.kind == MISSING_RIGHT else -step.right_share
    threshold, has_set, first_cell = node.value, node.kind >= BIT_SET, node.feature * n_lanes
    here, above, earlier = depth * n_lanes, (depth - 1) * n_lanes, step.earlier * n_lanes
    for at in range(0, n_lanes, WIDTH):
        cells = load(lanes.cells, first_cell + at)
        if has_set:
            leans = where(_are_in_set(node, cells, predictor.sets) > 0, if_right, if_left)
        else:
            leans = where(cells > threshold, if_right, where(cells == cells, if_left, if_missing))
        have_agreed = load(lanes.leans, earlier + at) * earlier_side > 0
        chances = load(lanes.leans, above + at) * pull + share
        store(lanes.reaches, here + at, load(lanes.reaches, above + at) * chances)
        store(lanes.leans, here + at, where(have_agreed, leans, 0.0))


@inline
def _are_in_set(node: Any, cells: Vector, sets: Int32s) -> Vector:
    """1 or 0 for each cell."""
    first, codes, found = int(node.value), as_integers(where(cells == cells, cells, 0.0)), repeat(np.int32(0))
    if node.kind == LIST_SET:
        for at in range(first + 1, first + 1 + peek(sets, first)):
            found = where(codes == peek(sets, at), 1, found)
    elif count(codes >= 32):
        found = gather(sets, first, codes >> 5, 4, np.int32(0)) >> (codes & 31) & 1
    else:
        found = repeat(np.int32(peek(sets, first))) >> codes & 1
    return where(cells == cells, found, 0)


@inline
def _leave(depth: int, left_mean: int, path: Path, lanes: Lanes, n_lanes: int) -> None:
    """Credit the split's column, and put its own mean in the place of its children's."""
    step, here = path.steps[np.uint32(depth)], depth * n_lanes
    known, gain = load(path.knowns, depth * WIDTH), load(path.gains, depth * WIDTH)
    right_share, first_credit = step.right_share, step.column * n_lanes
    poke(path.last_depths, step.column, step.earlier)
    for at in range(0, n_lanes, WIDTH):
        left, leans = load(lanes.means, left_mean + at), load(lanes.leans, here + at)
        gaps = load(lanes.means, left_mean + n_lanes + at) - left
        earned = load(lanes.reaches, here + at) * leans * gain * gaps
        store(lanes.credits, first_credit + at, load(lanes.credits, first_credit + at) + earned)
        store(lanes.means, left_mean + at, left + gaps * (leans * known + right_share))


@inline
def _value_leaf(
    predictor: Predictor, place: int, n_outputs: int, mean: int, lanes: Lanes, n_lanes: int
) -> None:
    leaf, directions, pairs = peek(predictor.compact_nodes, place), lanes.directions, predictor.distributions
    for at in range(0, n_lanes, WIDTH):
        values = repeat(0.0)
        if predictor.vote in (NUMBERS, SCORE):
            values = load(directions, at) * leaf
        elif predictor.vote == SCORES:
            for label in range(n_outputs):
                values += load(directions, label * n_lanes + at) * peek(predictor.scores, int(leaf) + label)
        elif leaf >= 0:
            values = load(directions, int(leaf) * n_lanes + at)
        else:
            first, stop, weight = distribution_of(leaf, pairs)
            for pair in range(first, stop, 2):
                values += load(directions, int(peek(pairs, pair)) * n_lanes + at) * peek(pairs, pair + 1)
            values /= weight
        store(lanes.means, mean + at, values)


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
