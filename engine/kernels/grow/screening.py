"""Spare a large node most of its search, by trying its features on a sample of its rows first.

The features are then searched on all the rows, in order of their estimated gain, until the best gain so far
comes close to the next estimate. Noise gains less than its estimate, so it settles nothing.
"""

import math
from typing import NamedTuple

from engine.arrays import Floats, Int32s
from engine.kernels.grow.node_stats import measure
from engine.kernels.grow.orderings import draw_feature, order_rows, preload_coming_feature
from engine.kernels.grow.thresholds import NO_KEY, no_leaders, try_candidates
from engine.kernels.grow.workspace import InBag, Node, Plan, Ranked, Search, Workspace
from engine.kernels.jit import inline, subroutine
from engine.kernels.rng import State, draw_below
from engine.kernels.simd import greatest, peek, poke

LEAST_ROWS_SCREENED = 512
_SAMPLE_PER_ROOT = 6  # a sample grows with the square root of its node's rows
_LEAST_MINORITY_ROWS = 5
_SHARE_TO_KEEP = 0.6  # an estimate is the best of many cuts on few rows, so it runs high
_LEAST_SHARE_OF_FAVOURITE = 0.25  # a feature may vary only in rows that the sample missed


class Screening(NamedTuple):
    n_drawn: int  # features that lead `Workspace.feature_order`, in the order of `Workspace.estimated_gains`
    spread: float  # of the sample's targets


@inline
def no_screening() -> Screening:
    return Screening(0, 0.0)


@inline
def is_settled(
    screening: Screening, node: Node, n_searched: int, gain: float, estimated_gains: Floats
) -> bool:
    """Whether `gain`, the best of the first `n_searched` features, makes the others not worth a search."""
    # A sample that missed a regression's outliers knows nothing of the features that explain them.
    if 2 * screening.spread < node.spread:
        return False
    rival = max(estimated_gains[n_searched], _LEAST_SHARE_OF_FAVOURITE * estimated_gains[0])
    return bool(0 < _SHARE_TO_KEEP * rival * node.weight <= gain)


@subroutine
def screen(
    start: int, size: int, spare: int, state: State, table: Ranked, plan: Plan, work: Workspace
) -> tuple[State, Screening]:
    """Draw the features for the `size` rows from `start` on. The rows from `spare` on are free to use."""
    stride = size // int(_SAMPLE_PER_ROOT * math.sqrt(size))
    state = _take_sample(work.rows, start, stride, spare, size // stride, state)
    sample = measure(table, spare, size // stride, work)
    if sample.spread == 0 or _has_too_few_minority_rows(sample, work.search):
        return state, no_screening()
    for n_drawn in range(plan.max_features):
        state = draw_feature(state, n_drawn, work.feature_order)
        preload_coming_feature(sample, n_drawn, state, table, plan, work)
        estimate = _best_gain(sample, work.feature_order[n_drawn], table, plan, work) / sample.weight
        _insert(estimate, n_drawn, work.estimated_gains, work.feature_order)
    return state, Screening(plan.max_features, sample.spread)


@inline
def _has_too_few_minority_rows(sample: Node, search: Search) -> bool:
    """Noise fits a handful of rows as well as any feature does."""
    first = longest = 0
    for run in range(sample.n_runs):
        first, longest = search.run_stops[run], max(longest, search.run_stops[run] - first)
    return sample.n_runs > 1 and sample.size - longest < _LEAST_MINORITY_ROWS


@inline
def _best_gain(sample: Node, feature: int, table: Ranked, plan: Plan, work: Workspace) -> float:
    leaders = no_leaders()
    for attempt in range(2 * feature, 2 * feature + 2):
        ordering = order_rows(sample, attempt, table, plan, work)
        leaders = try_candidates(sample, ordering, attempt, leaders, table.n_classes == 0, 1, work.search)
        if ordering.missing_key == NO_KEY:
            break
    return float(greatest(leaders.gains))


@inline
def _take_sample(rows: InBag, start: int, stride: int, target: int, size: int, state: State) -> State:
    """One row at random from every `stride`, which keeps the classes in order and in proportion."""
    for place in range(size):
        state, offset = draw_below(state, stride)
        source = start + place * stride + offset
        poke(rows.ids, target + place, peek(rows.ids, source))
        poke(rows.weights, target + place, peek(rows.weights, source))
        poke(rows.targets, target + place, peek(rows.targets, source))
    return state


@inline
def _insert(estimate: float, place: int, estimated_gains: Floats, order: Int32s) -> None:
    """Move the feature at `place` ahead of those with a lower estimate."""
    feature = order[place]
    while place and estimated_gains[place - 1] < estimate:
        estimated_gains[place], order[place] = estimated_gains[place - 1], order[place - 1]
        place -= 1
    estimated_gains[place], order[place] = estimate, feature
