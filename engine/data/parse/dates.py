"""Reads cells as dates, in seconds since 1970 (UTC), or as times, in seconds since midnight."""

import datetime as dt
import re
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from engine.arrays import Floats, Indexes
from engine.data.parse.categories import written
from engine.data.parse.date_layouts import DATE_LAYOUTS, TIME_LAYOUTS, rewritten
from engine.data.parse.style import Parsed, Style
from engine.data.tables.cells import NO_ROWS, Cells, Factors
from engine.data.tables.names import PADDING
from engine.data.wording import quote
from engine.errors import OptionError

DAY = 86_400
EPOCH = dt.datetime(1970, 1, 1)
EARLIEST, LATEST = -62_135_596_800, 253_402_300_799  # the years 1 to 9999
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)

Order = Literal["day_first", "month_first"]

_POSIX_FIRST_YEAR = 1969  # of the hundred that two digits stand for
_MONTH_NUMBERS = {"sept": 9} | {
    name.lower()[:length]: number for number, name in enumerate(MONTHS, 1) for length in (3, None)
}
_TIME = (
    r"(?<hour>[0-9]{1,2}):(?<minute>[0-9]{2})(?::(?<second>[0-9]{2})(?:[.,](?<fraction>[0-9]{1,9}))?)?"
    r"\s?(?<half>[ap]m)?"
)
_ZONE = r" ?(?:z|utc|gmt|(?<zone_sign>[+-])(?<zone_hour>[0-9]{2}):?(?<zone_minute>[0-9]{2})?)?"
_DATE = (
    r"^(?<a>[0-9]{4}|[0-9]{1,2}|[a-z]{3,9})(?<gap>[-/. ]) ?(?<b>[0-9]{1,2}|[a-z]{3,9})[-/., ] ?"
    rf"(?<c>[0-9]{{4}}|[0-9]{{1,2}})(?:(?:t|,? +){_TIME}{_ZONE})?$"
)
_ISO_FORMATS = {
    r"^[0-9]{4}-[0-9]{2}-[0-9]{2}$": "%Y-%m-%d",
    **{
        rf"^[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}{gap}[0-9]{{2}}:[0-9]{{2}}:[0-5][0-9](\.[0-9]{{1,6}})?$": (
            f"%Y-%m-%d{gap}%H:%M:%S%.f"
        )
        for gap in "T "
    },
}


class Readings(NamedTuple):
    """Each distinct cell, read in both orders. They agree wherever the order does not matter."""

    day_first: Floats
    month_first: Floats
    dotted: bool = False  # every date is written like 31.01.2024, which no locale does month first


class Dates(NamedTuple):
    parsed: Parsed
    order: Order | None  # None if no cell depends on it
    doubtful: Indexes  # rows whose order nothing settles


def read_dates(
    cells: Cells, style: Style, trained: Order | None = None, first_year: int | None = None
) -> Dates:
    uniques, codes = _distinct_text(cells)
    missing = style.is_missing(cells.name, uniques)
    readings = _read_both_ways(uniques.str.strip_chars(PADDING), style.date_format, first_year)
    differ = abs(readings.day_first - readings.month_first) > 0
    order = _choose_order(readings, style.date_format, trained, bool(differ.any()))
    values = readings.month_first if order == "month_first" else readings.day_first
    if order is None:
        values = np.fmin(values, readings.month_first)
    doubtful = np.flatnonzero(np.append(differ, False)[codes]) if order is None and differ.any() else NO_ROWS
    values = np.where((values < EARLIEST) | (values > LATEST), np.nan, values)
    return Dates(Parsed.spread(values, missing, codes), order, doubtful)


def read_times(cells: Cells, style: Style) -> Parsed:
    uniques, codes = _distinct_text(cells)
    fields = _fields(uniques.str.strip_chars(PADDING), f"^{_TIME}$", TIME_LAYOUTS)
    seconds = fields.select(pl.when(pl.col("hour").is_not_null()).then(_time_of_day())).to_series()
    return Parsed.spread(seconds.to_numpy() / 1e6, style.is_missing(cells.name, uniques), codes)


