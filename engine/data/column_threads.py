"""Works through a long table's columns on several cores."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from engine.data.parse.style import Style
from engine.data.tables.faults import CellsError, joined
from engine.parallel import all_cores, map_in_order

_ROWS_WORTH_THREADS = 20_000
_MOST_THREADS = 8


def map_columns[Item, Result](
    work: Callable[[Item, Style], Result], items: Sequence[Item], style: Style, n_rows: int
) -> list[Result]:
    """Results, warnings and the faults of all columns come in the order of `items`."""

    def attempt(item: Item) -> tuple[Result | CellsError, list[str]]:
        own = replace(style, warnings=[])
        try:
            return work(item, own), own.warnings
        except CellsError as error:
            return error, []

    threads = 1 if n_rows < _ROWS_WORTH_THREADS else min(all_cores(), _MOST_THREADS)
    outcomes = list(map_in_order(attempt, items, threads))
    if errors := [outcome for outcome, _ in outcomes if isinstance(outcome, CellsError)]:
        raise joined(errors)
    style.warnings.extend(warning for _, warnings in outcomes for warning in warnings)
    return [outcome for outcome, _ in outcomes if not isinstance(outcome, CellsError)]
