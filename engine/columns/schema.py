"""A model's knowledge of its training table, and the ways to encode new rows by it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeGuard

import numpy as np
import polars as pl
from numpy.typing import NDArray

from engine.arrays import Floats
from engine.columns.arrays import ArrayLane
from engine.columns.description import Description
from engine.columns.encoding import (
    Encoded,
    encode_columns,
    find_columns,
    name_by_position,
    numeric_among,
    style_of,
)
from engine.columns.labelled import GivenLabels, drop_unlabelled, given_labels, require_rows
from engine.columns.lane import Lane
from engine.columns.names import match_names
from engine.columns.options import ReadOptions
from engine.columns.ranges import Fences
from engine.columns.rows import rows_to_learn_from, rows_to_predict
from engine.columns.table import Table
from engine.columns.targets import read_labels, read_weights
from engine.columns.wording import shorten
from engine.errors import OptionError

_FEW_ROWS = 100  # of a DataFrame, for which Python's tuples cost less than polars' calls


def _is_numeric(array: Any, row_shape: tuple[int] | None) -> TypeGuard[NDArray[Any]]:
    return type(array) is np.ndarray and array.shape[1:] == row_shape and array.dtype.kind in "biuf"


class Schema(Description):
    def encode(self, table: Table) -> Encoded:
        if not table.n_rows and table.sheet is None:
            return Encoded(np.empty((0, len(self.features))), [])
        table = name_by_position(table, [self.inputs])
        indexes = find_columns(table, self.names, self.layout)
        table = rows_to_predict(table, self._category_keys).remembering()
        style = style_of(table, self, numeric_among(self, indexes))
        matrix = encode_columns(table, self, indexes, style)
        return Encoded(matrix, shorten(style.warnings + self._fences.check(matrix, table.kept)))

    def encode_rows(self, rows: Any, columns: Any = None, options: ReadOptions | None = None) -> Encoded:
        """A list of objects, or a list of arrays that `columns` may name."""
        quick = self._through_lane(Lane.from_rows, rows, columns, options)
        return quick or self.encode(Table.from_rows(rows, columns, options))

    def encode_json(
        self, rows: Any, columns: Any = None, options: ReadOptions | None = None
    ) -> Encoded | None:
        """The same from the rows' JSON bytes; or None, and the caller must parse them for `encode_rows`."""
        return self._through_lane(Lane.from_json, rows, columns, options)

    def encode_text(self, rows: Any, columns: list[str], options: ReadOptions) -> Encoded | None:
        """The same from the cells of a file with decimal points; or None, and the caller makes a Table."""
        return self._through_lane(Lane.from_text, rows, columns, options)

    def takes_numbers(self, columns: Any, options: ReadOptions) -> bool:
        """Whether rows of numbers under these names, if any, need nothing but `encode_array`."""
        return self._plain_shape is not None and columns in (None, self.names) and not options.missing_values

    def encode_array(self, array: NDArray[Any]) -> Encoded:
        """A 2-D array with the training table's columns, less the target and weight."""
        if not _is_numeric(array, self._plain_shape):
            return self.encode(Table.of(array))
        matrix = np.ascontiguousarray(array, np.float64)
        return Encoded(matrix, self._fences.check(matrix))

    def matrix_of(self, features: Any) -> NDArray[Any]:
        """Without warnings. An array is neither copied nor scanned, so an infinity in it is just large."""
        if _is_numeric(features, self._plain_shape):
            return features
        if self._array_lane and _is_numeric(features, self._array_lane.row_shape):
            return self._array_lane.matrix(features)
        if isinstance(features, pl.DataFrame) and self._lane and features.height <= _FEW_ROWS:
            quick = self._through_lane(Lane.from_rows, features.rows(), features.columns, None)
            return (quick or self.encode(Table.of(features))).matrix
        return self.encode(Table.of(features)).matrix

    def encode_labelled(self, table: Table, labels: GivenLabels | None = None) -> "Dataset":
        """Rows with known answers, from `labels` or else from the target's column."""
        if labels is None and self.target.name is None:
            raise OptionError("The model was trained with `labels`, so these rows need `labels` too.")
        target = [self.target.name] if labels is None and self.target.name is not None else []
        without = {*target, *self.inputs}
        layouts = [
            [name for name in self.layout if name in without or name == extra]
            for extra in (None, self.weight)
        ]
        table = name_by_position(require_rows(table), layouts)
        indexes = find_columns(table, self.names + target, self.layout)
        indexes, target_at = indexes[: len(self.names)], indexes[len(self.names) :]
        [weight_at] = [None] if self.weight is None else match_names([self.weight], table.names, self.layout)
        table = require_rows(rows_to_learn_from(table)).remembering()
        amounts = ([] if self.target.classes else target_at) + ([] if weight_at is None else [weight_at])
        style = style_of(table, self, numeric_among(self, indexes) + amounts)
        if labels is None:
            targets = read_labels(table.cells(target_at[0]), self.target, style)
        else:
            targets = read_labels(
                given_labels(labels, table), self.target, replace(style, is_text_file=False)
            )
        table, targets = drop_unlabelled(table, targets, style.warnings)
        weights = None if weight_at is None else read_weights(table.cells(weight_at), style)
        matrix = encode_columns(table, self, indexes, style)
        warnings = shorten(style.warnings + self._fences.check(matrix, table.kept))
        return Dataset(self, matrix, targets, weights, warnings)

    def __reduce__(self) -> tuple[Any, ...]:
        # The fast lane's decoders can be neither pickled nor copied.
        return Schema.model_validate, (self.model_dump(),)

    def _through_lane(
        self,
        read: Callable[[Lane, Any, Any], Floats | None],
        rows: Any,
        columns: Any,
        options: ReadOptions | None,
    ) -> Encoded | None:
        if self._lane is None or (options is not None and (options.missing_values or options.date_format)):
            return None
        matrix = read(self._lane, rows, columns)
        return None if matrix is None else Encoded(matrix, self._fences.check(matrix))

    @cached_property
    def _plain_shape(self) -> tuple[int] | None:
        """The shape of one row, if an array of numbers is already the matrix."""
        all_numeric = all(column.type == "numeric" for column in self.columns)
        return (
            (len(self.names),)
            if all_numeric and self.inputs == self.names and not self.missing_values
            else None
        )

    @cached_property
    def _category_keys(self) -> set[str]:
        return {key for column in self.columns for key in column.codes}

    @cached_property
    def _lane(self) -> Lane | None:
        return Lane(self) if Lane.serves(self) else None

    @cached_property
    def _array_lane(self) -> ArrayLane | None:
        return ArrayLane(self) if ArrayLane.serves(self) else None

    @cached_property
    def _fences(self) -> Fences:
        return Fences(self.features)


@dataclass(frozen=True)
class Dataset:
    schema: Schema
    matrix: NDArray[Any]  # rows x features: float64, or the caller's own numeric array
    targets: Floats  # each row's number, or the index of its class
    weights: Floats | None
    warnings: list[str]
