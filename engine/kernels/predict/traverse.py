"""Traverse trees with many rows in lockstep, so that their waits for memory overlap.

A *cursor* is one row in one tree. Each turn first fetches every cursor's node, then every cursor's cell.
"""

from typing import NamedTuple

import numpy as np

from engine.arrays import CACHE_LINE, Floats, Int32s, Int64s, Singles
from engine.kernels.jit import inline, kernel, subroutine
from engine.kernels.predict.compact_nodes import (
    ASK_THE_NODE,
    KIND_SHIFT,
    LEAST_LINK,
    ROUGH,
    Predictor,
    count_feature_bits,
    link_of_kind,
    round_to_odd,
)
from engine.kernels.simd import (
    WIDTH,
    Vector,
    as_integers,
    as_singles,
    can_look_up,
    count,
    from_bits,
    gather,
    inside,
    load,
    load_where,
    look_up,
    low_halves,
    lower,
    peek,
    poke,
    positions,
    prefetch,
    repeat,
    scatter,
    scratch,
    store,
    store_chosen,
    where,
)
from engine.kernels.tree import BIT_SET, goes_right

MOST_CURSORS = 512  # few enough for the first-level cache
ROOM = MOST_CURSORS + 2 * WIDTH
_TURNS_BETWEEN_SWEEPS = 3
_NODES_PER_CACHE_LINE = CACHE_LINE // 8
_USUAL_DEPTH = 12
_MOST_WHOLE_SINGLE = 2.0**24


class Inputs(NamedTuple):
    """The rows being asked about."""

    exact: Floats
    rounded: Singles  # the same, or no rows if a copy would not pay


class Preload(NamedTuple):
    """Nodes that the next traversals will need. Asking for a few at a time hides the wait for memory."""

    first: int
    stop: int
    pace: int  # compact nodes for each WIDTH cursors' turn


class Cursors(NamedTuple):
    ids: Int32s
    places: Int32s
    origins: Int32s
    links: Int32s  # this and the rest: of the compact node that the cursor is at; 0 at a leaf
    keys: Int32s
    wanted: Int32s  # the index of the cell that it tests
    found: Singles
    words: Int32s  # the index of the word of `sets` that it tests
    doubts: Int32s  # not 0 if the compact node could not say which way to go


@inline
def plan_preload(first: int, stop: int, n_cursors: int) -> Preload:
    """Spread the nodes `first:stop` over the turns of `n_cursors`, unless they would touch few."""
    pace = (stop - first) * WIDTH // (_USUAL_DEPTH * max(n_cursors, 1)) + 1
    return Preload(first, stop if pace <= 16 * _NODES_PER_CACHE_LINE else first, pace)


@inline
def start_cursors(roots: Int64s, n_rows: int, n_features: int, places: Int32s, origins: Int32s) -> int:
    """Put each row at each root, tree by tree, and count the cursors."""
    for tree in range(len(roots)):
        for at in range(0, n_rows, WIDTH):
            store(places, tree * n_rows + at, repeat(np.int32(roots[tree])))
            store(origins, tree * n_rows + at, (positions() + at) * n_features)
    return len(roots) * n_rows


@subroutine
def traverse(
    predictor: Predictor, inputs: Inputs, first_row: int, places: Int32s, origins: Int32s, next_trees: Preload
) -> Preload:
    """Move each of `places` from a root to its leaf. Its row starts `origin` cells after `first_row` does."""
    cursors = Cursors(
        scratch(ROOM, np.int32(0)),
        scratch(ROOM, np.int32(0)),
        scratch(ROOM, np.int32(0)),
        scratch(ROOM, np.int32(0)),
        scratch(ROOM, np.int32(0)),
        scratch(ROOM, np.int32(0)),
        scratch(ROOM, np.float32(0)),
        scratch(ROOM, np.int32(0)),
        scratch(ROOM, np.int32(0)),
    )
    arrived, leaves = scratch(ROOM, np.int32(0)), scratch(ROOM, np.int32(0))
    n_active, n_features = len(places), inputs.exact.shape[1]
    feature_bits, first_cell = count_feature_bits(n_features), first_row * n_features
    fits_in_registers = can_look_up() and len(inputs.rounded) == 1 and n_features <= 4 * WIDTH
    for at in range(0, n_active, WIDTH):
        store(cursors.ids, at, positions() + at)
        store(cursors.places, at, load_where(places, at, inside(at, n_active)))
        store(cursors.origins, at, load(origins, at))
    while n_active:
        # Spare elements follow the first cursor, so that they read nothing new.
        store(cursors.places, n_active, repeat(cursors.places[0]))
        store(cursors.origins, n_active, repeat(cursors.origins[0]))
        for _ in range(_TURNS_BETWEEN_SWEEPS):
            if fits_in_registers:
                at_long_set = _read_for_one_row(
                    predictor.compact_nodes, inputs.rounded, feature_bits, cursors, n_active
                )
            else:
                next_trees, at_long_set = _read_compact_nodes(
                    predictor.compact_nodes, feature_bits, cursors, n_active, next_trees
                )
                _read_inputs(inputs, first_cell, cursors, n_active)
            if len(predictor.sets):
                if at_long_set:
                    _read_sets(predictor.sets, cursors, n_active)
                _advance(True, feature_bits, cursors, n_active)
            else:
                _advance(False, feature_bits, cursors, n_active)
        _ask_nodes(predictor, inputs.exact, first_cell, cursors, n_active)
        n_active = _sweep(cursors, n_active, arrived, leaves, len(places) - n_active)
    store(arrived, len(places), repeat(arrived[0]))
    store(leaves, len(places), repeat(leaves[0]))
    for at in range(0, len(places), WIDTH):
        scatter(places, 0, load(arrived, at), load(leaves, at))
    return next_trees


