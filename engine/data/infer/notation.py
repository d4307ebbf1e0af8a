"""Finds the unit that a training column writes after its numbers, or that it holds durations."""

import re

import numpy as np
import polars as pl

from engine.data.parse.dates import MONTHS
from engine.data.parse.durations import read_durations
from engine.data.parse.numbers import CURRENCY
from engine.data.parse.quantities import Notation, split_units
from engine.data.tables.cells import Cells

_MAY_HAVE_UNIT = re.compile(r"""\W*\d[\d.,' ]*(?![eE][-+]?\d)(?:[^\W\d]|[°"″])""")
_MAY_BE_DURATION = re.compile(r"\s*-?(?:pt?)?\d[\d.,]* ?[:wdhms]", re.IGNORECASE)
_NO_UNITS = (
    "st",
    "nd",
    "rd",
    "th",
    "am",
    "pm",
    *(month[:size].lower() for month in MONTHS for size in (3, 9)),
)
# Beside these, a bare number is on another scale.
_MULTIPLIERS = (
    "k",
    "m",
    "M",
    "b",
    "bn",
    "mn",
    "Mn",
    "mio",
    "thousand",
    "million",
    "billion",
    "lakh",
    "cr",
    "crore",
)
_BARE = r"^\s*[-+\p{Sc}]*[0-9.,]*[1-9][0-9.,]*\s*$"  # zero is the same in any unit
_TIME_OF_DAY = r"^\s*(?:[01]?[0-9]|2[0-3]):[0-9]{2}(?::|\s*$)"
_CLEAR_SHARE = 0.9
_FEWEST_AMOUNTS = 3


def find_notation(cells: Cells, insist: bool = False) -> Notation | None:
    """With `insist`, the commonest unit is taken however many cells have another."""
    if cells.are_durations:
        return Notation(clock="h:mm")
    unit = find_unit(cells, insist)
    return (
        unit if unit and not unit.other_units and not _has_clocks(cells) else _find_durations(cells) or unit
    )


def find_unit(cells: Cells, insist: bool = False) -> Notation | None:
    if not any(map(_MAY_HAVE_UNIT.match, cells.some_texts)):
        return None
    units = count_units(cells)
    if not units:
        return None
    (unit, count), *others = units.items()
    n_bare = _count_bare(cells)
    if n_bare and unit in _MULTIPLIERS:
        return None
    is_clear = count >= _CLEAR_SHARE * sum(units.values()) and count >= n_bare
    if insist or (is_clear and cells.count_distinct() >= _FEWEST_AMOUNTS):
        return Notation(unit, tuple(other for other, _ in others))
    return None


def count_units(cells: Cells) -> dict[str, int]:
    """The rows in each unit, the commonest first. Empty for what are rather names: 3rd, 007A."""
    uniques, codes = cells.text_factors
    found = split_units(uniques).with_columns(rows=np.bincount(codes, minlength=len(uniques) + 1)[:-1])
    found = found.filter(~uniques.str.contains(rf"[0-9] ?{CURRENCY}\s*$")).drop_nulls()
    if found["unit"].is_in(_NO_UNITS).any() or found["number"].str.contains("^0[0-9]+$").any():
        return {}
    counts = found.group_by("unit").agg(pl.col("rows").sum())
    return dict(counts.sort("rows", "unit", descending=[True, False]).iter_rows())


def _count_bare(cells: Cells) -> int:
    uniques, codes = cells.text_factors
    n_typed = sum(part.count() for part in cells.parts if part.dtype.is_numeric())
    return n_typed + int(np.append(uniques.str.contains(_BARE).to_numpy(), False)[codes].sum())


def _has_clocks(cells: Cells) -> bool:
    """Or cells of several units, such as 2h 50m."""
    return bool(cells.text_factors.uniques.str.contains(r"[0-9](?::| ?[a-zA-Z]+,? ?)[0-9]").any())


def _find_durations(cells: Cells) -> Notation | None:
    if not any(map(_MAY_BE_DURATION.match, cells.some_texts)) or _count_bare(cells):
        return None
    uniques = cells.text_factors.uniques
    others = uniques.filter(~uniques.str.contains(_TIME_OF_DAY))
    found = others.filter(read_durations(others, "h:mm").is_not_null())
    # In 3M and 5D the letters are more likely a part of a name.
    if found.str.contains(r"^\s*[0-9.]+[A-Z]\s*$").all():
        return None
    # Beside 1:02:03, the 59:30 of a quicker runner is in minutes.
    has_seconds = uniques.str.contains(r"^\s*[0-9]+:[0-9]+:").any()
    has_minutes = uniques.str.contains(r"^\s*(?:2[5-9]|[3-5][0-9]):[0-9]+\s*$").any()
    return Notation(clock="m:ss" if has_seconds and has_minutes else "h:mm")
