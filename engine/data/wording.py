"""Short ways to mention the caller's names, values and rows in a message."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_LONGEST_QUOTE = 60
_LONGEST_LIST = 5
_LONGEST_REASON = 200
_MOST_WARNINGS = 50


def quote(value: object) -> str:
    shown = repr(value[: _LONGEST_QUOTE + 1] if isinstance(value, str) else value)
    return shown if len(shown) <= _LONGEST_QUOTE else shown[:_LONGEST_QUOTE] + "…"


def some(values: Sequence[object]) -> str:
    """The first few values, and how many more there are."""
    shown = ", ".join(map(quote, values[:_LONGEST_LIST]))
    more = len(values) - _LONGEST_LIST
    return f"{shown} and {more:,} more" if more > 0 else shown


def some_rows(numbers: NDArray[np.intp]) -> str:
    return f"row{'s' if len(numbers) > 1 else ''} {some(numbers.tolist())}"


def shorten(warnings: list[str]) -> list[str]:
    """Keep a wide table's warnings readable."""
    warnings = list(dict.fromkeys(warnings))
    more = len(warnings) - _MOST_WARNINGS
    return [*warnings[:_MOST_WARNINGS], f"{more:,} more warnings are not shown."] if more > 1 else warnings


def reason(error: BaseException) -> str:
    """What a library said."""
    return str(error).partition("\n")[0][:_LONGEST_REASON].rstrip(".")
