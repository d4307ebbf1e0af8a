"""Walk many rows down trees in lockstep, so that their waits for memory overlap.

A *walker* is one row in one tree. Each turn first fetches every walker's signpost, then every walker's cell.
"""

from typing import NamedTuple

import numpy as np

from engine.kernels.compiler import step, subroutine
from engine.kernels.lanes import (
    CACHE_LINE,
    WIDTH,
    Lanes,
    as_integers,
    as_singles,
    count,
    from_bits,
    gather,
    inside,
    load,
    low_halves,
    lower,
    peek,
    poke,
    positions,
    prefetch,
    repeat,
    scratch,
    store,
    store_chosen,
    where,
)
from engine.kernels.signposts import (
    ASK_THE_NODE,
    KIND_SHIFT,
    LEAST_LINK,
    ROUGH,
    Paths,
    count_feature_bits,
    link_of_kind,
    round_to_odd,
)
from engine.kernels.trees import BIT_SET, Floats, Int32s, Int64s, Singles, goes_right

MOST_WALKERS = 512  # few enough for the first-level cache
ROOM = MOST_WALKERS + 2 * WIDTH
_TURNS_BETWEEN_SWEEPS = 3
_SIGNPOSTS_PER_CACHE_LINE = CACHE_LINE // 8
_USUAL_DEPTH = 12
_MOST_WHOLE_SINGLE = 2.0**24


class Cells(NamedTuple):
    """The rows being asked about."""

    exact: Floats
    rounded: Singles  # the same, or no rows if a copy would not pay


class Preload(NamedTuple):
    """Signposts that the next walks will need. Asking for a few at a time hides the wait for memory."""

    first: int
    stop: int
    pace: int  # signposts for each WIDTH walkers' turn


class Walking(NamedTuple):
    ids: Int32s
    places: Int32s
    origins: Int32s
    links: Int32s  # this and the rest: of the signpost that the walker is at; 0 at a leaf
    keys: Int32s
    wanted: Int32s  # the index of the cell that it tests
    found: Singles
    words: Int32s  # the index of the word of `sets` that it tests
    doubts: Int32s  # not 0 if the signpost could not say which way to go


@step
def plan_preload(first: int, stop: int, n_walkers: int) -> Preload:
    """Spread the signposts `first:stop` over the turns of `n_walkers`, unless they would touch few."""
    pace = (stop - first) * WIDTH // (_USUAL_DEPTH * max(n_walkers, 1)) + 1
    return Preload(first, stop if pace <= 16 * _SIGNPOSTS_PER_CACHE_LINE else first, pace)


@step
def start_walkers(roots: Int64s, n_rows: int, n_features: int, places: Int32s, origins: Int32s) -> int:
    """Put each row at each root, tree by tree, and count the walkers."""
    for tree in range(len(roots)):
        for at in range(0, n_rows, WIDTH):
            store(places, tree * n_rows + at, repeat(np.int32(roots[tree])))
            store(origins, tree * n_rows + at, (positions() + at) * n_features)
    return len(roots) * n_rows


