"""Evaluate LOESS curves: weighted polynomial fits around each point."""

from typing import NamedTuple

import numpy as np

from engine.arrays import Floats
from engine.kernels.jit import inline, kernel
from engine.kernels.simd import WIDTH, higher, inside, load_where, repeat, total, where

# A term is dropped if the point lies so far from its neighbours that it would multiply their noise by more.
_MOST_VARIANCE_INFLATION = 1e3


class Curve(NamedTuple):
    """One sample, summed by distinct x."""

    xs: Floats  # ascending
    counts_so_far: Floats
    weights: Floats
    means: Floats  # of y


@kernel
def evaluate_curve(curve: Curve, span: float, degree: int, points: Floats, fits: Floats) -> None:
    n_near = max(1, int(curve.counts_so_far[-1] * span + 1e-5))
    for index in range(len(points)):
        # A sample need not reach the ends of the training range, and is not trusted beyond its own.
        point = min(max(points[index], curve.xs[0]), curve.xs[-1])
        first, last = _nearest(curve, point, n_near)
        radius = max(point - curve.xs[first], curve.xs[last] - point)
        fits[index] = _fit(curve, first, last + 1, point, radius, degree)
        if np.isnan(fits[index]):
            # All the neighbours lie on the rim, where the tricube is 0. Take them in, on either side.
            first, stop = max(first - 1, 0), min(last + 2, len(curve.xs))
            fits[index] = _fit(curve, first, stop, point, max(radius * 1.001, 1e-300), degree)


@inline
def _place_of(curve: Curve, rank: int) -> int:
    """Where the draw is that has `rank` draws before it."""
    low, high = 0, len(curve.xs) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if curve.counts_so_far[middle] > rank else (middle + 1, high)
    return low


@inline
def _nearest(curve: Curve, point: float, n_near: int) -> tuple[int, int]:
    """The places of the first and last of the `n_near` draws nearest to `point`."""
    low, high = 0, int(curve.counts_so_far[-1]) - n_near
    while low < high:
        middle = (low + high) // 2
        behind, ahead = curve.xs[_place_of(curve, middle)], curve.xs[_place_of(curve, middle + n_near)]
        low, high = (middle + 1, high) if point - behind > ahead - point else (low, middle)
    return _place_of(curve, low), _place_of(curve, low + n_near - 1)


@inline
def _fit(curve: Curve, first: int, stop: int, point: float, radius: float, degree: int) -> float:
    """The local polynomial's value at `point`, or NaN if no row has any weight."""
    origin, scale = curve.means[(first + stop) // 2], 1 / radius
    w = wx = wx2 = wx3 = wx4 = wy = wxy = wx2y = repeat(0.0)
    for at in range(first, stop, WIDTH):
        present = inside(at, stop)
        x = (load_where(curve.xs, at, present) - point) * scale
        near = present & (x * x < 1 - 1e-12)
        x, y = where(near, x, 0.0), load_where(curve.means, at, present) - origin
        closeness = 1.0 - x * x * higher(x, 0.0 - x)
        weight = where(near, closeness * closeness * closeness * load_where(curve.weights, at, present), 0.0)
        by_x, by_x2 = weight * x, weight * x * x
        w, wx, wx2, wx3, wx4 = w + weight, wx + by_x, wx2 + by_x2, wx3 + by_x2 * x, wx4 + by_x2 * x * x
        wy, wxy, wx2y = wy + weight * y, wxy + by_x * y, wx2y + by_x2 * y
    whole = total(w)
    x_moments = total(wx) / whole, total(wx2) / whole, total(wx3) / whole, total(wx4) / whole
    return float(
        origin + _solve(x_moments, (total(wy) / whole, total(wxy) / whole, total(wx2y) / whole), degree)
    )


@inline
def _solve(
    x_moments: tuple[float, float, float, float], y_moments: tuple[float, float, float], degree: int
) -> float:
    """The fit at x = 0, one orthogonal term after another, so that too few distinct x lower the degree."""
    (x, x2, x3, x4), (y, xy, x2y) = x_moments, y_moments
    line_norm, line_at_zero, line_product = x2 - x * x, -x, xy - x * y
    if degree < 1 or not _is_stable(line_norm, line_at_zero, x2):
        return y
    fit = y + line_product / line_norm * line_at_zero
    overlap = (x3 - x * x2) / line_norm  # of x squared with the line
    bend_norm, bend_at_zero = x4 - x2 * x2 - overlap * overlap * line_norm, overlap * x - x2
    if degree < 2 or not _is_stable(bend_norm, bend_at_zero, x4):
        return fit
    return fit + (x2y - x2 * y - overlap * line_product) / bend_norm * bend_at_zero


@inline
def _is_stable(norm: float, at_zero: float, magnitude: float) -> bool:
    return norm > 1e-10 * magnitude and at_zero * at_zero <= _MOST_VARIANCE_INFLATION * norm
