"""JSON's rows, as objects or as arrays, seen as columns."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from engine.arrays import Indexes
from engine.data.tables.cells import NO_ROWS
from engine.data.tables.names import fold, group_by, nearest
from engine.data.wording import quote
from engine.errors import DataError, Place

_MOST_SUSPECTS = 20


class Objects:
    """A list of objects. Keys that differ in case or padding, and never meet in a row, are one column."""

    def __init__(self, rows: Sequence[dict[str, Any]]) -> None:
        self._counts = _count_keys(rows)
        if not all(isinstance(key, str) for key in self._counts):
            raise DataError("The keys of a row must be text.")
        self._rows = rows
        if usual := self._usual_spellings():
            self._rows = [{usual.get(key, key): value for key, value in row.items()} for row in rows]
            self._counts = _count_keys(self._rows)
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
        groups = [keys for keys in group_by(fold, self._counts).values() if len(keys) > 1]
        usual = {key: keys[0] for keys in groups for key in keys}
        meeting: set[str] = set()
        for row in self._rows if usual else ():
            seen = Counter(usual[key] for key in row if key in usual)
            meeting.update(name for name, count in seen.items() if count > 1)
        return {key: name for key, name in usual.items() if name not in meeting}


def _count_keys(rows: Sequence[dict[str, Any]]) -> Counter[str]:
    """Most tables have every key in every row, which a set shows much sooner."""
    if rows and set(map(len, rows)) == {len(set().union(*rows))}:
        return Counter(dict.fromkeys(rows[0], len(rows)))
    return Counter(chain.from_iterable(rows))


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


def are_names(columns: Any) -> bool:
    return isinstance(columns, list | tuple) and all(isinstance(name, str) for name in columns)


def width_of_arrays(rows: Sequence[Sequence[Any]], columns: Any) -> int:
    named = are_names(columns)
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
