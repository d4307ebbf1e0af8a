"""How one table writes its numbers, dates and missing values."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from engine.arrays import Floats, Indexes
from engine.data.tables.cells import NO_ROWS
from engine.data.tables.names import PADDING, fold
from engine.data.tables.read_options import Mark
from engine.data.wording import quote, some

# Among text these may be meant, so the case must fit too: "Na" is sodium.
USUAL_MISSING = frozenset(("NA", "N/A", "n/a", "null", "NULL", "NaN", "nan", "?", "#N/A", "\\N", "<NA>"))
USUAL_MISSING_KEYS = frozenset(map(fold, USUAL_MISSING))
# Among numbers and dates they can mean nothing else. "#NV" is German Excel's "#N/A".
MISSING_AMONG_NUMBERS = USUAL_MISSING_KEYS | {"", "none", "nat", "#na", "#nv", "n.a."}
# These nearly always mean the same there, so they get a warning: bare signs, and a spreadsheet's errors.
PLACEHOLDER = r"^(?:[-.*?_\u2013\u2014\u2026\u2212]{1,5}|#[^\s#]{2,12}[!?]|#{3,}|err:[0-9]{3})$"


@dataclass(frozen=True)
class Style:
    missing_values: list[str] | None = None
    date_format: str | None = None
    decimal: Mark = "."
    is_text_file: bool = False
    warnings: list[str] = field(default_factory=list)
    unseen: dict[str, int] = field(default_factory=dict)  # by column, the rows of categories that are new

    @cached_property
    def missing_numbers(self) -> list[float]:
        """Those of `missing_values`, such as -999, that a typed number can equal."""
        if not self.missing_values:
            return []
        written = pl.Series([value.strip().replace(",", ".") for value in self.missing_values])
        return written.cast(pl.Float64, strict=False).drop_nulls().to_list()

    def is_missing(self, name: str, text: pl.Series) -> NDArray[np.bool_]:
        """Which cells of a column of numbers or dates say that the value is unknown."""
        spellings = [*MISSING_AMONG_NUMBERS, *(value.strip().lower() for value in self.missing_values or ())]
        plain = pl.first().str.strip_chars(PADDING).str.to_lowercase()
        tests = text.to_frame().select(listed=plain.is_in(spellings), sign=plain.str.contains(PLACEHOLDER))
        is_listed, is_placeholder = (test.to_numpy() for test in tests)
        if (is_assumed := is_placeholder & ~is_listed).any():
            assumed = sorted(text.filter(is_assumed))
            self.warnings.append(f"In column {quote(name)}, {some(assumed)} was read as a missing value.")
        is_missing: NDArray[np.bool_] = is_listed | is_placeholder
        return is_missing


class Parsed(NamedTuple):
    """A column read as numbers, dates or times."""

    values: Floats  # NaN where the cell is missing or stray
    stray: Indexes  # rows that hold something else

    @classmethod
    def spread(cls, values: Floats, missing: NDArray[np.bool_], codes: Indexes) -> Self:
        """From a column's distinct cells to its rows."""
        is_stray = np.isnan(values) & ~missing
        if is_stray.all():  # as in every column of text
            stray = np.flatnonzero(codes < len(values))
        else:
            stray = np.flatnonzero(np.append(is_stray, False).take(codes)) if is_stray.any() else NO_ROWS
        known = np.append(np.where(missing, np.nan, values), np.nan)
        # Every column of text comes this way first, and should cost no memory for it.
        return cls(np.broadcast_to(np.nan, len(codes)) if np.isnan(known).all() else known.take(codes), stray)

    @property
    def has_values(self) -> bool:
        return not (np.isnan(self.values[:1]).all() and np.isnan(self.values).all())

    @property
    def share(self) -> float:
        """Of the cells that are not missing, those that could be read."""
        if not len(self.stray):
            return 1.0
        if len(self.stray) == len(self.values):
            return 0.0
        n_read = len(self.values) - int(np.count_nonzero(np.isnan(self.values)))
        return n_read / (n_read + len(self.stray))
