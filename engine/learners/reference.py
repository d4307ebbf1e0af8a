"""Summarise a model's training rows, for drift to be judged against."""

import numpy as np

from engine.arrays import Floats, Int64s, Singles, for_kernels
from engine.data import Column, Dataset
from engine.kernels.counting import ABSENT, FIRST_MARK, UNSEEN
from engine.models.forest import Forest
from engine.models.model import Model
from engine.monitoring.reference import SLOTS, Reference
from engine.options import PredictOptions

_LEVELS = np.linspace(0.05, 0.95, (SLOTS - FIRST_MARK) // 2)
_COMMON_SHARE = 0.05
_SAMPLED_ROWS, _FEW_ROWS, _MOST_MICROSECONDS = 2_000, 200, 100_000
_BLOCK_CELLS = 2**18
_LARGEST = float(np.finfo(np.float32).max) / 2


def learn_reference(model: Model, data: Dataset, seed: int) -> Reference:
    """Marks come from a sample of the rows, and counts from them all."""
    schema, matrix = data.schema, data.matrix
    rows = np.random.default_rng(seed).choice(len(matrix), min(len(matrix), _SAMPLED_ROWS), replace=False)
    marks, singletons = np.full((len(schema.columns) + 1, SLOTS), np.nan, np.float32), []
    for line, column, span in zip(marks, schema.columns, schema.spans, strict=False):
        singletons.append(_mark_categories(line, column, matrix[:, span.start]) if column.categories else 0)
        if column.type in ("numeric", "time"):  # dates always move on, so they get no marks
            _mark_numbers(line, matrix[rows, span.start])
    outcomes = _outcomes(model, data, rows)
    if not model.classes:
        _mark_numbers(marks[-1], outcomes)

    reference = Reference(schema, model.summary, marks)
    step = max(1, _BLOCK_CELLS // matrix.shape[1])
    for start in range(0, len(matrix), step):
        reference.count(reference.counts, matrix[start : start + step], None)
    answers = outcomes[:, None] == np.arange(len(model.classes)) if model.classes else outcomes[:, None]
    reference.count(reference.counts, matrix[:0], answers)
    # A category that only one row has would be unseen had that row been held out (Good and Turing).
    lines = reference.split(reference.counts).columns
    lines[:, ABSENT] += singletons
    lines[:, UNSEEN] = singletons
    return reference


def _mark_categories(line: Singles, column: Column, codes: Floats) -> int:
    """Mark the commonest, and return the number of those that only one row has."""
    categories = column.categories or []
    sizes = np.bincount(codes[~np.isnan(codes)].astype(np.intp), minlength=len(categories))
    if None in categories:
        line[ABSENT] = missing = categories.index(None)
        sizes[missing] = 0
    commonest = np.argsort(-sizes, kind="stable")[: min(SLOTS - FIRST_MARK, int((sizes > 1).sum()))]
    line[FIRST_MARK : FIRST_MARK + len(commonest)] = commonest
    return int((sizes == 1).sum())


def _mark_numbers(line: Singles, values: Floats) -> None:
    known = np.sort(np.clip(values[~np.isnan(values)].astype(float), -_LARGEST, _LARGEST).astype(np.float32))
    if len(known):
        cuts = known[(_LEVELS * len(known)).astype(int)]
        # A common value is marked on both sides, so that a move from it shows in either direction.
        is_common = known.searchsorted(cuts, "right") - known.searchsorted(cuts) > _COMMON_SHARE * len(known)
        cuts = np.union1d(cuts, np.nextafter(cuts[is_common], np.float32(-np.inf)))
        line[FIRST_MARK : FIRST_MARK + len(cuts)] = cuts


def _outcomes(model: Model, data: Dataset, rows: Int64s) -> Floats:
    """Numbers or class indexes: out of bag where there is one, since those are like a new row's."""
    if isinstance(model, Forest) and model.sample is not None and model.sample.left_out.any():
        return np.asarray(model.score_sample(model.sample).rows["prediction"], np.float64)
    is_slow = model.effort(len(rows), PredictOptions()) > _MOST_MICROSECONDS
    return model.average(for_kernels(data.matrix[rows[:_FEW_ROWS] if is_slow else rows]), None)[0]
