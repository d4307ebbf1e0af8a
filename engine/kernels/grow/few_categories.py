"""Order a feature of up to WIDTH categories as `categories` does, with an element of a vector for each.

It sums quanta and tries no subsets, so it is not for the exact search.
"""

import math

import numpy as np

from engine.arrays import Floats, Int32s
from engine.kernels.grow.categories import AVERAGING_ROUNDS, heaviest_run
from engine.kernels.grow.thresholds import Ordering, sum_left
from engine.kernels.grow.workspace import Levels, Node, Search
from engine.kernels.jit import inline
from engine.kernels.simd import (
    WIDTH,
    Vector,
    greatest,
    higher,
    inside,
    load,
    peek,
    positions,
    rearrange,
    repeat,
    store,
    total,
    union,
    where,
)


@inline
def order_few_categories(node: Node, codes: Ordering, search: Search, levels: Levels) -> Ordering:
    """Replace each category in `Search.keys` with the number of those that score less."""
    weights = _sum_by_category(node, search, levels.class_weights)
    scores = where(
        weights > 0.0, _score(node, higher(weights, repeat(1.0)), search, levels.class_weights), math.inf
    )
    store(levels.scores, 0, scores)
    places = repeat(np.int32(0))
    for category in range(codes.low, codes.high + 1):
        places = where(peek(levels.scores, category) < scores, places + 1, places)
    high = greatest(where(weights > 0.0, places, 0))
    if not high:
        return codes  # no subset gains, but any of them still counts as a split
    for at in range(0, node.size, WIDTH):
        store(search.keys, at, rearrange(places, load(search.keys, at)))
    return Ordering(0, high, codes.missing_key, 1.0)


@inline
def _sum_by_category(node: Node, search: Search, amounts: Floats) -> Vector:
    """Fill `amounts` with a vector for each run, and give the weights."""
    if node.n_runs == 1:
        own, weights = sum_left(search, search.weight_quanta, 0, node.size, positions())
        store(amounts, 0, _differences(own))
        return _differences(weights)
    first, weights = 0, repeat(0.0)
    for run in range(node.n_runs):
        own = _differences(sum_left(search, search.ones, first, search.run_stops[run], positions())[0])
        store(amounts, run * WIDTH, own)
        first, weights = search.run_stops[run], weights + own
    return weights


@inline
def _differences(sums: Vector) -> Vector:
    return sums - where(positions() > 0, rearrange(sums, (positions() - 1) & (WIDTH - 1)), 0.0)


@inline
def _score(node: Node, weights: Vector, search: Search, amounts: Floats) -> Vector:
    scores = load(amounts, heaviest_run(node, search) * WIDTH) / weights
    for _ in range(AVERAGING_ROUNDS - 1 if node.n_runs > 2 else 0):
        sums = repeat(0.0)
        for run in range(node.n_runs):
            own = load(amounts, run * WIDTH)
            sums += own * (total(own * scores) / search.run_quanta[run])
        scores = sums / weights
    return scores


@inline
def bits_of(codes: Int32s, size: int) -> int:
    """The set of the first `size` codes."""
    bits = repeat(np.int32(0))
    for at in range(0, size, WIDTH):
        bits |= where(inside(at, size), repeat(np.int32(1)) << load(codes, at), 0)
    return int(union(bits))
