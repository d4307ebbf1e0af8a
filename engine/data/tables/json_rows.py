"""JSON's rows, as objects or as arrays, seen as columns."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, compress
from operator import itemgetter
from typing import Any

import numpy as np
import polars as pl

from engine.arrays import Floats, Indexes
from engine.data.tables.cells import EXACT_IN_FLOAT, NO_ROWS
from engine.data.tables.names import group_by_fold, nearest
from engine.data.wording import quote
from engine.errors import DataError, Place

_MOST_SUSPECTS = 20
_LEAST_BLOCK_SIDE = 50
_NUMBER_TYPES = {int, float, type(None)}


class Objects:
    """A list of objects. Keys that differ in case or padding, and never meet in a row, are one column."""

    def __init__(self, rows: Sequence[dict[str, Any]]) -> None:
        self._counts = Counter(chain.from_iterable(rows))
        if not all(isinstance(key, str) for key in self._counts):
            raise DataError("The keys of a row must be text.")
        self._rows = rows
        if usual := self._usual_spellings():
            self._rows = [{usual.get(key, key): value for key, value in row.items()} for row in rows]
            self._counts = Counter(chain.from_iterable(self._rows))
        self.names = list(self._counts)

    def values(self, name: str) -> list[Any]:
        return [row.get(name) for row in self._rows]

    def rows_lacking(self, name: str) -> Indexes:
        if self._counts[name] == len(self._rows):
            return NO_ROWS
        return np.flatnonzero([name not in row for row in self._rows])

    def refuse_misspelt_keys(self, names: Sequence[str]) -> None:
        """A key that only one row has, in place of one that most rows have, is taken for a slip."""
        n_rows = len(self._rows)
        usual = [name for name in names if n_rows / 2 <= self._counts[name] < n_rows]
        for key in [name for name in reversed(names) if self._counts[name] == 1][:_MOST_SUSPECTS]:
            number, row = next(found for found in enumerate(self._rows, 1) if key in found[1])
            lacking = [name for name in usual if name not in row]
            swapped = len(lacking) == 1 and self._counts[lacking[0]] == n_rows - 1
            if (meant := lacking[0] if swapped else nearest(key, lacking)) is not None:
                message = (
                    f"Row {number} lacks the column {quote(meant)}, and is the only one with {quote(key)}. "
                    "Mend the key, or send null for a value that is unknown."
                )
                raise DataError(message, [Place(message, meant, number)])

    def _usual_spellings(self) -> dict[str, str]:
        if all(count == len(self._rows) for count in self._counts.values()):
            return {}
        groups = [keys for keys in group_by_fold(self._counts).values() if len(keys) > 1]
        usual = {key: keys[0] for keys in groups for key in keys}
        meeting: set[str] = set()
        for row in self._rows if usual else ():
            seen = Counter(usual[key] for key in row if key in usual)
            meeting.update(name for name, count in seen.items() if count > 1)
        return {key: name for key, name in usual.items() if name not in meeting}


class Arrays:
    """A list of arrays. Many columns of numbers are copied row by row, which is how they lie in memory."""

    def __init__(self, rows: Sequence[Sequence[Any]]) -> None:
        self._rows = rows
        self._numbers, self._kinds = _columns_of_numbers(rows)

    def values(self, index: int) -> list[Any] | pl.Series:
        if (numbers := self._numbers.get(index)) is not None:
            series = pl.Series(numbers, nan_to_null=True)
            if float not in self._kinds:
                return series.cast(pl.Int64)
            if type(self._rows[0][index]) is float or (numbers > np.floor(numbers)).any():
                return series
        return [row[index] for row in self._rows]


def _columns_of_numbers(rows: Sequence[Sequence[Any]]) -> tuple[dict[int, Floats], set[type]]:
    """Those that start with a number and that float64s hold exactly, and the types among their cells."""
    indexes = [index for index, cell in enumerate(rows[0] if rows else ()) if type(cell) in (int, float)]
    kinds: set[type] = set()
    if min(len(indexes), len(rows)) < _LEAST_BLOCK_SIDE:
        return {}, kinds
    block = np.empty((len(rows), len(indexes)))
    for row, target in zip(map(itemgetter(*indexes), rows), block, strict=True):
        kinds.update(map(type, row))
        if not kinds <= _NUMBER_TYPES:
            return {}, kinds
        try:
            target[:] = row
        except OverflowError:
            return {}, kinds
    is_exact = np.fmax(np.fmax.reduce(block), -np.fmin.reduce(block)) < EXACT_IN_FLOAT
    return dict(compress(zip(indexes, block.T, strict=True), is_exact)), kinds


def are_objects(rows: Any) -> bool:
    """Tell a list of objects from a list of arrays, and refuse anything else."""
    if not isinstance(rows, list | tuple):
        raise DataError("`rows` must be a list of objects, or a list of arrays.")
    expected = dict if rows and isinstance(rows[0], dict) else (list, tuple)
    if not all(issubclass(kind, expected) for kind in set(map(type, rows))):
        number = next(number for number, row in enumerate(rows, 1) if not isinstance(row, expected))
        message = f"`rows` must be all objects or all arrays, but row {number} is {quote(rows[number - 1])}."
        raise DataError(message, [Place(message, row=number)])
    return expected is dict


def width_of_arrays(rows: Sequence[Sequence[Any]], columns: Any) -> int:
    named = isinstance(columns, list | tuple) and all(isinstance(name, str) for name in columns)
    if columns is not None and not named:
        raise DataError("`columns` must be a list of names.")
    width = len(columns) if named else len(rows[0]) if rows else 0
    if set(map(len, rows)) - {width}:
        standard = "`columns` names" if named else "row 1 has"
        places = (
            Place(f"Row {number} has {len(row)} values, but {standard} {width}.", row=number)
            for number, row in enumerate(rows, 1)
            if len(row) != width
        )
        first = next(places)
        raise DataError(first.detail, chain([first], places))
    return width
