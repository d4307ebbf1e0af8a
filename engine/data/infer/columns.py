"""Decides what one training column is, from all of its rows."""

import re
from typing import Any, Literal, NamedTuple

import numpy as np

from engine.arrays import Floats
from engine.data.infer.centuries import find_century, note_short_years
from engine.data.infer.lookalikes import describe_lookalike
from engine.data.infer.notation import find_notation
from engine.data.parse.categories import learn_categories
from engine.data.parse.dates import DAY, read_dates, read_times, require_dates, require_times
from engine.data.parse.numbers import holds_codes, read_numbers
from engine.data.parse.quantities import Notation, read_quantities, require_quantities
from engine.data.parse.style import Parsed, Style
from engine.data.schema import Column, ColumnType
from engine.data.tables.cells import Cells
from engine.data.wording import quote

Told = Literal["categorical", "numeric"] | None

_CLEAR_SHARE = 0.9  # of cells that must fit a type for the others to count as slips
_FEW_VALUES = 12
_ROWS_TO_JUDGE_TEXT = 50
_MOST_DISTINCT_TEXT = 0.95
_MAY_BE_MOMENT = re.compile(r"[0-9](?:[-/.:, ]|[0-9]{3}|[apAP][mM])")
_OR_CATEGORIES = " To read the column as categories, name it in `categorical`."


class Learnt(NamedTuple):
    column: Column
    values: Floats


class _Misfit(NamedTuple):
    """A reading that too many cells do not fit."""

    kind: str
    parsed: Parsed


def learn_column(cells: Cells, told: Told, style: Style) -> Learnt | None:
    """The column's meaning and values, or None, with a warning, if it is to be left out."""
    if told == "categorical":
        return _as_categories(cells, style)
    if told == "numeric":
        notation = find_notation(cells, insist=True)
        return _as_numbers(cells, read_quantities(cells, notation, style, booleans=True), notation, style)
    learnt = _by_content(cells, style)
    if learnt and learnt.column.low is None and learnt.column.categories in (None, [None]):
        style.warnings.append(f"Left out column {quote(cells.name)}, which has no values.")
        return None
    return learnt


def is_mistyped_numbers(cells: Cells, parsed: Parsed) -> bool:
    """Whether text among numbers is a slip, unlike the 3+ of a column of 0, 1, 2 and 3+."""
    if parsed.share < _CLEAR_SHARE or holds_codes(cells, parsed):
        return False
    return cells.count_distinct() > min(_FEW_VALUES, len(cells) / 2)


def _by_content(cells: Cells, style: Style) -> Learnt | None:
    misfits, n_warnings = [], len(style.warnings)
    for attempt in _try_date_format, _try_numbers, _try_dates, _try_quantities, _try_times:
        found = attempt(cells, style)
        if isinstance(found, Learnt):
            return found
        del style.warnings[n_warnings:]  # they are about a reading that was not taken
        if found and len(found.parsed.stray) and found.parsed.share >= 0.5:
            misfits.append(found)
    return _as_text(cells, max(misfits, key=lambda misfit: misfit.parsed.share, default=None), style)


def _try_date_format(cells: Cells, style: Style) -> Learnt | _Misfit | None:
    """A pattern comes before numbers, since it may describe 20240131."""
    if style.date_format is None:
        return None
    first = cells.take(np.arange(min(len(cells), 100)))
    return None if len(read_dates(first, style).parsed.stray) else _as_dates(cells, style)


def _try_numbers(cells: Cells, style: Style) -> Learnt | _Misfit:
    parsed = read_numbers(cells, style)
    if not _are_numbers(cells, parsed):
        return _Misfit("numbers", parsed)
    return _as_numbers(cells, parsed, find_notation(cells) if cells.are_durations else None, style)


def _try_quantities(cells: Cells, style: Style) -> Learnt | _Misfit | None:
    if (notation := find_notation(cells)) is None:
        return None
    parsed = read_quantities(cells, notation, style)
    if not _are_numbers(cells, parsed):
        return _Misfit("durations" if notation.clock else "numbers", parsed)
    return _as_numbers(cells, parsed, notation, style)


def _try_dates(cells: Cells, style: Style) -> Learnt | _Misfit | None:
    return _as_dates(cells, style) if _may_hold_moments(cells) and not _holds_seasons(cells) else None


