"""Deal rows into folds, so that each has its share of every class or of every range of the target."""

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Floats


def _by_target(targets: Floats, seed: int) -> NDArray[np.intp]:
    shuffled = np.random.default_rng(seed).permutation(len(targets))
    return shuffled[targets[shuffled].argsort(kind="stable")]


def deal_folds(targets: Floats, n_folds: int, seed: int) -> NDArray[np.int64]:
    """Each row's fold. Every run of `n_folds` neighbouring targets is dealt out in a random order."""
    turns = np.tile(np.arange(n_folds), (-(-len(targets) // n_folds), 1))
    folds = np.empty(len(targets), np.int64)
    folds[_by_target(targets, seed)] = (
        np.random.default_rng(seed).permuted(turns, axis=1).ravel()[: len(targets)]
    )
    return folds


def hold_out(targets: Floats, share: float, seed: int) -> NDArray[np.bool_]:
    """Choose `share` of the rows, though at least one and not all."""
    size = min(max(round(share * len(targets)), 1), len(targets) - 1)
    chosen = np.zeros(len(targets), bool)
    chosen[_by_target(targets, seed)[((np.arange(size) + 0.5) * len(targets) / size).astype(int)]] = True
    return chosen
