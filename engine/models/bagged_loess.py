"""Bagged LOESS: the mean of local polynomial curves, each through its own bootstrap sample."""

from typing import NamedTuple

import numpy as np

from engine.arrays import Floats, for_kernels
from engine.data import Schema
from engine.kernels.loess import Curve, evaluate_curve
from engine.limits import Limits, check_limit
from engine.models.model import Model
from engine.options import PredictOptions
from engine.parallel import map_blocks
from engine.results import Answer, ShapValues, Summary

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
        self._curves = [curve_of(samples.xs, *sample) for sample in zip(*samples[1:], strict=True)]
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

    def _average(self, matrix: Floats, threads: int | None) -> tuple[Floats, Floats]:
        fits = self.curves_at(for_kernels(matrix)[:, 0], threads)
        return _mean_of_rows(fits), fits

    def _answer(self, matrix: Floats, options: PredictOptions, limits: Limits, threads: int | None) -> Answer:
        check_limit(limits, "max_answer_cells", len(matrix) * len(self._curves), "points on curves")
        means, fits = self._average(matrix, threads)
        answer = Answer(means.tolist(), numbers=means[:, None], warnings=self._warn(matrix[:, 0]))
        if options.quantiles:
            answer.quantiles = np.ascontiguousarray(np.quantile(fits, options.quantiles, axis=1).T)
        if options.explain:
            bases = np.full(len(means), self._mean)
            answer.shap_values = ShapValues(self.schema.names, bases, (means - bases)[:, None])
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


def curve_of(xs: Floats, counts: Floats, weights: Floats, means: Floats) -> Curve:
    drawn = counts > 0
    return Curve(xs[drawn], np.cumsum(counts[drawn]), weights[drawn], means[drawn])
