"""The range of each numeric column in training, and numbers that lie far outside it."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Floats, Indexes
from engine.data.parse.numbers import refuse_infinities
from engine.data.schema import Feature
from engine.data.tables.cells import Cells
from engine.data.wording import quote, some_rows

_LARGEST = sys.float_info.max
_MOST_WARNINGS = 10
_VECTOR_CELLS = 4_096
_BLOCK_VECTORS = 32


def column_ranges(array: NDArray[Any]) -> tuple[Floats, Floats]:
    """Each column's least and greatest value, or NaN if it has none."""
    n_rows, width = array.shape
    stack = max(1, _VECTOR_CELLS // width)
    block = stack * _BLOCK_VECTORS
    lows = highs = array
    if array.flags.c_contiguous and n_rows >= block:
        # numpy is slow down narrow columns, so rows are joined into long vectors, a cacheful at a time.
        whole = n_rows - n_rows % block
        low = array[:stack].flatten()
        high = low.copy()
        for vectors in array[:whole].reshape(-1, _BLOCK_VECTORS, stack * width):
            np.fmin(low, np.fmin.reduce(vectors), out=low)
            np.fmax(high, np.fmax.reduce(vectors), out=high)
        lows, highs = (np.vstack([ends.reshape(stack, width), array[whole:]]) for ends in (low, high))
    return np.fmin.reduce(lows).astype(np.float64), np.fmax.reduce(highs).astype(np.float64)


class Fences:
    """Bounds past which a number is more likely a slip, such as a wrong unit, than a new case."""

    def __init__(self, features: Sequence[Feature]) -> None:
        self._features = features
        self._low, self._high = np.array([_fence(feature) for feature in features]).T.copy()[:, None]

    def check(
        self, matrix: Floats, numbers_of: Callable[[Indexes], Indexes] = lambda rows: rows + 1
    ) -> list[str]:
        """Warn of numbers past the fences, and refuse infinite ones."""
        below, above = matrix < self._low, matrix > self._high
        if 1 not in below.tobytes() and 1 not in above.tobytes():  # `any` is slow to start
            return []
        outside = below | above
        indexes = np.flatnonzero(outside.any(axis=0))
        for index in indexes[np.isinf(matrix[:, indexes]).any(axis=0)]:
            refuse_infinities(Cells.of(self._features[index].name, matrix[:, index]), matrix[:, index])
        warnings = []
        for index in indexes[:_MOST_WARNINGS]:
            column, rows = self._features[index].source, np.flatnonzero(outside[:, index])
            where = some_rows(numbers_of(rows))
            warnings.append(
                f"Column {quote(column.name)} holds {matrix[rows[0], index]:zg} ({where}), far outside its "
                f"training range of {column.low:g} to {column.high:g}. Is the unit the same?"
            )
        if len(indexes) > _MOST_WARNINGS:
            warnings.append(f"{len(indexes):,} columns hold numbers far outside their training range.")
        return warnings


def _fence(feature: Feature) -> tuple[float, float]:
    low, high = feature.source.low, feature.source.high
    if feature.source.type != "numeric" or low is None or high is None or low == high:
        return -_LARGEST, _LARGEST
    return _lower_fence(low, high), -_lower_fence(-high, -low)


def _lower_fence(low: float, high: float) -> float:
    fence = max(low - (high - low), -_LARGEST)
    # Kilograms for grams land near zero, which may be less than a range's width away.
    return max(fence, low / 10) if low > high / 100 > 0 else fence
