"""What a chart shows. static/charts.js reads these as JSON, and decides how they look."""

import math
from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel

Style = Literal["line", "guide", "faint", "dots", "mark", "bars", "whiskers"]
_DIGITS = 5


class Axis(BaseModel):
    title: str = ""
    scale: str = "numeric"  # or count, log, percent; or date, datetime, time, which are in seconds
    labels: list[str] | None = None  # for a y axis of names, whose points have 0, 1, 2, ...
    span: tuple[float, float] | None = None  # shown at least, so that charts can be compared


class Series(BaseModel):
    name: str
    style: Style
    xs: list[float]
    ys: list[float]
    spreads: list[float] | None = None  # for whiskers: how far they reach to each side of x

    @classmethod
    def of(cls, name: str, style: Style, xs: ArrayLike, ys: ArrayLike) -> Self:
        return cls(name=name, style=style, xs=_rounded(xs), ys=_rounded(ys))


class Chart(BaseModel):
    title: str
    caption: str = ""
    x: Axis
    y: Axis
    series: Sequence[Series]


def _rounded(values: ArrayLike) -> list[float]:
    """To digits of the range, not of each value: timestamps differ only in their last digits."""
    numbers = np.asarray(values, float)
    width = float(np.ptp(numbers)) if len(numbers) else 0
    if not 0 < width < math.inf:
        return list(numbers.tolist())
    return [round(value, _DIGITS + 1 - math.floor(math.log10(width))) for value in numbers.tolist()]
