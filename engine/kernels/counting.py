"""Count rows for drift: how many values of each column lie at or below its marks, or equal them.

    counts:  ROWS | ANSWERS | CONFIDENCE | a line for each column | a line for the answers | each class
    a line:  ABSENT | UNSEEN | a count for each mark

`marks` has the same lines. Its ABSENT slot holds the code of the missing category, and NaN ends a line.
Values are compared in float32, which is twice as quick, and the same for a client that sends float32.
"""

import numpy as np

from engine.arrays import Floats, Int32s, Singles
from engine.kernels.jit import kernel, subroutine

ROWS, ANSWERS, CONFIDENCE, FIRST_LINE = range(4)
ABSENT, UNSEEN, FIRST_MARK = range(3)
_COMMON_SHARE = 0.05


@kernel
def mark_numbers(ordered: Singles, levels: Floats, marks: Singles) -> None:
    """Mark each line of `ordered`, which ascends to its NaNs, at these quantiles."""
    for line in range(len(ordered)):
        known = ordered[line, : np.searchsorted(ordered[line], np.float32(np.inf))]
        slot, last = FIRST_MARK, np.float32(-np.inf)
        for level in levels[: len(levels) if len(known) else 0]:
            cut = known[int(level * len(known))]
            n_equal = np.searchsorted(known, cut, side="right") - np.searchsorted(known, cut)
            # A common value is marked on both sides, so that a move from it shows in either direction.
            below = np.nextafter(cut, np.float32(-np.inf)) if n_equal > _COMMON_SHARE * len(known) else cut
            for mark in below, cut:
                if mark > last:
                    marks[line, slot], slot, last = mark, slot + 1, mark


@subroutine
def _count_line(values: Singles, marks: Singles, are_codes: bool, line: Floats) -> None:
    """A pass for each mark is quicker than a search for each value, since it runs on whole vectors."""
    missing_code, found = marks[ABSENT], np.int32(0)
    for at in range(len(values)):
        found = np.int32(found + (np.isnan(values[at]) | (values[at] == missing_code)))
    line[ABSENT] += found
    for slot in range(FIRST_MARK, len(marks)):
        mark, found = marks[slot], np.int32(0)
        if np.isnan(mark):
            break
        if are_codes:
            for at in range(len(values)):
                found = np.int32(found + (values[at] == mark))
        else:
            for at in range(len(values)):
                found = np.int32(found + (values[at] <= mark))
        line[slot] += found


@subroutine
def _count_feature(
    block: Floats, feature: int, marks: Singles, are_codes: bool, scratch: Singles, line: Floats
) -> None:
    for row in range(len(block)):
        scratch[row] = block[row, feature]
    _count_line(scratch[: len(block)], marks, are_codes, line)


@subroutine
def _count_winners(shares: Floats, counts: Floats) -> None:
    first_class, confidence = len(counts) - shares.shape[1], 0.0
    for row in range(len(shares)):
        winner, most = 0, shares[row, 0]
        for index in range(1, shares.shape[1]):
            winner = index if shares[row, index] > most else winner
            most = max(most, shares[row, index])
        counts[first_class + winner] += 1
        confidence += most
    counts[CONFIDENCE] += confidence


@kernel
def count_rows(
    matrix: Floats, answers: Floats, columns: Int32s, marks: Singles, scratch: Singles, counts: Floats
) -> None:
    """Add to `counts`. `columns` has each column's feature, and whether it holds codes.

    `answers` are rows x classes, or one column of numbers. There may be none.
    """
    width, step = marks.shape[1], len(scratch)
    for start in range(0, len(matrix), step):
        block = matrix[start : start + step]
        for index in range(len(columns)):
            line = counts[FIRST_LINE + index * width :]
            _count_feature(block, columns[index, 0], marks[index], columns[index, 1] != 0, scratch, line)
    if len(counts) > FIRST_LINE + marks.size:
        _count_winners(answers, counts)
    else:
        line = counts[FIRST_LINE + len(columns) * width :]
        for start in range(0, len(answers), step):
            _count_feature(answers[start : start + step], 0, marks[len(columns)], False, scratch, line)
    counts[ROWS] += len(matrix)
    counts[ANSWERS] += len(answers)
