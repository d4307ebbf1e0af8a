"""Works through a long table's columns on several cores."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from engine.data.parse.style import Style
from engine.parallel import all_cores, map_in_order

_ROWS_WORTH_THREADS = 20_000
_MOST_THREADS = 8

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_columns(
    work: Callable[[Item, Style], Result], items: Sequence[Item], style: Style, n_rows: int
) -> list[Result]:
    """Results, warnings and the first error all come in the order of `items`."""
    if n_rows < _ROWS_WORTH_THREADS:
        return [work(item, style) for item in items]
    styles = [replace(style, warnings=[]) for _ in items]
    threads = min(all_cores(), _MOST_THREADS)
    results = list(map_in_order(lambda at: work(items[at], styles[at]), range(len(items)), threads))
    style.warnings.extend(warning for own in styles for warning in own.warnings)
    return results
