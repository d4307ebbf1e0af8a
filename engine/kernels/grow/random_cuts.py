"""Try a few cuts, evenly spaced from a random start. Boosting's many trees then add up to smooth curves."""

from engine.kernels.grow.node_stats import QUANTA
from engine.kernels.grow.thresholds import NO_CUT, Leaders, Ordering, challenge, sum_left
from engine.kernels.grow.workspace import Node, Plan, Search
from engine.kernels.jit import inline
from engine.kernels.simd import as_floats, as_integers, inside, positions, where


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
    amounts, weights = sum_left(search, search.weight_quanta, 0, node.size, keys)
    unit = node.weight / QUANTA
    left, amount = weights * unit, amounts * (unit * node.spread)
    right = search.run_quanta[1] * unit - left
    gains = amount * amount * (1.0 / (left + plan.l2) + 1.0 / (right + plan.l2)) * ordering.discount
    allowed = inside(0, n_cuts) & (keys >= ordering.low) & (keys < ordering.high)
    allowed = allowed & (amount * direction <= 0.0)
    return challenge(leaders, where(allowed, gains, NO_CUT), keys, attempt)
