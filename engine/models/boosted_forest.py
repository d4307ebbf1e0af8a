"""A trained boosted forest: trees whose leaves add up to a number, to log odds, or to each class's logit."""

import numpy as np

from engine.arrays import Floats, Int32s, Singles
from engine.data import Schema
from engine.errors import OptionError
from engine.kernels.predict.compact_nodes import Predictor
from engine.kernels.predict.votes import FLOAT32_TERM, SCORE, SCORES
from engine.kernels.tree import LEAF, Trees
from engine.models.class_by_class import count_class_by_class
from engine.models.forest import Forest, TrainingStats
from engine.options.prediction import PredictOptions
from engine.results import Summary
from engine.trees.counting import make_counters
from engine.trees.predictor import build_predictor


class BoostedForest(Forest):
    def __init__(
        self,
        schema: Schema,
        summary: Summary,
        trees: Trees,
        base: Floats,
        scores: Singles,
        link: Floats,
        stats: TrainingStats,
        sums_in_float32: bool = False,
    ) -> None:
        """The answer is `link` of `base` plus the leaves that a row reaches.

        With one output they hold their own values, and `scores` is empty. Otherwise it is leaves x classes.
        """
        self.base, self.scores, self.sums_in_float32 = base, scores, sums_in_float32
        n_categories = schema.n_categories
        super().__init__(
            schema, summary, trees, _additive_predictor(trees, n_categories, base, scores, link), stats
        )
        if sums_in_float32:
            self._averaging = make_counters(_float32_predictor(trees, n_categories, base[0]), self._bitmaps)
        elif by_class := count_class_by_class(trees, n_categories, base, scores, link):
            self._averaging = by_class

    def variances(self, outcomes: Floats, totals: Floats) -> Floats:
        """Boosted trees have no disagreement to go by, so this groups rows by their answer."""
        low, high = self.predictor.link
        return np.asarray(np.square(outcomes - low + (high - low)))

    def _voter_weights(self, options: PredictOptions) -> Floats:
        raise OptionError(
            f"The voting rule {options.voting!r} does not apply to {self.summary.algorithm}, whose trees "
            "add up and do not vote."
        )

    def _array_bytes(self) -> int:
        return super()._array_bytes() + self.scores.nbytes


def _additive_predictor(
    trees: Trees, n_categories: Int32s, base: Floats, scores: Singles, link: Floats
) -> Predictor:
    """A predictor takes the mean of the leaves, so each holds the base, and its value times the trees."""
    predictor, is_leaf = build_predictor(trees, n_categories, 0), trees.nodes["kind"] == LEAF
    if len(base) == 1:
        predictor.compact_nodes[is_leaf] = base + trees.n_trees * trees.nodes["value"][is_leaf]
        return predictor._replace(vote=SCORE, link=link)
    predictor.compact_nodes[is_leaf] = np.arange(0, scores.size, len(base))
    logits = base + trees.n_trees * scores.astype(np.float64)
    # A softmax ignores a shift. This one makes each leaf sum to 1, like the shares that explanations expect.
    logits += (1 - logits.sum(axis=1, keepdims=True)) / len(base)
    return predictor._replace(vote=SCORES, link=link, scores=logits.ravel())


def _float32_predictor(trees: Trees, n_categories: Int32s, base: float) -> Predictor:
    """Rounds as the library of a converted regression does, which starts its sum with the base."""
    predictor, first = build_predictor(trees, n_categories, 0), trees.tree(0).nodes
    predictor.compact_nodes[np.flatnonzero(first["kind"] == LEAF)] += base
    return predictor._replace(vote=FLOAT32_TERM)
