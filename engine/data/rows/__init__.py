"""Rows of a text file or a workbook that are not data."""

from engine.data.rows.framing import are_surely_data
from engine.data.rows.selection import rows_to_learn_from, rows_to_predict

__all__ = ["are_surely_data", "rows_to_learn_from", "rows_to_predict"]
