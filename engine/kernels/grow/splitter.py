"""Choose a node's split: draw features, order the rows by each, and keep the best cut."""

from typing import NamedTuple

import numpy as np

from engine.kernels.grow.orderings import draw_feature, order_rows, preload_coming_feature
from engine.kernels.grow.random_cuts import try_random_cuts
from engine.kernels.grow.screening import Screening, is_settled
from engine.kernels.grow.thresholds import (
    MOST_ROWS_TRIED,
    NO_CUT,
    NO_KEY,
    Cut,
    Leaders,
    Ordering,
    best_of,
    bucket_width,
    challenge,
    exact_cut,
    no_leaders,
    sides_of,
    try_candidates,
)
from engine.kernels.grow.workspace import Node, Plan, Ranked, Workspace
from engine.kernels.jit import inline
from engine.kernels.rng import State, draw_below
from engine.kernels.simd import count, greatest, peek, poke, repeat

_STARTS = 2**20


class Split(NamedTuple):
    """Its rows' keys are in `Search.keys`."""

    cut: Cut
    ordering: Ordering
    feature: int


@inline
def best_split(
    node: Node, last_row: int, screening: Screening, state: State, table: Ranked, plan: Plan, work: Workspace
) -> tuple[State, Split]:
    """The best split on `max_features` drawn features, or on the first after them that tells anything."""
    leaders, ordering, last_attempt, in_keys = no_leaders(), Ordering(0, 0, NO_KEY, 1.0), -1, -1
    for n_drawn in range(len(work.feature_order)):
        # Every feature that parts two rows does so equally well.
        if last_attempt >= 0 and (n_drawn >= plan.max_features or node.size == 2):
            break
        if n_drawn >= screening.n_drawn:
            state = draw_feature(state, n_drawn, work.feature_order)
            preload_coming_feature(node, n_drawn, state, table, plan, work)
        elif is_settled(screening, node, n_drawn, greatest(leaders.gains), work.estimated_gains):
            break
        feature = peek(work.feature_order, n_drawn)
        if peek(work.constant_until, feature) >= last_row:
            continue
        for attempt in range(2 * feature, 2 * feature + 2):
            ordering = order_rows(node, attempt, table, plan, work)
            in_keys = attempt
            if ordering.low == ordering.high:
                poke(work.constant_until, feature, last_row)
                break
            if plan.n_random_cuts:
                state, start = draw_below(state, _STARTS)
                direction = table.features[np.uint32(feature)].direction
                leaders = try_random_cuts(
                    node, ordering, attempt, (start + 0.5) / _STARTS, direction, leaders, plan, work.search
                )
            else:
                leaders = _try(node, ordering, attempt, leaders, table, plan, work)
            last_attempt = attempt if ordering.discount > 0 else last_attempt
            if ordering.missing_key == NO_KEY:
                break
    cut, attempt = best_of(leaders)
    if cut.gain > NO_CUT:
        # In a small node, ordering the rows again costs less than a branch that goes either way.
        if (node.size <= MOST_ROWS_TRIED) | (attempt != in_keys):
            ordering = order_rows(node, attempt, table, plan, work)
        if not (plan.exact or plan.n_random_cuts) and bucket_width(node, ordering) > 1:
            cut = _refine(node, ordering, cut, plan, work)
    return state, Split(cut, ordering, attempt >> 1)


@inline
def _try(
    node: Node, ordering: Ordering, attempt: int, leaders: Leaders, table: Ranked, plan: Plan, work: Workspace
) -> Leaders:
    if not plan.exact:
        is_regression, min_rows = table.n_classes == 0, plan.min_samples_leaf
        leaders = try_candidates(node, ordering, attempt, leaders, is_regression, min_rows, work.search)
        # Buckets can miss the only cuts that leave enough rows on both sides.
        if min_rows == 1 or bucket_width(node, ordering) == 1 or count(leaders.gains > NO_CUT):
            return leaders
    cut = exact_cut(node, ordering.low, ordering.high, work.rows.weights, plan, work.search)
    return challenge(leaders, repeat(cut.gain * ordering.discount), repeat(np.int32(cut.key)), attempt)


@inline
def _refine(node: Node, ordering: Ordering, cut: Cut, plan: Plan, work: Workspace) -> Cut:
    """Search exactly through the buckets on either side of a cut, where a sharp threshold would lie."""
    sides, width = sides_of(node, ordering, cut.key, work.search.keys), bucket_width(node, ordering)
    low, high = (
        max(ordering.low, sides.last_left_key - width),
        min(ordering.high, sides.first_right_key + width),
    )
    refined = exact_cut(node, low, high, work.rows.weights, plan, work.search)
    return Cut(refined.gain * ordering.discount, refined.key) if refined.gain > NO_CUT else cut
