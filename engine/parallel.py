"""Share work among threads. Kernels release the GIL, so plain threads use every core."""

import threading
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache

from engine.cancellation import check_cancelled

# Every tree passes over a whole block of rows, which should stay in the last-level cache meanwhile.
_CELLS_PER_BLOCK = 2**19
# Starting a thread costs as much as a small batch, so idle ones are kept. The pool adds one only when all
# are busy, and is never full in practice, so a prediction does not queue behind a training run.
_POOL = ThreadPoolExecutor(1024, "weald-engine")
_thread_limit = ContextVar[int | None]("threads", default=None)


def all_cores() -> int:
    """The threads that the work at hand may use."""
    return _thread_limit.get() or _count_cores()


@contextmanager
def limit_threads(threads: int | None) -> Iterator[None]:
    """Hold all that this thread does within the block, such as reading a table, to so many threads."""
    token = _thread_limit.set(threads or _thread_limit.get())
    try:
        yield
    finally:
        _thread_limit.reset(token)


@cache
def _count_cores() -> int:
    """After affinity and a container's quota."""
    # Imported late, as it is slow and a caller with one row never needs it.
    from joblib import cpu_count  # type: ignore[import-untyped]

    return int(cpu_count())


class _Cores:
    """Counts the threads at work on items. A helper stands back while others' work fills the cores.

    More would finish no sooner, and one that is put aside while it holds the GIL holds up every other.
    """

    def __init__(self) -> None:
        self._depths = Counter[int]()  # by thread, since an item may map over items of its own
        self._changed = threading.Condition()

    def enter(self, may_start: Callable[[int], bool] = lambda _: True) -> None:
        with self._changed:
            self._changed.wait_for(lambda: may_start(len(self._depths)))
            self._depths[threading.get_ident()] += 1

    def leave(self) -> None:
        with self._changed:
            self._depths -= Counter([threading.get_ident()])
            self._changed.notify_all()


_CORES = _Cores()


def map_in_order[Item, Outcome](
    work: Callable[[Item], Outcome], items: Sequence[Item], threads: int
) -> Generator[Outcome]:
    """Like `map`, on `threads` threads of which the caller's is one. Closing it waits for the others."""
    if min(threads, len(items)) <= 1:
        for item in items:
            check_cancelled()
            yield work(item)
        return
    outcomes = deque(Future[Outcome]() for _ in items)
    unclaimed = deque(zip(items, outcomes, strict=True))

    def do_one(may_start: Callable[[int], bool] = lambda _: True) -> bool:
        _CORES.enter(may_start)
        try:
            item, outcome = unclaimed.popleft()
        except IndexError:
            _CORES.leave()
            return False
        try:
            check_cancelled()
            outcome.set_result(work(item))
        except Exception as error:
            outcome.set_exception(error)
        finally:
            _CORES.leave()
        return True

    def do_all() -> None:
        most = max(threads, _count_cores())
        while do_one(lambda n_working: n_working < most or not unclaimed):
            pass

    # The context carries the caller's cancellation and limit on threads.
    helpers = [_POOL.submit(copy_context().run, do_all) for _ in range(min(threads, len(items)) - 1)]
    try:
        while outcomes:
            if outcomes[0].done() or not do_one():
                yield outcomes.popleft().result()
    finally:
        unclaimed.clear()
        do_one()  # finds nothing, and wakes the helpers that stand back
        for helper in helpers:
            if not helper.cancel():
                helper.result()


def map_blocks[Outcome](
    work: Callable[[slice], Outcome], n_rows: int, row_size: int, threads: int | None, multiple: int = 1
) -> Iterator[Outcome]:
    """Call `work` on slices of the rows, which start at a multiple of `multiple`. Sizes are in float64s."""
    threads = threads or all_cores()
    n_blocks = threads * -(-n_rows * row_size // (threads * _CELLS_PER_BLOCK))
    size = multiple * max(1, -(-n_rows // (max(n_blocks, 1) * multiple)))
    return map_in_order(work, [slice(first, first + size) for first in range(0, n_rows, size)], threads)
