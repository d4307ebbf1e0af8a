"""Summarise a model's training rows, for drift to be judged against."""

import numpy as np

from engine.arrays import Floats, Int64s, Singles, for_kernels
from engine.data import Column, Dataset
from engine.kernels.counting import ABSENT, FIRST_MARK, UNSEEN, mark_numbers
from engine.models.forest import Forest
from engine.models.model import Model
from engine.monitoring.reference import SLOTS, Reference
from engine.options import PredictOptions
from engine.parallel import map_blocks

_LEVELS = np.linspace(0.05, 0.95, (SLOTS - FIRST_MARK) // 2)
_SAMPLED_ROWS, _FEW_ROWS, _MOST_MICROSECONDS = 2_000, 200, 100_000
_CELLS_WORTH_THREADS = 200_000
_LARGEST = float(np.finfo(np.float32).max) / 2


def learn_reference(model: Model, data: Dataset, seed: int) -> Reference:
    """Marks come from a sample of the rows, and counts from them all."""
    schema, matrix = data.schema, data.matrix
    rows = np.random.default_rng(seed).choice(len(matrix), min(len(matrix), _SAMPLED_ROWS), replace=False)
    marks, singletons = np.full((len(schema.columns) + 1, SLOTS), np.nan, np.float32), []
    for line, column, span in zip(marks, schema.columns, schema.spans, strict=False):
        singletons.append(_mark_categories(line, column, matrix[:, span.start]) if column.categories else 0)
    # Dates always move on, so they get no marks.
    numeric = [at for at, column in enumerate(schema.columns) if column.type in ("numeric", "time")]
    marks[numeric] = _marks_for(matrix[rows])[[schema.spans[at].start for at in numeric]]
    outcomes = _outcomes(model, data, rows)
    if not model.classes:
        marks[-1:] = _marks_for(outcomes[:, None])

    reference = Reference(schema, model.summary, marks)

    def count(block: slice) -> Floats:
        reference.count(counts := reference.new_counts(), matrix[block], None)
        return counts

    threads = None if matrix.size > _CELLS_WORTH_THREADS else 1
    reference.counts += sum(map_blocks(count, len(matrix), matrix.shape[1], threads))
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


def _marks_for(values: Floats) -> Singles:
    """A line for each column of `values`."""
    with np.errstate(over="ignore"):
        ordered = np.array(values.T, np.float32, order="C")
    ordered.clip(-_LARGEST, _LARGEST, out=ordered).sort()
    marks = np.full((len(ordered), SLOTS), np.nan, np.float32)
    mark_numbers(ordered, _LEVELS, marks)
    return marks


def _outcomes(model: Model, data: Dataset, rows: Int64s) -> Floats:
    """Numbers or class indexes: out of bag where there is one, since those are like a new row's."""
    if isinstance(model, Forest) and model.sample is not None and model.sample.left_out.any():
        return np.asarray(model.score_sample(model.sample).rows["prediction"], np.float64)
    is_slow = model.effort(len(rows), PredictOptions()) > _MOST_MICROSECONDS
    return model.average(for_kernels(data.matrix[rows[:_FEW_ROWS] if is_slow else rows]), None)[0]
