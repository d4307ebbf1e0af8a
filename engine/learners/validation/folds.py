"""Split rows into those to learn from and those to score on: whole groups, and the latest rows."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Floats, Indexes
from engine.data import Dataset
from engine.errors import OptionError

_LEAST_ROWS_IN_TIME, LATEST_SHARE = 25, 0.2


class Split(NamedTuple):
    """Indexes of the table's rows."""

    training: NDArray[Any]
    test: NDArray[Any]


def deal_folds(data: Dataset, rows: NDArray[Any], n_folds: int, seed: int) -> list[Split]:
    """With `time`, each fold learns only from rows before its own. Folds with an empty side are dropped."""
    units, order = _units_by_target(data, rows, seed)
    # Every run of `n_folds` neighbouring targets is dealt out in a random order.
    turns, folds = np.tile(np.arange(n_folds), (-(-len(order) // n_folds), 1)), np.empty(len(order), np.int64)
    folds[order] = np.random.default_rng(seed).permuted(turns, axis=1).ravel()[: len(order)]
    masks = [(folds[units] != fold, folds[units] == fold) for fold in range(n_folds)]
    if data.times is not None:
        periods = _periods(data.times.values[rows], np.arange(1, n_folds + 1) / (n_folds + 1))
        masks = [
            (
                (periods <= fold) & (others | (data.groups is None)),
                (periods == fold + 1) & (own | (data.groups is None)),
            )
            for fold, (others, own) in enumerate(masks)
        ]
    splits = [Split(rows[training], rows[test]) for training, test in masks if training.any() and test.any()]
    return splits or deal_folds(replace(data, times=None), rows, n_folds, seed)


def hold_out(data: Dataset, rows: NDArray[Any], share: float, seed: int) -> Split:
    """About `share` of the rows, though at least one and not all. With `time`, the latest."""
    if data.times is not None:
        training, test = split_in_time(data.times.values, rows, share)
        if data.groups is not None:  # a group belongs to the side of its latest row
            is_split = np.isin(data.groups.values[training], data.groups.values[test])
            training, test = training[~is_split], np.concatenate([training[is_split], test])
        if 0 < len(test) <= len(rows) * (1 + share) / 2:
            return Split(training, test)
    units, order = _units_by_target(data, rows, seed)
    size, chosen = min(max(round(share * len(order)), 1), len(order) - 1), np.zeros(len(order), bool)
    chosen[order[((np.arange(size) + 0.5) * len(order) / size).astype(int)]] = True
    return Split(rows[~chosen[units]], rows[chosen[units]])


def split_in_time(times: Floats, rows: NDArray[Any], share: float) -> Split:
    is_late = _periods(times[rows], np.array([1 - share])) > 0
    return Split(rows[~is_late], rows[is_late])


def with_usable_times(data: Dataset) -> Dataset:
    """Without `times` if there are too few rows, or too few distinct times, to hold the latest out."""
    if data.times is None:
        return data
    rows = np.arange(len(data.targets))
    is_usable = len(rows) >= _LEAST_ROWS_IN_TIME and len(
        split_in_time(data.times.values, rows, LATEST_SHARE).test
    )
    return data if is_usable else replace(data, times=None)


def _periods(times: Floats, shares: Floats) -> Indexes:
    """For each row, how many of the cuts at these shares it follows. Rows of one time stay together."""
    known = np.sort(times[~np.isnan(times)])
    if not len(known) or known[0] == known[-1]:
        return np.zeros(len(times), np.intp)
    cuts = np.maximum(known[(shares * len(known)).astype(int)], known[known.searchsorted(known[0], "right")])
    periods: Indexes = cuts.searchsorted(np.fmax(times, -np.inf), "right")  # a row without a time is early
    return periods


def _units_by_target(data: Dataset, rows: NDArray[Any], seed: int) -> tuple[Indexes, Indexes]:
    """Each row's unit, which is its group or itself, and the units in the order of their targets."""
    units, targets = np.arange(len(rows)), data.targets[rows]
    if data.groups is not None:
        units = np.unique(data.groups.values[rows], return_inverse=True)[1]
        targets = np.bincount(units, targets) / np.bincount(units)
    if len(targets) < 2:
        raise OptionError(f"Nothing can be held out of a single {'group' if data.groups else 'row'}.")
    shuffled = np.random.default_rng(seed).permutation(len(targets))
    return units, shuffled[targets[shuffled].argsort(kind="stable")]