def require_dates(cells: Cells, dates: Dates, remedy: str = "") -> Floats:
    if len(dates.parsed.stray):
        remedy = f"Write it like 2024-01-31, or set `date_format`.{remedy}"
        raise cells.error(dates.parsed.stray, "holds dates", remedy)
    if len(dates.doubtful):
        remedy = "Its order of day and month is ambiguous: set `date_format`, such as %d/%m/%Y or %m/%d/%Y."
        raise cells.error(dates.doubtful, "holds dates", remedy)
    return dates.parsed.values


def require_times(cells: Cells, times: Parsed, remedy: str = "") -> Floats:
    if len(times.stray):
        raise cells.error(times.stray, "holds times of day", f"Write it like 14:30:00.{remedy}")
    return times.values


def weekdays_and_months(days: Floats) -> tuple[Floats, Floats]:
    """Of days since 1970, counting from Monday and January as 1."""
    first, last = np.fmin.reduce(days, initial=np.inf), np.fmax.reduce(days, initial=-np.inf)
    if not 0 < last - first < len(days) / 2:
        return _calendar(days)
    # A long column has far fewer days than rows, so each is worked out once.
    weekdays, months = _calendar(np.append(np.arange(first, last + 1), np.nan))
    places = (np.fmin(days, last + 1) - first).astype(np.intp)
    return weekdays[places], months[places]


def _calendar(days: Floats) -> tuple[Floats, Floats]:
    months = np.nan_to_num(days).astype(np.int64).astype("datetime64[D]").astype("datetime64[M]")
    weekdays = (days + 3) % 7 + 1  # 1970 began on a Thursday
    return weekdays, np.where(np.isnan(days), np.nan, months.astype(np.int64) % 12 + 1)


def _distinct_text(cells: Cells) -> Factors:
    """Typed numbers too, since `date_format` may describe 20240131."""
    if len(cells.parts) == 1 and cells.text is not None:
        return cells.factors[0]
    distinct = cells.distinct()
    return Factors(pl.Series(list(map(written, distinct.values[:-1])), dtype=pl.String), distinct.codes)


def _choose_order(
    readings: Readings, pattern: str | None, trained: Order | None, matters: bool
) -> Order | None:
    if pattern and (first := re.match("%-?([dem]).%-?[dem]", pattern)):
        return "month_first" if first[1] == "m" else "day_first"
    lead = int(np.isnan(readings.month_first).sum() - np.isnan(readings.day_first).sum())
    shown: Order | None = "day_first" if lead > 0 else "month_first" if lead < 0 else None
    if readings.dotted and shown != "month_first":
        return "day_first"
    # Against training's order, a doubtful row would be read one way alone and another in this batch.
    return None if matters and shown and trained and shown != trained else shown or trained


def _read_both_ways(text: pl.Series, pattern: str | None, first_year: int | None) -> Readings:
    if pattern is None:
        for shape, iso in _ISO_FORMATS.items():
            if len(text) and re.match(shape, text[0]) and text.str.contains(shape).all():
                seconds = _read_by_pattern(text, iso)
                return Readings(seconds, seconds)
        return _read_by_shape(text, first_year or _POSIX_FIRST_YEAR)
    told, found = (
        _read_by_pattern(text, pattern, first_year),
        _read_by_shape(text, first_year or _POSIX_FIRST_YEAR),
    )
    day_first, month_first = np.where(np.isnan(told), [found.day_first, found.month_first], told)
    return Readings(day_first, month_first)


