"""The fast path for rows with exact names, typed numbers, ISO dates and known categories.

It decides nothing: whatever it does not recognise it declines, and the general rules take over.
"""

import datetime as dt
import math
import re
import struct
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import chain, starmap
from operator import itemgetter
from types import GenericAlias
from typing import Any, TypeGuard

import msgspec
import numpy as np
from msgspec.structs import astuple
from numpy.typing import NDArray

from engine.arrays import Floats, for_kernels
from engine.data.parse.categories import MISSING, category_key, written
from engine.data.parse.dates import EPOCH
from engine.data.schema import Column, Schema
from engine.data.tables.cells import EXACT_IN_FLOAT
from engine.data.tables.table import Numbers
from engine.kernels.coding import Coding, code_numbers
from engine.kernels.jit import bind
from engine.parallel import map_blocks

_MOST_LAYOUTS = 8
_CELLS_WORTH_THREADS = 200_000
_FEW_TO_CODE = 50  # rows, for which Python's loop beats numpy's calls
_OBJECTS = re.compile(rb"\s*\[\s*\{")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ](?:[01]\d|2[0-3]):\d\d(?::\d\d(?:\.\d{1,6})?)?Z?)?", re.ASCII)
_TWO_MATRICES = (np.empty((1, 1)),) * 2
_Category = str | int | float | None


def is_numeric(array: Any, row_shape: tuple[int] | None) -> TypeGuard[NDArray[Any]]:
    return type(array) is np.ndarray and array.shape[1:] == row_shape and array.dtype.kind in "biuf"


def _holds_numbers(column: Column) -> bool:
    numbers: list[Any] = [category for category in column.categories or () if category is not None]
    is_exact = all(type(number) in (int, float) and abs(number) < EXACT_IN_FLOAT for number in numbers)
    return is_exact and column.type in ("numeric", "categorical")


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

    def of_numbers(self, values: Floats) -> Floats:
        matrix = np.empty((len(values), 1))
        self._code_column(for_kernels(values[:, None]), matrix)
        return matrix[:, 0]

    @cached_property
    def _code_column(self) -> Callable[[Floats, Floats], None]:
        return bind(code_numbers, make_coding([0], {0: self}), like=_TWO_MATRICES)


def make_coding(places: list[int], codes: dict[int, _Codes]) -> Coding:
    """`codes` are by the matrix's columns."""
    firsts, numbers, coded = [0], list[float](), list[float]()
    for own in codes.values():
        listed = sorted(key for key in own if isinstance(key, int | float))
        numbers += [*listed, math.nan]
        coded += [own[key] for key in (*listed, None)]
        firsts.append(len(numbers))
    columns = (np.array(each, np.int64) for each in (places, list(codes), firsts))
    return Coding._make([*columns, np.array(numbers, float), np.array(coded, float)])


class _Seconds:
    """Looks dates up as `_Codes` does categories."""

    takes_booleans = False

    def __getitem__(self, value: Any) -> float:
        if value is None:
            return math.nan
        if not isinstance(value, str) or not _ISO_DATE.fullmatch(value):
            raise KeyError(value)
        return (dt.datetime.fromisoformat(value.removesuffix("Z")) - EPOCH).total_seconds()


def _coded_column(codes: Any, cells: Floats | list[Any]) -> Any:
    """Raises KeyError for a cell that the codes do not list."""
    if isinstance(cells, list):
        if set(map(type, cells)) <= {str, type(None)}:
            return np.fromiter(map(codes.__getitem__, cells), np.float64, len(cells))
    elif isinstance(codes, _Codes):
        coded = codes.of_numbers(cells)
        if not (np.isnan(coded) > np.isnan(cells)).any():
            return coded
    raise KeyError


class _Shape:
    """One way to lay out rows: a type for msgspec to check, and how to get a row's values in order."""

    def __init__(
        self, row: Any, pick: Callable[[Any], Sequence[Any]] | None, order: Sequence[int] = ()
    ) -> None:
        rows: Any = GenericAlias(list, (row,))
        self.decode = msgspec.json.Decoder(rows).decode
        # msgspec would analyse a bare type on every call, but remembers a struct's.
        self.holder: Any = msgspec.defstruct("Holder", [("rows", rows)], array_like=True)
        self.pick, self.order = pick, np.array(order, np.intp)


