"""One family of errors, each of which tells the caller what was found and what to do."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import islice

MAX_PLACES = 20


@dataclass(frozen=True)
class Place:
    """Where in the caller's table a fault lies. Rows count from 1."""

    detail: str
    column: str | None = None
    row: int | None = None


class WealdError(Exception):
    def __init__(self, message: str, places: Iterable[Place] = ()) -> None:
        super().__init__(message)
        self.places = list(islice(places, MAX_PLACES))


class DataError(WealdError, ValueError):
    """The table cannot be read, or cannot be learnt from."""


class OptionError(WealdError, ValueError):
    """The options do not fit each other, the table or the model."""


class LimitError(WealdError, ValueError):
    """The job is past a stated limit, which the message names."""


class BodyTooLargeError(LimitError):
    """The body is past `max_body_bytes`, as sent or once unpacked."""


class UnknownCodingError(DataError):
    """The body is compressed in a way that cannot be undone here."""


class ModelFileError(WealdError, ValueError):
    """The bytes are not a whole, sound model file."""


class ConversionError(WealdError, ValueError):
    """The model has a part, which the message names, that the other form cannot hold exactly."""


class MissingExtraError(WealdError, ImportError, ValueError):
    """An optional library is not installed, so an option or a setting that needs it is wrong."""


class CancelledError(WealdError):
    """Training stopped because the caller asked it to."""


class ClusterError(WealdError):
    """The Dask cluster cannot be reached, has no workers, or lost the table."""


def require_extra(extra: str, module: str, purpose: str = "this") -> None:
    if find_spec(module) is None:
        raise MissingExtraError(f"{purpose} needs the extra '{extra}': pip install 'weald[{extra}]'")
