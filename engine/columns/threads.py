"""Works through a long table's columns on several cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

import polars as pl

from engine.columns.style import Style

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
    with ThreadPoolExecutor(min(pl.thread_pool_size(), _MOST_THREADS)) as pool:
        results = list(pool.map(work, items, styles))
    style.warnings.extend(warning for own in styles for warning in own.warnings)
    return results
