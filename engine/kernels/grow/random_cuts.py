"""Try a few cuts, evenly spaced from a random start. Boosting's many trees then add up to smooth curves."""

import numpy as np

from engine.kernels.grow.node_stats import QUANTA
from engine.kernels.grow.thresholds import NO_CUT, Leaders, Ordering, challenge
from engine.kernels.grow.workspace import Node, Plan, Search
from engine.kernels.jit import inline
from engine.kernels.simd import as_floats, as_integers, inside, peek, positions, repeat, where


@inline
def try_random_cuts(
    node: Node,
    ordering: Ordering,
    attempt: int,
    start: float,
    direction: int,
    leaders: Leaders,
    plan: Plan,
    search: Search,
) -> Leaders:
    """For a regression. `start` lies between 0 and 1."""
    n_cuts = min(ordering.high - ordering.low, plan.n_random_cuts)
    spacing = (ordering.high - ordering.low) / n_cuts
    keys = as_integers((as_floats(positions()) + start) * spacing - 0.5) + ordering.low
    amounts = weights = repeat(np.int32(0))
    for row in range(node.size):
        goes_left = peek(search.keys, row) <= keys
        amounts = where(goes_left, amounts + peek(search.amount_quanta, row), amounts)
        weights = where(goes_left, weights + peek(search.weight_quanta, row), weights)
    unit = node.weight / QUANTA
    left, amount = as_floats(weights) * unit, as_floats(amounts) * (unit * node.spread)
    right = search.run_quanta[1] * unit - left
    gains = amount * amount * (1.0 / (left + plan.l2) + 1.0 / (right + plan.l2)) * ordering.discount
    allowed = inside(0, n_cuts) & (keys >= ordering.low) & (keys < ordering.high)
    allowed = allowed & (amount * direction <= 0.0)
    return challenge(leaders, where(allowed, gains, NO_CUT), keys, attempt)
