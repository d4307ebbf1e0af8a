"""Leaves out the rows that are not data, and says so."""

from collections.abc import Container
from dataclasses import replace

import numpy as np

from engine.arrays import Indexes
from engine.data.rows.framing import framing_rows
from engine.data.rows.headers import repeated_headers
from engine.data.rows.ragged import ragged_error, refuse_telling_loss
from engine.data.tables.table import Sheet, Table
from engine.data.wording import some_rows


def rows_to_learn_from(table: Table) -> Table:
    if (sheet := table.sheet) is None:
        return table
    skipped, warnings = _not_data(table, sheet, ())
    ragged = np.setdiff1d(sheet.ragged_rows, skipped)
    if len(ragged):
        warnings.append(f"Left out {some_rows(ragged + 1)}, with more or fewer cells than the header.")
    kept = _drop(table, np.concatenate([skipped, ragged, sheet.blank_rows]), warnings)
    refuse_telling_loss(table, sheet, kept, ragged)
    return kept


def rows_to_predict(table: Table, categories: Container[str], keeps_blank: bool) -> Table:
    """Where each row gets an answer, blank rows stay, so that the answers line up.

    A last row that holds one of the model's `categories`, such as the company Total, is data.
    """
    if (sheet := table.sheet) is None:
        return table
    skipped, warnings = _not_data(table, sheet, categories)
    if len(ragged := np.setdiff1d(sheet.ragged_rows, skipped)):
        raise ragged_error(table, ragged)
    if not keeps_blank:
        skipped = np.union1d(skipped, sheet.blank_rows)
    if len(blank := np.setdiff1d(sheet.blank_rows, skipped)):
        warnings.append(
            f"Answered blank {some_rows(table.numbers_of(blank))} too, so that answers line up with the file."
        )
    return _drop(table, skipped, warnings)


def _not_data(table: Table, sheet: Sheet, categories: Container[str]) -> tuple[Indexes, list[str]]:
    headers = repeated_headers(table, sheet)
    framing, warnings = framing_rows(table, sheet, np.union1d(sheet.blank_rows, headers), categories)
    if len(headers):
        warnings.append(f"Skipped {some_rows(table.numbers_of(headers))}, where the header comes again.")
    return np.union1d(framing, headers), warnings


def _drop(table: Table, rows: Indexes, warnings: list[str]) -> Table:
    return replace(table.without(rows), warnings=[*table.warnings, *warnings])
