"""Other libraries' tables as polars', without importing those libraries or the engine."""

import sys
from typing import Any

import numpy as np
import polars as pl

_ONE_TYPE: tuple[set[type], ...] = ({str}, {bool}, {float}, set())


def as_polars(table: Any) -> Any:
    """A pandas or Arrow table, or a dict of columns, as a DataFrame. Anything else stays as it is."""
    if isinstance(table, (np.ndarray, pl.DataFrame)):
        return table
    if isinstance(table, pl.LazyFrame):
        return table.collect()
    if isinstance(table, dict) or _is_pandas(table, "DataFrame"):
        return _frame([_series(cells).alias(str(name)) for name, cells in table.items()])
    is_arrow = hasattr(table, "__arrow_c_stream__") or hasattr(table, "__arrow_c_array__")
    return pl.DataFrame(table) if is_arrow and not _is_pandas(table, "Series") else table


def as_labels(labels: Any) -> Any:
    """A pandas or Arrow column as a Series. Anything else stays as it is."""
    if _is_pandas(labels, "Series"):
        return _from_pandas(labels)
    is_arrow = hasattr(labels, "__arrow_c_stream__") or hasattr(labels, "__arrow_c_array__")
    return pl.Series(labels) if is_arrow and not hasattr(labels, "columns") else labels


def _is_pandas(value: Any, kind: str) -> bool:
    return isinstance(value, getattr(sys.modules.get("pandas"), kind, ()))


def _frame(columns: list[pl.Series]) -> pl.DataFrame:
    try:
        return pl.DataFrame(columns)
    except (pl.exceptions.DuplicateError, pl.exceptions.ShapeError) as error:
        raise ValueError(f"The columns need distinct names and one length: {error}") from None


def _series(cells: Any) -> pl.Series:
    if isinstance(cells := as_labels(cells), pl.Series):
        return cells
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf":
        return pl.Series(cells)
    if not isinstance(cells, list | tuple | range | np.ndarray):
        raise ValueError("A dict is a table of columns. For one row, put it in a list.")
    return _from_objects(cells.tolist() if isinstance(cells, np.ndarray) else list(cells))


def _from_pandas(cells: Any) -> pl.Series:
    """polars' own conversion needs pyarrow for all but numpy's numbers."""
    pandas, dtype = sys.modules["pandas"], cells.dtype
    if isinstance(cells.array, pandas.arrays.ArrowExtensionArray):
        return pl.Series(cells.array.__arrow_array__())
    if isinstance(dtype, pandas.CategoricalDtype):
        codes = pl.Series(cells.cat.codes.to_numpy(np.int64)).replace(-1, None)
        return _from_pandas(dtype.categories.to_series()).gather(codes)
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return _from_pandas(cells.dt.tz_convert(None)).dt.replace_time_zone("UTC")
    if dtype.kind in "mM":
        return pl.Series(cells.dt.as_unit("us").to_numpy())
    if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):  # Int64 and its kin, which have a mask
        filled = pl.Series(cells.to_numpy(dtype.numpy_dtype, na_value=0))
        return filled.scatter(np.flatnonzero(cells.isna()), None)
    if dtype.kind in "biuf":
        return pl.Series(cells.to_numpy())
    if isinstance(dtype, pandas.PeriodDtype | pandas.IntervalDtype):
        cells = cells.astype("string")
    return _from_objects(cells.to_numpy(object, na_value=None).tolist())


def _from_objects(values: list[Any]) -> pl.Series:
    """Values of several types stay as they are, as they would in JSON."""
    kinds = set(map(type, values)) - {type(None)}
    return pl.Series(values, dtype=None if kinds in _ONE_TYPE else pl.Object)
