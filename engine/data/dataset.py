"""Encoded rows whose answers are known."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from numpy.typing import NDArray

from engine.arrays import Floats
from engine.data.row_keys import RowKey
from engine.data.schema import Schema


@dataclass(frozen=True)
class Dataset:
    schema: Schema
    matrix: NDArray[Any]  # rows x features: float64, or the caller's own numeric array
    targets: Floats  # each row's number, or the index of its class
    weights: Floats | None
    warnings: list[str]
    groups: RowKey | None = None
    times: RowKey | None = None
    reading: dict[str, Any] = field(default_factory=dict)  # the options for reading that the schema lacks

    def take(self, rows: NDArray[Any]) -> Self:
        """Some of the rows, by a mask or by their indexes."""
        groups, times = (key and RowKey(key.column, key.values[rows]) for key in (self.groups, self.times))
        weights = None if self.weights is None else self.weights[rows]
        return replace(
            self,
            matrix=self.matrix[rows],
            targets=self.targets[rows],
            weights=weights,
            groups=groups,
            times=times,
        )
