"""Fit a random forest, or a single tree as a forest of one."""

from dataclasses import replace

import numpy as np

from engine.data import Dataset
from engine.kernels.grow.workspace import Ranked
from engine.learners.cards import summarise
from engine.learners.fitting import Fitted, grow_forest, score_forest
from engine.learners.planning import expect_leaves, plan_growth
from engine.learners.pruner import Pruner, check_pruning
from engine.learners.reporting import count_classes, report_scores, residuals_of
from engine.learners.tuning import tune
from engine.learners.weights import class_weights, row_weights
from engine.limits import check_limit
from engine.models.classes import choose_positive
from engine.models.forest import Forest, TrainingStats
from engine.options import CartOptions, ForestOptions, TreeOptions
from engine.results import Tuning
from engine.run import Run
from engine.trees.growing import check_memory
from engine.trees.ranking import rank_table
from engine.trees.sample import take_sample

_NOT_INDEPENDENT = (
    "Each tree was pruned on its own out-of-bag rows, so they can no longer score the forest fairly. "
    "Evaluate it on other rows, or set 'validation_fraction'."
)
_NOT_CALIBRATED = (
    "There are too few out-of-bag rows to calibrate on, so the answer is the plain average vote."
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
    _check_request(data, options, validation, run)
    weights, n_classes = (
        row_weights(data, class_weights(data, options)),
        len(data.schema.target.classes or ()),
    )
    table = rank_table(data.matrix, data.schema.n_categories, data.targets, weights, n_classes, run)
    pruner = (
        None if options.pruning == "none" else Pruner(data, table, options, validation, asked is not options)
    )
    table = table if pruner is None else pruner.table
    plan = plan_growth(options, len(table.rows), len(table.features), not n_classes)
    fitted, tuning, run = None, None, run.stage(0.03, 0.99)
    if options.tune:
        share = 1 if pruner is None and data.times is None else 0.7
        plan, fitted, tuning = tune(data, table, plan, options, run.stage(0, share))
        run = run.stage(share, 1)
    is_spent = pruner is not None and pruner.uses_out_of_bag
    if fitted is None or pruner is not None:
        grown = grow_forest(data, table, plan, options.n_trees, run, pruner)
        table = table._replace(cells=np.empty(0, np.uint8))  # scoring can use the ranks' memory
        fitted = score_forest(data, table, plan, grown, options.calibrate is not False and not is_spent, run)
    notes = [_NOT_INDEPENDENT] * is_spent + [_NOT_CALIBRATED] * bool(
        options.calibrate and not len(fitted.predictor.link)
    )
    model = _assemble(replace(data, warnings=data.warnings + notes), table, asked, fitted, is_spent, tuning)
    if pruner is not None:
        pruner.add_report(model, run.limits)
    return model


def _check_request(data: Dataset, options: ForestOptions, validation: Dataset | None, run: Run) -> None:
    """Refuse what is hopeless before any work is spent on it."""
    (n_rows, n_features), classes = data.matrix.shape, data.schema.target.classes
    check_pruning(data, options, validation)
    choose_positive(classes, options.positive, np.zeros(2))
    check_limit(run.limits, "max_trees", options.n_trees, "trees")
    n_leaves = expect_leaves(plan_growth(options, n_rows, n_features, not classes), n_rows, not classes)
    check_memory(data.matrix.shape, len(classes or ()), run, options.n_trees * n_leaves)


def _assemble(
    data: Dataset, table: Ranked, options: TreeOptions, fitted: Fitted, is_spent: bool, tuning: Tuning | None
) -> Forest:
    """Out-of-bag rows are *spent* if they have pruned the trees."""
    (plan, grown, predictor, smoothing, scores, shifts), target = fitted, data.schema.target
    class_counts = count_classes(data)
    positive = choose_positive(target.classes, options.positive, class_counts)
    records, oob, residuals = None if scores is None else scores.records, None, None
    if scores is not None and not is_spent:
        oob, residuals = report_scores(scores, target, table.targets, positive), residuals_of(scores, table)

    summary = summarise(data, options, grown.gains, oob, n_nodes=len(grown.trees.nodes), tuning=tuning)
    used = {
        "max_features": plan.max_features,
        "min_samples_leaf": plan.min_samples_leaf,
        "min_samples_split": plan.min_samples_split,
        "criterion": options.criterion or ("gini" if target.classes else "squared_error"),
        "calibrate": bool(len(predictor.link)),
    }
    summary.options |= {name: value for name, value in used.items() if name in summary.options}
    model = Forest(
        data.schema,
        summary,
        grown.trees,
        predictor,
        TrainingStats(records, residuals, class_counts, smoothing),
    )
    model.sample = take_sample(
        data.matrix, table.targets, table.rows, grown.left_out if oob else None, options.seed, shifts
    )
    return model
