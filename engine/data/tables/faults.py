"""Faults in a column's cells. Those of all columns are reported together."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, zip_longest
from typing import NamedTuple

from engine.data.wording import some
from engine.errors import DataError, Place

_MOST_FINDINGS = 10


class Fault(NamedTuple):
    column: str
    finding: str
    remedy: str

    def error(self, row: int | None = None, kind: type[CellsError] | None = None) -> CellsError:
        message = f"{self.finding} {self.remedy}"
        return (kind or CellsError)(message, [Place(message, self.column, row)], [self])


class CellsError(DataError):
    """Some cells do not fit their columns."""

    def __init__(self, message: str, places: Iterable[Place] = (), faults: Sequence[Fault] = ()) -> None:
        super().__init__(message, places)
        self.faults = faults


class UnusableColumnError(CellsError):
    """No cell of the column is a number, a date or text, so training leaves it out."""


def joined(errors: Sequence[CellsError]) -> CellsError:
    """One error that names every column, and gives each remedy once."""
    if len(errors) == 1:
        return errors[0]
    faults = [fault for error in errors for fault in error.faults]
    findings: dict[str, list[str]] = {}
    for fault in faults[:_MOST_FINDINGS]:
        findings.setdefault(fault.remedy, []).append(fault.finding)
    sentences = [sentence for remedy, found in findings.items() for sentence in (*found, remedy)]
    if others := [fault.column for fault in faults[_MOST_FINDINGS:]]:
        sentences.append(f"The others are {some(others)}.")
    # Only the first places are kept, so every column has one before any has two.
    places = filter(None, chain.from_iterable(zip_longest(*(error.places for error in errors))))
    return CellsError(" ".join([f"{len(faults):,} columns cannot be read.", *sentences]), places, faults)


@contextmanager
def also_reporting(read_others: Callable[[], object]) -> Iterator[None]:
    """Add to a fault within the block those of the columns that would have been read next."""
    try:
        yield
    except CellsError as first:
        try:
            read_others()
        except CellsError as more:
            raise joined([first, more]) from None
        except DataError:
            pass  # which may only follow from the first
        raise
