"""The one form into which each library's model is read."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from engine.arrays import Flags, Floats, Int64s
from engine.errors import ConversionError
from engine.options import Algorithm


class CategorySplit(NamedTuple):
    codes: Sequence[int]
    go_left: bool  # those codes; the column's other categories go the other way
    unseen_left: bool


class SourceTree(NamedTuple):
    """An entry for each node, in any order that starts with the root."""

    left: Int64s  # -1 in a leaf
    right: Int64s
    features: Int64s
    thresholds: Floats  # x <= threshold goes left, in float64
    missing_left: Flags
    values: Floats  # a leaf's number; or in a tree that votes, nodes x classes
    weights: Floats
    gains: Floats
    category_splits: dict[int, CategorySplit]  # by node
    output: int = 0  # in boosting of several classes, the one whose logit the tree adds to


class Source(NamedTuple):
    algorithm: Algorithm
    trees: list[SourceTree]
    names: list[str]
    categories: dict[int, list[Any]]  # by feature, in the order of their codes
    classes: list[Any] | None
    n_rows: int  # 0 if the library does not record them
    base: Sequence[float] = ()  # what boosted trees add to: a number, log odds, or each class's logit
    sums_in_float32: bool = False


def refuse_unless(condition: Any, obstacle: str) -> None:
    if not condition:
        raise ConversionError(obstacle)


def float32_bounds(thresholds: ArrayLike) -> Floats:
    """For a library that tests float32(x) <= threshold: the greatest float64 x that passes."""
    given = np.asarray(thresholds, np.float64)
    with np.errstate(over="ignore"):
        nearest = given.astype(np.float32)
        below = np.where(nearest > given, np.nextafter(nearest, np.float32(-np.inf)), nearest)
        middle = (below.astype(np.float64) + np.nextafter(below, np.float32(np.inf))) / 2
        return np.where(middle.astype(np.float32) == below, middle, np.nextafter(middle, -np.inf))
