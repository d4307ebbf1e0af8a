"""One column's cells, held the same way whichever format they came in."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from engine.arrays import Indexes
from engine.data.tables.faults import CellsError, Fault, UnusableColumnError
from engine.data.wording import quote, reason
from engine.errors import DataError, Place

NO_ROWS: Indexes = np.empty(0, np.intp)

_DTYPES: dict[type, type[pl.DataType]] = {str: pl.String, float: pl.Float64, int: pl.Int64, bool: pl.Boolean}
_PLAIN_DTYPES = {
    *_DTYPES.values(),
    pl.Float32,
    pl.Int8,
    pl.Int16,
    pl.Int32,
    pl.UInt8,
    pl.UInt16,
    pl.UInt32,
    pl.UInt64,
}
EXACT_IN_FLOAT = 2**53
_ROWS_TO_SEE_ALL, _CELLS_SEEN = 30_000, 200
_ROWS_SEARCHED_FOR_FAULTS = 200
_MIDNIGHT = "T00:00:00"


class Factors(NamedTuple):
    uniques: pl.Series  # without null
    codes: Indexes  # for each row, an index into `uniques`, or the one after the last for a null


class Distinct(NamedTuple):
    values: list[Any]  # the last is None, and stands for the empty cells
    codes: Indexes  # for each row, an index into `values`
    counts: list[int]  # for each value, its rows


@dataclass(frozen=True)
class Cells:
    """Text, numbers and booleans lie in separate parts, so that a typed number is never parsed again.

    Each part has an entry for every row, null where the cell is empty or of another type.
    Typed dates and times are held as ISO 8601 text, and durations as seconds.
    """

    name: str
    parts: tuple[pl.Series, ...]
    row_numbers: Indexes | None = None  # the caller's numbering, once rows have been left out
    are_durations: bool = False

    @classmethod
    def of(cls, name: str, values: Sequence[Any] | NDArray[Any] | pl.Series) -> Self:
        if isinstance(values, np.ndarray):
            values = _from_array(name, values)
        if isinstance(values, pl.Series):
            if values.dtype != pl.Object:
                return cls(name, (_plain_series(name, values),), are_durations=values.dtype == pl.Duration)
            values = values.to_list()
        kinds = set(map(type, values)) - {type(None)}
        if kinds and kinds <= {list, dict}:
            raise unusable(name, "lists or objects")
        try:
            return cls(name, _split_by_type(name, values, kinds), are_durations=dt.timedelta in kinds)
        except UnicodeError:
            raise DataError(f"Column {quote(name)} holds text that is not valid Unicode.") from None

    def __len__(self) -> int:
        return len(self.parts[0])

    def __getitem__(self, index: int) -> Any:
        return next((part[int(index)] for part in self.parts if part[int(index)] is not None), None)

    @cached_property
    def text(self) -> pl.Series | None:
        return next((part for part in self.parts if part.dtype == pl.String), None)

    @cached_property
    def some_texts(self) -> list[str]:
        """From all over the column, for a quick look that spares most columns the full rules."""
        if (text := self.text) is None:
            return []
        text = text.drop_nulls() if text.has_nulls() else text
        count = min(len(text), _CELLS_SEEN)
        return text.gather(np.arange(count) * len(text) // count).to_list()

    @property
    def text_factors(self) -> Factors:
        return next(factors for factors in self.factors if factors.uniques.dtype == pl.String)

    def take(self, rows: Indexes) -> Self:
        parts = tuple(part.gather(rows) for part in self.parts)
        return replace(self, parts=parts, row_numbers=self.numbers_of(rows))

    def numbers_of(self, rows: Indexes) -> Indexes:
        return rows + 1 if self.row_numbers is None else self.row_numbers[rows]

    @cached_property
    def factors(self) -> list[Factors]:
        """For each part. Rules for text look at each distinct cell once."""
        return [factorize(part) for part in self.parts]

    def count_distinct(self) -> int:
        return sum(len(uniques) for uniques, _ in self.factors)

    def distinct(self) -> Distinct:
        (uniques, codes), *others = self.factors
        values = uniques.to_list()
        for uniques, more in others:
            codes = np.where(codes == len(values), more + len(values), codes)
            values += uniques.to_list()
        return Distinct([*values, None], codes, np.bincount(codes, minlength=len(values) + 1).tolist())

    def error(self, rows: Indexes, claim: str, remedy: str) -> CellsError:
        """Say that the column `claim`s to be something which the cells in `rows` are not, each value once."""
        shown = rows[:_ROWS_SEARCHED_FOR_FAULTS]
        numbers: dict[str, int] = {}
        for index, number in zip(shown.tolist(), self.numbers_of(shown).tolist(), strict=True):
            numbers.setdefault(quote(self[index]), number)
        findings = {
            number: f"Column {quote(self.name)} {claim}, but row {number} holds {value}."
            for value, number in numbers.items()
        }
        first = next(iter(findings.values())) + (f" {len(rows):,} rows have this fault." * (len(rows) > 1))
        places = (Place(f"{finding} {remedy}", self.name, number) for number, finding in findings.items())
        return CellsError(f"{first} {remedy}", places, [Fault(self.name, first, remedy)])


def unusable(name: str, content: str) -> CellsError:
    fault = Fault(name, f"Column {quote(name)} holds {content}.", "A cell is one number, date or text.")
    return fault.error(kind=UnusableColumnError)


def factorize(part: pl.Series) -> Factors:
    if part.dtype == pl.String:
        # The first rows of a long column nearly always show all of its values, which saves a pass.
        uniques = part.slice(0, _ROWS_TO_SEE_ALL).unique()
        uniques = uniques.drop_nulls() if uniques.has_nulls() else uniques
        codes = part.cast(pl.Enum(uniques), strict=False)
        if codes.null_count() > part.null_count():
            uniques = part.unique().drop_nulls()
            codes = part.cast(pl.Enum(uniques))
        physical = codes.to_physical().cast(pl.Int64)
        return Factors(
            uniques, (physical.fill_null(len(uniques)) if part.has_nulls() else physical).to_numpy()
        )
    values = (part.drop_nulls() if part.has_nulls() else part).to_numpy()
    numbers, found = _factorize_numbers(values)
    if part.has_nulls():
        found, present = np.full(len(part), len(numbers)), found
        found[part.is_not_null().to_numpy()] = present
    return Factors(pl.Series(numbers), found)


def _factorize_numbers(values: NDArray[Any]) -> tuple[NDArray[Any], Indexes]:
    """The sorted distinct numbers, and each value's index among them. NaN gets the one after the last."""
    if values.dtype.kind == "i" and len(values) and values.min() >= 0 and values.max() < len(values):
        is_present = np.bincount(values) > 0  # the usual labels need no sorting
        return np.flatnonzero(is_present), (np.cumsum(is_present) - 1)[values]
    numbers = np.unique(values)
    numbers = numbers[numbers == numbers]
    return numbers, numbers.searchsorted(values)


