"""Writes CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Sequence
from typing import Any

from engine.data.keeping import plain_values

# Spreadsheets that split on semicolons or tabs start a new cell there, whatever the quotes say.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[-=+@\uff0b\uff0d\uff1d\uff20])|^(?=[\t\r])""")
_NUMBER = re.compile(r"[-+]?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")


def write_csv(columns: dict[str, Sequence[Any]], *, with_header: bool = True) -> bytes:
    """Text that would run as a formula gets an apostrophe in front. None and NaN are empty cells."""
    text = io.StringIO()
    writer = csv.writer(text)
    if with_header:
        writer.writerow(map(_defuse, columns))
    writer.writerows(zip(*map(_cells, columns.values()), strict=True))
    return text.getvalue().encode()


def _cells(values: Sequence[Any]) -> list[Any]:
    listed = plain_values(values)
    safe = {text: _defuse(text) for text in {value for value in listed if isinstance(value, str)}}
    return [safe[value] if isinstance(value, str) else _plain(value) for value in listed]


def _plain(value: Any) -> Any:
    if isinstance(value, bool):
        return "true" if value else "false"
    return None if value != value else value


def _defuse(text: str) -> str:
    return text if _NUMBER.fullmatch(text) else _FORMULA.sub(r"\1'", text)
