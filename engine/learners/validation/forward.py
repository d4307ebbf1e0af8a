"""Score a table that is ordered in time as its model will be used: on rows that come later."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from engine.arrays import Floats, for_kernels
from engine.data import Dataset
from engine.data.row_keys import RowKey
from engine.learners.validation.folds import LATEST_SHARE, split_in_time, with_usable_times
from engine.models.forest import Forest
from engine.models.metrics import score, spread_of, squared_errors
from engine.models.model import Model
from engine.models.quantiles import ResidualQuantiles, fit_quantiles
from engine.results import Forward

_CLEARLY = 1.2  # times the out-of-bag loss, and by two standard errors more


class Rehearsal(NamedTuple):
    """How a model of the earlier rows did on the latest."""

    metrics: Forward
    errors: Floats  # each row's squared error or Brier score
    residuals: ResidualQuantiles | None


def rehearse(
    data: Dataset, times: RowKey, positive: int | None, learn: Callable[[Dataset], Model]
) -> Rehearsal:
    rows = np.arange(len(data.targets))
    earlier, latest = (data.take(part) for part in split_in_time(times.values, rows, LATEST_SHARE))
    model = learn(with_usable_times(earlier))
    outcomes, totals = model.average(for_kernels(latest.matrix), None)
    shares = totals if model.classes else None
    metrics = score(data.schema.target, latest.targets, outcomes, shares, positive)
    residuals = None
    if isinstance(model, Forest) and model.stats.residuals is not None:
        residuals = _residuals(latest.targets - outcomes, model.variances(outcomes, totals), data.targets)
    if residuals is not None and times.column in data.schema.names:
        feature = data.schema.spans[data.schema.names.index(times.column)].start
        usual = latest.matrix[:, feature].mean() - np.nanmax(earlier.matrix[:, feature])
        residuals = residuals._replace(
            horizon=np.array([feature, latest.matrix[:, feature].max(), usual], float)
        )
    forward = Forward(**dict(metrics), column=times.column, clearly_worse=False)
    return Rehearsal(forward, squared_errors(latest.targets, outcomes, shares), residuals)


def _residuals(misses: Floats, variances: Floats, targets: Floats) -> ResidualQuantiles | None:
    """The next drift may as well go the other way, and may leave the range that training saw."""
    low, high, span = float(targets.min()), float(targets.max()), float(np.ptp(targets))
    low = max(low - span, 0) if low >= 0 else low - span
    return fit_quantiles(np.append(misses, -misses), np.tile(variances, 2), low, high + span)


def _is_clearly_above(losses: Floats, usual: float) -> bool:
    return bool(losses.mean() - 2 * spread_of(losses) / len(losses) ** 0.5 > _CLEARLY * usual)


def add_forward(model: Model, rehearsal: Rehearsal) -> None:
    summary, (forward, errors, residuals) = model.summary, rehearsal
    summary.forward, oob = forward, summary.oob
    if oob is None or not oob.n_rows:
        return
    # A few large misses can hide a steady drift from the squared error, but not from the absolute one.
    forward.clearly_worse = _is_clearly_above(errors, oob.brier_score or (oob.rmse or 0) ** 2) or (
        oob.mae is not None and _is_clearly_above(np.sqrt(errors), oob.mae)
    )
    if not forward.clearly_worse:
        return
    name, field = ("log loss", "log_loss") if model.classes else ("RMSE", "rmse")
    summary.warnings.append(
        "The out-of-bag scores flatter this model on later rows. Trained on the earlier rows by "
        f"{forward.column!r:.80}, its {name} on the latest fifth was {getattr(forward, field):.3g}, against "
        f"{getattr(oob, field):.3g} out of bag. Go by `forward`, or send an empty `time` if the order does "
        "not matter."
    )
    if isinstance(model, Forest) and residuals is not None:
        model.stats = model.stats._replace(residuals=residuals)
