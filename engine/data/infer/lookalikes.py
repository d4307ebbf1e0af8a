"""The last line of defence: text that looks like numbers, dates or durations in an unknown layout."""

import re

from engine.data.infer.notation import count_units
from engine.data.parse.dates import MONTHS
from engine.data.tables.cells import Cells
from engine.data.wording import quote, some

_LONGEST_CELL = 60
_FEW_VALUES = 7  # so few are learnt as well as categories, whatever they mean
_MOST_WORDS = 25  # as many as months, weekdays and zones have; names and addresses have more
_FIRST_WORDS = "|".join(
    [*(month[:3] for month in MONTHS), "week", "wk", "fy", "approx", "about", r"ca\b", r"rs\b"]
)
_LOOKS_LIKE = re.compile(rf"\W*\d|[^\W\d]+\W+\d+\W+\d|(?:{_FIRST_WORDS})\D*\d", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]+")
_CODE = re.compile(r"\s*\d+\s*")


def describe_lookalike(cells: Cells) -> str | None:
    """What the column seems to hold and the options that settle it, if it does not look like names."""
    seen = list(dict.fromkeys(cells.some_texts))
    alike = [cell for cell in seen if len(cell) <= _LONGEST_CELL and _LOOKS_LIKE.match(cell)]
    example = next((cell for cell in alike if not _CODE.fullmatch(cell)), None)
    if 2 * len(alike) <= len(seen) or example is None:
        return None
    if len({word.lower() for cell in alike for word in _WORD.findall(cell)}) > _MOST_WORDS:
        return None
    units = count_units(cells)
    if len(units) > 1 and 2 * sum(units.values()) > len(cells) and cells.count_distinct() > len(units):
        return (
            f"It seems to hold numbers in several units: {some(list(units))}. Convert them to one, "
            "or name the column in `numeric` to read only the commonest."
        )
    if cells.count_distinct() <= _FEW_VALUES:
        return None
    return (
        f"Cells such as {quote(example)} look like numbers, dates or durations in an unknown layout. "
        "For dates, set `date_format`. For amounts, write plain numbers and name the column in `numeric`."
    )
