"""Share work among threads. Kernels release the GIL, so plain threads use every core."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


@cache
def all_cores() -> int:
    """The cores that this process may use, after affinity and a container's quota."""
    # Imported late, as it is slow and a caller with one row never needs it.
    from joblib import cpu_count  # type: ignore[import-untyped]

    return int(cpu_count())


def map_in_order(work: Callable[[Item], Outcome], items: Sequence[Item], threads: int) -> Iterator[Outcome]:
    if min(threads, len(items)) <= 1:
        yield from map(work, items)
        return
    # A pool for each call, so that a prediction never queues behind a training run.
    with ThreadPoolExecutor(min(threads, len(items))) as pool:
        yield from pool.map(work, items)
