"""How much each row counts."""

import numpy as np

from engine.arrays import Floats
from engine.data import Dataset
from engine.errors import OptionError
from engine.models.classes import find_class
from engine.options.training import ClassOptions

# Gains multiply three weights and two targets, which must stay within float64.
_GREATEST_MEAN, _LEAST_RATIO = 1e15, 1e-30


def row_weights(data: Dataset, class_weights: Floats | None = None) -> Floats:
    """Weights count as rows, as in a table of frequencies. Small ones are scaled up to a mean of 1."""
    if data.weights is None and class_weights is None:
        return np.ones(len(data.targets))
    weights = np.ones(len(data.targets)) if data.weights is None else _within_range(data.weights)
    if class_weights is not None:
        weights *= class_weights[data.targets.astype(int)]
    return _within_range(weights)


def _within_range(weights: Floats) -> Floats:
    if not (greatest := weights.max()):
        raise OptionError("Every row has a weight of 0, so there is nothing to learn from.")
    shares = weights / greatest
    mean_share = shares[shares > 0].mean()
    if not 1 <= greatest * mean_share <= _GREATEST_MEAN:
        weights = shares / mean_share
    return np.where(weights > 0, np.maximum(weights, weights.max() * _LEAST_RATIO), 0.0)


def class_weights(data: Dataset, options: ClassOptions) -> Floats | None:
    """One for each class, or None if they all count once."""
    classes = data.schema.target.classes or []
    if options.class_weight is None:
        return None
    if options.class_weight == "balanced":
        totals = np.bincount(data.targets.astype(int), row_weights(data), len(classes))
        return np.where(totals > 0, totals[totals > 0].mean() / np.maximum(totals, 1e-300), 0)
    weights = np.ones(len(classes))
    for name, weight in options.class_weight.items():
        weights[find_class(classes, name, "class_weight")] = weight
    return weights
