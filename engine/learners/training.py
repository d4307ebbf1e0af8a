"""From a table and options to a model."""

from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import ValidationError

from engine.data import Dataset, Encoder, Table, prepare
from engine.errors import OptionError
from engine.kernels.grow.workspace import Ranked
from engine.learners.cards import summarise
from engine.learners.fitting import Fitted, grow_forest, score_forest
from engine.learners.planning import expect_leaves, plan_growth
from engine.learners.pruner import Pruner, check_pruning
from engine.learners.tuning import tune
from engine.learners.weights import class_weights, row_weights
from engine.limits import Limits, check_limit
from engine.models.bagged_loess import fit_loess
from engine.models.forest import Forest, TrainingStats
from engine.models.model import Model
from engine.models.quantiles import fit_quantiles
from engine.models.sample import take_sample
from engine.options import TrainOptions
from engine.results import Tuning
from engine.run import Run
from engine.trees import scoring as out_of_bag
from engine.trees.growing import check_memory
from engine.trees.ranking import rank_table

_NOT_INDEPENDENT = (
    "Each tree was pruned on its own out-of-bag rows, so they can no longer score the forest fairly. "
    "Evaluate it on other rows, or set 'validation_fraction'."
)
_PRUNED_AWAY = (
    "Pruning left no split, so the model is a constant guess. 'pruning': 'none' keeps the full tree."
)


def train(
    features: Any,
    labels: Any = None,
    *,
    target: str | None = None,
    validation_rows: Any = None,
    validation_labels: Any = None,
    threads: int | None = None,
    **options: Any,
) -> Model:
    """Train on a 2-D numpy array or a polars DataFrame, with `labels` or the name of a `target` column.

    `options` are those of `TrainOptions`. `validation_rows` are a pruning set, given like `features`.
    """
    try:
        checked = TrainOptions(**options)
    except ValidationError as error:
        faults = (": ".join([*map(str, fault["loc"][:1]), fault["msg"]]) for fault in error.errors())
        raise OptionError(" ".join(faults).replace("Value error, ", "")) from None
    data = prepare(Table.of(features), checked, target=target, labels=labels)
    validation = None
    if validation_rows is not None:
        validation = Encoder(data.schema).encode_labelled(Table.of(validation_rows), validation_labels)
    return fit(data, checked, validation, Run(threads=threads))


def fit(
    data: Dataset, options: TrainOptions, validation: Dataset | None = None, run: Run | None = None
) -> Model:
    """Train on a prepared table."""
    run = run or Run()
    check_pruning(data, options, validation)
    if validation is not None:
        data = replace(
            data, warnings=data.warnings + [f"In the pruning set: {text}" for text in validation.warnings]
        )
    if options.algorithm == "bagged_loess":
        model: Model = fit_loess(data, options, run)
    else:
        model = _fit_forest(data, options, validation, run)
    run.report(1.0)
    return model


def _fit_forest(data: Dataset, options: TrainOptions, validation: Dataset | None, run: Run) -> Forest:
    n_trees = options.n_trees if options.algorithm == "random_forest" else 1
    check_limit(run.limits, "max_trees", n_trees, "trees")
    (n_rows, n_features), is_regression = data.matrix.shape, data.schema.target.classes is None
    n_leaves = expect_leaves(plan_growth(options, n_rows, n_features, is_regression), n_rows, is_regression)
    check_memory(data.matrix.shape, run, n_trees * n_leaves)

    table = rank_table(data, row_weights(data, class_weights(data, options)), run)
    pruner = None if options.pruning == "none" else Pruner(data, table, options, validation)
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
    model = _assemble(data, table, options, fitted, pruner, tuning)
    if pruner is not None:
        _report_pruning(model, data, pruner, run.limits)
    return model


def _assemble(
    data: Dataset,
    table: Ranked,
    options: TrainOptions,
    fitted: Fitted,
    pruner: Pruner | None,
    tuning: Tuning | None,
) -> Forest:
    (plan, grown, predictor, scores), target = fitted, data.schema.target
    records = None if scores is None else scores.records
    if pruner is not None and pruner.uses_out_of_bag:
        scores, data = None, replace(data, warnings=[*data.warnings, _NOT_INDEPENDENT])
    oob = None if scores is None else out_of_bag.report(scores, target, table.targets)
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


def _report_pruning(model: Forest, data: Dataset, pruner: Pruner, limits: Limits) -> None:
    model.summary.pruning = report = pruner.report
    if report.leaves == model.trees.n_trees < report.leaves_before:
        model.summary.warnings.append(_PRUNED_AWAY)
    if (rows := pruner.held_out) is not None:
        report.validation = model.evaluate(replace(data, matrix=rows.matrix, targets=rows.targets), limits)
