"""A confusion matrix that fits on a page, however many classes there are."""

from typing import NamedTuple

import numpy as np

from engine.arrays import Int64s
from engine.models.metrics import score
from engine.models.model import Model
from engine.options import Label
from engine.report.fit import Judged
from engine.report.scores import held_back_metrics
from engine.results import ClassMetrics, Metrics

_MOST_CLASSES, _MOST_MISTAKES, _MOST_LISTED = 10, 8, 100


class Confusion(NamedTuple):
    source: str
    labels: list[Label]
    counts: list[list[int]]  # a row's last counts all the classes that are not shown, if there are any
    n_hidden: int
    mistakes: list[tuple[Label, Label, int]]  # the commonest actual and predicted, if classes are hidden
    listed: list[ClassMetrics]


def tabulate(model: Model, judged: Judged | None) -> Confusion | None:
    if model.classes is None:
        return None
    if held_back := held_back_metrics(model.summary):
        return _tabulate(*held_back[:2])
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
    labels = [own.label for own in classes]
    mistakes = _commonest_mistakes(labels, matrix) if n_hidden else []
    source = f"{metrics.n_rows:,} {rows_name}."
    return Confusion(source, [labels[at] for at in shown], counts.tolist(), n_hidden, mistakes, listed)


def _commonest_mistakes(labels: list[Label], matrix: Int64s) -> list[tuple[Label, Label, int]]:
    actual, predicted = np.nonzero(matrix * ~np.eye(len(matrix), dtype=bool))
    counts = matrix[actual, predicted]
    commonest = (-counts).argsort(kind="stable")[:_MOST_MISTAKES]
    return [(labels[actual[at]], labels[predicted[at]], int(counts[at])) for at in commonest]
