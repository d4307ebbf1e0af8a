"""The one way in which work leaves the event loop, and the turns that it takes."""

import asyncio
import math
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from io import BytesIO

import polars as pl

import engine
from app.services.budget import Claim

LONG = math.inf  # the effort of work that has no estimate, and may take minutes
SMALL_MICROSECONDS, _LONG_MICROSECONDS = 20_000, 1_000_000
_NICENESS = 15


def _lower_priority() -> None:
    if sys.platform == "linux":  # elsewhere this would hold for the whole process
        os.nice(_NICENESS)


def start_polars_threads() -> None:
    """They keep the priority of their first user. A heavy one would leave every small table waiting."""
    file = BytesIO()
    pl.DataFrame({"x": [0]}).write_parquet(file)
    pl.read_parquet(file.getvalue())


# A thread is added only when all are busy. Callers bound their own number, by taking turns.
_BRIEF = ThreadPoolExecutor(1024, "weald-brief")
_HEAVY = ThreadPoolExecutor(1024, "weald-heavy", _lower_priority)


async def in_thread[*Ts, T](
    work: Callable[[*Ts], T], *arguments: *Ts, threads: int | None = 1, is_heavy: bool = False
) -> T:
    """The engine uses `threads` for `work`, or all cores for None. It stops if the caller is cancelled.

    Heavy work yields the processor to the event loop and to brief work.
    """
    cancellation = engine.Cancellation()

    def run() -> T:
        with engine.limit_threads(threads), engine.cancellable(cancellation):
            return work(*arguments)

    outcome = (_HEAVY if is_heavy else _BRIEF).submit(run)
    try:
        return await asyncio.wrap_future(outcome)
    except asyncio.CancelledError:
        cancellation.set()
        with suppress(Exception):  # the caller keeps its turn and its memory until the work has let go
            await asyncio.wrap_future(outcome)
        raise
    finally:
        del outcome  # or an error's traceback would hold this frame, and so itself, in a cycle


class Turns:
    """Small, large and long work each have a queue of their own, so that none waits behind a slower kind."""

    def __init__(self, threads: int | None) -> None:
        self._threads, n_cores = threads, engine.all_cores()
        # With more heavy threads than cores, one is often put aside while it holds the GIL, and all wait.
        self._large = asyncio.Semaphore(max(1, n_cores - 1))
        self._long = asyncio.Semaphore(max(2, n_cores))  # two at least, as one may take minutes
        self._small = asyncio.Semaphore(4 * max(2, n_cores))  # these wait for the GIL more than they work

    async def run[T, *Ts](
        self, claim: Claim, work: Callable[[*Ts], T], *arguments: *Ts, effort: float = 0
    ) -> T:
        """`claim` must already hold the memory. `effort` is in microseconds, beyond what that implies."""
        if effort <= SMALL_MICROSECONDS and claim.is_small():
            queue = self._small
        else:
            queue = self._large if effort <= _LONG_MICROSECONDS else self._long
        async with queue:
            return await in_thread(work, *arguments, threads=self._threads, is_heavy=queue is not self._small)
