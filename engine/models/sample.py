"""A few training rows, kept beside a model for permutation importance and partial dependence."""

from typing import NamedTuple

import numpy as np

from engine.arrays import Bytes, Floats
from engine.data import Dataset

NO_SAMPLE = (
    "This model has no sample of training rows: a model's file holds none, so an uploaded one lacks it."
)
MOST_ROWS = 2_000
_LEAST_ROWS, _MOST_CELLS = 200, 2**19  # a wide table keeps fewer rows, so that training does not slow


class Sample(NamedTuple):
    matrix: Floats
    targets: Floats
    left_out: Bytes  # trees x a bit for each row; no trees if the rows cannot judge them fairly


def take_sample(
    data: Dataset, rows: np.typing.NDArray[np.int32], left_out: Bytes | None, seed: int
) -> Sample:
    """A random choice of `rows`, in a random order."""
    size = min(len(rows), MOST_ROWS, max(_LEAST_ROWS, _MOST_CELLS // data.matrix.shape[1]))
    chosen = np.random.default_rng(seed).choice(rows, size, replace=False)
    bits = (
        np.empty((0, size), np.uint8)
        if left_out is None
        else left_out[:, chosen >> 3] >> (chosen & 7).astype(np.uint8) & 1
    )
    matrix = np.ascontiguousarray(data.matrix[chosen], np.float64)
    return Sample(
        matrix, data.targets[chosen], np.ascontiguousarray(np.packbits(bits, axis=1, bitorder="little"))
    )
