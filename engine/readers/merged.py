"""Merged cells of a workbook, whose value is stored only in the first."""

from collections.abc import Sequence
from typing import Any

from engine.errors import DataError
from engine.limits import Limits
from engine.readers.guards.sizes import check_bytes
from engine.readers.header import Row, count_names, has_numbers, n_filled

Grid = list[list[Any]]
Merge = tuple[tuple[int, int], tuple[int, int]]  # the row and column of its first cell, and of its last


def within(merges: Sequence[Merge], grid: Grid) -> list[Merge]:
    """The merged cells, cut to the grid."""
    bottom, right = len(grid) - 1, len(grid[0]) - 1
    cut = [(first, (min(row, bottom), min(column, right))) for first, (row, column) in merges]
    cut = [(first, last) for first, last in cut if first[0] <= last[0] and first[1] <= last[1]]
    if sum((last[0] - first[0] + 1) * (last[1] - first[1] + 1) for first, last in cut) > len(grid) * len(
        grid[0]
    ):
        raise DataError("The workbook is damaged: its merged cells overlap.")
    return cut


def fill_down(grid: Grid, merges: Sequence[Merge], limits: Limits) -> None:
    """A cell merged down one column holds for each of its rows. A wider one is a heading or a note."""
    n_bytes = 0
    for (top, left), (bottom, right) in merges:
        if left == right:
            n_bytes += len(str(grid[top][left])) * (bottom - top)
            check_bytes(n_bytes, limits, "The workbook's text, cell by cell,")
            for row in grid[top + 1 : bottom + 1]:
                row[left] = grid[top][left]


def join_headings(head: list[Row], merges: Sequence[Merge], wanted: set[str]) -> list[Row]:
    """Where a heading spans several columns, make one row of it and the names below it, in their place."""
    head, joined_at = list(head), None
    merges = [merge for merge in merges if merge[0][0] < len(head)]
    for at in range(len(head) - 1):
        upper, lower = _spread(head[at], at, merges), _spread(head[at + 1], at + 1, merges)
        names = [" ".join(dict.fromkeys(filter(None, pair))) for pair in zip(upper, lower, strict=True)]
        is_tied = any(top <= at < bottom for (top, _), (bottom, _) in merges)
        spans = any(top == at and left < right for (top, left), (_, right) in merges)
        # pandas gives the index's name a row of its own below such a header, even if there is no name.
        only_adds = (
            joined_at == at and not any(map(all, zip(upper, lower, strict=True))) and not has_numbers(lower)
        )
        if only_adds or (
            spans
            and _is_heading(upper, lower, is_tied)
            and count_names(names, wanted) >= max(count_names(upper, wanted), count_names(lower, wanted))
        ):
            head[at], head[at + 1] = [""] * len(names), names
            joined_at = None if only_adds else at + 1
    return head


def _spread(row: Row, at: int, merges: Sequence[Merge]) -> list[str]:
    cells = [cell.strip() for cell in row]
    for (top, left), (_, right) in merges:
        if top == at:
            cells[left : right + 1] = [cell or cells[left] for cell in cells[left : right + 1]]
    return cells


def _is_heading(upper: Row, lower: Row, is_tied: bool) -> bool:
    """Unlike a title, it is tied to the names by a merged cell, covers them all, or tells them apart."""
    if len(set(upper) - {""}) < 2 or n_filled(lower) < 2:
        return False
    covers = all(above for above, below in zip(upper, lower, strict=True) if below)
    has_repeats = len(set(lower) - {""}) < n_filled(lower)
    return is_tied or (not has_numbers(lower) and (covers or has_repeats))
