"""Count the trees' votes for rows, by the quickest way. Every way gives the same bits."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Floats, aligned_arrays
from engine.kernels.predict.aggregate import Count, aggregate_votes, start_by_bitmaps
from engine.kernels.predict.bitmap_index import Index
from engine.kernels.predict.bitmap_trees import FIRST_DRAWN
from engine.kernels.predict.compact_nodes import Predictor
from engine.kernels.predict.votes import SCORES
from engine.kernels.simd import WIDTH
from engine.trees.bitmaps import BitmapPlan, Compiled
from engine.trees.predictor import NOT_ROUNDED, round_cells

# From a matrix, fills its totals and outcomes.
Counter = Callable[[Floats, Floats, NDArray[Any]], None]
_TRAVERSALS_WORTH_ROUNDING = 20_000


class Counters(NamedTuple):
    for_few: Counter  # fewer rows than WIDTH, with no Python on the way
    for_many: Counter
    predictor: Predictor | None = None  # that they count with, if there is just one


def make_counters(predictor: Predictor, plan: BitmapPlan, tree_weights: Floats | None = None) -> Counters:
    nodes, compact_nodes, roots, sets, distributions, scores, vote, link = predictor
    weights = np.ones(len(roots) - 1) if tree_weights is None else tree_weights
    trees = nodes.view(np.int64), compact_nodes, roots, sets, scores if vote == SCORES else distributions
    aggregate = partial(aggregate_votes, *trees, vote, link, weights)

    def count_many(matrix: Floats, totals: Floats, outcomes: NDArray[Any]) -> None:
        n_done, rounded = 0, NOT_ROUNDED
        if len(matrix) >= WIDTH and (compiled := plan.choose(len(matrix))):
            n_done = _start_by_bitmaps(predictor, compiled, matrix, Count(vote, weights, totals))
        if len(matrix) * (len(weights) - n_done) > _TRAVERSALS_WORTH_ROUNDING:
            rounded = round_cells(matrix, len(weights) - n_done)
        aggregate(n_done, rounded, matrix, totals, outcomes)

    return Counters(partial(aggregate, 0, NOT_ROUNDED), count_many, predictor)


def _start_by_bitmaps(predictor: Predictor, compiled: Compiled, matrix: Floats, count: Count) -> int:
    """Gives how many trees have voted."""
    program, tests, n_bitmaps, most_steps = compiled
    sizes = [n_bitmaps * WIDTH, (FIRST_DRAWN + most_steps) * WIDTH, len(tests.values) + 1]
    bitmaps, drawn, starts = aligned_arrays(sizes, np.int32)
    start_by_bitmaps(predictor, program, tests, matrix, Index(bitmaps, starts), drawn, count)
    return len(program.first_steps) - 1
