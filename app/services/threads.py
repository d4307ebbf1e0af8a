"""The one way in which work leaves the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

import engine

T = TypeVar("T")
Ts = TypeVarTuple("Ts")
# A thread is added only when all are busy. Callers bound their own number, by taking turns.
_POOL = ThreadPoolExecutor(1024, "weald")


async def in_thread(work: Callable[[*Ts], T], *arguments: *Ts, threads: int | None = 1) -> T:
    """The engine uses `threads` for `work`, or all cores for None. It stops if the caller is cancelled."""
    cancellation = engine.Cancellation()

    def run() -> T:
        with engine.limit_threads(threads), engine.cancellable(cancellation):
            return work(*arguments)

    try:
        return await asyncio.get_running_loop().run_in_executor(_POOL, run)
    finally:
        cancellation.set()
