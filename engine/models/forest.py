"""A trained forest. A single CART tree is a forest of one."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Floats, for_kernels, to_list
from engine.data import Schema
from engine.errors import OptionError
from engine.kernels.jit import bind
from engine.kernels.predict.aggregate import MOST_CELLS_OF_A_ROW, predict_row
from engine.kernels.predict.compact_nodes import Predictor
from engine.kernels.predict.smoothing import Smoothing
from engine.kernels.predict.votes import LEADERS, N_MOMENTS, VARIANCE
from engine.kernels.simd import WIDTH
from engine.kernels.tree import Trees
from engine.limits import Limits, check_limit
from engine.models import voting
from engine.models.calibration import apply_link, mean_gradients
from engine.models.classes import choose_positive, find_class
from engine.models.model import Model
from engine.models.quantiles import ResidualQuantiles, quantiles
from engine.options import PredictOptions
from engine.parallel import map_blocks
from engine.results import Answer, ShapValues, Summary
from engine.run import Run
from engine.trees.bitmaps import BitmapPlan
from engine.trees.counting import Counter, Counters, make_counters
from engine.trees.explaining import Explainer
from engine.trees.ordering import choose_row_order
from engine.trees.predictor import NO_LINK
from engine.trees.sample import Sample
from engine.trees.scoring import Scores, score_out_of_bag

_TRAVERSALS_WORTH_THREADS = 30_000
_MICROSECONDS_PER_TRAVERSAL = 0.015
# An explanation visits each node once for all its rows, and then for each row and column on a path.
_MICROSECONDS_PER_EXPLAINED_NODE, _MICROSECONDS_PER_EXPLAINED_COLUMN = 0.03, 0.00012
_USUAL_COLUMNS_ON_A_PATH = 40


class TrainingStats(NamedTuple):
    """What a forest keeps of its training rows, beside the trees."""

    records: Floats | None  # for each tree, its out-of-bag loss and rows
    residuals: ResidualQuantiles | None
    class_counts: Floats  # empty in a regression
    smoothing: Smoothing | None


class Forest(Model):
    def __init__(
        self, schema: Schema, summary: Summary, trees: Trees, predictor: Predictor, stats: TrainingStats
    ) -> None:
        super().__init__(schema, summary)
        self.trees, self.predictor, self.stats = trees, predictor, stats
        self._n_totals = len(self.classes) if self.classes else N_MOMENTS
        self._outcome = np.dtype(np.int64 if self.classes else np.float64)
        self._rows_worth_threads = _TRAVERSALS_WORTH_THREADS // trees.n_trees
        self._bitmaps = BitmapPlan(trees, self._n_categories)
        self._averaging = make_counters(predictor, self._bitmaps)
        self.positive = choose_positive(self.classes, summary.options.get("positive"), stats.class_counts)

    @cached_property
    def _predict_row(self) -> Callable[[Floats], float] | None:
        coding, predictor = self.encoder.coding_of_numbers(), self._averaging.predictor
        if not (coding and predictor) or max(len(coding.places), self._n_totals) > MOST_CELLS_OF_A_ROW:
            return None
        weights = np.ones(self.trees.n_trees)
        return bind(predict_row, predictor, weights, coding, self._n_totals, like=(np.empty((1, 1)),))

    def _average(
        self, matrix: Floats, threads: int | None, counters: Counters | None = None
    ) -> tuple[NDArray[Any], Floats]:
        n_rows, counters = len(matrix), counters or self._averaging
        outcomes, totals = np.empty(n_rows, self._outcome), np.empty((n_rows, self._n_totals))
        if n_rows < WIDTH:
            counters.for_few(for_kernels(matrix), totals, outcomes)
        elif n_rows <= self._rows_worth_threads:
            counters.for_many(for_kernels(matrix), totals, outcomes)
        else:
            self._count_in_blocks(counters.for_many, matrix, totals, outcomes, threads)
        return outcomes, totals

    def _count_in_blocks(
        self, count: Counter, matrix: Floats, totals: Floats, outcomes: NDArray[Any], threads: int | None
    ) -> None:
        row_order = choose_row_order(self.predictor, matrix, threads)

        def count_block(block: slice) -> None:
            cells = for_kernels(row_order.pick(matrix, block))
            own_totals, own_outcomes = row_order.pick(totals, block), row_order.pick(outcomes, block)
            count(cells, own_totals, own_outcomes)
            row_order.put_back(totals, block, own_totals)
            row_order.put_back(outcomes, block, own_outcomes)

        list(map_blocks(count_block, len(matrix), matrix.shape[1] + self._n_totals, threads))

    def _answer(self, matrix: Floats, options: PredictOptions, limits: Limits, threads: int | None) -> Answer:
        if options.explain:
            steps = len(matrix) * len(self.trees.nodes)
            check_limit(limits, "max_explain_steps", steps, "steps to explain (rows times nodes)")
        counters = None
        if options.voting != "average":
            counters = make_counters(
                self.predictor._replace(vote=LEADERS, link=NO_LINK),
                self._bitmaps,
                self._voter_weights(options),
            )
        outcomes, totals = self._average(matrix, threads, counters)
        if options.cutoff is not None and self.positive is not None:
            outcomes = np.where(totals[:, self.positive] >= options.cutoff, self.positive, 1 - self.positive)

        if self.classes is None:
            answer = Answer(to_list(outcomes), numbers=outcomes[:, None])
        elif options.voting == "rating":
            answer = voting.rate_classes(
                totals, self.trees.n_trees, self.classes, self.stats.class_counts, options
            )
        else:
            answer = voting.decide(outcomes, totals, self.classes, options)
        if options.quantiles:
            answer.quantiles = quantiles(
                self._residuals(), matrix, outcomes, self.variances(outcomes, totals), options.quantiles
            )
        if options.explain:
            if options.explain_class is not None:
                outcomes = np.full(
                    len(matrix), find_class(self.classes or [], options.explain_class, "explain_class")
                )
            answer.shap_values = self._explain(for_kernels(matrix), outcomes, threads)
        return answer

    def _explain(self, matrix: Floats, outcomes: NDArray[Any], threads: int | None) -> ShapValues:
        """SHAP values are those of the mean vote. Its link scales them, so that they sum to the answer."""
        explainer, link = self._explainer, self.predictor.link
        means = explainer.mean_votes
        if not len(link):
            labels = outcomes if self.classes else np.zeros(len(matrix), np.int64)
            bases, directions = means[labels], for_kernels(labels[:, None] == np.arange(len(means)))
        else:
            unlinked = make_counters(self.predictor._replace(link=NO_LINK), self._bitmaps)
            votes, shares = self._average(matrix, threads, unlinked)
            if self.classes:
                bases = apply_link(link, means[None])[0, outcomes]
                directions = mean_gradients(link, means, shares, outcomes)
            else:
                bases, gaps = np.full(len(matrix), means[0].clip(*link)), votes - means[0]
                scales = (outcomes - bases) / np.where(gaps, gaps, 1)
                directions = np.where(votes == outcomes, 1, scales)[:, None]
        return ShapValues(self.schema.names, bases, explainer.shap_values(matrix, directions, threads))

    @cached_property
    def _explainer(self) -> Explainer:
        columns = np.array([feature.column for feature in self.schema.features])
        return Explainer(self.trees, self.predictor, columns, len(self.classes or [0]))

    def variances(self, outcomes: Floats, totals: Floats) -> Floats:
        """What a regression's quantiles go by, from what `average` gave."""
        return totals[:, VARIANCE]

    def _voter_weights(self, options: PredictOptions) -> Floats:
        if options.voting not in ("weighted", "bayesian"):
            return np.ones(self.trees.n_trees)
        if self.stats.records is None:
            raise OptionError(
                f"The voting rule {options.voting!r} weighs trees by their out-of-bag record, "
                "and this model has none: it was trained without a bootstrap."
            )
        n_wrong, n_rows = self.stats.records.T
        return voting.tree_weights(options.voting, n_rows - n_wrong, n_rows, self._n_totals)

    def _residuals(self) -> ResidualQuantiles:
        if self.stats.residuals is None:
            raise OptionError(
                "'quantiles' are calibrated on out-of-bag rows, and this model has none to go by. "
                "Train a forest of several trees, with a bootstrap, that is not pruned on those rows."
            )
        return self.stats.residuals

    def score_sample(self, sample: Sample, matrix: Floats | None = None) -> Scores:
        """Out of bag, with another `matrix` in place of the sample's own if one is given."""
        matrix, n_classes = sample.matrix if matrix is None else matrix, len(self.classes or ())
        return score_out_of_bag(
            self.predictor, sample.left_out, matrix, sample.targets, n_classes, Run(), shifts=sample.shifts
        )

    def effort(self, n_rows: int, options: PredictOptions) -> float:
        effort = n_rows * self.trees.n_trees * _MICROSECONDS_PER_TRAVERSAL
        if options.explain:
            n_columns = min(len(self.schema.columns), _USUAL_COLUMNS_ON_A_PATH)
            for_rows = n_rows * n_columns * _MICROSECONDS_PER_EXPLAINED_COLUMN
            effort += len(self.trees.nodes) * (_MICROSECONDS_PER_EXPLAINED_NODE + for_rows)
        return effort

    def _array_bytes(self) -> int:
        return (
            sum(array.nbytes for array in self.trees)
            + self.predictor.compact_nodes.nbytes
            + self.predictor.scores.nbytes
            + self._bitmaps.nbytes
        )
