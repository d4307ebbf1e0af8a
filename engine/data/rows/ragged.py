"""Rows with more or fewer cells than the header."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from engine.arrays import Indexes
from engine.data.rows.framing import COLUMNS_SEEN
from engine.data.tables.cells import Cells
from engine.data.tables.table import Sheet, Table
from engine.data.wording import some, some_rows
from engine.errors import MAX_PLACES, DataError, Place

_FEW_VALUES = 12


def ragged_error(table: Table, rows: Indexes, cost: str = "") -> DataError:
    message = (
        f"The header names {len(table.names)} columns, but {some_rows(rows + 1)} "
        f"{'have' if len(rows) > 1 else 'has'} more or fewer cells. {cost}"
        "Put quotes around cells that hold the delimiter, or set `delimiter` or `header_row`."
    )
    detail = "The row has more or fewer cells than the header."
    return DataError(message, [Place(detail, row=int(row) + 1) for row in rows[:MAX_PLACES]])


def refuse_telling_loss(table: Table, sheet: Sheet, kept: Table, ragged: Indexes) -> None:
    """A few slips may go, but not a fifth of the table, nor most rows of one class or category."""
    if len(ragged) < 2:
        return
    if len(ragged) > table.n_rows / 5:
        raise ragged_error(table, ragged)
    places = np.searchsorted(sheet.ragged_rows, ragged).tolist()
    for at in {*range(len(table.names))[:COLUMNS_SEEN], len(table.names) - 1}:
        cells = kept.cells(at)
        if cells.count_distinct() > min(len(cells) / 2, max(_FEW_VALUES, len(cells) / 20)):
            continue
        left, right = table.cells(at).parts[0].gather(ragged).to_list(), sheet.from_the_right(at)
        if lost := _lost_values(
            cells, [(cell, right[place]) for cell, place in zip(left, places, strict=True)]
        ):
            cost = f"Without them, the rows that hold {some(lost)} would be lost. "
            raise ragged_error(table, ragged, cost)


def _lost_values(kept: Cells, readings: Sequence[tuple[str | None, str | None]]) -> list[str]:
    """A ragged row's cell lies at its place from the left or from the right: whichever the column knows."""
    distinct = kept.distinct()
    counts = Counter(dict(zip(distinct.values, distinct.counts, strict=True)))
    lost: Counter[str] = Counter()
    for left, right in readings:
        if left is not None:  # a row that ends before this column had no value to lose
            lost.update(
                cell
                for cell in dict.fromkeys((left, right))
                if cell and counts[cell] == max(counts[left], counts[right])
            )
    return [value for value, count in lost.most_common() if count > max(1, 3 * counts[value])]
