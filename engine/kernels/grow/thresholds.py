"""Find where to cut one ordering of a node's rows: quickly among a few candidates, or exactly.

For Gini and squared error alike, let T be the total amount of a class (or of a regression's one run),
L the part of it that goes left, and W the weights. A cut's gain then needs only three sums over the classes,
of L * L, L * T and T * T, and the weight on the left.
"""

import math
from typing import NamedTuple

import numpy as np

from engine.arrays import Floats, Int32s
from engine.kernels.grow.node_stats import QUANTA
from engine.kernels.grow.sorting import sort_by_key
from engine.kernels.grow.workspace import Node, Plan, Search
from engine.kernels.jit import inline, subroutine
from engine.kernels.simd import (
    WIDTH,
    Vector,
    as_floats,
    as_integers,
    count,
    first_of,
    greatest,
    higher,
    inside,
    least,
    load,
    lower,
    peek,
    poke,
    positions,
    repeat,
    store_chosen,
    total,
    where,
)

NO_CUT = -math.inf
NO_KEY, BEYOND_KEYS = -2, 2**31 - 1
# Up to this size every row's key is a candidate, which is exact. Larger nodes space theirs evenly.
MOST_ROWS_TRIED = 32
N_BUCKETS = WIDTH


class Ordering(NamedTuple):
    """Describes the keys in `Search.keys`."""

    low: int
    high: int
    missing_key: int  # of the rows that lack the feature, if there are any
    discount: float  # the share of a cut's gain that new rows can be expected to show


class Leaders(NamedTuple):
    """The best cut that each element has seen."""

    gains: Vector
    keys: Vector
    attempts: Vector


class Cut(NamedTuple):
    gain: float
    key: int  # rows with this key or a lower one go left


class Sides(NamedTuple):
    n_left: int
    last_left_key: int
    first_right_key: int


@inline
def gain_of(left_squares: Vector, products: Vector, squares: float, left: Vector, weight: float) -> Vector:
    """The fall in weighted impurity, for a vector of cuts or for a single one."""
    imbalance = (left_squares * weight - products * left * 2.0) * weight + left * left * squares
    return imbalance / (left * (weight - left) * weight)


@inline
def no_leaders() -> Leaders:
    return Leaders(repeat(NO_CUT), repeat(np.int32(0)), repeat(np.int32(0)))


@inline
def challenge(leaders: Leaders, gains: Vector, keys: Vector, attempt: int) -> Leaders:
    better = gains > leaders.gains
    return Leaders(
        where(better, gains, leaders.gains),
        where(better, keys, leaders.keys),
        where(better, attempt, leaders.attempts),
    )


@inline
def best_of(leaders: Leaders) -> tuple[Cut, int]:
    """The best cut, and the attempt that found it."""
    gain = greatest(leaders.gains)
    winners = leaders.gains == gain
    return Cut(gain, first_of(leaders.keys, winners)), first_of(leaders.attempts, winners)


@inline
def bucket_width(node: Node, ordering: Ordering) -> int:
    """How far apart the keys are that `try_candidates` tries."""
    return 1 if node.size <= MOST_ROWS_TRIED else (ordering.high - ordering.low + N_BUCKETS - 1) // N_BUCKETS


@inline
def try_candidates(
    node: Node,
    ordering: Ordering,
    attempt: int,
    leaders: Leaders,
    is_regression: bool,
    min_rows: int,
    search: Search,
) -> Leaders:
    """Score the candidate cuts WIDTH at once, with no sorting."""
    if node.size <= MOST_ROWS_TRIED:
        n_candidates, spacing = node.size, 0.0
    else:
        n_candidates = min(ordering.high - ordering.low, N_BUCKETS)
        spacing = max(1.0, (ordering.high - ordering.low) / N_BUCKETS)
    for at in range(0, n_candidates, WIDTH):
        if node.size <= MOST_ROWS_TRIED:
            keys = load(search.keys, at)
        else:
            keys = as_integers(as_floats(positions() + at) * spacing) + ordering.low
        allowed = (keys < ordering.high) & inside(at, n_candidates)
        if min_rows > 1:
            n_left = sum_left(search, search.ones, 0, node.size, keys)[1]
            allowed = allowed & (n_left >= min_rows) & (n_left <= node.size - min_rows)
        gains = _score(node, keys, is_regression, search) * ordering.discount
        leaders = challenge(leaders, where(allowed, gains, NO_CUT), keys, attempt)
    return leaders


@inline
def _score(node: Node, candidates: Vector, is_regression: bool, search: Search) -> Vector:
    if is_regression:
        left, left_weight = sum_left(search, search.weight_quanta, 0, node.size, candidates)
        run_total = peek(search.run_quanta, 0)
        left_squares, products, squares = left * left, left * run_total, run_total * run_total
    else:
        left_squares = products = left_weight = repeat(0.0)
        first, squares = 0, 0.0
        for run in range(node.n_runs):
            stop, run_total = search.run_stops[run], search.run_quanta[run]
            left = sum_left(search, search.ones, first, stop, candidates)[0]
            left_squares += left * left
            products += left * run_total
            left_weight += left
            first, squares = stop, squares + run_total * run_total
    gains = gain_of(left_squares, products, squares, left_weight, peek(search.run_quanta, node.n_runs))
    return gains * (node.weight / QUANTA * max(node.spread, 1e-100) ** 2)


