"""What training decided about a table. It is stored in model files, so nothing in it is taken on trust."""

import datetime as dt
import math
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise, starmap
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, model_validator

from engine.arrays import Floats
from engine.data.parse.categories import MISSING, category_key, codes_by_value, written
from engine.data.parse.dates import DAY, EARLIEST, EPOCH, LATEST, MONTHS, Order, weekdays_and_months
from engine.data.parse.quantities import Notation
from engine.data.tables.read_options import Mark, Spelling
from engine.options import Label, Task

ColumnType = Literal["numeric", "categorical", "date", "datetime", "time"]
Part = Literal["value", "weekday", "month", "time of day"]

_PARTS: dict[ColumnType, tuple[Part, ...]] = {
    "date": ("value", "weekday", "month"),
    "datetime": ("value", "weekday", "month", "time of day"),
}
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


class Stored(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)


class Column(Stored):
    name: str
    type: ColumnType
    categories: list[Label | None] | None = None  # by code; None among them is the missing category
    low: float | None = None  # dates are in seconds since 1970, and times in seconds since midnight
    high: float | None = None
    date_order: Order | None = None
    first_year: int | None = Field(default=None, ge=1800, le=2100)  # of the hundred that two digits stand for
    notation: Notation | None = None
    by_value: bool = False  # whether 1 finds the category true, and 2134 finds 02134

    @model_validator(mode="after")
    def _refuse_inconsistency(self) -> Self:
        if (self.type == "categorical") != bool(self.categories) or self.categories == []:
            raise ValueError("A categorical column has categories, and no other column does.")
        if (self.low is None) != (self.high is None) or (self.low or 0) > (self.high or 0):
            raise ValueError("A range runs from low to high.")
        if self.categories is None:
            return self
        if self.low is not None:
            raise ValueError("Categories have no range.")
        if len(self.codes) != len(self.categories) or (MISSING in self.codes) != (None in self.categories):
            raise ValueError("Categories must be distinct, and not blank.")
        return self

    @cached_property
    def codes(self) -> dict[str, int]:
        """Each category's code, by its key."""
        return {category_key(category): code for code, category in enumerate(self.categories or ())}

    @cached_property
    def value_codes(self) -> dict[str, int]:
        return codes_by_value(self.codes) if self.by_value else {}

    @property
    def parts(self) -> tuple[Part, ...]:
        return _PARTS.get(self.type, ("value",))

    def expand(self, values: Floats) -> list[Floats]:
        """The column's features, from the values of its first."""
        if self.type not in _PARTS:
            return [values]
        days = np.floor(values / DAY)
        weekday, month = weekdays_and_months(days)
        days *= DAY
        return [days, weekday, month] if self.type == "date" else [values, weekday, month, values - days]


@dataclass(frozen=True, slots=True)
class Feature:
    """One column of the matrix."""

    name: str
    column: int
    n_categories: int
    source: Column
    part: Part

    def show(self, value: float) -> str:
        """A value as the user would write it. A threshold is rounded down, so `x <= shown` stays true."""
        value = float(value)
        if not math.isfinite(value) or self.source.type == "numeric":
            return repr(value)
        if self.source.categories:
            return written(_pick(self.source.categories, value)) or "missing"
        if self.part in ("weekday", "month"):
            return str(_pick(_WEEKDAYS if self.part == "weekday" else MONTHS, value - 1))
        moment = EPOCH + dt.timedelta(seconds=min(max(value, EARLIEST), LATEST))
        if self.part == "time of day" or self.source.type == "time":
            return moment.time().isoformat()
        return moment.date().isoformat() if self.source.type == "date" else moment.isoformat()


def _pick(choices: Any, index: float) -> Any:
    return choices[min(max(math.floor(index), 0), len(choices) - 1)]


def label_order(label: Label) -> tuple[int, Any]:
    """Sorts booleans, then numbers, then text."""
    return (0 if isinstance(label, bool) else 2 if isinstance(label, str) else 1), label


class Target(Stored):
    name: str | None
    task: Task
    classes: list[Label] | None = None
    notation: Notation | None = None

    @model_validator(mode="after")
    def _refuse_inconsistency(self) -> Self:
        if (self.task == "classification") != bool(self.classes) or self.classes == []:
            raise ValueError("Classification has classes, and regression has none.")
        classes = self.classes or []
        if len(set(map(written, classes))) != len(classes) or classes != sorted(classes, key=label_order):
            raise ValueError("Classes must be distinct and sorted.")
        return self


class Schema(Stored):
    columns: list[Column] = Field(min_length=1)
    target: Target
    layout: list[str]  # every column of the training table, in its order
    weight: str | None = None
    delimiter: str | None = Field(default=None, max_length=1)
    decimal: Mark | None = None
    date_format: Spelling | None = None
    missing_values: list[Spelling] | None = Field(default=None, max_length=100)

    @model_validator(mode="after")
    def _refuse_inconsistency(self) -> Self:
        roles = [name for name in (self.target.name, self.weight) if name is not None]
        used, known = {*self.names, *roles}, set(self.layout)
        if len(known) != len(self.layout) or len(used) != len(self.names) + len(roles):
            raise ValueError("Column names must be distinct.")
        if not used <= known or [name for name in self.inputs if name in used] != self.names:
            raise ValueError("The columns, target and weight must be in the layout, in its order.")
        return self

    @cached_property
    def names(self) -> list[str]:
        """The columns that a row to predict must have."""
        return [column.name for column in self.columns]

    @cached_property
    def inputs(self) -> list[str]:
        """What the values of a row without names stand for."""
        return [name for name in self.layout if name not in (self.target.name, self.weight)]

    @property
    def n_categories(self) -> NDArray[np.int32]:
        """For each feature, as kernels take it. Not cached, as pydantic's `==` would meet the array."""
        return np.array([feature.n_categories for feature in self.features], np.int32)

    @cached_property
    def spans(self) -> list[slice]:
        """For each column, where its features lie in the matrix."""
        return list(starmap(slice, pairwise([0, *accumulate(len(column.parts) for column in self.columns)])))

    @cached_property
    def features(self) -> list[Feature]:
        return [
            Feature(
                column.name if part == "value" else f"{column.name} ({part})",
                index,
                len(column.categories or ()),
                column,
                part,
            )
            for index, column in enumerate(self.columns)
            for part in column.parts
        ]
