"""Bagged LOESS: the mean of local polynomial curves, each through its own bootstrap sample."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from engine.arrays import Floats, for_kernels
from engine.data import Dataset, Schema
from engine.errors import DataError
from engine.kernels.loess import Curve, evaluate_curve
from engine.kernels.simd import WIDTH
from engine.learners.cards import summarise
from engine.learners.planning import count_draws
from engine.learners.weights import row_weights
from engine.limits import Limits, check_limit
from engine.models.metrics import score
from engine.models.model import Model
from engine.models.sample import take_sample
from engine.options import PredictOptions, TrainOptions
from engine.parallel import map_blocks, map_in_order
from engine.results import Answer, Explanation, OutOfBag, Summary
from engine.run import Run

# A fit costs as much as its neighbours, so beyond this many distinct x close ones are pooled.
_MOST_PLACES = 2**14
# Beyond this many distinct x, out-of-bag error reads each curve off a grid.
_MOST_SCORED_POINTS = 1_000
_GREATEST_X = 1e150
_MICROSECONDS_PER_NEIGHBOUR = 0.001


class Samples(NamedTuple):
    """The bootstrap samples, summed by distinct x."""

    xs: Floats
    counts: Floats  # curves x places, like the next two
    weights: Floats
    means: Floats


class BaggedLoess(Model):
    def __init__(self, schema: Schema, summary: Summary, samples: Samples, span: float, degree: int) -> None:
        super().__init__(schema, summary)
        self.samples, self.span, self.degree = samples, span, degree
        self._curves = [_curve(samples.xs, *sample) for sample in zip(*samples[1:], strict=True)]
        self._mean = float(np.average(samples.means, weights=samples.weights))

    def curves_at(self, xs: Floats, threads: int | None = None) -> Floats:
        """Points x curves. Without an x, the best guess is the mean."""
        points, places = np.unique(np.clip(xs, self.samples.xs[0], self.samples.xs[-1]), return_inverse=True)
        n_known = int(np.isfinite(points).sum())
        fits = np.full((len(self._curves), len(points)), self._mean)

        def evaluate(block: slice) -> None:
            for curve, row in zip(self._curves, fits, strict=True):
                evaluate_curve(curve, self.span, self.degree, points[:n_known][block], row[:n_known][block])

        list(map_blocks(evaluate, n_known, 1, threads if self.effort(n_known) > 2_000 else 1))
        return fits.T[places]

    def average(self, matrix: Floats, threads: int | None) -> tuple[Floats, Floats]:
        fits = self.curves_at(for_kernels(matrix)[:, 0], threads)
        return _mean_of_rows(fits), fits

    def _answer(self, matrix: Floats, options: PredictOptions, limits: Limits, threads: int | None) -> Answer:
        check_limit(limits, "max_answer_cells", len(matrix) * len(self._curves), "points on curves")
        means, fits = self.average(matrix, threads)
        answer = Answer(means.tolist(), warnings=self._warn(matrix[:, 0]))
        if options.quantiles:
            answer.quantiles = np.ascontiguousarray(np.quantile(fits, options.quantiles, axis=1).T)
        if options.explain:
            answer.explanations = [
                Explanation(base=self._mean, contributions={self.schema.names[0]: mean - self._mean})
                for mean in answer.predictions
            ]
        return answer

    def _warn(self, xs: Floats) -> list[str]:
        feature, (low, high) = self.schema.features[0], self.samples.xs[[0, -1]]
        span = f"{feature.show(low)} to {feature.show(high)}"
        cases = {
            f"is outside the training range, {span}, and was clamped to it": (xs < low) | (xs > high),
            "is missing, so the answer is the mean of the training targets": np.isnan(xs),
        }
        return [
            f"In {rows.sum()} of the rows, first in row {rows.argmax() + 1}, {feature.name!r} {text}."
            for text, rows in cases.items()
            if rows.any()
        ]

    def effort(self, n_rows: int, options: PredictOptions | None = None) -> float:
        return n_rows * self.samples.counts.size * self.span * _MICROSECONDS_PER_NEIGHBOUR + 3 * len(
            self._curves
        )

    def _array_bytes(self) -> int:
        return 2 * sum(array.nbytes for array in self.samples)


def _mean_of_rows(fits: Floats) -> Floats:
    """Exact where the curves agree, and the same for a row in any batch."""
    means: Floats = fits[:, 0] + np.ascontiguousarray(fits - fits[:, :1]).mean(axis=1)
    return means


def _curve(xs: Floats, counts: Floats, weights: Floats, means: Floats) -> Curve:
    drawn = counts > 0
    padded = np.zeros((4, drawn.sum() + WIDTH))
    padded[:, :-WIDTH] = xs[drawn], np.cumsum(counts[drawn]), weights[drawn], means[drawn]
    return Curve(*(row[:-WIDTH] for row in padded))


def fit_loess(data: Dataset, options: TrainOptions, run: Run) -> BaggedLoess:
    n_curves = options.n_curves if options.bootstrap else 1
    check_limit(run.limits, "max_trees", n_curves, "curves")
    data, weights = _usable_rows(data)
    n_rows, targets = len(weights), data.targets
    xs, places = _pool(data.matrix[:, 0].astype(np.float64))
    check_limit(run.limits, "max_training_bytes", n_curves * len(xs) * 64, "bytes of memory")
    n_draws = count_draws(options, n_rows)
    grid = xs if len(xs) <= _MOST_SCORED_POINTS else _grid(xs, _MOST_SCORED_POINTS)
    samples = Samples(xs, *np.zeros((3, n_curves, len(xs))))

    def fit_curve(index: int) -> tuple[Floats, np.typing.NDArray[np.bool_]]:
        run.cancel.check()
        drawn = np.random.default_rng([options.seed, index]).integers(n_rows, size=n_draws)
        draws = np.bincount(drawn, minlength=n_rows) if n_draws else np.ones(n_rows)
        counts, sums, moments = (
            np.bincount(places, draws * factor, len(xs)).astype(np.float64)
            for factor in (1, weights, weights * (targets - targets[0]))
        )
        samples.counts[index], samples.weights[index] = counts, sums
        samples.means[index] = np.where(counts > 0, targets[0] + moments / np.where(counts > 0, sums, 1), 0)
        fits = np.empty(len(grid))
        evaluate_curve(
            _curve(xs, counts, sums, samples.means[index]), options.span, options.degree, grid, fits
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
    model.sample = take_sample(data, np.arange(n_rows, dtype=np.int32), None, options.seed)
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
    return replace(
        data, matrix=data.matrix[usable], targets=data.targets[usable], warnings=warnings
    ), weights[usable]


def _grid(ordered: Floats, size: int) -> Floats:
    """Points that follow both where the rows are dense and the whole of their range."""
    by_rank = ordered[np.linspace(0, len(ordered) - 1, size // 2).astype(int)]
    return np.union1d(by_rank, np.linspace(ordered[0], ordered[-1], size // 2))


def _pool(cells: Floats) -> tuple[Floats, np.typing.NDArray[np.intp]]:
    """The places along x, and each row's place."""
    xs, places = np.unique(cells, return_inverse=True)
    if len(xs) <= _MOST_PLACES:
        return xs, places
    grid = _grid(xs, _MOST_PLACES)
    used, places = np.unique(np.searchsorted((grid[:-1] + grid[1:]) / 2, cells), return_inverse=True)
    return grid[used], places
