"""Grow a forest from a ranked table, and score it out of bag."""

from contextlib import closing
from functools import partial
from itertools import chain
from typing import NamedTuple

from engine.arrays import Floats
from engine.data import Dataset
from engine.kernels.grow.workspace import Plan, Ranked
from engine.kernels.predict.compact_nodes import Predictor
from engine.kernels.predict.smoothing import Smoothing
from engine.learners.bootstrap import choose_bootstrap
from engine.learners.calibrating import calibrate, can_calibrate
from engine.learners.pruner import Pruner
from engine.run import Run
from engine.trees.grower import Batch, Grower
from engine.trees.growing import Grown, check_memory, grow_batches, join_batches
from engine.trees.predictor import build_predictor
from engine.trees.scoring import Scores, score_out_of_bag


class Fitted(NamedTuple):
    plan: Plan
    grown: Grown
    predictor: Predictor
    smoothing: Smoothing | None
    scores: Scores | None  # None without a bootstrap
    shifts: Floats | None = None  # which those scores include


def grow_forest(
    data: Dataset, table: Ranked, plan: Plan, n_trees: int, run: Run, pruner: Pruner | None = None
) -> Grown:
    # A single tree spends most of its time on the cross-validation that prunes it.
    growth_share = 0.9 if plan.n_draws or n_trees > 1 else 0.1

    def prune(batch: Batch) -> list[Batch]:
        return [batch] if pruner is None else pruner.prune(batch, plan, run.stage(growth_share, 1))

    grower = Grower(data.matrix, table, plan, choose_bootstrap(data, table.rows, plan.n_draws, plan.seed))
    with closing(grow_batches(grower, n_trees, run.stage(0, growth_share))) as batches:
        check = partial(check_memory, data.matrix.shape, table.n_classes, run)
        return join_batches(chain.from_iterable(map(prune, batches)), n_trees, len(table.features), check)


def score_forest(
    data: Dataset, table: Ranked, plan: Plan, grown: Grown, calibrates: bool, run: Run
) -> Fitted:
    predictor = build_predictor(grown.trees, table.features["n_categories"], table.n_classes, run.n_threads)
    smoothing = shifts = None
    if not plan.n_draws:
        return Fitted(plan, grown, predictor, None, None)
    if calibrates and can_calibrate(table, grown.left_out):
        predictor, smoothing, shifts = calibrate(data, table, grown, predictor, plan.seed, run)
    scores = score_out_of_bag(
        predictor, grown.left_out, data.matrix, table.targets, table.n_classes, run, shifts=shifts
    )
    return Fitted(plan, grown, predictor, smoothing, scores, shifts)
