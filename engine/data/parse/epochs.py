"""Reads numbers in a model's column of dates as time since 1970, as pandas and JavaScript send it."""

import numpy as np

from engine.data.parse.dates import DAY, EARLIEST, LATEST
from engine.data.parse.numbers import read_numbers
from engine.data.parse.style import Parsed, Style
from engine.data.tables.cells import Cells

_MARGIN = 10 * 365 * DAY  # around the training range
_LEAST_SECONDS = 10**8  # 1973: anything less may be a year, or Excel's count of days


def with_epochs(cells: Cells, dates: Parsed, low: float, high: float) -> Parsed:
    """Milliseconds or seconds, where only one of them gives a likely date. Other numbers stay stray."""
    if not len(dates.stray):
        return dates
    numbers = read_numbers(cells.take(dates.stray), Style()).values
    fit_millis, fit_seconds = (
        (low - _MARGIN <= seconds) & (seconds <= high + _MARGIN) for seconds in (numbers / 1_000, numbers)
    )
    is_large = abs(numbers) >= _LEAST_SECONDS
    are_millis = (abs(numbers) >= 1_000 * _LEAST_SECONDS) | (is_large & fit_millis & ~fit_seconds)
    if are_millis.any():  # then so are the small numbers that could be either
        seconds = np.where(are_millis | fit_millis, numbers / 1_000, np.nan)
    else:
        seconds = np.where(is_large & fit_seconds & ~fit_millis, numbers, np.nan)
    is_read = (seconds >= EARLIEST) & (seconds <= LATEST)
    values = dates.values.copy()
    values[dates.stray[is_read]] = seconds[is_read]
    return Parsed(values, dates.stray[~is_read])
