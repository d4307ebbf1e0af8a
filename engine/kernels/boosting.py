"""Gradient boosting on the forest's grower: a tree is fitted to Newton's steps, weighted by the Hessian.

With more than two classes, a tree is grown to part a random half of them from the rest, and its leaves then
move every class.
"""

import math
from typing import NamedTuple

import numpy as np

from engine.arrays import Bytes, Floats, Int32s, Records
from engine.kernels.grow.grower import GROWN, N_GAPS, TreeBuffer, grow_tree, set_thresholds
from engine.kernels.grow.node_stats import sum_between
from engine.kernels.grow.workspace import InBag, Plan, Ranked, Workspace
from engine.kernels.jit import inline, kernel
from engine.kernels.predict.compact_nodes import Predictor, make_compact
from engine.kernels.predict.traverse import Inputs, find_leaves
from engine.kernels.predict.votes import SCORE
from engine.kernels.rng import State, draw_below, start_stream
from engine.kernels.simd import WIDTH, add_to, inside, load_where, peek, poke, repeat, total

_LEAST_HESSIAN, _GREATEST_LOGIT_STEP = 1e-6, 4.0


class Bag(NamedTuple):
    """One run of boosting, on its own share of the rows."""

    weights: Floats  # 0 for a row that is held out
    scores: Floats  # rows x outputs, of the trees so far
    rate: float
    sampled_share: float  # of the rows, for a tree's splits; all of them give its leaves
    shrinkage: float  # the weight with which a parent's value counts in its children's
    l2: float  # the weight with which 0 counts in them
    is_regression: bool


class BoostingRoom(NamedTuple):
    answers: Floats  # rows x outputs: the scores as probabilities
    residuals: Floats  # for each row, along `contrast`
    hessians: Floats
    contrast: Floats  # for each output
    leaves: Int32s  # for each row, with WIDTH to spare
    sums: Floats  # nodes of one tree x outputs x (gradient, Hessian)
    bounds: Floats  # nodes of one tree x (least, greatest)
    compact_nodes: Floats  # for all the trees' nodes, as the next two are
    values: Floats  # nodes x outputs
    node_weights: Floats


@kernel
def boost_trees(
    first_index: int,
    bag: Bag,
    inputs: Inputs,
    table: Ranked,
    plan: Plan,
    work: Workspace,
    buffer: TreeBuffer,
    room: BoostingRoom,
    cancelled: Bytes,
) -> int:
    """Fill `buffer` with trees numbered from `first_index` on, and add each to the bag's scores."""
    trees, n_outputs = buffer.trees, bag.scores.shape[1]
    unused = trees.distributions
    predictor = Predictor(
        trees.nodes, room.compact_nodes, trees.roots, trees.sets, unused, unused, SCORE, unused
    )
    for tree in range(len(trees.roots) - 1):
        _set_answers(bag, room.answers)
        state = _set_residuals(start_stream(plan.seed, first_index + tree), table.targets, room)
        state, n_rows = _sample_rows(state, bag, room, work.rows)
        first_gap = buffer.used[N_GAPS]
        outcome = grow_tree(tree, n_rows, state, table, plan, work, buffer, cancelled)
        if outcome != GROWN:
            return outcome
        root, stop = trees.roots[tree], trees.roots[tree + 1]
        set_thresholds(buffer.gaps[first_gap : buffer.used[N_GAPS]], inputs.exact, trees.nodes)
        make_compact(
            trees.nodes[root:stop],
            trees.sets,
            table.features["n_categories"],
            room.compact_nodes[root:].view(np.int64),
        )
        find_leaves(predictor, tree, inputs, room.leaves)
        _sum_leaves(root, stop, table.targets, bag, room)
        values, weights = room.values[root:stop], room.node_weights[root:stop]
        _set_values(trees.nodes[root:stop], table.features, bag, room, values, weights)
        for row in range(len(bag.scores)):
            first = peek(room.leaves, row) * n_outputs
            for output in range(n_outputs):
                add_to(bag.scores, row * n_outputs + output, peek(room.values, first + output))
    return GROWN


@inline
def _exp(x: float) -> float:
    """Good to nine digits within 30 of 0. Unlike the system's, it vectorises and rounds alike everywhere."""
    x = min(max(x, -30.0), 30.0) / 256
    power = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x / 720)))))
    for _ in range(8):
        power *= power
    return power


@inline
def _set_answers(bag: Bag, answers: Floats) -> None:
    scores, (n_rows, n_outputs) = bag.scores, answers.shape
    if bag.is_regression:
        for row in range(n_rows):
            poke(answers, row, peek(scores, row))
    elif n_outputs == 1:
        for row in range(n_rows):
            poke(answers, row, 1 / (1 + _exp(-peek(scores, row))))
    else:
        for at in range(n_rows * n_outputs):
            poke(answers, at, _exp(peek(scores, at)))
        for row in range(n_rows):
            whole = 0.0
            for at in range(row * n_outputs, (row + 1) * n_outputs):
                whole += peek(answers, at)
            for at in range(row * n_outputs, (row + 1) * n_outputs):
                poke(answers, at, peek(answers, at) * (1 / whole))