def _read_by_pattern(text: pl.Series, pattern: str, first_year: int | None = None) -> Floats:
    try:
        moments = text.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
    except pl.exceptions.PolarsError, pl.exceptions.PanicException, ValueError:
        raise OptionError(f"`date_format` {quote(pattern)} is not a pattern such as %d/%m/%Y.") from None
    if first_year and re.search("%[yD]", pattern):
        years = moments.dt.year()
        moments = moments.dt.offset_by(
            ((years - first_year) % 100 + first_year - years).cast(pl.String) + "y"
        )
    seconds: Floats = moments.cast(pl.Int64).to_numpy() / 1e6
    return seconds


def _read_by_shape(text: pl.Series, first_year: int) -> Readings:
    fields = _fields(text, _DATE, DATE_LAYOUTS)
    a, b, c = (pl.col(name).cast(pl.Int64, strict=False) for name in "abc")
    named_a, named_b = (pl.col(name).replace_strict(_MONTH_NUMBERS, default=None) for name in "ab")
    length_a, length_b, length_c = (pl.col(name).str.len_bytes() for name in "abc")
    year_first, dotted = a.is_not_null() & (length_a == 4), pl.col("gap") == "."
    # 1.2.10 is a version, not a date.
    short_year = (length_c == 2) & (~dotted | (length_a + length_b >= 4))
    in_century = (c - first_year) % 100 + first_year
    year = pl.when(year_first).then(a).when(length_c == 4).then(c).when(short_year).then(in_century)
    spaced_digits = (pl.col("gap") == " ") & a.is_not_null() & b.is_not_null()
    fixed = year_first | named_a.is_not_null() | named_b.is_not_null()
    month = pl.coalesce(named_a, named_b, b)
    day = pl.when(year_first).then(c).when(named_a.is_not_null()).then(b).otherwise(a)
    zone = _number("zone_hour") * 3_600 + _number("zone_minute") * 60
    ahead = pl.when(pl.col("zone_sign") == "-").then(-zone).otherwise(zone) * 1_000_000
    parts = fields.select(
        year=pl.when(~spaced_digits).then(year),
        month=month,
        day=day,
        other_month=pl.when(fixed).then(month).otherwise(a),
        other_day=pl.when(fixed).then(day).otherwise(b),
        time=_time_of_day() - ahead,
    )
    years, months, days, other_months, other_days, times = parts.cast(pl.Float64).to_numpy().T
    all_dotted = fields.select(dotted.any() & dotted.all()).item()
    return Readings(
        _seconds(years, months, days, times), _seconds(years, other_months, other_days, times), all_dotted
    )


def _fields(text: pl.Series, pattern: str, layouts: dict[str, str]) -> pl.DataFrame:
    return rewritten(text, pattern, layouts).str.extract_groups(pattern).struct.unnest()


def _number(field: str) -> pl.Expr:
    return pl.col(field).cast(pl.Int64).fill_null(0)


def _time_of_day() -> pl.Expr:
    """In microseconds; 0 where no time is given, and null where there is no such time."""
    hour, minute, second, half = _number("hour"), _number("minute"), _number("second"), pl.col("half")
    exists = (hour <= pl.when(half.is_null()).then(23).otherwise(12)) & (minute < 60) & (second < 60)
    hour = pl.when(half == "am").then(hour % 12).when(half == "pm").then(hour % 12 + 12).otherwise(hour)
    micros = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    return pl.when(exists).then((hour * 3_600 + minute * 60 + second) * 1_000_000 + micros)


def _seconds(years: Floats, months: Floats, days: Floats, micros: Floats) -> Floats:
    """NaN where the calendar has no such day."""
    known = (months >= 1) & (months <= 12) & (days >= 1) & ~np.isnan(years + micros)
    month = np.where(known, (years - 1970) * 12 + months - 1, 0).astype(np.int64).astype("datetime64[M]")
    day = month.astype("datetime64[D]") + np.where(known, days - 1, 0).astype(np.int64)
    total = day.astype(np.int64) * (DAY * 1_000_000) + np.where(known, micros, 0).astype(np.int64)
    return np.where(known & (day.astype("datetime64[M]") == month), total / 1e6, np.nan)
