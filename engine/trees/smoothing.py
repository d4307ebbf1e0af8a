"""Learn from out-of-bag rows how far to trust each kind of split, and smooth the leaves to match."""

import operator
from collections.abc import Callable, Iterator
from functools import cache, reduce
from itertools import pairwise, starmap

import numpy as np

from engine.arrays import Floats, Int64s
from engine.kernels.predict import smoothing as kernels
from engine.kernels.predict.compact_nodes import Predictor
from engine.kernels.predict.smoothing import MOST_PENDING, N_FACTORS, N_GROUPS, N_SIZES, NodeMeans, Smoothing
from engine.kernels.predict.traverse import Inputs
from engine.kernels.predict.votes import NUMBERS, SCORE, SCORES
from engine.kernels.tree import Trees
from engine.parallel import all_cores, map_in_order
from engine.trees.predictor import round_cells
from engine.trees.sample import Sample

MOST_CLASSES_SMOOTHED = 8  # every leaf gets a score for each, which for more costs too much time and memory
GREATEST_FACTOR = 8.0
_NODES_PER_PART, _MOST_PARTS = 20_000, 8
_N_FOLDS = 10
# The prior: how far a size's factor may lie from 1, and from its neighbour's; and a group's from 0.
_SIZE_SPREAD, _NEIGHBOUR_SPREAD, _GROUP_SPREAD = 1.0, 0.2, 0.2


def no_smoothing(means: Floats, unit: float, gains: Floats) -> Smoothing:
    """The features that gained most are a group each, and the others share the last."""
    groups = np.minimum((-gains).argsort(kind="stable").argsort(), N_GROUPS - 1)
    return Smoothing(means, np.array([unit]), groups, np.repeat([1.0, 0.0], [N_SIZES, N_GROUPS]))


def fit_smoothing(
    trees: Trees,
    predictor: Predictor,
    start: Smoothing,
    rows: Sample,
    outputs: Floats,
    weights: Floats,
    groups: Int64s,
) -> tuple[Smoothing, Floats]:
    """Regress the rows' `outputs` on their mean steps out of bag, with a prior around `start`.

    The factors have then seen the rows that they are scored on. So this also gives each row's *shifts*:
    how its outputs would move under the factors that the other folds of `groups` alone lead to.
    """
    n_votes = np.unpackbits(rows.left_out, axis=1, count=len(outputs), bitorder="little").sum(axis=0)
    residuals, shifts = (outputs - start.means).ravel(), np.zeros(outputs.shape)
    if not (scale := np.abs(residuals).max()):
        return start, shifts
    steps = _sum_steps(trees, predictor, start, rows)
    steps /= np.maximum(n_votes, 1)[:, None] * scale
    steps, weights = steps.reshape(-1, N_FACTORS), (weights * (n_votes > 0)).repeat(outputs.shape[1])
    folds, plain = (groups % _N_FOLDS).repeat(outputs.shape[1]), np.empty(len(steps))
    kernels.scale_steps(steps, folds, np.tile(start.factors, _N_FOLDS), plain)
    misses, products = residuals / scale - plain, np.zeros((_N_FOLDS + 1, N_FACTORS + 1, N_FACTORS))
    kernels.add_products(steps, misses, weights, folds, products)
    # Leaves that are already exact leave only rounding to explain, which must change nothing.
    noise = max(np.average(misses**2, weights=weights), 1e-9)
    others = products.sum(axis=0) - products  # the last fold is empty, which leaves all rows
    changes = np.linalg.solve(others[:, :-1] + noise * _prior_precision(), others[:, -1, :, None])[..., 0]
    # Rounding hides the last bits, which LAPACK computes differently on different processors.
    factors = (start.factors + changes).clip(-GREATEST_FACTOR, GREATEST_FACTOR).round(3)
    applied = np.where(np.arange(N_FACTORS) < N_SIZES, np.maximum(factors, 0), factors)  # no step is reversed
    kernels.scale_steps(steps, folds, (applied - applied[-1]).ravel(), shifts.ravel())
    return start._replace(factors=factors[-1]), shifts * scale


@cache
def _prior_precision() -> Floats:
    gaps = np.diff(np.eye(N_FACTORS)[:N_SIZES], axis=0) / _NEIGHBOUR_SPREAD
    spreads = np.repeat([_SIZE_SPREAD, _GROUP_SPREAD], [N_SIZES, N_GROUPS])
    return np.asarray(gaps.T @ gaps + np.diag(spreads**-2.0))


def _sum_steps(trees: Trees, predictor: Predictor, smoothing: Smoothing, rows: Sample) -> Floats:
    n_rows, n_outputs = len(rows.matrix), len(smoothing.means)
    inputs = Inputs(rows.matrix, round_cells(rows.matrix, trees.n_trees / 3))

    def sum_part(part: slice) -> Floats:
        room, nexts = _room(trees, n_outputs), np.empty(n_rows, np.int32)
        stack, sums = (np.zeros((size, n_outputs * N_FACTORS)) for size in (MOST_PENDING, n_rows))
        kernels.sum_steps(
            trees, predictor, inputs, rows.left_out[part], part.start, smoothing, room, nexts, stack, sums
        )
        return sums

    return reduce(operator.iadd, _map_parts(sum_part, trees))


def smooth(trees: Trees, predictor: Predictor, smoothing: Smoothing) -> Predictor:
    """Takes over the compact nodes of `predictor`, which must not be used again."""
    n_outputs = len(smoothing.means)
    if n_outputs > 1:
        predictor = predictor._replace(vote=SCORES, scores=np.empty(len(trees.leaf_weights) * n_outputs))
    elif predictor.vote != NUMBERS:
        predictor = predictor._replace(vote=SCORE)

    def smooth_part(part: slice) -> None:
        room = _room(trees, n_outputs)
        kernels.smooth_leaves(
            trees, part.start, part.stop, smoothing, room, np.empty_like(room.means), predictor
        )

    list(_map_parts(smooth_part, trees))
    return predictor


def _map_parts[Outcome](work: Callable[[slice], Outcome], trees: Trees) -> Iterator[Outcome]:
    """The parts depend on the trees alone, so sums over them are the same on any number of threads."""
    n_parts = min(max(len(trees.nodes) // _NODES_PER_PART, 1), _MOST_PARTS, trees.n_trees)
    bounds = [trees.n_trees * part // n_parts for part in range(n_parts + 1)]
    return map_in_order(work, list(starmap(slice, pairwise(bounds))), all_cores())


def _room(trees: Trees, n_outputs: int) -> NodeMeans:
    size = int(np.diff(trees.roots).max())
    return NodeMeans(np.empty(size), np.empty((size, n_outputs)), *np.empty((3, size), np.int32))
