"""A trained forest. A single CART tree is a forest of one."""

from typing import NamedTuple

import numpy as np

from engine import voting
from engine.blocks import for_kernels, map_blocks
from engine.calibration import Calibration, quantiles
from engine.columns import Schema
from engine.errors import OptionError
from engine.explaining import explain
from engine.kernels.tally import LEADERS, NUMBERS, NUMBERS_TALLY_SIZE, SHARES, VARIANCE, tally_votes
from engine.kernels.trees import Floats, Trees
from engine.limits import Limits, check_limit
from engine.model import Model
from engine.options import PredictOptions
from engine.results import Answer, Summary

_WALKS_WORTH_THREADS = 30_000
_MICROSECONDS_PER_WALK, _MICROSECONDS_PER_EXPLAINED_NODE = 0.015, 0.01


class Experience(NamedTuple):
    """What a forest keeps of its training rows, beside the trees."""

    records: Floats | None  # for each tree, its out-of-bag loss and rows
    calibration: Calibration | None
    class_counts: Floats  # empty in a regression


class Forest(Model):
    def __init__(self, schema: Schema, summary: Summary, trees: Trees, experience: Experience) -> None:
        super().__init__(schema, summary)
        self.trees, self.experience = trees, experience
        self._equal_weights = np.ones(trees.n_trees)
        self._tally_size = len(self.classes) if self.classes else NUMBERS_TALLY_SIZE
        self._rows_worth_threads = _WALKS_WORTH_THREADS // trees.n_trees

    def average(self, matrix: Floats, threads: int | None) -> tuple[Floats, Floats]:
        return self._tally(matrix, SHARES if self.classes else NUMBERS, self._equal_weights, threads)

    def _tally(
        self, matrix: Floats, vote: int, weights: Floats, threads: int | None
    ) -> tuple[Floats, Floats]:
        n_rows, (nodes, roots, _, sets, mixtures) = len(matrix), self.trees
        outcomes, tallies = np.empty(n_rows), np.empty((n_rows, self._tally_size))
        if n_rows <= self._rows_worth_threads:
            tally_votes(nodes, roots, sets, mixtures, for_kernels(matrix), vote, weights, tallies, outcomes)
            return outcomes, tallies

        def tally_block(rows: slice) -> None:
            cells = for_kernels(matrix[rows])
            tally_votes(nodes, roots, sets, mixtures, cells, vote, weights, tallies[rows], outcomes[rows])

        list(map_blocks(tally_block, n_rows, matrix.shape[1] + self._tally_size, threads))
        return outcomes, tallies

    def _answer(self, matrix: Floats, options: PredictOptions, limits: Limits, threads: int | None) -> Answer:
        if options.explain:
            steps = len(matrix) * len(self.trees.nodes)
            check_limit(limits, "max_explain_steps", steps, "steps to explain (rows times nodes)")
        if options.voting == "average":
            outcomes, tallies = self.average(matrix, threads)
        else:
            outcomes, tallies = self._tally(matrix, LEADERS, self._voter_weights(options), threads)

        if self.classes is None:
            answer = Answer(outcomes.tolist())
        elif options.voting == "rating":
            answer = voting.rate_classes(
                tallies, self.trees.n_trees, self.classes, self.experience.class_counts, options
            )
        else:
            answer = voting.decide(outcomes, tallies, self.classes, options)
        if options.quantiles:
            answer.quantiles = quantiles(
                self._calibration(), outcomes, tallies[:, VARIANCE], options.quantiles
            )
        if options.explain:
            answer.explanations = explain(self.trees, self.schema, for_kernels(matrix), outcomes, threads)
        return answer

    def _voter_weights(self, options: PredictOptions) -> Floats:
        if options.voting not in ("weighted", "bayesian"):
            return self._equal_weights
        if self.experience.records is None:
            raise OptionError(
                f"The voting rule {options.voting!r} weighs trees by their out-of-bag record, "
                "and this model has none: it was trained without a bootstrap."
            )
        n_wrong, n_rows = self.experience.records.T
        return voting.tree_weights(options.voting, n_rows - n_wrong, n_rows, self._tally_size)

    def _calibration(self) -> Calibration:
        if self.experience.calibration is None:
            raise OptionError(
                "'quantiles' are calibrated on out-of-bag rows, and this model has none to go by. "
                "Train a forest of several trees, with a bootstrap, that is not pruned on those rows."
            )
        return self.experience.calibration

    def effort(self, n_rows: int, options: PredictOptions) -> float:
        explaining = options.explain * len(self.trees.nodes) * _MICROSECONDS_PER_EXPLAINED_NODE
        return n_rows * self.trees.n_trees * _MICROSECONDS_PER_WALK + (n_rows + 1) * explaining

    def _array_bytes(self) -> int:
        return sum(array.nbytes for array in self.trees)