@inline
def sum_left(
    search: Search, others: Int32s, first: int, stop: int, candidates: Vector
) -> tuple[Vector, Vector]:
    """For each candidate, the amount quanta and the `others` of the rows that it sends left.

    A sum that the caller drops is compiled away. Even and odd rows add up apart, to hide the adder's delay.
    """
    evens = odds = repeat(np.int32(0)), repeat(np.int32(0))
    at = first + ((stop - first) & 1)
    # An odd row out is added without a branch, which would often be mispredicted.
    evens = _add_row(evens, search, others, first, where(repeat(np.int32(at)) > first, candidates, NO_KEY))
    while at < stop:
        evens = _add_row(evens, search, others, at, candidates)
        odds = _add_row(odds, search, others, at + 1, candidates)
        at += 2
    return as_floats(evens[0] + odds[0]), as_floats(evens[1] + odds[1])


@inline
def _add_row(
    sums: tuple[Vector, Vector], search: Search, others: Int32s, row: int, candidates: Vector
) -> tuple[Vector, Vector]:
    goes_left, (amounts, rest) = peek(search.keys, row) <= candidates, sums
    return (
        where(goes_left, amounts + peek(search.amount_quanta, row), amounts),
        where(goes_left, rest + peek(others, row), rest),
    )


@inline
def sides_of(node: Node, ordering: Ordering, key: int, keys: Int32s) -> Sides:
    n_left, lefts, rights = 0, repeat(np.int32(ordering.low)), repeat(np.int32(ordering.high))
    for at in range(0, node.size, WIDTH):
        vector = where(inside(at, node.size), load(keys, at), ordering.high)
        n_left += count(vector <= key)
        lefts = where(vector <= key, higher(lefts, vector), lefts)
        rights = where(vector > key, lower(rights, vector), rights)
    return Sides(n_left, int(greatest(lefts)), int(least(rights)))


@subroutine
def exact_cut(node: Node, low: int, high: int, weights: Floats, plan: Plan, search: Search) -> Cut:
    """The best cut between two keys that both lie from `low` to `high`."""
    n_below, left_weight, n_within = _enter_window(node, low, high, weights, search)
    ranked = search.sortable[sort_by_key(search.sortable, n_within, high - low, search.digit_counts) :]
    left_squares, products, squares = sums_over_runs(node, search)
    best = Cut(NO_CUT, 0)
    for place in range(min(n_within - 1, node.size - plan.min_samples_leaf - n_below)):
        key, row = peek(ranked, place) >> 32, search.window[np.uint32(peek(ranked, place))]
        run, amount = row.run, row.amount
        left = peek(search.run_lefts, run)
        poke(search.run_lefts, run, left + amount)
        left_squares += amount * (2 * left + amount)
        products += amount * peek(search.run_totals, run)
        # Weights of very different sizes can round the right side away.
        left_weight = min(left_weight + row.weight, node.weight * (1 - 2.0**-50))
        allowed = (peek(ranked, place + 1) >> 32 != key) & (n_below + place + 1 >= plan.min_samples_leaf)
        if plan.entropy:
            gain = entropy_gain(node, left_weight, search) if allowed else NO_CUT
        else:
            gain = gain_of(left_squares, products, squares, left_weight, node.weight)
        if allowed & (gain > best.gain):
            best = Cut(gain, low + key)
    return best


@inline
def _enter_window(node: Node, low: int, high: int, weights: Floats, search: Search) -> tuple[int, float, int]:
    """Send the rows below the window left, and list those within it. Gives their count, weight and count."""
    n_below = n_within = first = 0
    amounts, weights_below = weights[node.amounts_start :], repeat(0.0)
    for run in range(node.n_runs):
        stop, amounts_below, n_listed = search.run_stops[run], repeat(0.0), n_within
        for at in range(first, stop, WIDTH):
            keys = where(inside(at, stop), load(search.keys, at), BEYOND_KEYS)
            below, within = keys < low, (keys >= low) & (keys <= high)
            amounts_below += where(below, load(amounts, at), 0.0)
            weights_below += where(below, load(weights, node.start + at), 0.0)
            store_chosen(search.within, n_within, positions() + at, within)
            n_below, n_within = n_below + count(below), n_within + count(within)
        search.run_lefts[run], first = total(amounts_below), stop
        for place in range(n_listed, n_within):
            row, entry = peek(search.within, place), search.window[np.uint32(place)]
            poke(search.sortable, place, (peek(search.keys, row) - low) << 32 | place)
            entry.run, entry.amount, entry.weight = run, peek(amounts, row), peek(weights, node.start + row)
    return n_below, total(weights_below), n_within


@inline
def sums_over_runs(node: Node, search: Search) -> tuple[float, float, float]:
    """The three sums that `gain_of` needs, when `Search.run_lefts` goes left."""
    left_squares = products = squares = 0.0
    for run in range(node.n_runs):
        left, run_total = search.run_lefts[run], search.run_totals[run]
        left_squares += left**2
        products += left * run_total
        squares += run_total**2
    return left_squares, products, squares


@inline
def entropy_gain(node: Node, left_weight: float, search: Search) -> float:
    """The fall in weighted entropy when `Search.run_lefts` goes left."""
    gain = _x_log_x(node.weight) - _x_log_x(left_weight) - _x_log_x(node.weight - left_weight)
    for run in range(node.n_runs):
        left, run_total = search.run_lefts[run], search.run_totals[run]
        if 0 < left < run_total:
            gain += _x_log_x(left) + _x_log_x(run_total - left) - _x_log_x(run_total)
    return gain


@inline
def _x_log_x(x: float) -> float:
    return x * math.log2(x) if x > 0 else 0.0