def _try_times(cells: Cells, style: Style) -> Learnt | _Misfit | None:
    if not _may_hold_moments(cells):
        return None
    times = read_times(cells, style)
    if not _fits(times):
        return _Misfit("times", times)
    return _as_amounts(cells, "time", require_times(cells, times, _OR_CATEGORIES))


def _are_numbers(cells: Cells, parsed: Parsed) -> bool:
    if len(parsed.stray):
        return is_mistyped_numbers(cells, parsed)
    return parsed.has_values and not holds_codes(cells, parsed)


def _fits(parsed: Parsed) -> bool:
    return parsed.share >= _CLEAR_SHARE and parsed.has_values


def _may_hold_moments(cells: Cells) -> bool:
    """A quick look that spares most columns of text the full rules."""
    return _MAY_BE_MOMENT.search("\n".join(cells.some_texts)) is not None


def _holds_seasons(cells: Cells) -> bool:
    """Whether 2011-12 is one of a series with 2012-13, and not December."""
    seen = [re.fullmatch(r"\d\d(\d\d)[-/](\d\d)", cell) for cell in set(cells.some_texts)]
    steps = {(found[1], (int(found[2]) - int(found[1])) % 100) for found in seen if found}
    return len(steps) > 1 and all(step == 1 for _, step in steps)


def _as_numbers(cells: Cells, parsed: Parsed, notation: Notation | None, style: Style) -> Learnt:
    values = require_quantities(cells, parsed, notation, _OR_CATEGORIES)
    if notation and cells.text is not None:
        row = int(np.isnan(values).argmin())
        reading = "durations in seconds" if notation.clock else f"numbers in {quote(notation.unit)}"
        style.warnings.append(
            f"Column {quote(cells.name)} was read as {reading}: {quote(cells[row])} is {values[row]:.10g}."
        )
    return _as_amounts(cells, "numeric", values, notation=notation)


def _as_dates(cells: Cells, style: Style) -> Learnt | _Misfit:
    dates = read_dates(cells, style)
    if not _fits(dates.parsed):
        return _Misfit("dates", dates.parsed)
    if first_year := find_century(cells, dates.parsed.values, style):
        dates = read_dates(cells, style, first_year=first_year)
    values = require_dates(cells, dates, _OR_CATEGORIES)
    note_short_years(cells, values, style)
    kind: ColumnType = "datetime" if (np.floor(values / DAY) * DAY < values).any() else "date"
    return _as_amounts(cells, kind, values, date_order=dates.order, first_year=first_year)


def _as_text(cells: Cells, misfit: _Misfit | None, style: Style) -> Learnt | None:
    name = quote(cells.name)
    doubt = _describe_misfit(cells, misfit) if misfit else describe_lookalike(cells)
    if _is_free_text(cells):
        remedy = doubt or "To keep it, name it in `categorical`."
        style.warnings.append(f"Left out column {name}, whose text differs in nearly every row. {remedy}")
        return None
    if doubt:
        style.warnings.append(
            f"Column {name} was read as categories. {doubt} If they are categories, name it in `categorical`."
        )
    return _as_categories(cells, style)


def _is_free_text(cells: Cells) -> bool:
    n_filled = sum(len(part) - part.null_count() for part in cells.parts)
    return n_filled >= _ROWS_TO_JUDGE_TEXT and cells.count_distinct() > _MOST_DISTINCT_TEXT * n_filled


def _describe_misfit(cells: Cells, misfit: _Misfit) -> str:
    rows = misfit.parsed.stray[:1]
    return (
        f"It holds mostly {misfit.kind}, but also cells such as {quote(cells[rows[0]])} in row "
        f"{cells.numbers_of(rows)[0]}. If those mean 'unknown', list them in `missing_values`."
    )


def _as_categories(cells: Cells, style: Style) -> Learnt:
    categories, codes = learn_categories(cells, style)
    return Learnt(Column(name=cells.name, type="categorical", categories=categories, by_value=True), codes)


def _as_amounts(cells: Cells, kind: ColumnType, values: Floats, **reading: Any) -> Learnt:
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    return Learnt(ranged_column(cells.name, kind, low, high, **reading), values)


def ranged_column(name: str, kind: ColumnType, low: float, high: float, **reading: Any) -> Column:
    if low != low:
        return Column(name=name, type=kind)
    return Column(name=name, type=kind, low=low, high=high, **reading)