@inline
def _read_compact_nodes(
    compact_nodes: Floats, feature_bits: int, cursors: Cursors, n_active: int, preload: Preload
) -> tuple[Preload, bool]:
    ahead, n_long_sets = preload.first, 0
    for at in range(0, n_active, WIDTH):
        links = _fetch_nodes(compact_nodes, cursors, at)
        store(cursors.wanted, at, load(cursors.origins, at) + (links & (1 << feature_bits) - 1))
        n_long_sets += count(_are_long_sets(links))
        until = min(preload.stop, ahead + preload.pace)
        while ahead < until:
            prefetch(compact_nodes, ahead)
            ahead += _NODES_PER_CACHE_LINE
    return Preload(ahead, preload.stop, preload.pace), n_long_sets > 0


@inline
def _read_inputs(inputs: Inputs, first_cell: int, cursors: Cursors, n_active: int) -> None:
    if len(inputs.rounded):
        for at in range(0, n_active, WIDTH):
            found = gather(inputs.rounded, first_cell, load(cursors.wanted, at), 4, np.float32(0))
            store(cursors.found, at, found)
    else:
        for at in range(0, n_active, WIDTH):
            bits = gather(inputs.exact, first_cell, load(cursors.wanted, at), 8, 0)
            store(cursors.found, at, as_singles(from_bits(round_to_odd(bits))))


@inline
def _read_for_one_row(
    compact_nodes: Floats, cells: Singles, feature_bits: int, cursors: Cursors, n_active: int
) -> bool:
    """Both of the above in one pass, as the cells need no gathering."""
    first, second, n_long_sets = _load_cells(cells, 0), _load_cells(cells, WIDTH), 0
    third, fourth = _load_cells(cells, 2 * WIDTH), _load_cells(cells, 3 * WIDTH)
    for at in range(0, n_active, WIDTH):
        links = _fetch_nodes(compact_nodes, cursors, at)
        wanted = links & (1 << feature_bits) - 1
        found = where(wanted < 2 * WIDTH, look_up(first, second, wanted), look_up(third, fourth, wanted))
        store(cursors.wanted, at, wanted)
        store(cursors.found, at, found)
        n_long_sets += count(_are_long_sets(links))
    return n_long_sets > 0


@inline
def _fetch_nodes(compact_nodes: Floats, cursors: Cursors, at: int) -> Vector:
    """Gives the links."""
    words = gather(compact_nodes, 0, load(cursors.places, at), 8, 0)
    links = low_halves(words >> 32)
    links = where(links >= LEAST_LINK, links, 0)
    store(cursors.links, at, links)
    store(cursors.keys, at, low_halves(words))
    return links


@inline
def _load_cells(cells: Singles, at: int) -> Vector:
    return load_where(cells, min(at, cells.size), inside(at, cells.size))


@inline
def _read_sets(sets: Int32s, cursors: Cursors, n_active: int) -> None:
    """At a long bit set, replace the key with the word that has the category's mark."""
    for at in range(0, n_active, WIDTH):
        has_bits = _are_long_sets(load(cursors.links, at))
        words = load(cursors.keys, at) + (_categories(load(cursors.found, at)) >> 5)
        store(cursors.words, at, where(has_bits, words, 0))
    for at in range(0, n_active, WIDTH):
        has_bits = _are_long_sets(load(cursors.links, at))
        words = gather(sets, 0, load(cursors.words, at), 4, np.int32(0))
        store(cursors.keys, at, where(has_bits, words, load(cursors.keys, at)))


