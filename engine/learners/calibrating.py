"""Smooth and calibrate a forest on its out-of-bag rows."""

from typing import NamedTuple

import numpy as np

from engine.arrays import Bytes, Floats, Int32s
from engine.data import Dataset
from engine.kernels.grow.workspace import Ranked
from engine.kernels.predict.compact_nodes import Predictor
from engine.kernels.predict.smoothing import Smoothing
from engine.models.calibration import fit_link
from engine.run import Run
from engine.trees.growing import Grown
from engine.trees.sample import Sample, pick_rows
from engine.trees.scoring import score_out_of_bag
from engine.trees.smoothing import MOST_CLASSES_SMOOTHED, fit_smoothing, no_smoothing, smooth

_LEAST_ROWS, _LEAST_COVERAGE = 40, 0.9
_MOST_ROWS, _MOST_SHARES = 8_192, 100_000  # more would cost time, and tell little more about so few numbers


def covered_part(table: Ranked, left_out: Bytes) -> Ranked:
    """With only those `rows` that some tree left out."""
    covered = np.unpackbits(np.bitwise_or.reduce(left_out), count=len(table.targets), bitorder="little")
    return table._replace(rows=table.rows[covered[table.rows] > 0])


def can_calibrate(table: Ranked, left_out: Bytes, expected_share: float = 1.0) -> bool:
    """Only on enough rows, and only if they have nearly the share of the table's weight that is expected."""
    rows, whole = covered_part(table, left_out).rows, table.weights[table.rows].sum()
    is_enough = len(rows) >= _LEAST_ROWS and table.n_classes != 1
    return bool(is_enough and table.weights[rows].sum() >= _LEAST_COVERAGE * expected_share * whole)


class Calibrated(NamedTuple):
    predictor: Predictor
    smoothing: Smoothing | None = None
    shifts: Floats | None = None  # which scoring needs, since smoothing has seen some of the rows


def calibrate(
    data: Dataset, table: Ranked, grown: Grown, predictor: Predictor, seed: int, run: Run
) -> Calibrated:
    chosen, weights = choose_rows(table, seed)
    sample, found = pick_rows(data.matrix, table.targets, grown.left_out, chosen), Calibrated(predictor)
    if table.n_classes <= MOST_CLASSES_SMOOTHED:
        found = smooth_on(data, chosen, sample, weights, table, grown, predictor)
    if not table.n_classes:
        targets = table.targets[table.rows]
        link = np.array([targets.min(), targets.max()])
    else:
        shifts = None if found.shifts is None else found.shifts[chosen]
        scores = score_out_of_bag(
            found.predictor,
            sample.left_out,
            sample.matrix,
            sample.targets,
            table.n_classes,
            run,
            True,
            shifts,
        )
        assert scores.shares is not None
        link = fit_link(scores.shares, sample.targets[scores.covered], weights[scores.covered])
    return found._replace(predictor=found.predictor._replace(link=link))


def smooth_on(
    data: Dataset,
    chosen: Int32s,
    sample: Sample,
    weights: Floats,
    table: Ranked,
    grown: Grown,
    predictor: Predictor,
) -> Calibrated:
    """`sample` holds the `chosen` rows."""
    outputs = _outputs(sample.targets, table.n_classes)
    means = np.average(outputs - outputs[0], axis=0, weights=weights) + outputs[0]
    start = no_smoothing(means, float(table.weights[table.rows].mean()), grown.gains)
    groups = (chosen if data.groups is None else data.groups.values[chosen]).astype(np.int64)
    shifts = np.zeros((len(table.targets), len(means)))
    smoothing, shifts[chosen] = fit_smoothing(grown.trees, predictor, start, sample, outputs, weights, groups)
    return Calibrated(smooth(grown.trees, predictor, smoothing), smoothing, shifts)


def _outputs(targets: Floats, n_classes: int) -> Floats:
    """What `Smoothing.means` are the means of."""
    if n_classes <= 2:
        return targets[:, None]
    return np.eye(n_classes)[targets.astype(np.intp)]


def choose_rows(table: Ranked, seed: int) -> tuple[Int32s, Floats]:
    """Some rows, with all of a rare class among them, and weights that let them stand for the rest."""
    rows, n_classes = table.rows, max(table.n_classes, 1)
    labels = table.targets[rows].astype(np.intp) if table.n_classes else np.zeros(len(rows), np.intp)
    counts, size = np.bincount(labels), max(min(_MOST_ROWS, _MOST_SHARES // n_classes), 4 * n_classes)
    chances = np.minimum(np.maximum(size / n_classes / np.maximum(counts, 1), size / len(rows)), 1)[labels]
    is_chosen = np.random.default_rng(seed).random(len(rows)) < chances
    weights = table.weights[rows[is_chosen]] / chances[is_chosen]
    # The priors are set against rows of weight 1.
    return rows[is_chosen], weights * (chances.max() / table.weights[rows].mean())
