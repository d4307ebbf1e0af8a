"""Turn the classes' mean votes into probabilities that come true as often as they say."""

import math

import numpy as np

from engine.arrays import Floats, Int64s
from engine.kernels import softmax
from engine.kernels.predict.votes import FLOOR, SLOPE, settle_votes
from engine.kernels.simd import WIDTH
from engine.trees.explaining import gauss_legendre

LEAST_SLOPE, GREATEST_SLOPE, GREATEST_BIAS = 0.05, 20.0, 30.0
_PRIOR_PRECISION = 2.0  # about a slope of 1 and no bias, which is worth a few rows
_MOST_ROUNDS, _SETTLED = (
    20,
    0.02,
)  # the fall in log loss, summed over the rows, that is not worth another round
LEAST_FLOOR, _FLOOR = 1e-6, 0.03
_LEAST_GAP = 1e-9


def fit_link(shares: Floats, targets: Floats, weights: Floats) -> Floats:
    """A softmax of slope * log(share + floor) + the class's bias, by maximum likelihood."""
    floor = _FLOOR
    if shares.shape[1] == 2:  # a rare event's shares all lie far below that
        share = np.average(targets, weights=weights)
        floor = min(max(_rounded(min(share, 1 - share) / 4), LEAST_FLOOR), _FLOOR)
    link = np.array([1.0, floor])
    *biases, slope = _fit_softmax(logits_of(link, shares), targets, weights).tolist()
    return np.array([_rounded(slope), floor, *(_rounded(math.exp(bias)) for bias in biases)])


def _rounded(value: float) -> float:
    """To hide the last bits, which numpy computes differently on different processors."""
    return float(f"{value:.4g}")


def logits_of(link: Floats, shares: Floats) -> Floats:
    """The logarithms of the probabilities, but for each class's bias and each row's sum."""
    logits: Floats = link[SLOPE] * np.log(np.maximum(shares, 0) + link[FLOOR])
    return logits


def _fit_softmax(logits: Floats, targets: Floats, weights: Floats) -> Floats:
    n_classes = logits.shape[1]
    start = np.append(np.zeros(n_classes), 1.0)
    lows, highs = (
        np.append(np.full(n_classes, side * GREATEST_BIAS), slope)
        for side, slope in ((-1, LEAST_SLOPE), (1, GREATEST_SLOPE))
    )
    best, least, step = start, math.inf, np.zeros(n_classes + 1)
    for _ in range(_MOST_ROUNDS):
        tried, sums = (best + step).clip(lows, highs), np.zeros((3, n_classes + 1))
        loss = softmax.add_derivatives(logits, targets, weights, tried, np.empty(n_classes), sums)
        loss += _PRIOR_PRECISION / 2 * np.square(tried - start).sum()
        if abs(loss - least) < _SETTLED:
            break
        if loss > least:
            step /= 2
        else:
            best, least, step = tried, loss, _newton_step(sums, tried - start)
    return best


def _newton_step(sums: Floats, from_prior: Floats) -> Floats:
    """Twice a bias's own curvature stands in for its ties to the others, so many classes stay quick."""
    gradient, with_slope = (
        sums[softmax.GRADIENT] + _PRIOR_PRECISION * from_prior,
        sums[softmax.WITH_SLOPE, :-1],
    )
    curvatures = 2 * sums[softmax.CURVATURE, :-1] + _PRIOR_PRECISION
    slope_curvature = sums[softmax.CURVATURE, -1] + _PRIOR_PRECISION - (with_slope**2 / curvatures).sum()
    slope_step = ((with_slope * gradient[:-1] / curvatures).sum() - gradient[-1]) / slope_curvature
    return np.append(-(gradient[:-1] + with_slope * slope_step) / curvatures, slope_step)


def apply_link(link: Floats, shares: Floats) -> Floats:
    probabilities = np.array(shares)
    settle_votes(link, probabilities, np.empty(len(shares), np.int64))
    return probabilities


def mean_gradients(link: Floats, base: Floats, shares: Floats, labels: Int64s) -> Floats:
    """For each row, how its label's probability moves with each class's share, on the way from `base`.

    These are integrated gradients: their product with `shares - base` is that probability's whole change.
    """
    gaps, rises, rows = shares - base, logits_of(link, shares) - logits_of(link, base), np.arange(len(labels))
    start = apply_link(link, base[None])
    gradients = np.zeros_like(shares)
    for point, weight in zip(*gauss_legendre(WIDTH), strict=True):
        logits = np.log(np.maximum(start, 1e-300)) + point * rises
        between = np.exp(logits - logits.max(axis=1, keepdims=True))
        between /= between.sum(axis=1, keepdims=True)
        gradients -= weight * between[rows, labels, None] * between
        gradients[rows, labels] += weight * between[rows, labels]
    nudged = np.where(np.abs(gaps) < _LEAST_GAP, _LEAST_GAP, gaps)
    gradients *= (logits_of(link, base + nudged) - logits_of(link, base)) / nudged
    # What the quadrature missed goes along the way itself, so that the sum is exact.
    missed = apply_link(link, shares)[rows, labels] - start[0, labels] - (gradients * gaps).sum(axis=1)
    exact: Floats = (
        gradients + gaps * (missed / np.maximum(np.square(gaps).sum(axis=1), _LEAST_GAP**2))[:, None]
    )
    return exact
