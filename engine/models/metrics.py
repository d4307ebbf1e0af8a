"""Score predictions against known answers. Every row counts once."""

import numpy as np

from engine.arrays import Floats, Int64s
from engine.data import Target
from engine.options import Label
from engine.results import ClassMetrics, Metrics

_LEAST_PROBABILITY = 1e-15


def score(target: Target, truths: Floats, outcomes: Floats, probabilities: Floats | None = None) -> Metrics:
    """`truths` and `outcomes` are numbers or indexes of classes; a class unknown to the model is -1."""
    if not len(truths):
        return Metrics(n_rows=0)
    if target.classes is None:
        return _score_numbers(truths, outcomes)
    labels = truths.astype(np.int64)
    metrics = _score_classes(target.classes, labels, outcomes.astype(np.int64))
    if probabilities is not None:
        own = np.where(labels >= 0, probabilities[np.arange(len(labels)), labels], 0)
        metrics.log_loss = float(-np.log(np.maximum(own, _LEAST_PROBABILITY)).mean()) + 0.0
        metrics.auc = _mean_auc(labels, probabilities)
    return metrics


def _score_numbers(truths: Floats, outcomes: Floats) -> Metrics:
    misses = np.abs(outcomes - truths)
    error, variance = float(np.square(misses).mean()), float((truths - truths[0]).var())
    r2 = 1 - error / variance if variance > error * 1e-300 else float(error == 0)
    return Metrics(n_rows=len(truths), baseline=variance**0.5, rmse=error**0.5, mae=misses.mean(), r2=r2)


def _score_classes(classes: list[Label], truths: Int64s, outcomes: Int64s) -> Metrics:
    size = len(classes)
    # The first row is for classes that the model does not know.
    table = np.bincount((truths + 1) * size + outcomes, minlength=(size + 1) * size).reshape(-1, size)
    confusion = table[1:]
    hits, actual, predicted = confusion.diagonal(), confusion.sum(axis=1), table.sum(axis=0)
    per_class = [
        ClassMetrics(
            label=label,
            precision=n_hits / n_predicted if n_predicted else None,
            recall=n_hits / n_rows if n_rows else None,
            n_rows=n_rows,
        )
        for label, n_hits, n_rows, n_predicted in zip(
            classes, hits.tolist(), actual.tolist(), predicted.tolist(), strict=True
        )
    ]
    return Metrics(
        n_rows=len(truths),
        baseline=actual.max() / len(truths),
        accuracy=hits.sum() / len(truths),
        per_class=per_class,
        confusion_matrix=confusion.tolist(),
    )


def _mean_auc(truths: Int64s, probabilities: Floats) -> float | None:
    areas = [_auc(probabilities[:, label], truths == label) for label in np.unique(truths[truths >= 0])]
    return None if len(np.unique(truths)) < 2 else float(np.mean(areas))


def _auc(scores: Floats, is_positive: np.typing.NDArray[np.bool_]) -> float:
    """The chance that a positive row outscores a negative one, with a tie as a half."""
    negatives, positives = np.sort(scores[~is_positive]), scores[is_positive]
    beaten = negatives.searchsorted(positives, "left") + negatives.searchsorted(positives, "right")
    return float(beaten.mean() / 2 / max(len(negatives), 1))
