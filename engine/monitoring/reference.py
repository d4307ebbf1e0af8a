"""A model's summary of its training rows, and the counting of other rows in the same way."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from engine.arrays import Floats, Singles, for_kernels
from engine.data import Schema
from engine.kernels.counting import ABSENT, ANSWERS, CONFIDENCE, FIRST_LINE, ROWS, UNSEEN, count_rows
from engine.results import Summary

SLOTS = 22  # in a line of marks or counts
_NO_ANSWERS = np.empty((0, 1))
_BLOCK_ROWS = 256


class Counts(NamedTuple):
    """The parts of an array of counts. Two such arrays add up to that of both sets of rows."""

    n_rows: float
    n_answers: float
    confidence: float  # the sum of each answer's highest probability
    columns: Floats  # a line for each
    numbers: Floats  # one line, of a regression's answers
    classes: Floats  # how often each was the likeliest


class Reference:
    """It holds no trees, so it may outlive its model in memory."""

    def __init__(self, schema: Schema, summary: Summary, marks: Singles) -> None:
        """`marks` are as `kernels.counting` describes them. `counts` start at 0."""
        self.marks, self.names, self.classes = marks, schema.names, schema.target.classes
        self.importance = np.array([summary.importance[name] for name in self.names])
        self.is_calibrated = bool(self.classes and summary.options.get("calibrate"))
        self.are_categories = np.array([column.type == "categorical" for column in schema.columns])
        features = [span.start for span in schema.spans]
        self._columns = np.column_stack([features, self.are_categories]).astype(np.int32)
        self._places = {name: FIRST_LINE + index * SLOTS for index, name in enumerate(self.names)}
        self.counts = self.new_counts()

    def new_counts(self) -> Floats:
        return np.zeros(FIRST_LINE + self.marks.size + len(self.classes or ()))

    def count(self, counts: Floats, matrix: Floats, answers: Floats | None) -> None:
        """Add encoded rows to `counts`. `answers` are their probabilities, or a column of numbers."""
        answers = _NO_ANSWERS if answers is None else for_kernels(answers)
        scratch = np.empty(_BLOCK_ROWS, np.float32)
        count_rows(for_kernels(matrix), answers, self._columns, self.marks, scratch, counts)

    def add_unseen(self, counts: Floats, unseen: Mapping[str, int]) -> None:
        """So many of a column's NaNs, which `count` took for missing, were new categories."""
        for name, n_rows in unseen.items():
            counts[self._places[name] + UNSEEN] += n_rows

    def split(self, counts: Floats) -> Counts:
        """The arrays are views of `counts`."""
        end = FIRST_LINE + self.marks.size
        lines = counts[FIRST_LINE:end].reshape(-1, SLOTS)
        return Counts(counts[ROWS], counts[ANSWERS], counts[CONFIDENCE], lines[:-1], lines[-1:], counts[end:])


def n_missing(lines: Floats) -> Floats:
    return lines[:, ABSENT] - lines[:, UNSEEN]
