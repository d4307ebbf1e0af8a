"""A few training rows, kept beside a model for permutation importance and partial dependence."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Bytes, Floats, for_kernels
from engine.kernels.predict.row_order import pick_bits

NO_SAMPLE = (
    "This model has no sample of training rows: a model's file holds none, so an uploaded one lacks it."
)
MOST_ROWS = 2_000
_LEAST_ROWS, _MOST_CELLS = 200, 2**19  # a wide table keeps fewer rows, so that training does not slow


class Sample(NamedTuple):
    matrix: Floats
    targets: Floats
    left_out: Bytes  # trees x a bit for each row; no trees if the rows cannot judge them fairly
    shifts: Floats  # those of `fit_smoothing`; no columns if there are none


def take_sample(
    matrix: NDArray[Any],
    targets: Floats,
    rows: NDArray[Any],
    left_out: Bytes | None,
    seed: int,
    shifts: Floats | None = None,
) -> Sample:
    """A random choice of `rows`, in a random order."""
    size = min(len(rows), MOST_ROWS, max(_LEAST_ROWS, _MOST_CELLS // matrix.shape[1]))
    return pick_rows(
        matrix, targets, left_out, np.random.default_rng(seed).choice(rows, size, replace=False), shifts
    )


def pick_rows(
    matrix: NDArray[Any],
    targets: Floats,
    left_out: Bytes | None,
    chosen: NDArray[Any],
    shifts: Floats | None = None,
) -> Sample:
    bits = np.empty((0 if left_out is None else len(left_out), -(-len(chosen) // 8)), np.uint8)
    if left_out is not None:
        pick_bits(chosen.astype(np.int64), left_out, bits)
    own_shifts = np.empty((len(chosen), 0)) if shifts is None else shifts[chosen]
    return Sample(for_kernels(matrix[chosen]), targets[chosen], bits, own_shifts)
