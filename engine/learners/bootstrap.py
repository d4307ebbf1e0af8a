"""Bootstrap samples for rows that belong together, or that each stand for several cases."""

from collections.abc import Callable
from functools import partial

import numpy as np

from engine.arrays import Floats, Indexes, Int32s
from engine.data import Dataset
from engine.errors import OptionError
from engine.learners.weights import row_weights

_MOST_ROWS_NEVER_LEFT_OUT, _GREATEST_MEAN_FREQUENCY = 500, 3


def choose_bootstrap(data: Dataset, rows: Int32s, n_draws: int, seed: int) -> Callable[[int], Floats] | None:
    """For a tree's index, how often each of `rows` counts. None if they are to be drawn plainly."""
    if n_draws and data.groups is not None:
        groups = np.unique(data.groups.values[rows], return_inverse=True)[1]
        if not groups.any():
            raise OptionError(f"All rows have one {data.groups.column!r:.80}, so no group can be held out.")
        return partial(draw_groups, groups, n_draws / len(rows), seed)
    if not n_draws or (frequencies := frequencies_of(data, rows)) is None:
        return None
    return partial(_draw_cases, frequencies, n_draws / len(rows), seed)


def frequencies_of(data: Dataset, rows: Int32s) -> Floats | None:
    """The rows' weights, if they count cases that can be drawn one by one."""
    if data.weights is None or data.groups is not None:
        return None
    weights = row_weights(data)[rows]
    # A heavy row is in every sample, which would leave a survey with no row to be scored on.
    leave_rows_out = len(weights) <= _MOST_ROWS_NEVER_LEFT_OUT or weights.mean() <= _GREATEST_MEAN_FREQUENCY
    return weights if leave_rows_out and weights.max() > 1 and (weights % 1 == 0).all() else None


def draw_groups(groups: Indexes, share: float, seed: int, index: int) -> Floats:
    n_groups = int(groups.max()) + 1
    drawn = np.random.default_rng([seed, index]).integers(n_groups, size=max(1, round(share * n_groups)))
    return np.bincount(drawn, minlength=n_groups)[groups].astype(np.float64)


def _draw_cases(frequencies: Floats, share: float, seed: int, index: int) -> Floats:
    n_cases, random = frequencies.sum(), np.random.default_rng([seed, index])
    draws: Floats = random.multinomial(max(1, round(share * n_cases)), frequencies / n_cases) / frequencies
    return draws