def _from_array(name: str, values: NDArray[Any]) -> pl.Series | list[Any]:
    if values.ndim != 1:
        raise DataError(f"{quote(name)} must have one value for each row, but its shape is {values.shape}.")
    if values.dtype.kind == "M":
        return pl.Series(values.astype("datetime64[us]"))
    if values.dtype.kind in "biufU" and values.dtype.isnative and values.dtype != np.longdouble:
        return pl.Series(values)
    listed: list[Any] = values.tolist()
    return listed


def _plain_series(name: str, series: pl.Series) -> pl.Series:
    dtype = series.dtype
    if type(dtype) in _PLAIN_DTYPES:
        return series
    if isinstance(dtype, pl.BaseExtension):
        return _plain_series(name, series.ext.storage())
    if dtype.is_nested():
        raise unusable(name, f"nested values, {dtype!s:.100}")
    if dtype in (pl.Int128, pl.UInt128, pl.Float16):
        return series.cast(pl.Float64)
    if isinstance(dtype, pl.Decimal):
        return series.cast(pl.String).cast(pl.Float64)  # through its digits, to round as a CSV's would
    if isinstance(dtype, pl.Duration):
        return series.dt.total_microseconds() / 1e6
    try:
        if isinstance(dtype, pl.Datetime):
            in_utc = series.cast(pl.Int64).cast(pl.Datetime(dtype.time_unit))
            return in_utc.dt.to_string("%Y-%m-%dT%H:%M:%S%.f").str.strip_suffix(_MIDNIGHT)
        return series.dt.to_string("%H:%M:%S%.f") if dtype == pl.Time else series.cast(pl.String)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise unusable(name, f"{dtype} values ({reason(error)})") from None


def _split_by_type(name: str, values: Sequence[Any], kinds: set[type]) -> tuple[pl.Series, ...]:
    if kinds <= _DTYPES.keys() and (whole := _one_series(values, kinds)) is not None:
        return (whole,)
    plain = [_plain_value(name, row, value) for row, value in enumerate(values, 1)]
    return tuple(
        pl.Series([value if type(value) is kind else None for value in plain], dtype=_DTYPES[kind])
        for kind in sorted(set(map(type, plain)) & _DTYPES.keys(), key=str)
    )


def _one_series(values: Sequence[Any], kinds: set[type]) -> pl.Series | None:
    """The values as one part, unless that would change any."""
    try:
        if len(kinds) <= 1:
            return pl.Series(values, dtype=_DTYPES[next(iter(kinds), float)])
        if kinds == {int, float}:
            numbers = np.array(values, np.float64)
            return None if (abs(numbers) >= EXACT_IN_FLOAT).any() else pl.Series(numbers, nan_to_null=True)
    except OverflowError, TypeError:  # a whole number beyond 64 bits
        return None
    return None


def _plain_value(name: str, row: int, value: Any) -> str | float | bool | None:
    match value:
        case None | bool():
            return value
        case str():
            return str(value)
        case int():
            # Digits keep a long code exact. Python refuses to print very many, and no float holds them.
            bits = value.bit_length()
            return int(value) if bits < 64 else str(value) if bits <= 1024 else np.inf
        case float() | Decimal() | np.floating():
            return float(value)
        case np.integer() | np.bool_():
            return _plain_value(name, row, value.item())
        case dt.date() | dt.time():
            return value.isoformat().removesuffix(_MIDNIGHT)
        case dt.timedelta():
            return value.total_seconds()
    raise _not_a_cell(name, "nested object" if isinstance(value, dict) else type(value).__name__, row)


def _not_a_cell(name: str, kind: str, row: int) -> CellsError:
    finding = f"Column {quote(name)} holds a {kind} in row {row}."
    remedy = "A cell is one number, text, boolean or null. Flatten the column, or name it in `ignore`."
    return Fault(name, finding, remedy).error(row)
