"""Whether one model is better than another, by their losses on the same rows."""

import math

from engine.arrays import Floats, for_kernels
from engine.data import Dataset
from engine.errors import DataError, OptionError
from engine.models.metrics import likelihoods_of, log_losses, squared_errors
from engine.models.model import Model
from engine.results import PairedComparison


def require_comparable(model: Model, other: Model) -> None:
    own, others = model.summary, other.summary
    if own.task != others.task:
        raise OptionError(f"A {own.task} cannot be compared with a {others.task}.")
    if own.target != others.target and None not in (own.target, others.target):
        raise OptionError(
            f"A model of {own.target!r:.80} cannot be compared with one of {others.target!r:.80}."
        )


def compare_paired(model: Model, data: Dataset, other: Model, others_data: Dataset) -> PairedComparison:
    """Each dataset is the same table, as that model's encoder read it."""
    from scipy.stats import t  # late, as it is slow to import

    require_comparable(model, other)
    if (n_rows := len(data.targets)) != len(others_data.targets) or n_rows < 2:
        raise DataError(
            "A comparison needs at least two rows, and a label that both models read in the same ones."
        )
    own, others = _losses(model, data), _losses(other, others_data)
    # The difference of two RMSEs is that of their squares, over their sum.
    gaps = (own - others) / (1 if model.classes else math.sqrt(own.mean()) + math.sqrt(others.mean()) or 1)
    mean, reach = gaps.mean(), t.ppf(0.975, n_rows - 1) * gaps.std(ddof=1) / math.sqrt(n_rows)
    return PairedComparison(
        metric="log_loss" if model.classes else "rmse",
        difference=mean,
        low=mean - reach,
        high=mean + reach,
        verdict="better" if mean + reach < 0 else "worse" if mean - reach > 0 else "unclear",
    )


def _losses(model: Model, data: Dataset) -> Floats:
    outcomes, shares = model.average(for_kernels(data.matrix), None)
    if model.classes is None:
        return squared_errors(data.targets, outcomes, None)
    return log_losses(likelihoods_of(data.targets, shares))
