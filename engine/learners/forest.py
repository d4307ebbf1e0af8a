"""Fit a random forest, or a single tree as a forest of one."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from engine.arrays import Floats
from engine.data import Dataset, Target
from engine.kernels.grow.workspace import Ranked
from engine.learners.cards import summarise
from engine.learners.fitting import Fitted, grow_forest, score_forest
from engine.learners.planning import expect_leaves, plan_growth
from engine.learners.pruner import Pruner, check_pruning
from engine.learners.tuning import tune
from engine.learners.weights import class_weights, row_weights
from engine.limits import check_limit
from engine.models.forest import Forest, TrainingStats
from engine.models.metrics import score
from engine.models.quantiles import fit_quantiles
from engine.models.sample import take_sample
from engine.options import CartOptions, ForestOptions, TreeOptions
from engine.results import OutOfBag, Tuning
from engine.run import Run
from engine.trees.growing import check_memory
from engine.trees.ranking import rank_table
from engine.trees.scoring import Scores

_NOT_INDEPENDENT = (
    "Each tree was pruned on its own out-of-bag rows, so they can no longer score the forest fairly. "
    "Evaluate it on other rows, or set 'validation_fraction'."
)


def fit_forest(data: Dataset, options: ForestOptions, validation: Dataset | None, run: Run) -> Forest:
    options.pruning = options.pruning or ("none" if options.ccp_alpha is None else "ccp")
    return _fit_trees(data, options, options, validation, run)


def fit_cart(data: Dataset, options: CartOptions, validation: Dataset | None, run: Run) -> Forest:
    options.pruning = options.pruning or "ccp"
    growth = dict(options) | {"n_trees": 1, "bootstrap": False, "max_features": options.max_features or "all"}
    return _fit_trees(data, ForestOptions(**growth), options, validation, run)


def _fit_trees(
    data: Dataset, options: ForestOptions, asked: TreeOptions, validation: Dataset | None, run: Run
) -> Forest:
    """`asked` are the caller's own options, for the card."""
    n_trees = options.n_trees
    check_pruning(data, options, validation)
    check_limit(run.limits, "max_trees", n_trees, "trees")
    (n_rows, n_features), is_regression = data.matrix.shape, data.schema.target.classes is None
    n_leaves = expect_leaves(plan_growth(options, n_rows, n_features, is_regression), n_rows, is_regression)
    check_memory(data.matrix.shape, run, n_trees * n_leaves)

    weights, n_classes = (
        row_weights(data, class_weights(data, options)),
        len(data.schema.target.classes or ()),
    )
    table = rank_table(data.matrix, data.schema.n_categories, data.targets, weights, n_classes, run)
    pruner = (
        None if options.pruning == "none" else Pruner(data, table, options, validation, asked is not options)
    )
    table = table if pruner is None else pruner.table
    plan = plan_growth(options, len(table.rows), n_features, is_regression)
    tuning, run = None, run.stage(0.03, 0.99)
    if options.tune:
        fitted, tuning = tune(data, table, plan, options, run if pruner is None else run.stage(0, 0.7))
        plan, run = fitted.plan, run.stage(0.7, 1)
    if pruner is not None or not options.tune:
        grown = grow_forest(data, table, plan, n_trees, run, pruner)
        table = table._replace(
            cells=np.empty(0, np.uint8)
        )  # scoring needs no ranks, and can use their memory
        fitted = score_forest(data, table, plan, grown, run)
    model = _assemble(data, table, asked, fitted, pruner, tuning)
    if pruner is not None:
        pruner.add_report(model, run.limits)
    return model


def _assemble(
    data: Dataset,
    table: Ranked,
    options: TreeOptions,
    fitted: Fitted,
    pruner: Pruner | None,
    tuning: Tuning | None,
) -> Forest:
    (plan, grown, predictor, scores), target = fitted, data.schema.target
    records = None if scores is None else scores.records
    if pruner is not None and pruner.uses_out_of_bag:
        scores, data = None, replace(data, warnings=[*data.warnings, _NOT_INDEPENDENT])
    oob = None if scores is None else _report_scores(scores, target, table.targets)
    residuals = (
        None
        if scores is None or target.classes
        else fit_quantiles(scores.rows, table.targets[scores.covered])
    )
    class_counts: Any = (
        np.bincount(table.targets.astype(int), minlength=table.n_classes) if target.classes else []
    )

    summary = summarise(data, options, grown.gains, oob, n_nodes=len(grown.trees.nodes), tuning=tuning)
    summary.options |= {
        "max_features": plan.max_features,
        "min_samples_leaf": plan.min_samples_leaf,
        "criterion": options.criterion or ("gini" if target.classes else "squared_error"),
    }
    model = Forest(
        data.schema,
        summary,
        grown.trees,
        predictor,
        TrainingStats(records, residuals, np.array(class_counts, float)),
    )
    model.sample = take_sample(data, table.rows, None if scores is None else grown.left_out, options.seed)
    return model


def _report_scores(scores: Scores, target: Target, targets: Floats) -> OutOfBag:
    errors = scores.loss_by_trees if target.classes else np.sqrt(scores.loss_by_trees)
    return OutOfBag(
        **dict(score(target, targets[scores.covered], scores.rows["prediction"])),
        coverage=float(scores.covered.mean()),
        error_by_trees=[None if math.isnan(error) else error for error in errors.tolist()],
    )
