"""A quicker count for boosted trees that each add to one class's logit, as other libraries grow them.

A predictor would add every class's score at every leaf. Here each class has one of its own, with one score.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Flags, Floats, Int32s, Singles
from engine.kernels.predict.votes import N_MOMENTS, SCORE, settle_votes
from engine.kernels.tree import LEAF, Trees
from engine.trees.bitmaps import BitmapPlan
from engine.trees.counting import Counter, Counters, make_counters
from engine.trees.predictor import build_predictor


def count_class_by_class(
    trees: Trees, n_categories: Int32s, base: Floats, scores: Singles, link: Floats
) -> Counters | None:
    """None unless each tree scores at most one class."""
    if not len(scores):
        return None
    first_leaves = (trees.roots[:-1] + np.arange(trees.n_trees)) // 2
    scored = np.logical_or.reduceat(scores != 0, first_leaves)  # trees x classes
    if scored.sum(axis=1).max() > 1:
        return None
    counters = {
        label: _sum_of(trees, chosen, scores[:, label], n_categories)
        for label, chosen in enumerate(scored.T)
        if chosen.any()
    }

    def count(matrix: Floats, totals: Floats, outcomes: NDArray[Any]) -> None:
        room, sums = np.empty((len(matrix), N_MOMENTS)), np.empty(len(matrix))
        totals[:] = base
        for label, add_up in counters.items():
            add_up(matrix, room, sums)
            totals[:, label] += sums
        settle_votes(link, totals, outcomes)

    return Counters(count, count)


def _sum_of(trees: Trees, chosen: Flags, scores: Singles, n_categories: Int32s) -> Counter:
    sizes = np.diff(trees.roots)
    own = trees._replace(nodes=trees.nodes[chosen.repeat(sizes)], roots=np.append(0, sizes[chosen].cumsum()))
    predictor, own_scores = (
        build_predictor(own, n_categories, 0),
        scores[chosen.repeat((sizes + 1) // 2)],
    )
    predictor.compact_nodes[own.nodes["kind"] == LEAF] = own.n_trees * own_scores.astype(np.float64)
    return make_counters(predictor._replace(vote=SCORE), BitmapPlan(own, n_categories)).for_many
