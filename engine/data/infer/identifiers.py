"""Columns that only number the rows. In a sorted file they give the label away, and a false score."""

import re

import numpy as np

from engine.data.parse.numbers import read_numbers
from engine.data.parse.style import Style
from engine.data.tables.cells import Cells
from engine.data.tables.names import fold, name_key

_INDEX = re.compile(r"unnamed: \d+|rownames|__index_level_\d+__|(?P<may_be_amount>index|id)|")
_ID_WORD = re.compile(r"(?i:(?<![^\W_])(?:id|uid|uuid|guid)(?![^\W_]))|(?<=[a-z])I[dD]$")
_THING = (
    "row|record|obs|observation|case|serial|sl|sr|s|line|entry|user|customer|cust|client|patient|subject"
    "|participant|respondent|sample|member|employee|student|passenger|order|invoice|item|account"
)
_COUNTER = re.compile(
    rf"(?:{_THING})?(?:id|no|nr|num|number|key|idx|index|#|№)|row|rowname|obs|observation|serial|level0|pk"
)
_R_INDEX = ("X", "...1", "X.1")  # what R calls a column without a name
_DISTINCT = 0.95  # a few things come twice, as a house that is sold again
_FEWEST_ROWS = 10  # fewer may all differ by chance


def names_an_identifier(name: str) -> bool:
    return bool(
        _INDEX.fullmatch(fold(name))
        or _ID_WORD.search(name)
        or name in _R_INDEX
        or _COUNTER.fullmatch(name_key(name))
    )


def is_identifier(cells: Cells, style: Style) -> bool:
    """Whether the values bear such a name out. One that may mean more, such as No, needs them to count up."""
    is_index, has_id = _INDEX.fullmatch(fold(cells.name)), _ID_WORD.search(cells.name)
    if len(cells) < (2 if is_index else _FEWEST_ROWS) or cells.count_distinct() <= _DISTINCT * len(cells):
        return False
    if is_index and not is_index["may_be_amount"]:
        return True
    values = read_numbers(cells, Style(decimal=style.decimal)).values
    if (np.floor(values) < values).any():
        return False
    if cells.name in _R_INDEX:
        return bool(values.min() in (0, 1) and (np.diff(values) == 1).all())
    return bool(is_index or has_id or values.max() - values.min() < 2 * len(values))
