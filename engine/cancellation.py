"""Stop long work from another thread."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from engine.errors import CancelledError


class Cancellation:
    """A flag in an array, so that a kernel can look at it too. The grower does, before every node."""

    def __init__(self) -> None:
        self.flag = np.zeros(1, np.uint8)

    def set(self) -> None:
        self.flag[0] = 1

    def check(self) -> None:
        if self.flag[0]:
            raise CancelledError("The work was cancelled.")


_current = ContextVar[Cancellation | None]("cancellation", default=None)


@contextmanager
def cancellable(cancellation: Cancellation) -> Iterator[None]:
    """Once `cancellation` is set, the engine's work within the block raises CancelledError."""
    token = _current.set(cancellation)
    try:
        yield
    finally:
        _current.reset(token)


def check_cancelled() -> None:
    """Long loops call this between their steps. `map_in_order` does so before each item."""
    if (cancellation := _current.get()) is not None:
        cancellation.check()


def current_cancellation() -> Cancellation:
    """That of the enclosing `cancellable` block, or else a new one."""
    return _current.get() or Cancellation()
