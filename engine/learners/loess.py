"""Fit a bagged LOESS."""

from dataclasses import replace

import numpy as np

from engine.arrays import Flags, Floats, Indexes
from engine.data import Dataset
from engine.errors import DataError
from engine.kernels.loess import evaluate_curve
from engine.learners.bootstrap import draw_groups
from engine.learners.cards import summarise
from engine.learners.planning import count_draws
from engine.learners.pruner import refuse_pruning_set
from engine.learners.weights import row_weights
from engine.limits import check_limit
from engine.models.bagged_loess import BaggedLoess, Samples, curve_of
from engine.models.metrics import score
from engine.options import LoessOptions
from engine.parallel import map_in_order
from engine.results import OutOfBag
from engine.run import Run
from engine.trees.sample import take_sample

# A fit costs as much as its neighbours, so beyond this many distinct x close ones are pooled.
_MOST_PLACES = 2**14
# Beyond this many distinct x, out-of-bag error reads each curve off a grid.
_MOST_SCORED_POINTS = 1_000
_GREATEST_X = 1e150


def fit_loess(data: Dataset, options: LoessOptions, validation: Dataset | None, run: Run) -> BaggedLoess:
    refuse_pruning_set(validation, options)
    n_curves = options.n_curves if options.bootstrap else 1
    check_limit(run.limits, "max_trees", n_curves, "curves")
    data, weights = _usable_rows(data)
    n_rows, targets = len(weights), data.targets
    xs, places = _pool(data.matrix[:, 0].astype(np.float64))
    check_limit(run.limits, "max_training_bytes", n_curves * len(xs) * 64, "bytes of memory")
    n_draws = count_draws(options, n_rows)
    groups = (
        np.arange(n_rows) if data.groups is None else np.unique(data.groups.values, return_inverse=True)[1]
    )
    grid = xs if len(xs) <= _MOST_SCORED_POINTS else _grid(xs, _MOST_SCORED_POINTS)
    samples = Samples(xs, *np.zeros((3, n_curves, len(xs))))

    def fit_curve(index: int) -> tuple[Floats, Flags]:
        run.cancel.check()
        draws = draw_groups(groups, n_draws / n_rows, options.seed, index) if n_draws else np.ones(n_rows)
        counts, sums, moments = (
            np.bincount(places, draws * factor, len(xs)).astype(np.float64)
            for factor in (1, weights, weights * (targets - targets[0]))
        )
        samples.counts[index], samples.weights[index] = counts, sums
        samples.means[index] = np.where(counts > 0, targets[0] + moments / np.where(counts > 0, sums, 1), 0)
        fits = np.empty(len(grid))
        evaluate_curve(
            curve_of(xs, counts, sums, samples.means[index]), options.span, options.degree, grid, fits
        )
        return np.interp(xs, grid, fits)[places], draws == 0

    totals, n_votes = np.zeros(n_rows), np.zeros(n_rows)
    for index, (fits, left_out) in enumerate(map_in_order(fit_curve, range(n_curves), run.n_threads), 1):
        totals, n_votes = totals + fits * left_out, n_votes + left_out
        run.report(0.99 * index / n_curves)
    covered = n_votes > 0
    metrics = score(data.schema.target, targets[covered], totals[covered] / n_votes[covered])
    oob = OutOfBag(**dict(metrics), coverage=covered.mean()) if n_draws else None
    summary = summarise(data, options, np.ones(len(data.schema.features)), oob)
    summary.options["n_curves"] = n_curves
    model = BaggedLoess(data.schema, summary, samples, options.span, options.degree)
    model.sample = take_sample(
        data.matrix, data.targets, np.arange(n_rows, dtype=np.int32), None, options.seed
    )
    return model


def _usable_rows(data: Dataset) -> tuple[Dataset, Floats]:
    """The rows that have an x and a weight, and their weights."""
    columns, xs, weights = data.schema.columns, data.matrix[:, 0], row_weights(data)
    if len(columns) > 1 or columns[0].categories:
        raise DataError(
            f"bagged_loess needs exactly one numeric column beside the target, but the table has "
            f"{data.schema.names!r:.200}. Leave the others out with 'ignore'."
        )
    usable, warnings = ~np.isnan(xs) & (weights > 0), data.warnings
    if not usable.any() or np.abs(xs[usable].astype(np.float64)).max() > _GREATEST_X:
        raise DataError(f"bagged_loess needs column {columns[0].name!r} to hold numbers up to {_GREATEST_X}.")
    if n_missing := np.isnan(xs).sum():
        warnings = [*warnings, f"Left out {n_missing} of the rows, where {columns[0].name!r} is missing."]
    return replace(data.take(usable), warnings=warnings), weights[usable]


def _grid(ordered: Floats, size: int) -> Floats:
    """Points that follow both where the rows are dense and the whole of their range."""
    by_rank = ordered[np.linspace(0, len(ordered) - 1, size // 2).astype(int)]
    return np.union1d(by_rank, np.linspace(ordered[0], ordered[-1], size // 2))


def _pool(cells: Floats) -> tuple[Floats, Indexes]:
    """The places along x, and each row's place."""
    xs, places = np.unique(cells, return_inverse=True)
    if len(xs) <= _MOST_PLACES:
        return xs, places
    grid = _grid(xs, _MOST_PLACES)
    used, places = np.unique(np.searchsorted((grid[:-1] + grid[1:]) / 2, cells), return_inverse=True)
    return grid[used], places
