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
    Ordering,
    bucket_width,
    exact_cut,
    quick_cut,
    sides_of,
)
from engine.kernels.lanes import (
    WIDTH,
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

_SPARSEST_BY_FEATURE = 16  # a node with a smaller part of the table than 1 in this reads row by row

NO_KEY = -2


class Split(NamedTuple):
    cut: Cut
    ordering: Ordering
    feature: int
    missing_key: int  # NO_KEY if none of the node's rows lacks the feature


@step
def read_ranks(table: Ranked, feature: int, ids: Int32s, keys: Int32s, first: int) -> Ordering:
    """Put the ranks of the rows `ids` into `keys`, from `first` on."""
    n_rows, n_features, size = len(table.targets), len(table.features), table.cell_size
    if len(ids) * _SPARSEST_BY_FEATURE > n_rows:
        origin, stride = feature * n_rows * size, size
    else:
        origin, stride = (n_features * n_rows + feature) * size, n_features * size
    lows, highs = repeat(np.int32(BEYOND_KEYS)), repeat(np.int32(0))
    for at in range(0, len(ids), WIDTH):
        # Spare lanes repeat the first row, which changes neither extreme.
        rows = where(inside(at, len(ids)), load(ids, at), ids[0])
        ranks = gather(table.cells, origin, rows, stride, np.int32(0)) & ((1 << 8 * size) - 1)
        store(keys, first + at, ranks)
        lows, highs = lower(lows, ranks), higher(highs, ranks)
    return Ordering(first, int(least(lows)), int(greatest(highs)))


@step
def best_split(
    node: Node, last_row: int, state: State, table: Ranked, plan: Plan, work: Workspace
) -> tuple[State, Split]:
    """The best split on `max_features` drawn features, or on the first after them that is not constant."""
    best = Split(Cut(NO_CUT, 0), Ordering(0, 0, 0), 0, NO_KEY)
    order, n_varying = work.feature_order, 0
    for n_drawn in range(len(order)):
        # Every feature that parts two rows does so equally well.
        if n_varying > 0 and (n_drawn >= plan.max_features or node.size == 2):
            break
        state, offset = draw_below(state, len(order) - n_drawn)
        feature = peek(order, n_drawn + offset)
        poke(order, n_drawn + offset, order[n_drawn])
        order[n_drawn] = feature
        if peek(work.constant_until, feature) >= last_row:
            continue
        ids = work.rows.ids[node.start : node.start + node.size]
        ranks = read_ranks(table, feature, ids, work.search.keys, _other_half(best.ordering, work))
        if ranks.low == ranks.high:
            poke(work.constant_until, feature, last_row)
            continue
        best = _try_feature(node, feature, ranks, best, table, plan, work)
        n_varying += 1
    if best.cut.gain > NO_CUT and not plan.exact:
        best = Split(_refine(node, best, plan, work), best.ordering, best.feature, best.missing_key)
    return state, best


@step
def _other_half(ordering: Ordering, work: Workspace) -> int:
    return len(work.search.keys) // 2 - ordering.first


@step
def _try_feature(
    node: Node, feature: int, ranks: Ordering, best: Split, table: Ranked, plan: Plan, work: Workspace
) -> Split:
    about, search = table.features[feature], work.search
    ordering, missing_key = ranks, NO_KEY
    if about.n_categories:
        ordering = order_categories(node, ranks.first, work.rows.weights, plan, search, work.levels)
    elif ranks.high == about.missing_rank:
        missing_key = sides_of(node, ranks, ranks.high - 1, search.keys).last_left_key + 1
        ordering = Ordering(ranks.first, ranks.low, missing_key)
        _replace_key(node, search.keys, ranks.first, ranks.high, ranks.first, missing_key)
    while True:
        cut = Cut(NO_CUT, 0)
        if not plan.exact:
            cut = quick_cut(node, ordering, table.n_classes == 0, plan.min_samples_leaf, search)
        if plan.exact or (cut.gain == NO_CUT and bucket_width(node, ordering) > 1):
            cut = exact_cut(node, ordering, work.rows.weights, plan, search)
        if cut.gain > best.cut.gain:
            best = Split(cut, ordering, feature, missing_key)
        if missing_key != ordering.high:
            return best
        # The missing rows were tried above all others. Now try them below.
        spare = _other_half(best.ordering, work)
        _replace_key(node, search.keys, ordering.first, missing_key, spare, ranks.low - 1)
        ordering, missing_key = Ordering(spare, ranks.low - 1, missing_key - 1), ranks.low - 1


@step
def _replace_key(node: Node, keys: Int32s, source: int, old: int, target: int, new: int) -> None:
    for at in range(0, node.size, WIDTH):
        lanes = load(keys, source + at)
        store(keys, target + at, where(lanes == old, new, lanes))


@step
def _refine(node: Node, split: Split, plan: Plan, work: Workspace) -> Cut:
    """Search exactly through the buckets on either side of a quick cut, where a sharp threshold would lie."""
    ordering, width = split.ordering, bucket_width(node, split.ordering)
    if width == 1:
        return split.cut
    sides = sides_of(node, ordering, split.cut.key, work.search.keys)
    low = max(ordering.low, sides.last_left_key - width)
    window = Ordering(ordering.first, low, min(ordering.high, sides.first_right_key + width))
    cut = exact_cut(node, window, work.rows.weights, plan, work.search)
    return cut if cut.gain > NO_CUT else split.cut
