"""Walk many rows down trees in lockstep, so that their waits for memory overlap.

A *walker* is one row in one tree. Each turn first fetches every walker's node, then every walker's cell.
"""

from typing import NamedTuple

import numpy as np

from engine.kernels.compiler import step, subroutine
from engine.kernels.lanes import (
    WIDTH,
    Lanes,
    as_integers,
    count,
    gather,
    gather_pairs,
    inside,
    load,
    low_halves,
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
from engine.kernels.trees import BIT_SET, LIST_SET, MISSING_RIGHT, Floats, Int32s, Records, in_set

MOST_WALKERS = 512  # few enough for the first-level cache
ROOM = MOST_WALKERS + 2 * WIDTH
_TURNS_BETWEEN_SWEEPS = 3
_NODES_PER_CACHE_LINE = 4
_USUAL_DEPTH = 12
_LANES_AND_ONE = WIDTH + 1


class Preload(NamedTuple):
    """Nodes that the next walks will need. Asking for a few at a time hides the wait for main memory."""

    first: int
    stop: int
    pace: int  # nodes for each WIDTH walkers' turn


class Walking(NamedTuple):
    ids: Int32s
    places: Int32s
    origins: Int32s
    values: Floats  # this and the rest: of the node that the walker is at
    steps: Int32s
    kinds: Int32s
    wanted: Int32s  # the index of the cell that it tests


@step
def plan_preload(first: int, stop: int, n_walkers: int) -> Preload:
    """Spread the nodes `first:stop` over the turns of `n_walkers`, unless these would touch few of them."""
    pace = (stop - first) * WIDTH // (_USUAL_DEPTH * max(n_walkers, 1)) + 1
    return Preload(first, stop if pace <= 16 * _NODES_PER_CACHE_LINE else first, pace)


@subroutine
def walk(
    nodes: Records, sets: Int32s, cells: Floats, places: Int32s, origins: Int32s, preload: Preload
) -> Preload:
    """Move each of `places` from a root to its leaf, for the row that starts at `cells[origin]`.

    Callers pass a matrix's first row as `cells`, and origins reach past its end into the rows after it.
    """
    walking = Walking(
        scratch(ROOM, np.int32(0)),
        scratch(ROOM, np.int32(0)),
        scratch(ROOM, np.int32(0)),
        scratch(ROOM, 0.0),
        scratch(ROOM, np.int32(0)),
        scratch(ROOM, np.int32(0)),
        scratch(ROOM, np.int32(0)),
    )
    arrived, leaves = scratch(ROOM, np.int32(0)), scratch(ROOM, np.int32(0))
    n_walking = len(places)
    for at in range(0, n_walking, WIDTH):
        store(walking.ids, at, positions() + at)
        store(walking.places, at, load(places, at))
        store(walking.origins, at, load(origins, at))
    while n_walking:
        # Spare lanes follow the first walker, so that they read nothing new.
        store(walking.places, n_walking, repeat(walking.places[0]))
        store(walking.origins, n_walking, repeat(walking.origins[0]))
        for _ in range(_TURNS_BETWEEN_SWEEPS):
            preload = _fetch_nodes(nodes, walking, n_walking, preload)
            _advance(nodes, sets, cells, walking, n_walking)
        n_walking = _sweep(walking, n_walking, arrived, leaves, len(places) - n_walking)
    for at in range(len(places)):
        poke(places, arrived[at], leaves[at])
    return preload


@step
def _fetch_nodes(nodes: Records, walking: Walking, n_walking: int, preload: Preload) -> Preload:
    ahead = preload.first
    for at in range(0, n_walking, WIDTH):
        values, rest = gather_pairs(nodes, 0, load(walking.places, at))
        feature_and_kind = low_halves(rest >> 32)
        store(walking.values, at, values)
        store(walking.steps, at, low_halves(rest))
        store(walking.kinds, at, feature_and_kind >> 16)
        store(walking.wanted, at, load(walking.origins, at) + (feature_and_kind & 0xFFFF))
        until = min(preload.stop, ahead + preload.pace)
        while ahead < until:
            prefetch(nodes, ahead)
            ahead += _NODES_PER_CACHE_LINE
    return Preload(ahead, preload.stop, preload.pace)


@step
def _advance(nodes: Records, sets: Int32s, cells: Floats, walking: Walking, n_walking: int) -> None:
    for at in range(0, n_walking, WIDTH):
        kinds, steps, values = load(walking.kinds, at), load(walking.steps, at), load(walking.values, at)
        found = gather(cells, 0, load(walking.wanted, at), 8, 0.0)
        right = ((found > values) & (steps > 0)) | ((found != found) & (kinds == MISSING_RIGHT))
        places = load(walking.places, at) + steps
        if len(sets) == 0:
            store(walking.places, at, where(right, places + 1, places))
            continue
        places = where(right & (kinds < BIT_SET), places + 1, places) + _bits(sets, kinds, values, found)
        if count(kinds == LIST_SET):
            places += _listed(nodes, sets, cells, walking, at)
        store(walking.places, at, places)


@step
def _bits(sets: Int32s, kinds: Lanes, values: Lanes, found: Lanes) -> Lanes:
    """1 where the node has a bit set that holds the category."""
    asked = (kinds == BIT_SET) & (found == found)
    categories, firsts = as_integers(where(asked, found, 0.0)), as_integers(where(asked, values, 0.0))
    words = gather(sets, 0, firsts + (categories >> 5), 4, np.int32(0))
    return where(asked, (words >> (categories & 31)) & 1, 0)


@step
def _listed(nodes: Records, sets: Int32s, cells: Floats, walking: Walking, at: int) -> Lanes:
    """1 where the node has a list that holds the category."""
    lanes, hits = scratch(_LANES_AND_ONE, np.int32(0)), repeat(np.int32(0))
    asked = load(walking.kinds, at) == LIST_SET
    store_chosen(lanes, 0, positions(), asked)
    for lane in lanes[: count(asked)]:
        node = nodes[peek(walking.places, at + lane)]
        cell = peek(cells, peek(walking.wanted, at + lane))
        hit = not np.isnan(cell) and in_set(node, int(cell), sets)
        hits = where(positions() == lane, int(hit), hits)
    return hits


@step
def _sweep(walking: Walking, n_walking: int, arrived: Int32s, leaves: Int32s, n_arrived: int) -> int:
    """Set aside the walkers that found a leaf in the last turn, and count the others."""
    n_left = 0
    for at in range(0, n_walking, WIDTH):
        ids, places, steps = load(walking.ids, at), load(walking.places, at), load(walking.steps, at)
        done, going = (steps == 0) & inside(at, n_walking), (steps > 0) & inside(at, n_walking)
        store_chosen(arrived, n_arrived, ids, done)
        store_chosen(leaves, n_arrived, places, done)
        store_chosen(walking.ids, n_left, ids, going)
        store_chosen(walking.places, n_left, places, going)
        store_chosen(walking.origins, n_left, load(walking.origins, at), going)
        n_arrived, n_left = n_arrived + count(done), n_left + count(going)
    return n_left