class FastPath:
    def __init__(self, trained: Schema) -> None:
        self._trained = trained
        self._codes: list[tuple[int, Any]] = [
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
        places = {name: index for index, name in enumerate(trained.inputs)}
        self._places = [places[name] for name in trained.names]
        self.row_shape = (len(places),) if all(map(_holds_numbers, trained.columns)) else None

    def read(self, rows: Any, columns: Any, are_text: bool = False) -> Floats | None:
        """`rows` are a list, or its JSON. Numbers that `are_text` must be written as JSON writes them."""
        is_json = type(rows) is msgspec.Raw
        if not is_json and (type(rows) is not list or not rows):
            return None
        shape = self._shape(bool(_OBJECTS.match(rows)) if is_json else type(rows[0]) is dict, columns)
        if shape is None:
            return None
        try:
            if is_json:
                return self._matrix(shape.decode(rows), shape)
            return self._matrix(msgspec.convert((rows,), shape.holder, strict=not are_text).rows, shape)
        except ValueError, KeyError, OverflowError, SystemError, RecursionError:
            return None

    def read_array(self, array: Any, threads: int | None = None) -> Floats | None:
        """A category that training never saw becomes NaN, without a warning."""
        if not is_numeric(array, self.row_shape):
            return None
        matrix = np.empty((len(array), self._width))

        def code(block: slice) -> None:
            self._code_array(for_kernels(array[block]), matrix[block])

        if array.size < _CELLS_WORTH_THREADS:
            code(slice(None))
        else:
            list(map_blocks(code, len(array), array.shape[1], threads))
        return matrix

    @cached_property
    def coding(self) -> Coding:
        """For an array whose rows have `row_shape`."""
        return make_coding(self._places, dict(self._codes))

    @cached_property
    def _code_array(self) -> Callable[[Floats, Floats], None]:
        return bind(code_numbers, self.coding, like=_TWO_MATRICES)

    def read_numbers(self, numbers: Numbers, columns: Any) -> Floats | None:
        """Other columns than plain ones must be in `numbers.texts`."""
        shape = self._shape(False, columns)
        if shape is None or len(numbers.is_plain) != len(
            self._trained.inputs if columns is None else columns
        ):
            return None
        matrix = numbers.array.take(shape.order, axis=1) if shape.pick else numbers.array
        is_plain = numbers.is_plain[shape.order]
        if self._codes and not shape.pick:
            matrix = matrix.copy()
        try:
            for at, codes in self._codes:
                cells = matrix[:, at].copy() if is_plain[at] else numbers.texts[shape.order[at]]
                matrix[:, at], is_plain[at] = _coded_column(codes, cells), True
        except ValueError, KeyError:
            return None
        return self._expanded(matrix) if is_plain.all() else None

    def _matrix(self, rows: list[Any], shape: _Shape) -> Floats:
        values: Iterable[Sequence[Any]] = map(shape.pick, rows) if shape.pick else rows
        if self._codes and len(rows) > _FEW_TO_CODE:
            matrix = self._coded_by_column(values, len(rows))
        else:
            matrix = self._as_array(list(map(self._coded, values) if self._codes else values))
        return self._expanded(matrix)

    def _expanded(self, matrix: Floats) -> Floats:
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

    def _coded_by_column(self, rows: Iterable[Sequence[Any]], n_rows: int) -> Floats:
        """No Python code runs for a row, and a null slows only its own column."""
        cells, matrix = list(chain.from_iterable(rows)), np.empty((n_rows, self._width))
        coders, pack = dict(self._codes), struct.Struct(f"{n_rows}d").pack
        for at in range(self._width):
            column = cells[at :: self._width]
            if at in coders:
                column = list(map(coders[at].__getitem__, column))
            try:
                matrix[:, at] = np.frombuffer(pack(*column))
            except struct.error:
                matrix[:, at] = column
        return matrix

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
            return _Shape(row, None, order)
        pick = itemgetter(*order) if len(order) > 1 else itemgetter(slice(order[0], order[0] + 1))
        return _Shape(row, pick, order)
