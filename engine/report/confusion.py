"""A confusion matrix that fits on a page, however many classes there are."""

import math
from typing import NamedTuple

import numpy as np

from engine.models.metrics import score
from engine.models.model import Model
from engine.options import Label
from engine.report.fit import Judged
from engine.report.scores import held_back_metrics
from engine.results import ClassMetrics, Metrics

_MOST_CLASSES, _MOST_MISTAKES, _MOST_LISTED = 10, 8, 100
_SHADES = 4


class Cell(NamedTuple):
    n_rows: int
    shade: int  # from 0, by the cell's share of its row


class Row(NamedTuple):
    metrics: ClassMetrics
    cells: list[Cell]  # the last counts all the classes that are not shown, if there are any


class Mistake(NamedTuple):
    actual: Label
    predicted: Label
    n_rows: int


class Confusion(NamedTuple):
    source: str
    rows: list[Row]
    n_hidden: int
    mistakes: list[Mistake]  # the commonest, where classes are hidden
    listed: list[ClassMetrics]


def tabulate(model: Model, judged: Judged | None) -> Confusion | None:
    if model.classes is None:
        return None
    if held_back := held_back_metrics(model.summary):
        return _tabulate(*held_back)
    if judged is None:
        return None
    return _tabulate(score(model.schema.target, judged.actual, judged.predicted), judged.rows)


def _tabulate(metrics: Metrics, rows_name: str) -> Confusion:
    classes, matrix = metrics.per_class or [], np.array(metrics.confusion_matrix)
    by_size = (-matrix.sum(axis=1)).argsort(kind="stable")
    shown, listed = np.sort(by_size[:_MOST_CLASSES]), [classes[at] for at in np.sort(by_size[:_MOST_LISTED])]
    n_hidden, counts = len(classes) - len(shown), matrix[np.ix_(shown, shown)]
    if n_hidden:
        counts = np.column_stack([counts, matrix[shown].sum(axis=1) - counts.sum(axis=1)])
    rows = [Row(classes[index], _shaded(own)) for index, own in zip(shown, counts.tolist(), strict=True)]
    mistakes = _commonest_mistakes(classes, matrix) if n_hidden else []
    return Confusion(f"{metrics.n_rows:,} {rows_name}.", rows, n_hidden, mistakes, listed)


def _shaded(counts: list[int]) -> list[Cell]:
    return [Cell(count, math.ceil(_SHADES * count / (sum(counts) or 1))) for count in counts]


def _commonest_mistakes(classes: list[ClassMetrics], matrix: np.typing.NDArray[np.int64]) -> list[Mistake]:
    actual, predicted = np.nonzero(matrix * ~np.eye(len(matrix), dtype=bool))
    counts = matrix[actual, predicted]
    return [
        Mistake(classes[actual[at]].label, classes[predicted[at]].label, int(counts[at]))
        for at in (-counts).argsort(kind="stable")[:_MOST_MISTAKES]
    ]
