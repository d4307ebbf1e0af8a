"""Grow trees. Tree i depends on the table, the plan and i alone, so it can grow on any thread or machine."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Bytes, Floats, Int32s, Int64s, Records
from engine.kernels.grow.categories import number_levels, write_set
from engine.kernels.grow.few_categories import bits_of
from engine.kernels.grow.node_stats import measure
from engine.kernels.grow.orderings import read_ranks
from engine.kernels.grow.screening import LEAST_ROWS_SCREENED, no_screening, screen
from engine.kernels.grow.splitter import Split, best_split
from engine.kernels.grow.thresholds import BEYOND_KEYS, NO_CUT, NO_KEY, Sides, sides_of
from engine.kernels.grow.workspace import InBag, Node, Plan, Ranked, Workspace
from engine.kernels.jit import inline, kernel, subroutine
from engine.kernels.rng import State, draw_below, start_stream
from engine.kernels.simd import (
    WIDTH,
    Vector,
    count,
    greatest,
    inside,
    load,
    peek,
    poke,
    prefetch,
    repeat,
    store,
    store_chosen,
    total,
    where,
)
from engine.kernels.tree import BIT_SET, LEAF, MISSING_LEFT, MISSING_RIGHT, Trees

GROWN, CANCELLED, SETS_FULL = range(3)
N_LEAVES, N_SET_WORDS, N_DISTRIBUTION_ENTRIES, N_GAPS = range(4)
# A numeric split, and a row on either side of it that holds the nearest value.
GAP = np.dtype([("node", np.int64), ("below", np.int32), ("above", np.int32)])
_GAPS_AHEAD = 32


class TreeBuffer(NamedTuple):
    """Where a batch of trees is written. It has room for the largest trees, though not for all their sets."""

    trees: Trees
    used: Int64s  # indexed by N_LEAVES, N_SET_WORDS and the like
    left_out: Bytes  # trees x a bit for each row: set if the tree never drew it
    gains: Floats  # for each node, the fall in weighted impurity
    gaps: Records  # for `set_thresholds`


@kernel
def grow_trees(
    first_index: int,
    draws: Floats,
    table: Ranked,
    plan: Plan,
    work: Workspace,
    buffer: TreeBuffer,
    cancelled: Bytes,
) -> int:
    """Grow a tree for each row of `draws`, numbered from `first_index` on. An empty row lets it draw."""
    for tree in range(len(draws)):
        state, n_rows = _draw_rows(
            start_stream(plan.seed, first_index + tree), draws[tree], table, plan, work
        )
        _mark_left_out(table, work, buffer.left_out[tree])
        outcome = grow_tree(tree, n_rows, state, table, plan, work, buffer, cancelled)
        if outcome != GROWN:
            return outcome
    return GROWN


@inline
def _draw_rows(state: State, given: Floats, table: Ranked, plan: Plan, work: Workspace) -> tuple[State, int]:
    work.draws.fill(0 if plan.n_draws else 1)
    for _ in range(0 if len(given) else plan.n_draws):
        state, place = draw_below(state, len(table.rows))
        poke(work.draws, place, peek(work.draws, place) + 1)
    n_rows = 0
    for place in range(len(table.rows)):
        row, n_draws = table.rows[place], given[place] if len(given) else work.draws[place]
        poke(work.rows.ids, n_rows, row)
        poke(work.rows.weights, n_rows, peek(table.weights, row) * n_draws)
        poke(work.rows.targets, n_rows, peek(table.targets, row))
        work.draws[place], n_rows = n_draws > 0, n_rows + (n_draws > 0)
    return state, n_rows


@inline
def _mark_left_out(table: Ranked, work: Workspace, bits: Bytes) -> None:
    for place in range(len(table.rows)):
        row = table.rows[place]
        poke(bits, row >> 3, peek(bits, row >> 3) | (work.draws[place] == 0) << (row & 7))


@subroutine
def grow_tree(
    tree: int,
    n_rows: int,
    state: State,
    table: Ranked,
    plan: Plan,
    work: Workspace,
    buffer: TreeBuffer,
    cancelled: Bytes,
) -> int:
    """Grow a tree on the first `n_rows` of `work.rows`."""
    root, half = buffer.trees.roots[tree], len(work.rows.ids) // 2
    nodes, gains = buffer.trees.nodes[root:], buffer.gains[root:]
    for feature in range(len(table.features)):
        work.feature_order[feature], work.constant_until[feature] = feature, 0
    n_nodes, n_pending = 1, _push(work, 0, 0, 0, n_rows, 0)
    while n_pending:
        if cancelled[0]:
            return CANCELLED
        n_pending -= 1
        index, first, size, depth = _pending_node(work, n_pending)
        start, children_start = first + (depth & 1) * half, first + (~depth & 1) * half
        screening = no_screening()
        if size >= LEAST_ROWS_SCREENED and plan.max_features > 1 and not plan.exact:
            state, screening = screen(start, size, children_start, state, table, plan, work)
        node = measure(table, start, size, work)
        if node.spread == 0 or depth >= plan.max_depth or size < plan.min_samples_split:
            _write_leaf(nodes[index], gains, index, node, table, work, buffer)
            continue
        state, split = best_split(node, first + size, screening, state, table, plan, work)
        if split.cut.gain == NO_CUT:
            _write_leaf(nodes[index], gains, index, node, table, work, buffer)
            continue

        nodes[index].offset, nodes[index].feature = n_nodes - index, split.feature
        poke(gains, index, max(0.0, split.cut.gain))
        n_left = _apply(split, root + index, node, children_start, table, work, buffer)
        if not n_left:
            return SETS_FULL
        n_pending = _push(work, n_pending, n_nodes + 1, first + n_left, size - n_left, depth + 1)
        n_pending = _push(work, n_pending, n_nodes, first, n_left, depth + 1)
        n_nodes += 2
    _finish_tree(tree, n_nodes, work, buffer)
    return GROWN


@inline
def _push(work: Workspace, n_pending: int, index: int, first: int, size: int, depth: int) -> int:
    entry = work.pending[n_pending]
    entry.index, entry.first, entry.n_rows, entry.depth = index, first, size, depth
    return n_pending + 1


@inline
def _pending_node(work: Workspace, place: int) -> tuple[int, int, int, int]:
    entry = work.pending[place]
    return entry.index, entry.first, entry.n_rows, entry.depth


@inline
def _write_leaf(
    leaf: Any, gains: Floats, index: int, node: Node, table: Ranked, work: Workspace, buffer: TreeBuffer
) -> None:
    leaf.offset, leaf.feature, leaf.kind = 0, 0, LEAF
    poke(gains, index, 0.0)
    poke(work.node_weights, index, node.weight)
    if node.n_runs == 1:
        leaf.value = work.rows.targets[node.start] if node.spread == 0 else node.mean
        return
    first, distributions = buffer.used[N_DISTRIBUTION_ENTRIES], buffer.trees.distributions
    leaf.value, distributions[first] = -1 - first, node.n_runs
    for run in range(node.n_runs):
        distributions[first + 2 * run + 1] = work.rows.targets[node.start + work.search.run_stops[run] - 1]
        distributions[first + 2 * run + 2] = work.search.run_totals[run]
    buffer.used[N_DISTRIBUTION_ENTRIES] += 1 + 2 * node.n_runs


@inline
def _apply(
    split: Split,
    place: int,
    node: Node,
    children_start: int,
    table: Ranked,
    work: Workspace,
    buffer: TreeBuffer,
) -> int:
    """Record the split and move the rows down. Gives the left one's size, or 0 if `sets` is full."""
    about, keys = table.features[split.feature], work.search.keys
    record, sides = buffer.trees.nodes[np.uint64(place)], sides_of(node, split.ordering, split.cut.key, keys)
    left_is_heavier = 2 * _weight_left(node, keys, split.cut.key, work.rows) >= node.weight
    swapped = about.n_categories > 0 and not left_is_heavier
    n_left = node.size - sides.n_left if swapped else sides.n_left
    _partition(node, keys, split.cut.key, swapped, work.rows, children_start)
    if not about.n_categories:
        gap, missing_key = buffer.gaps[np.uint64(buffer.used[N_GAPS])], split.ordering.missing_key
        gap.node, buffer.used[N_GAPS] = place, buffer.used[N_GAPS] + 1
        _rows_beside_cut(node, keys, sides, work.rows, gap)
        missing_left = left_is_heavier if missing_key == NO_KEY else missing_key <= split.cut.key
        record.kind = MISSING_LEFT if missing_left else MISSING_RIGHT
        return n_left

    first_word = buffer.used[N_SET_WORDS]
    if first_word + about.n_categories > len(buffer.trees.sets):
        return 0
    read_ranks(table, split.feature, work.rows.ids, children_start + n_left, node.size - n_left, keys)
    if about.n_categories <= WIDTH:
        record.kind, n_words, buffer.trees.sets[first_word] = BIT_SET, 1, bits_of(keys, node.size - n_left)
    else:
        categories = work.levels.categories[: number_levels(keys[: node.size - n_left], work.levels)]
        record.kind, n_words = write_set(categories, about.n_categories, buffer.trees.sets[first_word:])
    record.value, buffer.used[N_SET_WORDS] = first_word, first_word + n_words
    return n_left


