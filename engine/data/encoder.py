"""Encodes new rows by what training decided."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from engine.data.dataset import Dataset
from engine.data.fast_path import FastPath, is_numeric, make_coding
from engine.data.keeping import kept_columns
from engine.data.labelled import GivenLabels, drop_unlabelled, given_labels, require_rows
from engine.data.matching import (
    Encoded,
    encode_columns,
    find_columns,
    name_by_position,
    numeric_among,
    style_of,
)
from engine.data.ranges import Fences
from engine.data.rows import rows_to_learn_from, rows_to_predict
from engine.data.schema import Schema
from engine.data.tables.faults import also_reporting
from engine.data.tables.names import match_names
from engine.data.tables.read_options import ReadOptions
from engine.data.tables.table import Numbers, Table
from engine.data.targets import read_labels, read_weights
from engine.data.wording import shorten
from engine.errors import OptionError
from engine.kernels.coding import Coding
from engine.parallel import limit_threads

Warn = Callable[[list[str]], None]
_FEW_ROWS = 100  # of a DataFrame, for which Python's tuples cost less than polars' calls


class Encoder:
    def __init__(self, schema: Schema) -> None:
        self.schema = schema

    def encode(self, table: Table, keep: Sequence[str] = (), *, keeps_blank: bool = True) -> Encoded:
        """With the columns named in `keep` as they came, for the same rows."""
        if not table.n_rows and table.sheet is None:
            return Encoded(np.empty((0, len(self.schema.features))), [], {name: [] for name in keep} or None)
        table = name_by_position(table, [self.schema.inputs])
        indexes = find_columns(table, self.schema.names, self.schema.layout)
        table = rows_to_predict(table.remembering(), self._category_keys, keeps_blank)
        kept = kept_columns(table, keep) if keep else None
        style = style_of(table, self.schema, numeric_among(self.schema, indexes))
        matrix = encode_columns(table, self.schema, indexes, style)
        warnings = shorten(style.warnings + self._fences.check(matrix, table.numbers_of))
        return Encoded(matrix, warnings, kept, style.unseen)

    def encode_rows(self, rows: Any, columns: Any = None, options: ReadOptions | None = None) -> Encoded:
        """A list of objects, or a list of arrays that `columns` may name."""
        return self.try_fast_path(rows, columns, options) or self.encode(
            Table.from_rows(rows, columns, options)
        )

    def try_fast_path(
        self, rows: Any, columns: Any = None, options: ReadOptions | None = None, are_text: bool = False
    ) -> Encoded | None:
        """Rows as a list, as JSON, as an array or as `Numbers`; or None, and the caller must make a Table."""
        if self._fast_path is None or (options and (options.missing_values or options.date_format)):
            return None
        if type(rows) is Numbers:
            matrix = self._fast_path.read_numbers(rows, columns)
        elif is_numeric(rows, self._plain_shape) and self.takes_numbers(columns):
            return self.encode_array(rows)
        else:
            matrix = self._fast_path.read(rows, columns, are_text)
        return None if matrix is None else Encoded(matrix, self._fences.check(matrix))

    def takes_numbers(self, columns: Any) -> bool:
        """Whether rows of numbers under these names, if any, are already the matrix."""
        return self._plain_shape is not None and columns in (None, self.schema.names)

    def encode_array(self, array: NDArray[Any]) -> Encoded:
        """A 2-D array with the training table's columns, less the target and weight."""
        if not is_numeric(array, self._plain_shape):
            return self.encode(Table.of(array))
        matrix = np.ascontiguousarray(array, np.float64)
        return Encoded(matrix, self._fences.check(matrix))

    def matrix_of(self, features: Any, threads: int | None = None, warn: Warn | None = None) -> NDArray[Any]:
        """Of whatever `Table.of` takes, by the quickest way.

        An array of numbers is not scanned for warnings, so an infinity in it is just large.
        """
        if self._plain_shape and is_numeric(features, self._plain_shape):
            return features
        if self._fast_path and (matrix := self._fast_path.read_array(features, threads)) is not None:
            return matrix
        with limit_threads(threads):
            rows = self._encode_features(features)
        if warn:
            warn(rows.warnings)
        return rows.matrix

    def coding_of_numbers(self) -> Coding | None:
        """What `matrix_of` does to an array of numbers, if that is all it needs. Empty if it does nothing."""
        if self._plain_shape:
            return make_coding([], {})
        return self._fast_path.coding if self._fast_path and self._fast_path.row_shape else None

    def _encode_features(self, features: Any) -> Encoded:
        if isinstance(features, list):
            return self.encode_rows(features)
        return self.try_short_frame(features) or self.encode(Table.of(features))

    def try_short_frame(self, frame: Any, options: ReadOptions | None = None) -> Encoded | None:
        """Spares polars' calls for each column, at each of which a busy process may take the GIL away."""
        if not isinstance(frame, pl.DataFrame) or frame.height > _FEW_ROWS or self._fast_path is None:
            return None
        # polars panics at a date that Python cannot hold, and the fast path takes dates only as text.
        if any(dtype.is_temporal() or dtype.is_nested() for dtype in frame.dtypes):
            return None
        return self.try_fast_path(frame.rows(), frame.columns, options)

    def encode_labelled(self, table: Table, labels: GivenLabels | None = None) -> Dataset:
        """Rows with known answers, from `labels` or else from the target's column."""
        if labels is None and self.schema.target.name is None:
            raise OptionError("The model was trained with `labels`, so these rows need `labels` too.")
        target = [self.schema.target.name] if labels is None and self.schema.target.name is not None else []
        without = {*target, *self.schema.inputs}
        layouts = [
            [name for name in self.schema.layout if name in without or name == extra]
            for extra in (None, self.schema.weight)
        ]
        table = name_by_position(require_rows(table), layouts)
        indexes = find_columns(table, self.schema.names + target, self.schema.layout)
        indexes, target_at = indexes[: len(self.schema.names)], indexes[len(self.schema.names) :]
        weight = [] if self.schema.weight is None else [self.schema.weight]
        weight_at = [at for at in match_names(weight, table.names, self.schema.layout) if at is not None]
        table = require_rows(rows_to_learn_from(table.remembering()))
        amounts = dict.fromkeys([] if self.schema.target.classes else target_at, self.schema.target.notation)
        style = style_of(
            table, self.schema, numeric_among(self.schema, indexes) | amounts | dict.fromkeys(weight_at)
        )
        with also_reporting(partial(encode_columns, table, self.schema, indexes, style)):
            cells = table.cells(target_at[0]) if labels is None else given_labels(labels, table)
            label_style = style if labels is None else replace(style, is_text_file=False)
            table, targets = drop_unlabelled(
                table, read_labels(cells, self.schema.target, label_style), style.warnings
            )
            weights = read_weights(table.cells(weight_at[0]), style) if weight_at else None
        matrix = encode_columns(table, self.schema, indexes, style)
        warnings = shorten(style.warnings + self._fences.check(matrix, table.numbers_of))
        return Dataset(self.schema, matrix, targets, weights, warnings)

    @cached_property
    def _plain_shape(self) -> tuple[int] | None:
        """The shape of one row, if an array of numbers is already the matrix."""
        all_numeric = all(column.type == "numeric" for column in self.schema.columns)
        is_plain = all_numeric and self.schema.inputs == self.schema.names and not self.schema.missing_values
        return (len(self.schema.names),) if is_plain else None

    @cached_property
    def _category_keys(self) -> set[str]:
        return {key for column in self.schema.columns for key in column.codes}

    @cached_property
    def _fast_path(self) -> FastPath | None:
        has_times = any(column.type == "time" for column in self.schema.columns)
        needs_rules = self.schema.missing_values or self.schema.date_format or has_times
        return None if needs_rules else FastPath(self.schema)

    @cached_property
    def _fences(self) -> Fences:
        return Fences(self.schema.features)
