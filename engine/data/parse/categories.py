"""Reads cells as categories."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from engine.arrays import Floats
from engine.data.parse.numbers import refuse_infinities
from engine.data.parse.style import USUAL_MISSING, USUAL_MISSING_KEYS, Style
from engine.data.tables.cells import NO_ROWS, Cells, Distinct
from engine.data.tables.names import fold, group_by, tidy
from engine.data.wording import quote, some, some_rows
from engine.options import Label

MISSING = ""  # the key of the missing category, which sorts first

_FRACTION = re.compile(r"(-?(?:0|[1-9][0-9]*))[.,]([0-9]+)")
_NUMBER = re.compile(r"-?[0-9]{1,18}(\.[0-9]+)?(e[+-][0-9]{2})?")


def written(value: Any) -> str:
    """A cell as a text file would hold it."""
    if isinstance(value, str):
        return tidy(value)
    if value is None or value != value:
        return MISSING
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else repr(value)
    return str(value).lower()


def category_key(value: Any) -> str:
    """The same for all spellings of a category: 3, 3.0 and "3"; true and "TRUE"; "Red" and " red"."""
    key = fold(written(value))
    if fraction := _FRACTION.fullmatch(key):
        whole, decimals = fraction.groups()
        # Three zeros may be thousands.
        return whole if decimals in ("0", "00") else f"{whole}.{decimals}"
    return key


def value_key(key: str) -> str:
    """The same for keys that a spreadsheet or a database makes one number: true and 1; 02134 and 2134."""
    return (key.lstrip("0") or "0") if key.isdecimal() else {"true": "1", "false": "0"}.get(key, key)


def codes_by_value(codes: dict[str, int]) -> dict[str, int]:
    """For each value that only one key has."""
    return {value: codes[keys[0]] for value, keys in group_by(value_key, codes).items() if len(keys) == 1}


def numbers_if_unchanged(texts: Sequence[Any]) -> list[Any]:
    """Text as numbers, if every one would print back as it was written."""
    if not all(isinstance(text, str) and _NUMBER.fullmatch(text) for text in texts):
        return list(texts)
    numbers = [int(text) if text.lstrip("-").isdigit() else float(text) for text in texts]
    faithful = list(map(repr, numbers)) == list(texts) and len(set(numbers)) == len(numbers)
    return numbers if faithful else list(texts)


def distinct_cells(cells: Cells) -> Distinct:
    for part in cells.parts:
        if part.dtype.is_float():
            refuse_infinities(cells, part.to_numpy())
    return cells.distinct()


def missing_keys(distinct: Distinct, style: Style) -> set[str]:
    """Which of a training column's keys mean that the value is unknown."""
    if style.missing_values is not None:
        return {MISSING, *map(category_key, style.missing_values)}
    if not style.is_text_file:
        return {MISSING}
    spellings = {
        written(value) for value, count in zip(distinct.values, distinct.counts, strict=True) if count
    }
    usual = spellings & USUAL_MISSING
    if not usual or MISSING in spellings:  # a file that leaves unknown cells blank means something by NA
        return {MISSING}
    return {MISSING, *map(fold, usual)} - set(map(fold, spellings - usual))


def learn_categories(cells: Cells, style: Style) -> tuple[list[Label | None], Floats]:
    """The categories in the order of their keys, and each row's index among them."""
    distinct = distinct_cells(cells)
    missing = missing_keys(distinct, style)
    keys = [MISSING if key in missing else key for key in map(category_key, distinct.values)]
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for key, value, count in zip(keys, distinct.values, distinct.counts, strict=True):
        if count:
            spellings[key][value if isinstance(value, str) else written(value)] += count
    codes = {key: code for code, key in enumerate(sorted(spellings))}
    spellings.pop(MISSING, None)
    _note_merges(cells.name, spellings.values(), style)
    _note_full_stops(cells.name, spellings, style)
    names = _category_names({key: spellings[key] for key in sorted(spellings)})
    values = np.array([codes.get(key, math.nan) for key in keys], np.float64)[distinct.codes]
    return [None] * (MISSING in codes) + names, values


def read_categories(
    cells: Cells, codes: dict[str, int], by_value: dict[str, int], style: Style
) -> tuple[Floats, int]:
    """Each row's code, or NaN and a warning for a category that training never saw. Also counts those."""
    distinct = distinct_cells(cells)
    keys = list(map(category_key, distinct.values))
    missing = {MISSING, *map(category_key, style.missing_values or ())}
    if style.missing_values is None and (style.is_text_file or MISSING in codes):
        missing |= USUAL_MISSING_KEYS - codes.keys()
    keys = [MISSING if key in missing else key for key in keys]
    found = np.array(
        [codes[key] if key in codes else by_value.get(value_key(key), math.nan) for key in keys], np.float64
    )
    unseen = np.isnan(found) & np.array([key != MISSING for key in keys])
    places = np.flatnonzero(unseen[distinct.codes]) if unseen.any() else NO_ROWS
    if len(places):
        values = sorted({written(distinct.values[index]) for index in np.flatnonzero(unseen)})
        rows = some_rows(cells.numbers_of(places))
        style.warnings.append(
            f"Column {quote(cells.name)} holds {some(values)} ({rows}), which training never saw."
        )
    return found.take(distinct.codes), len(places)


def _category_names(spellings: dict[str, Counter[str]]) -> list[Any]:
    """Booleans or numbers where the keys are, whatever the format; otherwise the commonest spellings."""
    keys = list(spellings)
    if set(keys) <= {"false", "true"}:
        return [key == "true" for key in keys]
    numbers = numbers_if_unchanged(keys)
    if numbers != keys and list(map(category_key, numbers)) == keys:
        return numbers
    return [tidy(min(seen, key=lambda text: (-seen[text], text))) for seen in spellings.values()]


def _note_merges(name: str, spellings: Iterable[Counter[str]], style: Style) -> None:
    if merged := sorted(sorted(seen) for seen in spellings if len(seen) > 1):
        style.warnings.append(
            f"In column {quote(name)}, values that differ only in case or padding are one category, "
            f"such as {some(merged[0])}."
        )


def _note_full_stops(name: str, spellings: dict[str, Counter[str]], style: Style) -> None:
    if key := min((key for key in spellings if key.endswith(".") and key[:-1] in spellings), default=None):
        pair = [min(spellings[key[:-1]]), min(spellings[key])]
        style.warnings.append(
            f"In column {quote(name)}, values that differ only in a full stop are separate categories, "
            f"such as {some(pair)}."
        )
