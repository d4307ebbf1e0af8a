"""Finds the header where it comes again, as in files that were joined or printed in pages."""

import numpy as np

from engine.arrays import Indexes
from engine.data.rows.framing import COLUMNS_SEEN, is_number
from engine.data.tables.cells import NO_ROWS
from engine.data.tables.names import PADDING, tidy
from engine.data.tables.table import Sheet, Table
from engine.errors import DataError, Place

_AROUND = PADDING + '"'  # a quote after the second file's byte-order mark is part of the cell


def repeated_headers(table: Table, sheet: Sheet) -> Indexes:
    """One name alone, or names that are numbers, may as well be data."""
    names = {
        at: name for at, name in enumerate(sheet.header[:COLUMNS_SEEN]) if tidy(name) and not is_number(name)
    }
    if len(names) < 2 or (last := table.cells(max(names)).text) is None:
        return NO_ROWS
    spellings = {
        spell(name) for name in names.values() for spell in (str, tidy, str.lower, str.upper, str.title)
    }
    rows = np.flatnonzero(last.is_in(list(spellings)).fill_null(False).to_numpy())
    known = [_plain(name) for name in sheet.header]
    in_order = np.ones(table.n_rows if len(rows) else 0, np.bool_)
    for at in names:
        if not len(rows) or (text := table.cells(at).text) is None:
            return NO_ROWS
        cells = text.gather(rows).str.strip_chars(_AROUND).str.to_lowercase()
        in_order[rows] &= (cells == known[at]).fill_null(False).to_numpy()
        rows = rows[cells.is_in(known).fill_null(False).to_numpy()]
    for row in rows[~in_order[rows]][:1].tolist():
        if len({_plain(table.cells(at)[row]) for at in names}) == len(names):
            message = f"Row {row + 1} is the header again, in another order. Order the parts' columns alike."
            raise DataError(message, [Place(message, row=row + 1)])
    return rows[in_order[rows]]


def _plain(name: str) -> str:
    return name.strip(_AROUND).lower()
