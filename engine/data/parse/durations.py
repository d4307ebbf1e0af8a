"""Reads durations, in seconds: 2h 50m, 26:03:04, 1 days 02:03:04, PT2H50M."""

from typing import Literal

import polars as pl

from engine.data.tables.names import PADDING

Clock = Literal["h:mm", "m:ss"]  # what 45:12 means

_AMOUNT = r"[0-9]{1,12}(?:\.[0-9]+|,[0-9]{1,2})?"
_UNITS = {
    "w|wks?|weeks?": 604_800,
    "d|days?": 86_400,
    "h|hrs?|hours?": 3_600,
    "m|mins?|minutes?": 60,
    "s|secs?|seconds?": 1,
    "ms": 0.001,
}
_WORDS = "".join(rf"(?:(?<u{at}>{_AMOUNT}) ?(?:{unit})\.?,? ?(?:and )?)?" for at, unit in enumerate(_UNITS))
_CLOCK = r"(?:(?<plus>\+)?(?<a>[0-9]{1,6}):(?<b>[0-5][0-9])(?::(?<c>[0-5][0-9]))?(?<fraction>\.[0-9]+)?)?"
# Without the T, ISO's M is months, which have no fixed length.
_ISO = r"^(-?)p(?:([0-9.]+[wd])|([0-9.]+d)?t([0-9.hms]+))$"


def read_durations(text: pl.Series, clock: Clock) -> pl.Series:
    """Null where a cell is no duration."""
    plain = text.str.strip_chars(PADDING).str.to_lowercase().str.replace(_ISO, "${1}${2}${3}${4}")
    fields = plain.str.extract_groups(f"^(?<minus>-)?{_WORDS}{_CLOCK}$").struct.unnest()
    words = [_number(f"u{at}") * seconds for at, seconds in enumerate(_UNITS.values())]
    a, b, c, fraction = map(_number, ("a", "b", "c", "fraction"))
    has_words = pl.coalesce(words).is_not_null()
    are_minutes = c.is_null() & (fraction.is_not_null() | (~has_words & (clock == "m:ss")))
    on_clock = pl.when(are_minutes).then(a * 60 + b).otherwise(a * 3_600 + b * 60 + c.fill_null(0))
    # pandas and Python write an hour ago as "-1 days +23:00:00" and "-1 day, 23:00:00".
    sign = pl.when(pl.col("minus").is_null()).then(1).otherwise(-1)
    clock_sign = pl.when(has_words).then(1).otherwise(sign)
    total = sign * pl.sum_horizontal(words) + clock_sign * pl.sum_horizontal(on_clock, fraction)
    return fields.select(pl.when(has_words | a.is_not_null()).then(total)).to_series()


def _number(field: str) -> pl.Expr:
    return pl.col(field).str.replace(",", ".", literal=True).cast(pl.Float64)
