"""A table before its cells have a meaning."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from engine.arrays import Flags, Floats, Indexes
from engine.data.tables.cells import NO_ROWS, Cells
from engine.data.tables.faults import CellsError
from engine.data.tables.json_rows import Objects, are_objects, width_of_arrays
from engine.data.tables.names import distinct_names, numbered_names
from engine.data.tables.read_options import DEFAULT_READ_OPTIONS, ReadOptions
from engine.errors import DataError


@dataclass(frozen=True)
class Sheet:
    """What a reader saw in a text file or a workbook, where not every row need be data."""

    delimiter: str | None = None  # None in a workbook, and empty in a text file of one column
    blank_rows: Indexes = field(default_factory=lambda: NO_ROWS)
    ragged_rows: Indexes = field(default_factory=lambda: NO_ROWS)
    # For a column, what each ragged row holds there if its cells are counted from the last.
    from_the_right: Callable[[int], Sequence[str | None]] = lambda _: ()
    header: Sequence[str] = ()  # as it was written
    choices: Sequence[str] = ()  # in a workbook: the names of its visible sheets
    n_head_rows: int = 0  # in a text file: the titles and the header
    has_end: bool = True  # false if more blocks of the file follow, so that the last rows are no totals


class Numbers(NamedTuple):
    """What a reader has already read as numbers, which spares a wide table the rules for each column."""

    array: Floats  # rows x all columns
    is_plain: Flags  # by column: every cell is a finite number or missing, and so `array` holds it
    has_points: Flags  # by column: some number is written with a decimal point
    texts: dict[int, list[Any]]  # in JSON, the values of the other columns


@dataclass(frozen=True)
class Table:
    names: list[str]
    n_rows: int
    load: Callable[[int], Cells]  # on demand, so that a column nobody needs costs nothing and cannot fail
    options: ReadOptions = field(default_factory=ReadOptions)
    warnings: Sequence[str] = ()
    positional: bool = False  # the columns came without names
    repeats: dict[str, str] = field(default_factory=dict)
    sheet: Sheet | None = None
    records: Objects | None = None
    array: NDArray[Any] | None = None  # all cells, if they came as one numeric array
    frame: pl.DataFrame | None = None  # all cells, if they came from a file as one frame
    numbers: Numbers | None = None
    kept: Indexes | None = None  # the rows that are left, if any were left out
    given: Callable[[int], Sequence[Any] | pl.Series] = field(kw_only=True)  # a column as it came
    n_earlier: int = 0  # rows in the blocks before this one, if a file is read in blocks

    @classmethod
    def of(cls, features: Any, options: ReadOptions | None = None) -> Self:
        """From a 2-D numpy array or a polars DataFrame."""
        if isinstance(features, cls):
            return features
        if isinstance(features, pl.DataFrame):
            return cls.from_columns(features.columns, features.height, features.to_series, options)
        if isinstance(features, list | tuple):
            return cls.from_rows(features, options=options)
        if not isinstance(features, np.ndarray) or features.ndim != 2:
            found = (
                f"{features.ndim}-D array" if isinstance(features, np.ndarray) else type(features).__name__
            )
            raise DataError(
                f"A table is a data frame, a 2-D numpy array or a list of rows, not this {found}."
            )
        array = _plain_array(features)
        names = numbered_names(array.shape[1])
        return cls(
            names,
            len(array),
            lambda index: Cells.of(names[index], array[:, index]),
            options or DEFAULT_READ_OPTIONS,
            positional=True,
            array=array if array.dtype.kind in "iuf" else None,
            given=lambda index: array[:, index].tolist(),
        )

    @classmethod
    def from_rows(cls, rows: Any, columns: Any = None, options: ReadOptions | None = None) -> Self:
        """From a list of objects, or a list of arrays that `columns` may name."""
        if not are_objects(rows):
            width = width_of_arrays(rows, columns)
            names = numbered_names(width) if columns is None else columns
            table = cls.from_columns(names, len(rows), lambda index: [row[index] for row in rows], options)
            return replace(table, positional=columns is None)
        if columns is not None:
            raise DataError("`columns` names the values of rows that are arrays, but these rows are objects.")
        records = Objects(rows)
        keys = records.names
        table = cls.from_columns(keys, len(rows), lambda index: records.values(keys[index]), options)
        return replace(table, records=records)

    @classmethod
    def from_columns(
        cls,
        names: Sequence[str],
        n_rows: int,
        values: Callable[[int], Sequence[Any] | pl.Series],
        options: ReadOptions | None = None,
    ) -> Self:
        header = distinct_names(names)
        return cls(
            header.names,
            n_rows,
            lambda index: Cells.of(header.names[index], values(index)),
            options or DEFAULT_READ_OPTIONS,
            repeats=header.repeats,
            given=values,
        )

    @property
    def delimiter(self) -> str | None:
        """None unless this is a text file, whose cells have no types and no real null."""
        return self.sheet.delimiter if self.sheet else None

    @property
    def header_hint(self) -> str:
        if self.sheet is None:
            return " Rows that are arrays take their names from `columns`." if self.positional else ""
        others = "`sheet`" if self.delimiter is None else "`delimiter`, `encoding`"
        return f" If the header was misread, set {others} or `header_row` (0 for none)."

    def cells(self, index: int) -> Cells:
        cells = self.load(index)
        if self.n_earlier:
            cells = replace(cells, row_numbers=np.arange(len(cells)) + self.n_earlier + 1)
        return cells if self.kept is None else cells.take(self.kept)

    def readable(self, indexes: Iterable[int]) -> dict[int, Cells]:
        """For a look over several columns. A faulty one is reported when its turn comes."""
        found = {}
        for index in indexes:
            with suppress(CellsError):
                found[index] = self.cells(index)
        return found

    def renamed(self, names: list[str]) -> Self:
        return replace(self, names=names, load=lambda index: replace(self.load(index), name=names[index]))

    def remembering(self) -> Self:
        """The same table, loading no column twice."""
        return self if self.array is not None else replace(self, load=cache(self.load))

    def text_besides(self, indexes: Iterable[int]) -> list[Cells]:
        """A text file's other columns, which still show how the file writes numbers."""
        others = set(range(len(self.names))).difference(indexes) if self.delimiter else ()
        return [self.cells(index) for index in sorted(others)]

    def numbers_of(self, rows: Indexes) -> Indexes:
        """The caller's numbers for these rows."""
        return (rows if self.kept is None else self.kept[rows]) + self.n_earlier + 1

    def without(self, rows: Indexes) -> Self:
        if not len(rows):
            return self
        kept = np.delete(np.arange(self.n_rows) if self.kept is None else self.kept, rows)
        return replace(self, n_rows=len(kept), kept=kept)


def _plain_array(array: NDArray[Any]) -> NDArray[Any]:
    """The array itself, unless its numbers are of a kind that kernels do not take."""
    if isinstance(array, np.ma.MaskedArray):
        missing = np.array(np.nan if array.dtype.kind in "biuf" else None)
        return np.where(np.ma.getmaskarray(array), missing, array.data)
    if array.dtype.kind == "b":
        return np.asarray(array).view(np.uint8)
    if array.dtype.kind in "iuf" and (array.dtype in (np.float16, np.longdouble) or not array.dtype.isnative):
        return np.asarray(array, np.float64)
    return np.asarray(array)
