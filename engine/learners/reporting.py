"""What a model's out-of-bag rows say about it."""

import math

import numpy as np

from engine.arrays import Floats
from engine.data import Dataset, Target
from engine.kernels.grow.workspace import Ranked
from engine.models.metrics import log_loss, score
from engine.models.quantiles import ResidualQuantiles, fit_quantiles
from engine.results import OutOfBag
from engine.trees.scoring import Scores


def count_classes(data: Dataset) -> Floats:
    """Empty in a regression."""
    classes = data.schema.target.classes
    return (
        np.bincount(data.targets.astype(int), minlength=len(classes)).astype(float)
        if classes
        else np.empty(0)
    )


def report_scores(scores: Scores, target: Target, targets: Floats, positive: int | None) -> OutOfBag:
    metrics = score(target, targets[scores.covered], scores.rows["prediction"], scores.shares, positive)
    if target.classes and metrics.n_rows:
        metrics.log_loss = log_loss(scores.rows["likelihood"])
        metrics.brier_score = float(scores.rows["squared_error"].mean())
    errors = scores.loss_by_trees if target.classes else np.sqrt(scores.loss_by_trees)
    return OutOfBag(
        **dict(metrics),
        coverage=float(scores.covered.mean()),
        error_by_trees=[None if math.isnan(error) else error for error in errors.tolist()],
    )


def residuals_of(scores: Scores, table: Ranked) -> ResidualQuantiles | None:
    if table.n_classes:
        return None
    targets, has_spread = table.targets[scores.covered], scores.rows["n_votes"] > 1
    misses, variances = (targets - scores.rows["prediction"])[has_spread], scores.rows["variance"][has_spread]
    return fit_quantiles(misses, variances, targets.min(initial=math.inf), targets.max(initial=-math.inf))
