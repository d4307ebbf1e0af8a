"""Decides the century of two-digit years, so that someone born in 50 is not born in 2050."""

import datetime as dt
import re
from dataclasses import replace

import numpy as np

from engine.arrays import Floats, Indexes
from engine.data.parse.dates import EPOCH, read_dates
from engine.data.parse.style import Style
from engine.data.tables.cells import Cells
from engine.data.wording import quote

# A fixed year and not today's, so that a file always gives the same model.
_LAST_LIKELY_YEAR = 2040
_SHORT_DATE = re.compile(
    r"\s*(?:\d\d?[-/. ]\d\d?[-/.]|\d\d?[-/. ]?[a-z]+[-/. ]?|[a-z]+ \d\d?, )\d\d(?!\d)", re.I
)


def find_century(cells: Cells, seconds: Floats, style: Style) -> int | None:
    """The first of the hundred years that two digits stand for, or None if the usual reading is likely."""
    if _years(np.fmax.reduce(seconds, keepdims=True))[0] <= _LAST_LIKELY_YEAR:
        return None
    earlier = read_dates(cells, replace(style, warnings=[]), first_year=1800).parsed.values
    years = _years(seconds[earlier < seconds])
    if years.max(initial=0) <= _LAST_LIKELY_YEAR:
        return None
    # The years lie on a circle, which is cut where the gap between them is widest.
    present = np.unique(years % 100)
    gaps = np.diff(present, append=present[0] + 100)
    first = int(present[gaps.argmax()] + (gaps.max() + 1) // 2)
    median = first + int(np.median((years - first) % 100))
    return first + (_LAST_LIKELY_YEAR - median) // 100 * 100


def note_short_years(cells: Cells, seconds: Floats, style: Style) -> None:
    """Two digits leave the century open, and without a pattern the year may as well come first."""
    ends = dict.fromkeys(int(find(seconds)) for find in (np.nanargmin, np.nanargmax))
    if short := [row for row in ends if _SHORT_DATE.match(str(cells[row]))]:
        readings = (
            f"{quote(cells[row])} was read as {(EPOCH + dt.timedelta(seconds=seconds[row])).date()}"
            for row in short
        )
        order = "" if style.date_format else " If the order is, set `date_format`."
        style.warnings.append(
            f"In column {quote(cells.name)}, {' and '.join(readings)}. "
            f"If the century is wrong, write years with four digits.{order}"
        )


def _years(seconds: Floats) -> Indexes:
    return seconds.astype(np.int64).astype("datetime64[s]").astype("datetime64[Y]").astype(np.intp) + 1970
