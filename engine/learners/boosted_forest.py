"""Fit a boosted forest: bags of boosted trees, blended with a forest by what their held-out rows show."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from engine.arrays import Bytes, Int32s, for_kernels
from engine.data import Dataset, Schema
from engine.data.tables.names import describe_absence, match_names
from engine.errors import DataError, OptionError
from engine.kernels.grow.workspace import Ranked
from engine.learners.blending import FOREST_TREES, MOST_CLASSES_BLENDED, Blend, blend, grow_companion
from engine.learners.bootstrap import frequencies_of
from engine.learners.calibrating import can_calibrate, covered_part
from engine.learners.cards import judge, summarise
from engine.learners.planning import plan_growth
from engine.learners.pruner import refuse_pruning_set
from engine.learners.reporting import count_classes, report_scores
from engine.learners.validation.folds import deal_folds
from engine.learners.weights import class_weights, row_weights
from engine.limits import check_limit
from engine.models.boosted_forest import BoostedForest
from engine.models.classes import choose_positive
from engine.models.forest import TrainingStats
from engine.models.quantiles import fit_quantiles
from engine.options.training import BoostingOptions, ForestOptions
from engine.run import Run
from engine.trees.boosting import Bags, boost
from engine.trees.predictor import logit_link
from engine.trees.ranking import rank_table
from engine.trees.sample import pick_rows, take_sample
from engine.trees.scoring import score_out_of_bag

_N_FOLDS, _LEAST_BAGS, _MOST_BAGS = 10, 2, 5
# Bags help a small table most and cost it least, and its card needs every row to be held out.
_ROWS_IN_ALL_BAGS, _MOST_ROWS_ALL_HELD_OUT = 300_000, 1_500
_LEAST_TREES, _MOST_TREES, _MOST_ROWS_SCORED = 200, 2_460, 200_000


def fit_boosted_forest(
    data: Dataset, options: BoostingOptions, validation: Dataset | None, run: Run
) -> BoostedForest:
    refuse_pruning_set(validation, options)
    check_limit(run.limits, "max_trees", _LEAST_TREES, "trees")
    class_counts = count_classes(data)
    positive = choose_positive(data.schema.target.classes, options.positive, class_counts)
    if len(class_counts) == 1:
        raise DataError(f"{options.algorithm} needs at least two classes, and the target has one.")
    directions = _directions(data.schema, options.monotonic or {}, positive)
    weights = row_weights(data, class_weights(data, options))
    table = rank_table(data.matrix, data.schema.n_categories, data.targets, weights, len(class_counts), run)
    table.features["direction"] = directions
    bags, left_out = _deal_bags(data, table, options.seed)
    plan = plan_growth(
        ForestOptions(seed=options.seed), len(table.rows), len(directions), not table.n_classes
    )

    most_rounds = (min(_MOST_TREES, run.limits.max_trees) - FOREST_TREES) // len(left_out)
    parts = [boost(for_kernels(data.matrix), table, bags, plan, most_rounds, run.stage(0.03, 0.85))]
    calibrates = options.calibrate is not False and can_calibrate(
        table, left_out, 0.5 * len(left_out) / _N_FOLDS
    )
    if calibrates and not directions.any() and table.n_classes <= MOST_CLASSES_BLENDED:
        parts.append(grow_companion(data, table, bags, left_out, plan, run.stage(0.85, 0.97)))
    blended = blend(parts, table, left_out, options.seed, calibrates)
    model = _assemble(data, table, options, blended, calibrates)
    _score_held_out(model, data, table, left_out, blended, options.seed, run)
    return model


def _directions(schema: Schema, monotonic: Mapping[str, int], positive: int | None) -> Int32s:
    """For each feature, the way in which the score must move with it."""
    directions = np.zeros(len(schema.features), np.int32)
    if monotonic and schema.target.classes and positive is None:
        raise OptionError("'monotonic' is for numbers and for two classes.")
    for (name, direction), index in zip(
        monotonic.items(), match_names(list(monotonic), schema.names), strict=True
    ):
        if index is None:
            raise OptionError(
                f"{describe_absence(name, schema.names, owner='model')} It is named in `monotonic`."
            )
        if schema.columns[index].type != "numeric":
            raise OptionError(
                f"'monotonic' is for columns of numbers, and {name!r:.80} is {schema.columns[index].type}."
            )
        directions[schema.spans[index].start] = -direction if positive == 0 else direction
    return directions


def _deal_bags(data: Dataset, table: Ranked, seed: int) -> tuple[Bags, Bytes]:
    """Each holds out a tenth of the rows or groups. Also gives a bit for each row that a bag never sees."""
    n_bags = max(
        _LEAST_BAGS, min(_ROWS_IN_ALL_BAGS // (len(table.rows) * max(1, table.n_classes // 4)), _MOST_BAGS)
    )
    n_bags = _N_FOLDS if len(table.rows) <= _MOST_ROWS_ALL_HELD_OUT else n_bags
    frequencies = frequencies_of(data, table.rows)
    if frequencies is None:
        splits = deal_folds(replace(data, times=None), table.rows, _N_FOLDS, seed)[:n_bags]
        held = np.zeros((len(splits), len(table.targets)))
        for shares, split in zip(held, splits, strict=True):
            shares[split.test] = 1
        weights = table.weights / table.weights[table.rows].mean()
    else:
        cases = np.random.default_rng(seed).multinomial(
            frequencies.astype(np.int64), np.ones(_N_FOLDS) / _N_FOLDS
        )
        held, weights = np.zeros((n_bags, len(table.targets))), table.weights
        held[:, table.rows] = cases.T[:n_bags] / frequencies
        held = held[(held[:, table.rows] < 1).any(axis=1)]
    return Bags(weights * (1 - held), weights * held), np.packbits(held == 1, axis=1, bitorder="little")


def _assemble(
    data: Dataset, table: Ranked, options: BoostingOptions, blended: Blend, calibrates: bool
) -> BoostedForest:
    classes, targets = data.schema.target.classes, table.targets[table.rows]
    link = logit_link(len(classes)) if classes else np.array([targets.min(), targets.max()])
    summary = summarise(data, options, blended.gains, None, n_nodes=len(blended.trees.nodes))
    summary.options["calibrate"] = calibrates
    stats = TrainingStats(None, None, count_classes(data), None)
    return BoostedForest(data.schema, summary, blended.trees, blended.base, blended.scores, link, stats)


def _score_held_out(
    model: BoostedForest,
    data: Dataset,
    table: Ranked,
    left_out: Bytes,
    blended: Blend,
    seed: int,
    run: Run,
) -> None:
    """Each row is answered by the one bag that never saw it, which does a little worse than all together."""
    rows = covered_part(table, left_out).rows
    rows = rows if len(rows) else table.rows  # if each stands for many cases, no bag holds a whole one out
    if len(rows) > _MOST_ROWS_SCORED:
        rows = np.random.default_rng(seed).choice(rows, _MOST_ROWS_SCORED, replace=False)
    matrix, targets, bits, shifts = pick_rows(data.matrix, table.targets, left_out, rows, blended.shifts)
    scores = score_out_of_bag(
        model.predictor, bits[blended.bags], matrix, targets, table.n_classes, run, shifts=shifts
    )
    oob = model.summary.oob = report_scores(scores, data.schema.target, targets, model.positive)
    oob.error_by_trees, oob.coverage = None, oob.n_rows / len(table.targets)
    model.summary.warnings += judge(oob, data)
    if not table.n_classes:
        answers = scores.rows["prediction"]
        residuals = fit_quantiles(
            targets[scores.covered] - answers, model.variances(answers, answers), *model.predictor.link
        )
        model.stats = model.stats._replace(residuals=residuals)
    sample = take_sample(data.matrix, table.targets, rows, left_out, seed, blended.shifts)
    model.sample = sample._replace(left_out=sample.left_out[blended.bags])
