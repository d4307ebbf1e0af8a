"""Rows with more or fewer cells than the header."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from engine.arrays import Indexes
from engine.data.parse.numbers import read_numbers
from engine.data.parse.style import Style
from engine.data.rows.framing import COLUMNS_SEEN
from engine.data.tables.cells import Cells
from engine.data.tables.table import Sheet, Table
from engine.data.wording import quote, some, some_rows
from engine.errors import MAX_PLACES, DataError, Place

_FEW_VALUES = 12
_THOUSANDS = re.compile(r"\W{0,2}[1-9]\d{0,2},\d{3}(?:\.\d+)?")

# A ragged row's cell in one column, counted from the left and from the right.
Readings = Sequence[tuple[str | None, str | None]]


def ragged_error(table: Table, rows: Indexes, cost: str = "") -> DataError:
    numbers = table.n_earlier + rows + 1
    message = (
        f"The header names {len(table.names)} columns, but {some_rows(numbers)} "
        f"{'have' if len(rows) > 1 else 'has'} more or fewer cells. {cost}"
        "Put quotes around cells that hold the delimiter, or set `delimiter` or `header_row`."
    )
    detail = "The row has more or fewer cells than the header."
    return DataError(message, [Place(detail, row=row) for row in numbers[:MAX_PLACES].tolist()])


def refuse_telling_loss(table: Table, sheet: Sheet, kept: Table, ragged: Indexes) -> None:
    """A few slips may go, but not a fifth of the table, nor most rows of one class or category."""
    if len(ragged) < 2:
        return
    if len(ragged) > table.n_rows / 5:
        raise ragged_error(table, ragged)
    places = np.searchsorted(sheet.ragged_rows, ragged).tolist()
    for at in sorted({*range(len(table.names))[:COLUMNS_SEEN], len(table.names) - 1}):
        cells, right = kept.cells(at), sheet.from_the_right(at)
        left = table.cells(at).parts[0].gather(ragged).to_list()
        readings = [(cell, right[place]) for cell, place in zip(left, places, strict=True)]
        if lost := _lost_values(cells, readings):
            raise ragged_error(
                table, ragged, f"Without them, the rows that hold {some(lost)} would be lost. "
            )
        if sheet.delimiter == "," and _are_thousands(cells, readings):
            raise ragged_error(
                table, ragged, f"They seem to be those where {quote(cells.name)} has thousands. "
            )


def _are_thousands(kept: Cells, readings: Readings) -> bool:
    """Whether the comma of 1,200 made every one of the rows ragged, and left only the small numbers."""
    if not all(_THOUSANDS.fullmatch(f"{left},{right}") for left, right in readings):
        return False
    return bool(np.fmax.reduce(abs(read_numbers(kept, Style()).values), initial=0) < 1_000)


def _lost_values(kept: Cells, readings: Readings) -> list[str]:
    """Values that lie mostly in ragged rows. Of a row's two readings, the commoner in the column counts."""
    if kept.count_distinct() > min(len(kept) / 2, max(_FEW_VALUES, len(kept) / 20)):
        return []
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
