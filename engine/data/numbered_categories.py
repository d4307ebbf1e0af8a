"""The fast path for numeric arrays, where the model reads some columns as categories or left some out."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Floats
from engine.data.parse.categories import MISSING
from engine.data.schema import Column, Schema
from engine.data.tables.cells import EXACT_IN_FLOAT

_FEW_ROWS = 8  # for which Python's loop beats numpy's calls


class _NumberCodes:
    def __init__(self, column: Column) -> None:
        self.missing = column.codes.get(MISSING, math.nan)
        self.by_number = {
            number: code for code, number in enumerate(column.categories or ()) if number is not None
        }
        numbers = sorted(self.by_number)
        # NaN sorts last, so a missing value finds its code as any other does.
        self._numbers = np.array([*numbers, math.nan])
        self._codes = np.array([*map(self.by_number.get, numbers), self.missing])

    def of(self, values: Floats) -> Floats:
        places = self._numbers.searchsorted(values)
        return np.where((self._numbers[places] == values) | np.isnan(values), self._codes[places], np.nan)


class ArrayFastPath:
    def __init__(self, trained: Schema) -> None:
        places = {name: index for index, name in enumerate(trained.inputs)}
        self.row_shape = (len(places),)
        self._places = np.array([places[name] for name in trained.names])
        self._codes = [
            (at, _NumberCodes(column)) for at, column in enumerate(trained.columns) if column.categories
        ]

    @staticmethod
    def serves(trained: Schema) -> bool:
        return not trained.missing_values and all(map(_holds_numbers, trained.columns))

    def matrix(self, array: NDArray[Any]) -> Floats:
        """A category that training never saw becomes NaN, without a warning."""
        matrix = np.ascontiguousarray(array.take(self._places, axis=1), np.float64)
        if len(matrix) > _FEW_ROWS:
            for at, codes in self._codes:
                matrix[:, at] = codes.of(matrix[:, at].copy())
            return matrix
        for row in range(len(matrix)):
            for at, codes in self._codes:
                value = matrix.item(row, at)
                matrix[row, at] = codes.by_number.get(value, math.nan) if value == value else codes.missing
        return matrix


def _holds_numbers(column: Column) -> bool:
    if column.categories is None:
        return column.type == "numeric"
    return all(
        number is None or (not isinstance(number, str | bool) and abs(number) < EXACT_IN_FLOAT)
        for number in column.categories
    )