@inline
def _are_long_sets(links: Vector) -> Vector:
    return links & -ROUGH == link_of_kind(BIT_SET) | ROUGH


@inline
def _kinds(links: Vector) -> Vector:
    return links & -(1 << KIND_SHIFT)


@inline
def _categories(found: Vector) -> Vector:
    """0 stands in for a missing one, and for one that rounding may have changed."""
    return as_integers(where((found >= 0) & (found < _MOST_WHOLE_SINGLE), found, 0.0))


@inline
def _advance(has_sets: bool, feature_bits: int, cursors: Cursors, n_active: int) -> None:
    for at in range(0, n_active, WIDTH):
        links, keys, found = load(cursors.links, at), load(cursors.keys, at), load(cursors.found, at)
        kinds, thresholds = _kinds(links), from_bits(keys)
        # `right` and `doubts` are numbers, since masks cost more to combine without AVX-512.
        missing_right, may_ask = (links >> KIND_SHIFT) & 1, kinds == link_of_kind(ASK_THE_NODE)
        right = where(found > thresholds, 1, where(found != found, missing_right, 0))
        doubts = where(may_ask, links, where(found == thresholds, links & ROUGH, 0))
        if has_sets:
            at_set, marked = kinds >= link_of_kind(BIT_SET), (keys >> (_categories(found) & 31)) & 1
            right = where(at_set, where(found == found, marked, 0), right)
            doubts = where(at_set, where(found >= _MOST_WHOLE_SINGLE, 1, where(may_ask, marked, 0)), doubts)
        to_left = (links & ROUGH - 1) >> feature_bits
        to_child = to_left + lower(right, to_left)  # 0 at a leaf
        store(cursors.places, at, load(cursors.places, at) + where(doubts == 0, to_child, 0))
        store(cursors.doubts, at, doubts)


@inline
def _ask_nodes(predictor: Predictor, exact: Floats, first_cell: int, cursors: Cursors, n_active: int) -> None:
    """Move the cursors in doubt one level down. Listed first, their waits for memory overlap."""
    n_in_doubt = 0
    for at in range(0, n_active, WIDTH):
        in_doubt = (load(cursors.doubts, at) != 0) & inside(at, n_active)
        if count(in_doubt):
            store_chosen(cursors.doubts, n_in_doubt, positions() + at, in_doubt)
            n_in_doubt += count(in_doubt)
    for cursor in cursors.doubts[:n_in_doubt]:
        place, cell = peek(cursors.places, cursor), peek(exact, first_cell + peek(cursors.wanted, cursor))
        node = predictor.nodes[np.uint32(place)]
        poke(cursors.places, cursor, place + node.offset + goes_right(node, cell, predictor.sets))


@inline
def _sweep(cursors: Cursors, n_active: int, arrived: Int32s, leaves: Int32s, n_arrived: int) -> int:
    """Set aside the cursors that found a leaf in the last turn, and count the others."""
    n_left = 0
    for at in range(0, n_active, WIDTH):
        ids, places, links = load(cursors.ids, at), load(cursors.places, at), load(cursors.links, at)
        done, going = (links == 0) & inside(at, n_active), (links > 0) & inside(at, n_active)
        store_chosen(arrived, n_arrived, ids, done)
        store_chosen(leaves, n_arrived, places, done)
        store_chosen(cursors.ids, n_left, ids, going)
        store_chosen(cursors.places, n_left, places, going)
        store_chosen(cursors.origins, n_left, load(cursors.origins, at), going)
        n_arrived, n_left = n_arrived + count(done), n_left + count(going)
    return n_left


@kernel
def find_leaves(predictor: Predictor, tree: int, inputs: Inputs, leaves: Int32s) -> None:
    """Find each row's leaf in one tree. `leaves` has WIDTH to spare."""
    (n_rows, n_features), origins = inputs.exact.shape, scratch(ROOM, np.int32(0))
    for first in range(0, n_rows, MOST_CURSORS):
        places = leaves[first : min(first + MOST_CURSORS, n_rows)]
        start_cursors(predictor.roots[tree : tree + 1], len(places), n_features, leaves[first:], origins)
        traverse(predictor, inputs, first, places, origins, Preload(0, 0, 0))
