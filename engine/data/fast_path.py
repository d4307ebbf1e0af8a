"""The fast path for JSON rows with exact names, typed numbers, ISO dates and known categories.

It decides nothing: whatever it does not recognise it declines, and the general rules take over.
"""

import datetime as dt
import math
import re
import struct
from collections.abc import Callable, Iterable, Sequence
from itertools import starmap
from operator import itemgetter
from types import GenericAlias
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import astuple

from engine.arrays import Floats
from engine.data.parse.categories import MISSING, category_key, written
from engine.data.parse.dates import EPOCH
from engine.data.schema import Column, Schema
from engine.data.tables.cells import EXACT_IN_FLOAT

_MOST_LAYOUTS = 8
_OBJECTS = re.compile(rb"\s*\[\s*\{")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ](?:[01]\d|2[0-3]):\d\d(?::\d\d(?:\.\d{1,6})?)?Z?)?", re.ASCII)
_Category = str | int | float | None


class _Codes(dict[_Category, float]):
    """Codes by the categories' usual spellings. Other values go through their keys, which is slower."""

    def __init__(self, column: Column) -> None:
        self._by_key = column.codes
        self[None] = column.codes.get(MISSING, math.nan)
        # True and 1 would collide here, so a column has its numbers listed or takes booleans.
        self.takes_booleans = not column.codes.keys().isdisjoint(("true", "false"))
        for code, name in enumerate(column.categories or ()):
            if isinstance(name, str):
                self[name] = code
            elif name is not None and not self.takes_booleans and abs(name) < EXACT_IN_FLOAT:
                self[name] = self[written(name)] = code

    def __missing__(self, value: Any) -> float:
        return self._by_key[category_key(value)]


class _Seconds:
    """Looks dates up as `_Codes` does categories."""

    takes_booleans = False

    def __getitem__(self, value: Any) -> float:
        if value is None:
            return math.nan
        if not isinstance(value, str) or not _ISO_DATE.fullmatch(value):
            raise KeyError(value)
        return (dt.datetime.fromisoformat(value.removesuffix("Z")) - EPOCH).total_seconds()


class _Shape:
    """One way to lay out rows: a type for msgspec to check, and how to get a row's values in order."""

    def __init__(self, row: Any, pick: Callable[[Any], Sequence[Any]] | None) -> None:
        rows: Any = GenericAlias(list, (row,))
        self.decode = msgspec.json.Decoder(rows).decode
        # msgspec would analyse a bare type on every call, but remembers a struct's.
        self.holder: Any = msgspec.defstruct("Holder", [("rows", rows)], array_like=True)
        self.pick = pick


class FastPath:
    def __init__(self, trained: Schema) -> None:
        self._trained = trained
        self._codes = [
            (at, _Codes(column) if column.categories else _Seconds())
            for at, column in enumerate(trained.columns)
            if column.type != "numeric"
        ]
        self._types: dict[str, Any] = dict.fromkeys(trained.names, float | None)
        for at, codes in self._codes:
            self._types[trained.names[at]] = _Category | bool if codes.takes_booleans else _Category
        self._width = len(trained.columns)
        self._has_dates = len(trained.features) > self._width
        self._pack = struct.Struct(f"{self._width}d").pack
        self._objects = self._shape_of_objects()
        self._unnamed = self._shape_of_arrays(trained.inputs)
        self._named: dict[tuple[str, ...], _Shape | None] = {}

    @staticmethod
    def serves(trained: Schema) -> bool:
        has_times = any(column.type == "time" for column in trained.columns)
        return not (trained.missing_values or trained.date_format or has_times)

    def from_rows(self, rows: Any, columns: Any, *, strict: bool = True) -> Floats | None:
        if type(rows) is not list or not rows or not (shape := self._shape(type(rows[0]) is dict, columns)):
            return None
        try:
            return self._matrix(msgspec.convert((rows,), shape.holder, strict=strict).rows, shape)
        except (ValueError, KeyError, OverflowError, SystemError):
            return None

    def from_text(self, rows: Any, columns: Any) -> Floats | None:
        """Numbers may be text here, if they are written as JSON would write them."""
        return self.from_rows(rows, columns, strict=False)

    def from_json(self, rows: Any, columns: Any) -> Floats | None:
        if not (shape := self._shape(_OBJECTS.match(rows) is not None, columns)):
            return None
        try:
            return self._matrix(shape.decode(rows), shape)
        except (ValueError, KeyError, RecursionError):
            return None

    def _matrix(self, rows: list[Any], shape: _Shape) -> Floats:
        values: Iterable[Sequence[Any]] = map(shape.pick, rows) if shape.pick else rows
        if self._codes:
            values = map(self._coded, values)
        matrix = self._as_array(list(values))
        if not self._has_dates:
            return matrix
        columns = zip(self._trained.columns, matrix.T, strict=True)
        return np.array([feature for column, cells in columns for feature in column.expand(cells)]).T.copy()

    def _as_array(self, listed: list[Sequence[Any]]) -> Floats:
        try:
            packed = bytearray().join(starmap(self._pack, listed))
        except struct.error:  # a null, which numpy reads as NaN, though more slowly
            return np.array(listed, np.float64)
        return np.ndarray((len(listed), self._width), np.float64, packed)

    def _coded(self, row: Sequence[Any]) -> list[Any]:
        values = list(row)
        for at, codes in self._codes:
            values[at] = codes[values[at]]
        return values

    def _shape(self, are_objects: bool, columns: Any) -> _Shape | None:
        if columns is None:
            return self._objects if are_objects else self._unnamed
        if are_objects or type(columns) is not list or set(map(type, columns)) != {str}:
            return None
        names = tuple(columns)
        if (shape := self._named.get(names)) is None:
            if len(self._named) >= _MOST_LAYOUTS:
                self._named.clear()
            shape = self._named[names] = self._shape_of_arrays(names)
        return shape

    def _shape_of_objects(self) -> _Shape | None:
        keys = {f"f{at}": name for at, name in enumerate(self._types)}
        fields = [(field, self._types[name]) for field, name in keys.items()]
        try:
            return _Shape(msgspec.defstruct("Row", fields, rename=keys, gc=False), astuple)
        except ValueError:  # msgspec takes no name with a quote, a backslash or a control character
            return None

    def _shape_of_arrays(self, names: Sequence[str]) -> _Shape | None:
        places = {name: index for index, name in enumerate(names)}
        if len(places) < len(names) or not places.keys() >= self._types.keys():
            return None
        row = GenericAlias(tuple, tuple(self._types.get(name, Any) for name in names))
        order = [places[name] for name in self._types]
        if list(names) == self._trained.names:
            return _Shape(row, None)
        return _Shape(
            row, itemgetter(*order) if len(order) > 1 else itemgetter(slice(order[0], order[0] + 1))
        )
