"""Draw a feature, and give each of a node's rows its key by that feature.

An *attempt* names an ordering: the feature, times two, plus one if its missing rows come first.
"""

import numpy as np

from engine.arrays import CACHE_LINE, Int32s
from engine.kernels.grow.categories import order_categories
from engine.kernels.grow.few_categories import order_few_categories
from engine.kernels.grow.thresholds import BEYOND_KEYS, NO_KEY, Ordering, sides_of
from engine.kernels.grow.workspace import Node, Plan, Ranked, Workspace
from engine.kernels.jit import inline
from engine.kernels.rng import State, draw_below
from engine.kernels.simd import (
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
    prefetch,
    repeat,
    store,
    where,
)

_MOST_BYTES_CACHED = 2**21
_MOST_ROWS_CACHED, _ROWS_AHEAD = 8_000, 128  # a larger node asks for its ranks before it needs them


@inline
def draw_feature(state: State, n_drawn: int, order: Int32s) -> State:
    """Bring one of the features from `order[n_drawn]` on to that place."""
    state, offset = draw_below(state, len(order) - n_drawn)
    feature = peek(order, n_drawn + offset)
    poke(order, n_drawn + offset, peek(order, n_drawn))
    poke(order, n_drawn, feature)
    return state


@inline
def preload_coming_feature(
    node: Node, n_drawn: int, state: State, table: Ranked, plan: Plan, work: Workspace
) -> None:
    """In a short, wide table no feature stays in the cache, so ask for the one that is due two draws on."""
    if table.most_rows_by_row or len(table.cells) <= _MOST_BYTES_CACHED or n_drawn + 2 >= plan.max_features:
        return
    state, _ = draw_below(state, 1)
    _, offset = draw_below(state, len(work.feature_order) - n_drawn - 2)
    feature_size = len(table.targets) * table.cell_size
    origin = peek(work.feature_order, n_drawn + 2 + offset) * feature_size
    if node.size * CACHE_LINE > feature_size:
        for at in range(origin, origin + feature_size, CACHE_LINE):
            prefetch(table.cells, at)
    else:
        for at in range(node.start, node.start + node.size):
            prefetch(table.cells, origin + peek(work.rows.ids, at) * table.cell_size)


@inline
def order_rows(node: Node, attempt: int, table: Ranked, plan: Plan, work: Workspace) -> Ordering:
    about, keys = table.features[np.uint32(attempt >> 1)], work.search.keys
    ranks = read_ranks(table, attempt >> 1, work.rows.ids, node.start, node.size, keys)
    if about.n_categories and ranks.low < ranks.high:
        is_trusted = about.n_categories <= plan.most_trusted_categories
        if is_trusted and ranks.high - ranks.low == 1:  # two categories are always in order
            return ranks
        if about.n_categories <= WIDTH and not plan.exact:
            return order_few_categories(node, ranks, work.search, work.levels)
        high, discount = order_categories(node, is_trusted, work.rows.weights, plan, work.search, work.levels)
        return Ordering(0, high, NO_KEY, discount)
    if ranks.high != about.missing_rank or ranks.low == ranks.high:
        return ranks
    last_present = sides_of(node, ranks, ranks.high - 1, keys).last_left_key
    missing_key = ranks.low - 1 if attempt & 1 else last_present + 1
    for at in range(0, node.size, WIDTH):
        store(keys, at, where(load(keys, at) == ranks.high, missing_key, load(keys, at)))
    return Ordering(min(ranks.low, missing_key), max(last_present, missing_key), missing_key, 1.0)


@inline
def read_ranks(table: Ranked, feature: int, ids: Int32s, start: int, size: int, keys: Int32s) -> Ordering:
    """Put the ranks of the rows `ids[start : start + size]` into `keys`."""
    n_rows, n_features, cell_size = len(table.targets), len(table.features), table.cell_size
    if size > table.most_rows_by_row:
        origin, stride = feature * n_rows * cell_size, cell_size
    else:
        origin, stride = (n_features * n_rows + feature) * cell_size, n_features * cell_size
    lows, highs, mask = repeat(np.int32(BEYOND_KEYS)), repeat(np.int32(0)), (1 << 8 * cell_size) - 1
    for at in range(0, size, WIDTH):
        if size > _MOST_ROWS_CACHED and at + _ROWS_AHEAD < size:
            for element in range(WIDTH):
                prefetch(table.cells, origin + peek(ids, start + at + _ROWS_AHEAD + element) * stride)
        # Elements past the node hold other rows' ids, which are as safe to read.
        ranks = gather(table.cells, origin, load(ids, start + at), stride, np.int32(0)) & mask
        store(keys, at, ranks)
        lows = where(inside(at, size), lower(lows, ranks), lows)
        highs = where(inside(at, size), higher(highs, ranks), highs)
    return Ordering(least(lows), greatest(highs), NO_KEY, 1.0)
