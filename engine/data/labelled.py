"""Steps that training and evaluation share, since both take rows with labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from engine.arrays import Floats
from engine.data.tables.cells import Cells
from engine.data.tables.table import Table
from engine.data.wording import some_rows
from engine.errors import DataError

GivenLabels = Sequence[Any] | NDArray[Any] | pl.Series


def given_labels(labels: GivenLabels, table: Table) -> Cells:
    if isinstance(labels, str | bytes | dict | set) or not hasattr(labels, "__len__"):
        raise DataError("`labels` must be a list with one label for each row.")
    cells = Cells.of("labels", labels if isinstance(labels, Sequence | pl.Series) else np.asarray(labels))
    if len(cells) != table.n_rows:
        raise DataError(f"There are {len(cells):,} labels for {table.n_rows:,} rows. Send one for each row.")
    return cells


def require_rows(table: Table) -> Table:
    if not table.n_rows:
        raise DataError("The table has no rows of data.")
    return table


def drop_unlabelled(table: Table, targets: Floats, warnings: list[str]) -> tuple[Table, Floats]:
    unlabelled = np.flatnonzero(np.isnan(targets))
    if not len(unlabelled):
        return table, targets
    if len(unlabelled) == len(targets):
        raise DataError("No row has a label: the target is empty or missing throughout.")
    count = f"{len(unlabelled):,} row{'s' if len(unlabelled) > 1 else ''}"
    warnings.append(f"Left out {count} without a label: {some_rows(table.numbers_of(unlabelled))}.")
    return table.without(unlabelled), np.delete(targets, unlabelled)
