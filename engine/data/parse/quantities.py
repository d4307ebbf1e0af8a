"""Reads numbers that are written with a unit, or as durations."""

import re
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from engine.arrays import Floats, Indexes
from engine.data.parse.durations import Clock, read_durations
from engine.data.parse.numbers import read_numbers, require_numbers
from engine.data.parse.style import MISSING_AMONG_NUMBERS, Parsed, Style
from engine.data.tables.cells import Cells
from engine.data.tables.names import PADDING
from engine.data.wording import quote, some_rows

_UNIT = r"""[\p{L}°][\p{L}°]{0,11}(?:[./ ·]{1,2}(?:100 ?)?\p{L}{1,8}){0,2}(?:\^?[23²³]|\.)?|["″]"""
_QUANTITY = rf"^(?<number>[-+\u2212\p{{Sc}}]{{0,2}}[0-9.,' ]*[0-9](?:[eE][-+]?[0-9]+)?)\s*(?<unit>{_UNIT})$"
_LAST_WORD = re.compile(r"[_ (\[]([^_ (\[\])]+)[)\]]?$")


@dataclass(frozen=True)
class Notation:
    """How a column writes its numbers, where that is more than digits. It is stored with the model."""

    unit: str | None = None
    other_units: tuple[str, ...] = ()  # which a few training cells had, and which count as missing
    clock: Clock | None = None  # set for durations, which are in seconds

    def __post_init__(self) -> None:
        if (self.unit is None) == (self.clock is None):
            raise ValueError("A notation has a unit, or is of durations.")


def split_units(text: pl.Series) -> pl.DataFrame:
    """Each cell's `number` and `unit`, or nulls. A unit loses its case and plural, but mW is not MW."""
    unit = pl.col("unit").str.replace_all("[ .]", "")
    is_mega = unit.str.contains(r"^M\p{L}?$")
    key = (
        pl.when(is_mega).then(unit).otherwise(unit.str.to_lowercase().str.replace(r"^(\p{L}{2,})s$", "${1}"))
    )
    return text.str.strip_chars(PADDING).str.extract_groups(_QUANTITY).struct.unnest().with_columns(unit=key)


def notation_in_name(name: str) -> Notation | None:
    """The unit at the end of a name such as `mass_g` or `Mass (g)`, which its cells may repeat."""
    found = _LAST_WORD.search(name[-40:])
    unit = split_units(pl.Series([f"1 {found[1]}"]))["unit"].item() if found else None
    return Notation(unit) if unit else None


def without_notation(cells: Cells, notation: Notation | None) -> Cells:
    """The cells as plain numbers. Those that do not fit the notation stay as they are."""
    if notation is None or cells.text is None:
        return cells
    uniques, codes = cells.text_factors
    if notation.clock:
        seconds = read_durations(uniques, notation.clock)
        parts = [seconds, pl.select(pl.when(seconds.is_null()).then(uniques)).to_series()]
    else:
        parts = [_strip_unit(uniques, notation)]
    typed = [part for part in cells.parts if part.dtype != pl.String]
    return replace(cells, parts=(*typed, *(_spread(part, codes) for part in parts)))


def read_quantities(cells: Cells, notation: Notation | None, style: Style, booleans: bool = False) -> Parsed:
    if notation and notation.other_units and cells.text is not None:
        _note_other_units(cells, notation, style)
    return read_numbers(without_notation(cells, notation), style, booleans=booleans)


def require_quantities(cells: Cells, parsed: Parsed, notation: Notation | None, remedy: str = "") -> Floats:
    if notation is None:
        return require_numbers(cells, parsed, remedy)
    claim = "holds durations" if notation.clock else f"holds numbers in {quote(notation.unit)}"
    return require_numbers(cells, parsed, remedy, claim)


def _strip_unit(text: pl.Series, notation: Notation) -> pl.Series:
    cell, unit = pl.col("cell"), pl.col("unit")
    # An export that appends the unit to every cell writes "null bhp", or just "bhp".
    unknown = [f"{spelling} {notation.unit}".strip().lower() for spelling in MISSING_AMONG_NUMBERS]
    is_unknown = cell.str.strip_chars(PADDING).str.to_lowercase().is_in(unknown)
    is_missing = is_unknown | unit.is_in(notation.other_units).fill_null(False)
    plain = pl.when(unit == notation.unit).then("number").when(~is_missing).then(cell)
    return split_units(text).with_columns(cell=text).select(plain).to_series()


def _spread(values: pl.Series, codes: Indexes) -> pl.Series:
    return values.extend_constant(None, 1).gather(codes)


def _note_other_units(cells: Cells, notation: Notation, style: Style) -> None:
    uniques, codes = cells.text_factors
    is_other = _spread(split_units(uniques)["unit"].is_in(notation.other_units), codes).fill_null(False)
    if len(rows := np.flatnonzero(is_other.to_numpy())):
        style.warnings.append(
            f"Column {quote(cells.name)} holds numbers in {quote(notation.unit)}, so cells in another "
            f"unit, such as {quote(cells[rows[0]])}, were read as missing values "
            f"({some_rows(cells.numbers_of(rows))})."
        )