@subroutine
def walk(
    paths: Paths, cells: Cells, first_row: int, places: Int32s, origins: Int32s, next_trees: Preload
) -> Preload:
    """Move each of `places` from a root to its leaf. Its row starts `origin` cells after `first_row` does."""
    walking = Walking(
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
    n_walking, n_features = len(places), cells.exact.shape[1]
    feature_bits, first_cell = count_feature_bits(n_features), first_row * n_features
    for at in range(0, n_walking, WIDTH):
        store(walking.ids, at, positions() + at)
        store(walking.places, at, load(places, at))
        store(walking.origins, at, load(origins, at))
    while n_walking:
        # Spare lanes follow the first walker, so that they read nothing new.
        store(walking.places, n_walking, repeat(walking.places[0]))
        store(walking.origins, n_walking, repeat(walking.origins[0]))
        for _ in range(_TURNS_BETWEEN_SWEEPS):
            next_trees = _read_signposts(paths.signposts, feature_bits, walking, n_walking, next_trees)
            _read_cells(cells, first_cell, walking, n_walking)
            if len(paths.sets):
                _read_sets(paths.sets, walking, n_walking)
                _advance(True, feature_bits, walking, n_walking)
            else:
                _advance(False, feature_bits, walking, n_walking)
        _ask_nodes(paths, cells.exact, first_cell, walking, n_walking)
        n_walking = _sweep(walking, n_walking, arrived, leaves, len(places) - n_walking)
    for at in range(len(places)):
        poke(places, np.uint32(peek(arrived, at)), peek(leaves, at))
    return next_trees


@step
def _read_signposts(
    signposts: Floats, feature_bits: int, walking: Walking, n_walking: int, preload: Preload
) -> Preload:
    ahead = preload.first
    for at in range(0, n_walking, WIDTH):
        words = gather(signposts, 0, load(walking.places, at), 8, 0)
        links = low_halves(words >> 32)
        links = where(links >= LEAST_LINK, links, 0)
        store(walking.links, at, links)
        store(walking.keys, at, low_halves(words))
        store(walking.wanted, at, load(walking.origins, at) + (links & (1 << feature_bits) - 1))
        until = min(preload.stop, ahead + preload.pace)
        while ahead < until:
            prefetch(signposts, ahead)
            ahead += _SIGNPOSTS_PER_CACHE_LINE
    return Preload(ahead, preload.stop, preload.pace)


@step
def _read_cells(cells: Cells, first_cell: int, walking: Walking, n_walking: int) -> None:
    if len(cells.rounded):
        for at in range(0, n_walking, WIDTH):
            found = gather(cells.rounded, first_cell, load(walking.wanted, at), 4, np.float32(0))
            store(walking.found, at, found)
    else:
        for at in range(0, n_walking, WIDTH):
            bits = gather(cells.exact, first_cell, load(walking.wanted, at), 8, 0)
            store(walking.found, at, as_singles(from_bits(round_to_odd(bits))))


@step
def _read_sets(sets: Int32s, walking: Walking, n_walking: int) -> None:
    """At a bit set, replace the key with the word that has the category's mark."""
    for at in range(0, n_walking, WIDTH):
        has_bits = _kinds(load(walking.links, at)) == link_of_kind(BIT_SET)
        words = load(walking.keys, at) + (_categories(load(walking.found, at)) >> 5)
        store(walking.words, at, where(has_bits, words, 0))
    for at in range(0, n_walking, WIDTH):
        has_bits = _kinds(load(walking.links, at)) == link_of_kind(BIT_SET)
        words = gather(sets, 0, load(walking.words, at), 4, np.int32(0))
        store(walking.keys, at, where(has_bits, words, load(walking.keys, at)))


@step
def _kinds(links: Lanes) -> Lanes:
    return links & -(1 << KIND_SHIFT)


@step
def _categories(found: Lanes) -> Lanes:
    """0 stands in for a missing one, and for one that rounding may have changed."""
    return as_integers(where((found >= 0) & (found < _MOST_WHOLE_SINGLE), found, 0.0))


@step
def _advance(has_sets: bool, feature_bits: int, walking: Walking, n_walking: int) -> None:
    for at in range(0, n_walking, WIDTH):
        links, keys, found = load(walking.links, at), load(walking.keys, at), load(walking.found, at)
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
        store(walking.places, at, load(walking.places, at) + where(doubts == 0, to_child, 0))
        store(walking.doubts, at, doubts)


@step
def _ask_nodes(paths: Paths, exact: Floats, first_cell: int, walking: Walking, n_walking: int) -> None:
    """Move the walkers in doubt one step on. Listed first, their waits for memory overlap."""
    n_in_doubt = 0
    for at in range(0, n_walking, WIDTH):
        in_doubt = (load(walking.doubts, at) != 0) & inside(at, n_walking)
        if count(in_doubt):
            store_chosen(walking.doubts, n_in_doubt, positions() + at, in_doubt)
            n_in_doubt += count(in_doubt)
    for walker in walking.doubts[:n_in_doubt]:
        place, cell = peek(walking.places, walker), peek(exact, first_cell + peek(walking.wanted, walker))
        node = paths.nodes[np.uint32(place)]
        poke(walking.places, walker, place + node.step + goes_right(node, cell, paths.sets))


@step
def _sweep(walking: Walking, n_walking: int, arrived: Int32s, leaves: Int32s, n_arrived: int) -> int:
    """Set aside the walkers that found a leaf in the last turn, and count the others."""
    n_left = 0
    for at in range(0, n_walking, WIDTH):
        ids, places, links = load(walking.ids, at), load(walking.places, at), load(walking.links, at)
        done, going = (links == 0) & inside(at, n_walking), (links > 0) & inside(at, n_walking)
        store_chosen(arrived, n_arrived, ids, done)
        store_chosen(leaves, n_arrived, places, done)
        store_chosen(walking.ids, n_left, ids, going)
        store_chosen(walking.places, n_left, places, going)
        store_chosen(walking.origins, n_left, load(walking.origins, at), going)
        n_arrived, n_left = n_arrived + count(done), n_left + count(going)
    return n_left
