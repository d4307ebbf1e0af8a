"""Decides what one training column is, from all of its rows."""

import datetime as dt
import re
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from engine.arrays import Floats
from engine.data.parse.categories import learn_categories
from engine.data.parse.dates import (
    DAY,
    EPOCH,
    Order,
    may_hold_moments,
    read_dates,
    read_times,
    require_dates,
    require_times,
)
from engine.data.parse.numbers import holds_codes, read_numbers, require_numbers
from engine.data.parse.style import Parsed, Style
from engine.data.schema import Column, ColumnType
from engine.data.tables.cells import Cells
from engine.data.tables.names import fold
from engine.data.wording import quote

Told = Literal["categorical", "numeric"] | None

_INDEX_NAME = re.compile(r"unnamed: \d+|index|rownames|id|__index_level_\d+__|")
_SHORT_DATE = re.compile(r"\s*\d\d[-/.]\d\d?[-/.]\d\d(?!\d)")  # its year may as well come first
_CLEAR_SHARE = 0.9  # of cells that must fit a type for the others to count as slips
_FEW_VALUES = 12
_ROWS_TO_JUDGE_TEXT = 50
_MOST_DISTINCT_TEXT = 0.95
_OR_CATEGORIES = " To read the column as categories, name it in `categorical`."
_KEEP = "To keep it, name it in `categorical` or `numeric`."


class Learnt(NamedTuple):
    column: Column
    values: Floats


def learn_column(cells: Cells, told: Told, style: Style) -> Learnt | None:
    """The column's meaning and values, or None, with a warning, if it is to be left out."""
    if told == "categorical":
        return _as_categories(cells, style)
    if told == "numeric":
        return _as_amounts(
            cells, "numeric", require_numbers(cells, read_numbers(cells, style, booleans=True))
        )
    if _INDEX_NAME.fullmatch(fold(cells.name)) and cells.count_distinct() == len(cells) > 1:
        style.warnings.append(f"Left out column {quote(cells.name)}, which is a row index. {_KEEP}")
        return None
    learnt = _by_date_format(cells, style) or _by_content(cells, style)
    if learnt and learnt.column.low is None and learnt.column.categories in (None, [None]):
        style.warnings.append(f"Left out column {quote(cells.name)}, which has no values.")
        return None
    return learnt


def is_mistyped_numbers(cells: Cells, parsed: Parsed) -> bool:
    """Whether text among numbers is a slip, unlike the 3+ of a column of 0, 1, 2 and 3+."""
    if parsed.share < _CLEAR_SHARE or holds_codes(cells, parsed):
        return False
    return cells.count_distinct() > min(_FEW_VALUES, len(cells) / 2)


def _by_date_format(cells: Cells, style: Style) -> Learnt | None:
    """A pattern comes before numbers, since it may describe 20240131."""
    if style.date_format is None or len(
        read_dates(cells.take(np.arange(min(len(cells), 100))), style).parsed.stray
    ):
        return None
    return _as_dates(cells, style)


def _by_content(cells: Cells, style: Style) -> Learnt | None:
    trial = replace(style, warnings=[])
    parsed = read_numbers(cells, trial)
    if len(parsed.stray):
        is_numeric = is_mistyped_numbers(cells, parsed)
    else:
        is_numeric = not np.isnan(parsed.values).all() and not holds_codes(cells, parsed)
    if is_numeric:
        style.warnings.extend(trial.warnings)
        return _as_amounts(cells, "numeric", require_numbers(cells, parsed, _OR_CATEGORIES))
    if may_hold_moments(cells) and (moments := _as_dates(cells, style) or _as_times(cells, style)):
        return moments
    if len(parsed.stray) and parsed.share >= 0.5:
        _note_mixture(cells, parsed, "numbers", style)
    if _is_free_text(cells):
        style.warnings.append(
            f"Left out column {quote(cells.name)}, whose text differs in nearly every row. {_KEEP}"
        )
        return None
    return _as_categories(cells, style)


def _is_free_text(cells: Cells) -> bool:
    n_filled = sum(len(part) - part.null_count() for part in cells.parts)
    return n_filled >= _ROWS_TO_JUDGE_TEXT and cells.count_distinct() > _MOST_DISTINCT_TEXT * n_filled


def _as_dates(cells: Cells, style: Style) -> Learnt | None:
    dates = read_dates(cells, style)
    if not _fits(cells, dates.parsed, "dates", style):
        return None
    values = require_dates(cells, dates, _OR_CATEGORIES)
    if style.date_format is None:
        _note_short_years(cells, values, style)
    return _as_amounts(
        cells, "datetime" if (np.floor(values / DAY) * DAY < values).any() else "date", values, dates.order
    )


def _note_short_years(cells: Cells, values: Floats, style: Style) -> None:
    row = int(np.isnan(values).argmin())
    if _SHORT_DATE.match(str(cells[row])):
        day = (EPOCH + dt.timedelta(seconds=values[row])).date()
        style.warnings.append(
            f"{quote(cells[row])} in column {quote(cells.name)} was read as {day}. If not, set `date_format`."
        )


def _as_times(cells: Cells, style: Style) -> Learnt | None:
    times = read_times(cells, style)
    if not _fits(cells, times, "times", style):
        return None
    return _as_amounts(cells, "time", require_times(cells, times, _OR_CATEGORIES))


def _fits(cells: Cells, parsed: Parsed, kind: str, style: Style) -> bool:
    if 0.5 <= parsed.share < _CLEAR_SHARE:
        _note_mixture(cells, parsed, kind, style)
    return parsed.share >= _CLEAR_SHARE and not np.isnan(parsed.values).all()


def _note_mixture(cells: Cells, parsed: Parsed, kind: str, style: Style) -> None:
    style.warnings.append(
        f"Column {quote(cells.name)} holds mostly {kind}, but was read as text because of cells such as "
        f"{quote(cells[parsed.stray[0]])} in row {cells.numbers_of(parsed.stray[:1])[0]}. "
        "If they mean 'unknown', list them in `missing_values`."
    )


def _as_categories(cells: Cells, style: Style) -> Learnt:
    categories, codes = learn_categories(cells, style)
    return Learnt(Column(name=cells.name, type="categorical", categories=categories), codes)


def _as_amounts(cells: Cells, kind: ColumnType, values: Floats, order: Order | None = None) -> Learnt:
    return Learnt(
        ranged_column(cells.name, kind, np.fmin.reduce(values), np.fmax.reduce(values), order), values
    )


def ranged_column(name: str, kind: ColumnType, low: float, high: float, order: Order | None = None) -> Column:
    if low != low:
        return Column(name=name, type=kind)
    return Column(name=name, type=kind, low=low, high=high, date_order=order)
