"""Encoded rows whose answers are known."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from engine.arrays import Floats
from engine.data.schema import Schema


@dataclass(frozen=True)
class Dataset:
    schema: Schema
    matrix: NDArray[Any]  # rows x features: float64, or the caller's own numeric array
    targets: Floats  # each row's number, or the index of its class
    weights: Floats | None
    warnings: list[str]