@inline
def _weight_left(node: Node, keys: Int32s, key: int, rows: InBag) -> float:
    weights = repeat(0.0)
    for at in range(0, node.size, WIDTH):
        weights += where(
            (load(keys, at) <= key) & inside(at, node.size), load(rows.weights, node.start + at), 0.0
        )
    return float(total(weights))


@inline
def _partition(node: Node, keys: Int32s, key: int, swapped: bool, rows: InBag, target: int) -> None:
    """Lay the children's rows side by side from `target` on: first those up to `key`, unless `swapped`."""
    # A move spoils the places after its last row, so the children go in turn, and what follows is put back.
    end = target + node.size
    ids, weights, targets = load(rows.ids, end), load(rows.weights, end), load(rows.targets, end)
    for takes_high in swapped, not swapped:
        low, high = (key, BEYOND_KEYS) if takes_high else (NO_KEY, key)
        for at in range(0, node.size, WIDTH):
            vector = where(inside(at, node.size), load(keys, at), NO_KEY)
            target = _move(rows, node.start + at, target, (vector > low) & (vector <= high))
    store(rows.ids, end, ids)
    store(rows.weights, end, weights)
    store(rows.targets, end, targets)


@inline
def _move(rows: InBag, source: int, target: int, chosen: Vector) -> int:
    store_chosen(rows.ids, target, load(rows.ids, source), chosen)
    store_chosen(rows.weights, target, load(rows.weights, source), chosen)
    store_chosen(rows.targets, target, load(rows.targets, source), chosen)
    return int(target + count(chosen))


