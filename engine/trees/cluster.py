"""Grow trees on a Dask cluster."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from distributed import Client, Future, KilledWorker
from distributed.client import FutureCancelledError

from engine.cancellation import Cancellation
from engine.errors import ClusterError
from engine.run import Run

_SECONDS_TO_CONNECT = 30
_SECONDS_BETWEEN_CHECKS = 0.05


@dataclass
class _Parcel:
    """Keeps Dask from taking the named tuples apart."""

    content: Any


def _grow(source: Any, task: _Parcel) -> _Parcel:
    return _Parcel(source.grow(task.content, Cancellation()))


@contextmanager
def cluster_workers(source: Any, run: Run) -> Iterator[Callable[[Sequence[Any]], Generator[Any]]]:
    """Dask gives a lost worker's tasks to the others. Leaving the block cancels the rest."""
    try:
        with Client(run.scheduler, timeout=_SECONDS_TO_CONNECT, set_as_default=False) as client:  # type: ignore[no-untyped-call]
            shared = client.scatter(source, broadcast=True, hash=False, timeout=_SECONDS_TO_CONNECT)

            def grow(tasks: Sequence[Any]) -> Generator[Any]:
                futures = [client.submit(_grow, shared, _Parcel(task), pure=False) for task in tasks][::-1]
                while futures:
                    yield _wait_for(futures.pop(), run)

            yield grow
    except (OSError, FutureCancelledError, KilledWorker) as error:
        raise ClusterError(f"The Dask cluster could not grow the trees: {error}") from error


def _wait_for(future: Future[_Parcel], run: Run) -> Any:
    while True:
        run.cancel.check()
        with suppress(TimeoutError):
            return future.result(timeout=_SECONDS_BETWEEN_CHECKS).content
