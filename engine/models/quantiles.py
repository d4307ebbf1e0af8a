"""Quantiles for a regression forest, from how far off its out-of-bag predictions really were.

A row's *spread* is the standard deviation of its trees' votes. Out-of-bag rows are grouped by spread, and
each group keeps the quantiles of its misses, measured in spreads. A new row borrows those of its group.
"""

from typing import NamedTuple

import numpy as np

from engine.arrays import Floats

LEVELS = np.linspace(0, 1, 201)
_MOST_GROUPS, _LEAST_ROWS_PER_GROUP, _MOST_ROWS = 10, 400, 40_000
_FLOOR_SHARE = 0.2  # of the mean miss; added to every spread, since trees can agree and still be wrong


class ResidualQuantiles(NamedTuple):
    edges: Floats  # the spreads between the groups
    misses: Floats  # groups x LEVELS
    bounds: Floats  # the floor, and the least and greatest quantile
    # For misses on later rows: the feature that is the time, its last value in training, and how far past
    # their own training rows those misses were on average. Otherwise empty.
    horizon: Floats = np.empty(0)


def fit_quantiles(misses: Floats, variances: Floats, low: float, high: float) -> ResidualQuantiles | None:
    """From rows that the trees never saw, or None without any. No quantile will pass `low` or `high`."""
    if not len(misses):
        return None
    every = -(-len(misses) // _MOST_ROWS)
    misses, spreads = misses[::every], np.sqrt(variances[::every])
    floor = max(_FLOOR_SHARE * np.abs(misses).mean(), 1e-300)
    edges = _group_edges(spreads)
    groups, scaled = edges.searchsorted(spreads), misses / (spreads + floor)
    table = [_quantiles_of(scaled[groups == group]) for group in range(len(edges) + 1)]
    return ResidualQuantiles(edges, np.array(table), np.array([floor, low, high]))


def _group_edges(spreads: Floats) -> Floats:
    """Spreads that cut the rows into groups of about one size. Each is the greatest of its own group."""
    ordered = np.sort(spreads)
    size = max(_LEAST_ROWS_PER_GROUP, len(ordered) // _MOST_GROUPS)
    edges: list[float] = []
    stop = size
    while (stop := int(ordered.searchsorted(ordered[min(stop, len(ordered)) - 1], "right"))) + size <= len(
        ordered
    ):
        edges.append(ordered[stop - 1])
        stop += size
    return np.array(edges, np.float64)


def _quantiles_of(values: Floats) -> Floats:
    # A new value falls below the k-th of n with a chance of k / (n + 1).
    return np.interp(LEVELS * (len(values) + 1), np.arange(1, len(values) + 1), np.sort(values))


def quantiles(
    residuals: ResidualQuantiles, matrix: Floats, means: Floats, variances: Floats, levels: list[float]
) -> Floats:
    (floor, low, high), spreads = residuals.bounds, np.sqrt(variances)
    misses = np.array([np.interp(levels, LEVELS, group) for group in residuals.misses])
    offsets = misses[residuals.edges.searchsorted(spreads)] * (spreads + floor)[:, None]
    if len(residuals.horizon):
        feature, last, usual = residuals.horizon
        # A drift that wanders grows with the root of the time.
        offsets *= np.sqrt(np.fmax((matrix[:, int(feature)] - last) / usual, 1).clip(max=1e6))[:, None]
    clipped: Floats = np.clip(means[:, None] + offsets, low, high)
    return clipped