@inline
def _rows_beside_cut(node: Node, keys: Int32s, sides: Sides, rows: InBag, gap: Any) -> None:
    belows = aboves = repeat(np.int32(0))
    for at in range(0, node.size, WIDTH):
        vector, ids = where(inside(at, node.size), load(keys, at), NO_KEY), load(rows.ids, node.start + at)
        belows = where(vector == sides.last_left_key, ids, belows)
        aboves = where(vector == sides.first_right_key, ids, aboves)
    gap.below, gap.above = greatest(belows), greatest(aboves)


@inline
def _finish_tree(tree: int, n_nodes: int, work: Workspace, buffer: TreeBuffer) -> None:
    trees, n_leaves = buffer.trees, buffer.used[N_LEAVES]
    nodes = trees.nodes[trees.roots[tree] :]
    for index in range(n_nodes):
        poke(trees.leaf_weights, n_leaves, work.node_weights[index])
        n_leaves += nodes[index].offset == 0
    trees.roots[tree + 1], buffer.used[N_LEAVES] = trees.roots[tree] + n_nodes, n_leaves


@kernel
def set_thresholds(gaps: Records, matrix: NDArray[Any], nodes: Records) -> None:
    """Done after growing, the grower needs no values, and the waits for memory overlap."""
    for index in range(len(gaps)):
        _preload_values(gaps[min(index + _GAPS_AHEAD, len(gaps) - 1)], matrix, nodes)
        gap = gaps[index]
        node = nodes[np.uint64(gap.node)]
        below = np.float64(matrix[np.uint32(gap.below), node.feature])
        above = np.float64(matrix[np.uint32(gap.above), node.feature])
        middle = below / 2 + above / 2  # their sum could overflow
        if np.isnan(middle):  # one side has only the missing rows
            node.value = -math.inf if np.isnan(below) else math.inf
        else:
            node.value = middle if below <= middle < above else below


@inline
def _preload_values(gap: Any, matrix: NDArray[Any], nodes: Records) -> None:
    row_step, feature_step = matrix.strides[0] // matrix.itemsize, matrix.strides[1] // matrix.itemsize
    first = nodes[np.uint64(gap.node)].feature * feature_step
    prefetch(matrix, first + gap.below * row_step)
    prefetch(matrix, first + gap.above * row_step)
