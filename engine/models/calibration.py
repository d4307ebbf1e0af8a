"""Turn the classes' mean votes into probabilities that come true as often as they say."""

import math
from typing import Any

import numpy as np

from engine.arrays import Flags, Floats, Int64s
from engine.kernels import softmax
from engine.kernels.predict.votes import FLOOR, SLOPE, settle_votes
from engine.kernels.simd import WIDTH
from engine.parallel import all_cores, map_in_order
from engine.trees.explaining import gauss_legendre
from engine.trees.predictor import gives_logits

_LEAST_SLOPE, GREATEST_SLOPE, _GREATEST_BIAS = 0.05, 20.0, 30.0
_PRIOR_PRECISION = 2.0  # about a slope of 1 and no bias, which is worth a few rows
_MOST_ROUNDS, _SETTLED = (
    20,
    0.02,
)  # the fall in log loss, summed over the rows, that is not worth another round
LEAST_FLOOR, _FLOOR = 1e-6, 0.03
_LEAST_GAP = 1e-9
_LOGITS_PER_PART = 25_000


def fit_link(shares: Floats, targets: Floats, weights: Floats) -> Floats:
    """A softmax of slope * log(share + floor) + the class's bias, by maximum likelihood."""
    floor = _FLOOR
    if shares.shape[1] == 2:  # a rare event's shares all lie far below that
        share = np.average(targets, weights=weights)
        floor = min(max(_rounded(min(share, 1 - share) / 4), LEAST_FLOOR), _FLOOR)
    link = np.array([1.0, floor])
    [slope], biases = fit_softmax(logits_of(link, shares)[:, None], targets, weights)
    return np.array([slope, floor, *(_rounded(math.exp(bias)) for bias in biases)])


def _rounded(value: float) -> float:
    """To hide the last bits, which numpy computes differently on different processors."""
    return float(f"{value:.4g}")


def logits_of(link: Floats, shares: Floats) -> Floats:
    """The logarithms of the probabilities, but for each class's bias and each row's sum."""
    if not gives_logits(link):
        return np.asarray(link[SLOPE] * np.log(np.maximum(shares, 0) + link[FLOOR]))
    return np.asarray(link[SLOPE] * shares * ([0, 1] if shares.shape[-1] == 2 else 1))


def fit_softmax(logits: Floats, targets: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The most likely slopes and biases, for logits of rows x slopes x classes. The first slope leads."""
    _, n_slopes, n_classes = logits.shape
    start = np.eye(1, n_slopes + n_classes)[0]
    highs = np.repeat([GREATEST_SLOPE, _GREATEST_BIAS], [n_slopes, n_classes])
    lows = np.repeat([_LEAST_SLOPE, 0, -_GREATEST_BIAS], [1, n_slopes - 1, n_classes])
    best, least, step = start, math.inf, np.zeros_like(start)
    for _ in range(_MOST_ROUNDS):
        tried = (best + step).clip(lows, highs)
        loss, sums = _derive(logits, targets, weights, tried)
        loss += _PRIOR_PRECISION / 2 * np.square(tried - start).sum()
        if abs(loss - least) < _SETTLED:
            break
        if loss > least:
            step /= 2
        else:
            best, least, step = tried, loss, _newton_step(sums, tried - start, (tried <= lows)[:n_slopes])
    rounded = np.array(list(map(_rounded, best)))
    return rounded[:n_slopes], rounded[n_slopes:]


def _derive(
    logits: Floats, targets: Floats, weights: Floats, tried: Floats
) -> tuple[float, softmax.Derivatives]:
    """The parts depend on the rows alone, so their sums are the same on any number of threads."""
    (n_rows, n_slopes, n_classes), size = logits.shape, max(1, _LOGITS_PER_PART // logits[0].size)

    def derive_part(first: int) -> tuple[Any, ...]:
        sums = softmax.Derivatives(
            np.zeros_like(tried), np.zeros((n_slopes, len(tried))), np.zeros(n_classes)
        )
        part, room = slice(first, first + size), np.empty_like(tried)
        return softmax.add_derivatives(logits[part], targets[part], weights[part], tried, sums, room), *sums

    parts = map_in_order(derive_part, range(0, n_rows, size), all_cores())
    loss, *sums = [np.sum(terms, axis=0) for terms in zip(*parts, strict=True)]
    return float(loss), softmax.Derivatives(*sums)


def _newton_step(sums: softmax.Derivatives, from_prior: Floats, are_at_least: Flags) -> Floats:
    """Twice a bias's own curvature stands in for its ties to the others, so many classes stay quick."""
    n_slopes, gradient = len(sums.by_slopes), sums.gradient + _PRIOR_PRECISION * from_prior
    curvatures, ties = 2 * sums.by_biases + _PRIOR_PRECISION, sums.by_slopes[:, n_slopes:]
    pulls = (ties / curvatures) @ gradient[n_slopes:] - gradient[:n_slopes]
    # A slope that is pressed against its bound stays there, and must not mislead the others.
    stiffness = np.diag(np.where(are_at_least & (pulls < 0), 1e30, _PRIOR_PRECISION))
    slopes = np.linalg.solve(sums.by_slopes[:, :n_slopes] + stiffness - (ties / curvatures) @ ties.T, pulls)
    return np.append(slopes, -(gradient[n_slopes:] + slopes @ ties) / curvatures)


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
