"""The types of array that pass between the engine's parts."""

from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Singles = NDArray[np.float32]
type Int32s = NDArray[np.int32]
type Int64s = NDArray[np.int64]
type Bytes = NDArray[np.uint8]
type Flags = NDArray[np.bool_]
type Indexes = NDArray[np.intp]
type Records = NDArray[Any]

CACHE_LINE = 64  # bytes
_FLOAT64 = np.dtype(np.float64)
_LISTED_AT_ONCE = 50_000


def for_kernels(matrix: NDArray[Any]) -> Floats:
    """The one layout that kernels are compiled for: float64, by row, aligned and writeable."""
    is_ready = matrix.flags.carray and matrix.dtype == _FLOAT64
    return matrix if is_ready else np.array(matrix, np.float64, order="C")


def aligned_arrays(sizes: list[int], dtype: type) -> list[NDArray[Any]]:
    """Unset, and laid end to end from the start of a cache line, so that no vector lies across two."""
    memory: NDArray[Any] = np.empty(sum(sizes) + CACHE_LINE, dtype)
    bounds = accumulate(sizes, initial=-memory.ctypes.data % CACHE_LINE // memory.itemsize)
    return [memory[first:stop] for first, stop in pairwise(bounds)]


def to_list(values: NDArray[Any]) -> list[Any]:
    """`tolist` holds the GIL throughout, so a long array goes in parts, between which other threads run."""
    listed: list[Any] = values[:_LISTED_AT_ONCE].tolist()
    while len(listed) < len(values):
        listed += values[len(listed) : len(listed) + _LISTED_AT_ONCE].tolist()
    return listed
