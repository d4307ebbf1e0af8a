"""Choose a node's split: draw features, order the rows by each, and keep the best cut."""

from typing import NamedTuple

import numpy as np

from engine.kernels.categories import order_categories
from engine.kernels.chance import State, draw_below
from engine.kernels.compiler import step
from engine.kernels.cuts import (
    BEYOND_KEYS,
    NO_CUT,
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
from engine.kernels.lanes import (
    WIDTH,
    count,
    gather,
    greatest,
    higher,
    inside,
    least,
    load,
    lower,
    peek,
    poke,
    repeat,
    store,
    where,
)
from engine.kernels.trees import Int32s
from engine.kernels.workspace import Node, Plan, Ranked, Workspace

NO_KEY = -2


class Split(NamedTuple):
    """Its rows' keys are in `Search.keys`."""

    cut: Cut
    ordering: Ordering
    feature: int


@step
def best_split(
    node: Node, last_row: int, state: State, table: Ranked, plan: Plan, work: Workspace
) -> tuple[State, Split]:
    """The best split on `max_features` drawn features, or on the first after them that is not constant."""
    leaders, ordering, last_attempt = no_leaders(), Ordering(0, 0, NO_KEY), -1
    for n_drawn in range(len(work.feature_order)):
        # Every feature that parts two rows does so equally well.
        if last_attempt >= 0 and (n_drawn >= plan.max_features or node.size == 2):
            break
        state, feature = _draw_feature(state, n_drawn, work.feature_order)
        if peek(work.constant_until, feature) >= last_row:
            continue
        # An attempt is a feature, times two, plus one if its missing rows come first.
        for attempt in range(2 * feature, 2 * feature + 2):
            ordering = _order_rows(node, attempt, table, plan, work)
            if ordering.low == ordering.high:
                poke(work.constant_until, feature, last_row)
                break
            leaders, last_attempt = _try(node, ordering, attempt, leaders, table, plan, work), attempt
            if ordering.missing_key == NO_KEY:
                break
    cut, attempt = best_of(leaders)
    if cut.gain > NO_CUT:
        # Ordering the rows again costs less than a branch on every attempt's outcome.
        ordering = _order_rows(node, attempt, table, plan, work)
        if not plan.exact and bucket_width(node, ordering) > 1:
            cut = _refine(node, ordering, cut, plan, work)
    return state, Split(cut, ordering, attempt >> 1)


@step
def _draw_feature(state: State, n_drawn: int, order: Int32s) -> tuple[State, int]:
    state, offset = draw_below(state, len(order) - n_drawn)
    feature = peek(order, n_drawn + offset)
    poke(order, n_drawn + offset, peek(order, n_drawn))
    poke(order, n_drawn, feature)
    return state, feature


@step
def _order_rows(node: Node, attempt: int, table: Ranked, plan: Plan, work: Workspace) -> Ordering:
    about, keys = table.features[np.uint32(attempt >> 1)], work.search.keys
    ranks = read_ranks(table, attempt >> 1, work.rows.ids, node.start, node.size, keys)
    if about.n_categories and ranks.low < ranks.high:
        return Ordering(0, order_categories(node, work.rows.weights, plan, work.search, work.levels), NO_KEY)
    if ranks.high != about.missing_rank or ranks.low == ranks.high:
        return ranks
    last_present = sides_of(node, ranks, ranks.high - 1, keys).last_left_key
    missing_key = ranks.low - 1 if attempt & 1 else last_present + 1
    for at in range(0, node.size, WIDTH):
        store(keys, at, where(load(keys, at) == ranks.high, missing_key, load(keys, at)))
    return Ordering(min(ranks.low, missing_key), max(last_present, missing_key), missing_key)


@step
def read_ranks(table: Ranked, feature: int, ids: Int32s, start: int, size: int, keys: Int32s) -> Ordering:
    """Put the ranks of the rows `ids[start : start + size]` into `keys`."""
    n_rows, n_features, cell_size = len(table.targets), len(table.features), table.cell_size
    if size > table.most_rows_by_row:
        origin, stride = feature * n_rows * cell_size, cell_size
    else:
        origin, stride = (n_features * n_rows + feature) * cell_size, n_features * cell_size
    lows, highs, mask = repeat(np.int32(BEYOND_KEYS)), repeat(np.int32(0)), (1 << 8 * cell_size) - 1
    for at in range(0, size, WIDTH):
        # Lanes past the node hold other rows' ids, which are as safe to read.
        ranks = gather(table.cells, origin, load(ids, start + at), stride, np.int32(0)) & mask
        store(keys, at, ranks)
        lows = where(inside(at, size), lower(lows, ranks), lows)
        highs = where(inside(at, size), higher(highs, ranks), highs)
    return Ordering(least(lows), greatest(highs), NO_KEY)


@step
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
    return challenge(leaders, repeat(cut.gain), repeat(np.int32(cut.key)), attempt)


@step
def _refine(node: Node, ordering: Ordering, cut: Cut, plan: Plan, work: Workspace) -> Cut:
    """Search exactly through the buckets on either side of a cut, where a sharp threshold would lie."""
    sides, width = sides_of(node, ordering, cut.key, work.search.keys), bucket_width(node, ordering)
    low, high = (
        max(ordering.low, sides.last_left_key - width),
        min(ordering.high, sides.first_right_key + width),
    )
    refined = exact_cut(node, low, high, work.rows.weights, plan, work.search)
    return refined if refined.gain > NO_CUT else cut
