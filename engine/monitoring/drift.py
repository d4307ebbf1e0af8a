"""Names a column only if it has moved by enough to matter, and by more than chance gives at that size."""

import math
from typing import NamedTuple

import numpy as np

from engine.arrays import Flags, Floats
from engine.data.wording import some
from engine.kernels.counting import FIRST_LINE, FIRST_MARK, ROWS, UNSEEN
from engine.monitoring.gaps import Gap, Shares, distribution_gap, largest_by_chance, share_gap
from engine.monitoring.reference import SLOTS, Counts, Reference, n_missing
from engine.results import ColumnDrift, Drift, DriftReason, PredictionDrift

_FALSE_ALARMS = 0.002  # shared among a report's columns
_LEAST_DISTANCE: dict[DriftReason, float] = {"distribution": 0.1, "missing": 0.05, "unseen": 0.05}
_FEW_ROWS = 30
LARGE_BATCH, _PLAIN_DISTANCE, _PLAIN_FALSE_ALARMS = 200, 0.25, 0.0001


class _Profile(NamedTuple):
    distribution: Shares  # among the values that are not missing
    missing: Shares
    unseen: Shares


def report_drift(reference: Reference, counts: Floats, most_columns: int | None = None) -> Drift:
    """The columns that moved come first, and within both parts the most important."""
    new, old = reference.split(counts), reference.split(reference.counts)
    if not new.n_rows:
        return Drift(n_rows=0, drifted=[], columns=[], predictions=PredictionDrift(), warnings=[])
    # Traffic repeats itself, so however much there is, it proves no more than as many rows as training had.
    own = _profile(new.columns, new.n_rows, min(1, old.n_rows / new.n_rows))
    usual = _profile(old.columns, old.n_rows)
    gaps = _gaps(own, usual, reference.are_categories)
    moved = {why: gap.is_beyond_chance & (gap.distance >= _LEAST_DISTANCE[why]) for why, gap in gaps.items()}
    has_moved = np.any(list(moved.values()), axis=0)
    distances = np.max([gap.distance for gap in gaps.values()], axis=0)
    order = np.lexsort((-reference.importance, ~has_moved)).tolist()

    def describe(at: int) -> ColumnDrift:
        return ColumnDrift(
            name=reference.names[at],
            distance=distances[at],
            reasons=[why for why, flags in moved.items() if flags[at]],
            importance=reference.importance[at],
            missing=own.missing.shares[at],
            training_missing=usual.missing.shares[at],
            unseen=own.unseen.shares[at] if reference.are_categories[at] else None,
        )

    is_few = new.n_rows < _FEW_ROWS
    return Drift(
        n_rows=int(new.n_rows),
        drifted=[reference.names[at] for at in order if has_moved[at]],
        expected_accuracy=new.confidence / new.n_answers
        if reference.is_calibrated and new.n_answers
        else None,
        columns=list(map(describe, order[:most_columns])),
        predictions=_prediction_drift(new, old),
        warnings=[f"With fewer than {_FEW_ROWS} rows, only a gross change can show."] * bool(is_few),
    )


def warn_of_drift(reference: Reference, counts: Floats) -> list[str]:
    """For a large batch's own answer. It looks only at single counts, which takes microseconds."""
    n_new, n_old = counts.item(ROWS), reference.counts.item(ROWS)
    level = math.log(2 * len(reference.names) / _PLAIN_FALSE_ALARMS)
    least = max(_PLAIN_DISTANCE, float(largest_by_chance(1 / n_new + 1 / n_old, level)))
    lines = slice(FIRST_LINE, FIRST_LINE + len(reference.names) * SLOTS)
    gaps = abs(counts[lines] * (n_old / n_new) - reference.counts[lines])
    if gaps.item(gaps.argmax()) <= least * n_old:  # `max` is slow to start
        return []
    moved = (gaps.reshape(-1, SLOTS).max(axis=1) > least * n_old).nonzero()[0].tolist()
    names = [reference.names[at] for at in sorted(moved, key=lambda at: -reference.importance[at])]
    return [
        f"These rows have drifted from the training rows in {some(names)}, "
        "so the answers may be worse than the model's scores suggest."
    ]


def _profile(lines: Floats, n_rows: float, weight: float = 1) -> _Profile:
    missing, sizes = n_missing(lines), np.full(len(lines), n_rows * weight)
    present = n_rows - missing
    return _Profile(
        Shares(lines[:, FIRST_MARK:] / np.maximum(present, 1)[:, None], present * weight),
        Shares(missing / n_rows, sizes),
        Shares(lines[:, UNSEEN] / n_rows, sizes),
    )


def _gaps(own: _Profile, usual: _Profile, are_categories: Flags) -> dict[DriftReason, Gap]:
    level = math.log(2 * len(are_categories) / _FALSE_ALARMS)
    # Fewer new categories than expected are no cause for alarm.
    unseen = own.unseen._replace(shares=np.maximum(own.unseen.shares, usual.unseen.shares))
    return {
        "distribution": distribution_gap(own.distribution, usual.distribution, are_categories, level),
        "missing": share_gap(own.missing, usual.missing, level),
        "unseen": share_gap(unseen, usual.unseen, level),
    }


def _prediction_drift(new: Counts, old: Counts) -> PredictionDrift:
    if not new.n_answers or not old.n_answers:
        return PredictionDrift()
    if not len(new.classes):
        return PredictionDrift(distance=abs(new.numbers / new.n_answers - old.numbers / old.n_answers).max())
    shares, usual = new.classes / new.n_answers, old.classes / old.n_answers
    return PredictionDrift(
        distance=abs(shares - usual).sum() / 2, shares=shares.tolist(), training_shares=usual.tolist()
    )
