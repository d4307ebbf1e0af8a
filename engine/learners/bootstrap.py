"""Bootstrap samples for rows that do not each stand for one case."""

from collections.abc import Callable
from functools import partial

import numpy as np

from engine.arrays import Floats, Int32s
from engine.data import Dataset
from engine.learners.weights import row_weights

_MOST_ROWS_NEVER_LEFT_OUT, _GREATEST_MEAN_FREQUENCY = 500, 3


def choose_bootstrap(data: Dataset, rows: Int32s, n_draws: int, seed: int) -> Callable[[int], Floats] | None:
    """For a tree's index, how often each of `rows` counts. None if they are to be drawn plainly."""
    if not n_draws or data.weights is None or not _are_frequencies(weights := row_weights(data)[rows]):
        return None
    return partial(_draw_cases, weights, n_draws / len(rows), seed)


def _are_frequencies(weights: Floats) -> bool:
    # A heavy row is in every sample, which would leave a survey with no row to be scored on.
    leave_rows_out = len(weights) <= _MOST_ROWS_NEVER_LEFT_OUT or weights.mean() <= _GREATEST_MEAN_FREQUENCY
    return leave_rows_out and weights.max() > 1 and bool((weights % 1 == 0).all())


def _draw_cases(frequencies: Floats, share: float, seed: int, index: int) -> Floats:
    n_cases, random = frequencies.sum(), np.random.default_rng([seed, index])
    draws: Floats = random.multinomial(max(1, round(share * n_cases)), frequencies / n_cases) / frequencies
    return draws
