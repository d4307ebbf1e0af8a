"""Order a node's categories so that a cut through the ordering is a good subset, and record that subset."""

import math

import numpy as np

from engine.arrays import Floats, Int32s
from engine.kernels.grow.reliability import reliability_of, shrink_scores
from engine.kernels.grow.thresholds import NO_CUT, entropy_gain, gain_of, sums_over_runs
from engine.kernels.grow.workspace import Levels, Node, Plan, Search
from engine.kernels.jit import inline, subroutine
from engine.kernels.simd import add_to, peek, poke
from engine.kernels.tree import BIT_SET, LIST_SET

_GREATEST_KEY = 2**30
_MOST_LEVELS_FOR_SUBSETS = 8
AVERAGING_ROUNDS = 3
_WORDS_ALWAYS_WORTH_IT = 8


@subroutine
def order_categories(
    node: Node, is_trusted: bool, weights: Floats, plan: Plan, search: Search, levels: Levels
) -> tuple[int, float]:
    """Replace the categories in `Search.keys` with keys from 0 up. Gives the greatest, and a discount."""
    keys, amounts = search.keys[: node.size], weights[node.amounts_start :]
    n_levels = number_levels(keys, levels)
    for level in range(n_levels):
        levels.weights[level], levels.sizes[level], levels.squared_weights[level] = 0.0, 0, 0.0
    for row in range(node.size):
        weight = peek(weights, node.start + row)
        add_to(levels.weights, keys[row], weight)
        add_to(levels.squared_weights, keys[row], weight * weight)
        add_to(levels.sizes, keys[row], 1)
    reliability = (
        1.0 if is_trusted else reliability_of(node, n_levels, plan.chance_margin, weights, search, levels)
    )
    if node.n_runs > 2 and n_levels <= _MOST_LEVELS_FOR_SUBSETS:
        _score_by_best_subset(node, keys, amounts, n_levels, plan, search, levels)
    else:
        _score_by_averaging(node, keys, amounts, n_levels, search, levels)
        if reliability < 1:
            shrink_scores(node, n_levels, reliability, levels)
    # Theory says the square. A little less keeps useful columns in play, and noise still loses to numbers.
    return _keys_from_scores(keys, n_levels, levels), reliability * math.sqrt(reliability)


@inline
def number_levels(keys: Int32s, levels: Levels) -> int:
    """Replace categories with their places in `Levels.categories`, and count those."""
    n_levels = 0
    for row in range(len(keys)):
        category, known = keys[row], peek(levels.of_category, keys[row])
        keys[row] = level = n_levels if known < 0 else known
        poke(levels.of_category, category, level)
        poke(levels.categories, level, category)
        n_levels += known < 0
    for level in range(n_levels):
        poke(levels.of_category, levels.categories[level], -1)
    return n_levels


@inline
def _score_by_averaging(
    node: Node, keys: Int32s, amounts: Floats, n_levels: int, search: Search, levels: Levels
) -> None:
    """Score each level by its mean, or its share of the heaviest class: exact for numbers and two classes.

    With more classes, levels and classes then take turns to average each other's scores, which
    tends to the first axis of a correspondence analysis.
    """
    heaviest = heaviest_run(node, search)
    for run in range(node.n_runs):
        levels.run_scores[run] = run == heaviest
    for turn in range(AVERAGING_ROUNDS if node.n_runs > 2 else 1):
        if turn > 0:
            _average_over_runs(node, keys, amounts, search, levels)
        levels.scores[:n_levels].fill(0.0)
        first = 0
        for run in range(node.n_runs):
            for row in range(first, search.run_stops[run]):
                levels.scores[np.uint32(peek(keys, row))] += peek(amounts, row) * levels.run_scores[run]
            first = search.run_stops[run]
        for level in range(n_levels):
            levels.scores[level] /= levels.weights[level]


@inline
def heaviest_run(node: Node, search: Search) -> int:
    heaviest = 0
    for run in range(1, node.n_runs):
        heaviest = run if search.run_totals[run] > search.run_totals[heaviest] else heaviest
    return heaviest


@inline
def _average_over_runs(node: Node, keys: Int32s, amounts: Floats, search: Search, levels: Levels) -> None:
    first = 0
    for run in range(node.n_runs):
        weighted = 0.0
        for row in range(first, search.run_stops[run]):
            weighted += peek(amounts, row) * peek(levels.scores, peek(keys, row))
        levels.run_scores[run], first = weighted / search.run_totals[run], search.run_stops[run]


@inline
def _score_by_best_subset(
    node: Node, keys: Int32s, amounts: Floats, n_levels: int, plan: Plan, search: Search, levels: Levels
) -> None:
    """Score 0 for the levels of the best subset, and 1 for the others."""
    levels.class_weights[: n_levels * node.n_runs].fill(0.0)
    first = 0
    for run in range(node.n_runs):
        for row in range(first, search.run_stops[run]):
            levels.class_weights[keys[row] * node.n_runs + run] += amounts[row]
        search.run_lefts[run], first = 0.0, search.run_stops[run]

    # In Gray code each subset differs from the one before by a single level. The last level stays right.
    best_gain, best_subset, subset, n_left, left_weight = NO_CUT, 1, 0, 0, 0.0
    for turn in range(1, 1 << (n_levels - 1)):
        level = 0
        while not turn >> level & 1:
            level += 1
        subset ^= 1 << level
        sign = 1 if subset >> level & 1 else -1
        n_left, left_weight = n_left + sign * levels.sizes[level], left_weight + sign * levels.weights[level]
        for run in range(node.n_runs):
            search.run_lefts[run] += sign * peek(levels.class_weights, level * node.n_runs + run)
        if plan.entropy:
            gain = entropy_gain(node, left_weight, search)
        else:
            left_squares, products, squares = sums_over_runs(node, search)
            gain = gain_of(left_squares, products, squares, left_weight, node.weight)
        if gain > best_gain and min(n_left, node.size - n_left) >= plan.min_samples_leaf:
            best_gain, best_subset = gain, subset
    for level in range(n_levels):
        levels.scores[level] = 1 - (best_subset >> level & 1)


@inline
def _keys_from_scores(keys: Int32s, n_levels: int, levels: Levels) -> int:
    """Spread the levels' scores over the keys from 0 up, and give the greatest key."""
    low = high = levels.scores[0]
    for level in range(n_levels):
        low, high = min(low, levels.scores[level]), max(high, levels.scores[level])
    if not high > low:
        return n_levels - 1  # no subset gains, but any of them still counts as a split
    for level in range(n_levels):
        levels.sizes[level] = int((levels.scores[level] - low) / (high - low) * _GREATEST_KEY)
    for row in range(len(keys)):
        keys[row] = peek(levels.sizes, keys[row])
    return _GREATEST_KEY


@subroutine
def write_set(categories: Int32s, n_categories: int, words: Int32s) -> tuple[int, int]:
    """Write the set into `words`, of which it needs at most `n_categories`. Gives its kind and length."""
    n_words = (n_categories + 31) >> 5
    if n_words > max(_WORDS_ALWAYS_WORTH_IT, 4 * len(categories)):
        words[0] = len(categories)
        for place in range(len(categories)):
            words[place + 1] = categories[place]
        return LIST_SET, len(categories) + 1
    words[:n_words].fill(0)
    for category in categories:
        words[category >> 5] |= 1 << (category & 31)
    return BIT_SET, n_words