@inline
def _set_residuals(state: State, targets: Floats, room: BoostingRoom) -> State:
    """As if the rows had two classes, which `contrast` says."""
    n_outputs = len(room.contrast)
    if n_outputs == 1:
        for row in range(len(targets)):
            poke(room.residuals, row, peek(targets, row) - peek(room.answers, row))
        return state
    for output in range(n_outputs):
        state, other = draw_below(state, output + 1)
        room.contrast[output] = room.contrast[other]
        room.contrast[other] = output & 1
    for row in range(len(targets)):
        share = 0.0
        for output in range(n_outputs):
            share += peek(room.answers, row * n_outputs + output) * peek(room.contrast, output)
        poke(room.residuals, row, peek(room.contrast, int(peek(targets, row))) - share)
        poke(room.hessians, row, max(share * (1 - share), _LEAST_HESSIAN))
    return state


@inline
def _hessian(answer: float, is_regression: bool) -> float:
    return 1.0 if is_regression else max(answer * (1 - answer), _LEAST_HESSIAN)


@inline
def _sample_rows(state: State, bag: Bag, room: BoostingRoom, rows: InBag) -> tuple[State, int]:
    """Minimal variance sampling: a row's chance follows its residual, and its weight makes up for that."""
    n_rows, residuals, hessians = len(bag.weights), room.residuals, room.hessians
    sizes = rows.weights[len(rows.ids) :]
    if len(room.contrast) == 1:
        for row in range(n_rows):
            poke(hessians, row, _hessian(peek(room.answers, row), bag.is_regression))
    balance = _weighted_squares(residuals, bag.weights) / _weighted_squares(hessians, bag.weights)
    for row in range(n_rows):
        squares = peek(residuals, row) ** 2 + balance * peek(hessians, row) ** 2
        poke(sizes, row, peek(bag.weights, row) * (math.sqrt(squares) + 1e-100))
    scale, n_sampled = bag.sampled_share * n_rows / sum_between(sizes, 0, n_rows), 0
    # Systematic sampling takes a row whenever the sum of the chances passes a whole number.
    state, start = draw_below(state, 2**20)
    chances = start / 2**20
    for row in range(n_rows):
        chance = min(peek(sizes, row) * scale, 1.0)
        poke(rows.ids, n_sampled, row)
        poke(rows.weights, n_sampled, peek(bag.weights, row) * peek(hessians, row) / chance)
        poke(rows.targets, n_sampled, peek(residuals, row) / peek(hessians, row))
        n_sampled, chances = n_sampled + (int(chances + chance) > int(chances)), chances + chance
    return state, n_sampled


@inline
def _weighted_squares(values: Floats, weights: Floats) -> float:
    sums = repeat(0.0)
    for at in range(0, len(values), WIDTH):
        own = load_where(values, at, inside(at, len(values)))
        sums += own * own * load_where(weights, at, inside(at, len(values)))
    return float(total(sums))


@inline
def _sum_leaves(root: int, stop: int, targets: Floats, bag: Bag, room: BoostingRoom) -> None:
    n_outputs = len(room.contrast)
    room.sums[: stop - root].fill(0.0)
    room.node_weights[root:stop].fill(0.0)
    for row in range(len(targets)):
        weight, leaf = peek(bag.weights, row), peek(room.leaves, row)
        first = 2 * n_outputs * (leaf - root)
        add_to(room.node_weights, leaf, weight)
        if n_outputs == 1:
            add_to(room.sums, first, weight * peek(room.residuals, row))
            add_to(room.sums, first + 1, weight * peek(room.hessians, row))
            continue
        add_to(room.sums, first + 2 * int(peek(targets, row)), weight)
        for output in range(n_outputs):
            answer = peek(room.answers, row * n_outputs + output)
            add_to(room.sums, first + 2 * output, -weight * answer)
            add_to(room.sums, first + 2 * output + 1, weight * answer * (1 - answer))


@inline
def _set_values(
    nodes: Records, features: Records, bag: Bag, room: BoostingRoom, values: Floats, weights: Floats
) -> None:
    """Newton's step for each node, drawn towards its parent's."""
    sums, bounds, n_outputs = room.sums, room.bounds, values.shape[1]
    for index in range(len(nodes) - 1, -1, -1):
        left = index + nodes[index].offset
        if left > index:
            weights[index] = weights[left] + weights[left + 1]
            for at in range(2 * n_outputs):
                poke(sums[index], at, peek(sums[left], at) + peek(sums[left + 1], at))
    limit = math.inf if bag.is_regression else _GREATEST_LOGIT_STEP * bag.rate
    bounds[0, 0], bounds[0, 1] = -limit, limit
    for output in range(n_outputs):
        values[0, output] = _step(sums[0, output], 0.0, bag, bounds[0])
    for index in range(len(nodes)):
        left = index + nodes[index].offset
        for child in range(left, left + 2 * (left > index)):
            bounds[child, 0], bounds[child, 1] = bounds[index, 0], bounds[index, 1]
            for output in range(n_outputs):
                values[child, output] = _step(sums[child, output], values[index, output], bag, bounds[child])
        direction = features[nodes[index].feature].direction if left > index else 0
        if direction:
            _keep_order(left + (direction < 0), left + (direction > 0), values[:, 0], bounds)


@inline
def _step(sums: Floats, parent: float, bag: Bag, bounds: Floats) -> float:
    step = (bag.rate * sums[0] + bag.shrinkage * parent) / (sums[1] + bag.shrinkage + bag.l2)
    return float(min(max(step, bounds[0]), bounds[1]))


@inline
def _keep_order(lower: int, upper: int, values: Floats, bounds: Floats) -> None:
    """No leaf under `lower` may come to exceed one under `upper`."""
    middle = (values[lower] + values[upper]) / 2
    bounds[lower, 1] = bounds[upper, 0] = middle
    values[lower], values[upper] = min(values[lower], middle), max(values[upper], middle)
