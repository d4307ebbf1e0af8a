"""Boost several bags side by side, until the rows that they hold out stop gaining."""

import math
from typing import NamedTuple

import numpy as np

from engine.arrays import Floats, Int64s
from engine.kernels.boosting import Bag
from engine.kernels.grow.workspace import Plan, Ranked
from engine.run import Run
from engine.trees.booster import Booster, Rounds
from engine.trees.grower import Batch
from engine.trees.growing import check_memory, workers

# The first, large steps leave a roughness that later trees are slow to mend, and that a long table shows.
_RATE, _FIRST_RATE, _WARM_UP_ROUNDS, _LEAST_ROWS_TO_WARM_UP = 0.2, 0.05, 250, 50_000
_SAMPLED_SHARE, _SAMPLED_ROWS = 0.3, (200, 40_000)  # at least, and at most
_SHRINKAGE, _L2 = 25.0, 1.0  # in rows
_FEATURE_SHARE, _LEAST_FEATURES, _RANDOM_CUTS = 0.5, 2, 16
# Trees gain a level each time the rounds double, since a table that still gains then has deeper interactions.
_FIRST_DEPTH, _ROUNDS_TO_DEEPEN, _GREATEST_DEPTH = 3, 25, 6
_LEAST_AT_ONCE, _MOST_AT_ONCE = 4, 32  # rounds between looks at the held-out loss
_LEAST_GAIN, _LEAST_PATIENCE, _PATIENCE_SHARE = 0.001, 8, 0.25
_COPIES_OF_A_LEAF = 4  # of its scores: as grown, as blended, in the model and in its predictor


class Bags(NamedTuple):
    """Weights, bags x rows."""

    training: Floats
    held_out: Floats


class Ensemble(NamedTuple):
    """Trees whose leaves, summed over one bag and added to `base`, give that bag's scores."""

    batches: list[Batch]
    bags: Int64s  # of each tree
    leaf_values: Floats  # leaves x outputs
    base: Floats
    held_out_scores: Floats  # rows x outputs, from the bag that held the row out
    shifts: Floats | None = None  # which those scores include, if the leaves were smoothed on the same rows


def boost(matrix: Floats, table: Ranked, bags: Bags, plan: Plan, most_rounds: int, run: Run) -> Ensemble:
    base, batches, values, tree_bags = _base_scores(table), [], [], []
    _check_memory(matrix.shape, len(bags.training), len(base), 0, run)
    states = [_new_bag(weights, base, table) for weights in bags.training]
    n_features = len(table.features)
    plan = plan._replace(
        min_samples_split=2,
        max_features=min(n_features, max(_LEAST_FEATURES, round(_FEATURE_SHARE * n_features))),
        n_random_cuts=_RANDOM_CUTS,
        l2=states[0].shrinkage + states[0].l2,
    )
    held = [np.flatnonzero(weights) for weights in bags.held_out]
    n_rounds, n_leaves, best_rounds, least_loss = 0, 0, 0, math.inf
    with workers(Booster(matrix, table._replace(n_classes=0), plan), run) as grow:
        while n_rounds < min(most_rounds, best_rounds + max(_LEAST_PATIENCE, _PATIENCE_SHARE * best_rounds)):
            size = min(max(_LEAST_AT_ONCE, n_rounds // 8), _MOST_AT_ONCE, most_rounds - n_rounds)
            tasks = [_next_rounds(index, bag, n_rounds, size, plan) for index, bag in enumerate(states)]
            for index, (batch, leaf_values, scores) in enumerate(list(grow(tasks))):
                states[index], n_leaves = states[index]._replace(scores=scores), n_leaves + len(leaf_values)
                batches.append(batch)
                values.append(leaf_values)
                tree_bags += [index] * size
            n_rounds += size
            loss = sum(
                _loss(bag.scores[rows], table.targets[rows], table.n_classes) @ weights[rows]
                for bag, rows, weights in zip(states, held, bags.held_out, strict=True)
            )
            if loss < least_loss * (1 - _LEAST_GAIN):
                best_rounds, least_loss = n_rounds, loss
            _check_memory(matrix.shape, len(states), len(base), n_leaves, run)
            run.report((n_rounds / most_rounds) ** 0.5)
    held_out_scores = np.zeros_like(states[0].scores)
    for bag, rows in zip(states, held, strict=True):
        held_out_scores[rows] = bag.scores[rows]
    return Ensemble(batches, np.array(tree_bags), np.concatenate(values), base, held_out_scores)


def _new_bag(weights: Floats, base: Floats, table: Ranked) -> Bag:
    row = 0.25 if table.n_classes else 1.0  # a row's greatest Hessian
    return Bag(
        weights,
        np.tile(base, (len(weights), 1)),
        _RATE,
        min(1.0, float(np.clip(_SAMPLED_SHARE * len(table.rows), *_SAMPLED_ROWS)) / len(table.rows)),
        _SHRINKAGE * row / max(1, table.n_classes / 2),
        _L2 * row,
        not table.n_classes,
    )


def _next_rounds(index: int, bag: Bag, n_done: int, size: int, plan: Plan) -> Rounds:
    first, depth = (index << 32) + n_done, _FIRST_DEPTH + int(math.log2(1 + n_done / _ROUNDS_TO_DEEPEN))
    if len(bag.weights) >= _LEAST_ROWS_TO_WARM_UP:
        bag = bag._replace(rate=min(_FIRST_RATE + (_RATE - _FIRST_RATE) * n_done / _WARM_UP_ROUNDS, _RATE))
    return Rounds(range(first, first + size), bag, plan._replace(max_depth=min(depth, _GREATEST_DEPTH)))


def _check_memory(shape: tuple[int, ...], n_bags: int, n_outputs: int, n_leaves: int, run: Run) -> None:
    per_row = 4 * n_bags + (n_bags + min(run.n_threads, n_bags)) * (2 * n_outputs + 2)
    check_memory(shape, 0, run, n_leaves, 8 * (shape[0] * per_row + _COPIES_OF_A_LEAF * n_leaves * n_outputs))


def _base_scores(table: Ranked) -> Floats:
    n_classes = table.n_classes
    if not n_classes:
        return np.array([np.average(table.targets, weights=table.weights)])
    totals = np.bincount(table.targets.astype(np.intp), table.weights, n_classes) + 0.5
    logits: Floats = np.log(totals / totals.sum()).round(4)
    return np.diff(logits) if n_classes == 2 else logits


def _loss(scores: Floats, targets: Floats, n_classes: int) -> Floats:
    if not n_classes:
        return np.asarray(np.square(scores[:, 0] - targets))
    if n_classes == 2:
        return np.asarray(np.logaddexp(0, scores[:, 0] * (1 - 2 * targets)))
    return np.asarray(
        np.log(np.exp(scores).sum(axis=1)) - scores[np.arange(len(targets)), targets.astype(np.intp)]
    )
