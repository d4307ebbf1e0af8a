"""How much of what a node's many categories seem to say is more than chance.

Ordered by the node's own rows, even noise gains a great deal. An analysis of variance says how much: its F is
the variance between the levels over what chance gives, and their *reliability* is 1 - 1 / F.
"""

import math

from engine.arrays import Floats
from engine.kernels.grow.workspace import Levels, Node, Search
from engine.kernels.jit import inline
from engine.kernels.simd import add_to, peek, poke

_PRIOR_ROWS = 2  # of the node's whole variance, so that a few equal pairs do not pass for certainty


@inline
def reliability_of(
    node: Node, n_levels: int, margin: float, weights: Floats, search: Search, levels: Levels
) -> float:
    """`Search.keys` hold the rows' levels."""
    between, whole = _sums_of_squares(node, n_levels, weights, search, levels)
    # A row that was drawn twice is no more evidence than one, so degrees of freedom are in rows' weights.
    one_row_each = one_row = 0.0
    for level in range(n_levels):
        one_row_each += levels.squared_weights[level] / levels.weights[level]
        one_row += levels.squared_weights[level] / node.weight
    prior = _PRIOR_ROWS * one_row
    within = (whole - between + prior * whole / (node.weight - one_row)) / (
        node.weight - one_row_each + prior
    )
    spread_of_f = math.sqrt(2 / (n_levels - 1) + 2 / (node.size - n_levels + _PRIOR_ROWS))
    by_chance = within * (one_row_each - one_row) * (1 + margin * spread_of_f)
    return 1 - by_chance / between if between > by_chance * (1 + 1e-9) > 0 else 0.0


@inline
def _sums_of_squares(
    node: Node, n_levels: int, weights: Floats, search: Search, levels: Levels
) -> tuple[float, float]:
    """Between the levels, and in all."""
    keys, amounts, sums = search.keys, weights[node.amounts_start :], levels.scores
    first, between, whole = 0, 0.0, 0.0
    sums[:n_levels].fill(0.0)
    for run in range(node.n_runs):
        for row in range(first, search.run_stops[run]):
            add_to(sums, peek(keys, row), peek(amounts, row))
            whole += peek(amounts, row) ** 2 / peek(weights, node.start + row)
        for row in range(first, search.run_stops[run]):
            between += peek(sums, peek(keys, row)) ** 2 / peek(levels.weights, peek(keys, row))
            poke(sums, peek(keys, row), 0.0)
        first, of_the_mean = search.run_stops[run], search.run_totals[run] ** 2 / node.weight
        between, whole = between - of_the_mean, whole - of_the_mean
    return between, whole


@inline
def shrink_scores(node: Node, n_levels: int, reliability: float, levels: Levels) -> None:
    """Pull each level's score towards the mean, and the further the less weight stands behind it."""
    mean, prior = 0.0, (1 - reliability) / max(reliability, 0.01) * node.weight / n_levels
    for level in range(n_levels):
        mean += levels.scores[level] * levels.weights[level] / node.weight
    for level in range(n_levels):
        own = levels.weights[level]
        levels.scores[level] = (levels.scores[level] - mean) * own / (own + prior)
