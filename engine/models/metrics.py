"""Score predictions against known answers. Every row counts once."""

from typing import NamedTuple, Self

import numpy as np

from engine.arrays import Flags, Floats, Indexes, Int64s
from engine.data import Target
from engine.options import Label
from engine.results import ClassMetrics, Cutoff, Metrics

_LEAST_PROBABILITY = 1e-15
_CUTOFFS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


def score(
    target: Target,
    truths: Floats,
    outcomes: Floats,
    probabilities: Floats | None = None,
    positive: int | None = None,
) -> Metrics:
    """`truths` and `outcomes` are numbers or indexes of classes; a class unknown to the model is -1."""
    if not len(truths):
        return Metrics(n_rows=0)
    if target.classes is None:
        return _score_numbers(truths, outcomes)
    labels = truths.astype(np.int64)
    metrics = _score_classes(target.classes, labels, outcomes.astype(np.int64))
    if probabilities is None:
        return metrics
    metrics.log_loss = log_loss(likelihoods_of(truths, probabilities))
    metrics.brier_score = float(squared_errors(truths, outcomes, probabilities).mean())
    if positive is None:
        metrics.auc = mean_auc(labels, probabilities)
        return metrics
    metrics.positive = target.classes[positive]
    if 0 < np.count_nonzero(labels == positive) < len(labels):
        ranking = _Ranking.of(probabilities[:, positive], labels == positive)
        metrics.auc, metrics.average_precision = ranking.auc, ranking.average_precision
        metrics.cutoffs = ranking.cutoffs()
    return metrics


def log_loss(likelihoods: Floats) -> float:
    return float(log_losses(likelihoods).mean()) + 0.0


def log_losses(likelihoods: Floats) -> Floats:
    return np.asarray(-np.log(np.maximum(likelihoods, _LEAST_PROBABILITY)))


def spread_of(losses: Floats) -> float:
    """Their standard deviation. They are scaled first, since squaring a squared error can overflow."""
    scale = np.abs(losses).max() or 1.0
    return float((losses / scale).std() * scale)


def squared_errors(truths: Floats, outcomes: Floats, probabilities: Floats | None) -> Floats:
    """For each row; of classes, the Brier score."""
    if probabilities is None:
        return np.square(outcomes - truths)
    errors: Floats = (
        1 - 2 * likelihoods_of(truths, probabilities) + np.einsum("ij,ij->i", probabilities, probabilities)
    )
    return errors


def likelihoods_of(truths: Floats, probabilities: Floats) -> Floats:
    """A label that the model never saw has no probability."""
    return np.where(truths >= 0, probabilities[np.arange(len(truths)), truths.astype(np.int64)], 0)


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


def mean_auc(truths: Int64s, scores: Floats) -> float | None:
    """Of each class against the rest."""
    labels = np.unique(truths)
    if len(labels) < 2:
        return None
    return float(
        np.mean([_Ranking.of(scores[:, label], truths == label).auc for label in labels[labels >= 0]])
    )


class _Ranking(NamedTuple):
    """The scores of the rows of one class, and of the others, both ascending."""

    positives: Floats
    negatives: Floats

    @classmethod
    def of(cls, scores: Floats, is_positive: Flags) -> Self:
        return cls(np.sort(scores[is_positive]), np.sort(scores[~is_positive]))

    @property
    def auc(self) -> float:
        """The chance that a positive row outscores a negative one, with a tie as a half."""
        beaten = self.negatives.searchsorted(self.positives, "left") + self.negatives.searchsorted(
            self.positives, "right"
        )
        return float(beaten.mean() / 2 / len(self.negatives))

    @property
    def average_precision(self) -> float:
        hits, false_alarms = self._flagged(self.positives)
        return float((hits / (hits + false_alarms)).mean())

    def cutoffs(self) -> list[Cutoff]:
        n_positives, n_rows = len(self.positives), len(self.positives) + len(self.negatives)
        hits, false_alarms = self._flagged(np.array(_CUTOFFS))
        return [
            Cutoff(
                cutoff=cutoff,
                precision=n_hits / n_flagged if n_flagged else None,
                recall=n_hits / n_positives,
                flagged=n_flagged / n_rows,
                lift=n_hits / n_flagged * n_rows / n_positives if n_flagged else None,
            )
            for cutoff, n_hits, n_flagged in zip(
                _CUTOFFS, hits.tolist(), (hits + false_alarms).tolist(), strict=True
            )
        ]

    def _flagged(self, cutoffs: Floats) -> tuple[Indexes, Indexes]:
        """The positive and the negative rows that reach each cutoff."""
        hits, false_alarms = (len(scores) - scores.searchsorted(cutoffs) for scores in self)
        return hits, false_alarms
