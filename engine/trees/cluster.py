"""Grow trees on a Dask cluster."""

from collections.abc import Generator
from contextlib import suppress
from dataclasses import dataclass

from distributed import Client, Future, KilledWorker
from distributed.client import FutureCancelledError

from engine.cancellation import Cancellation
from engine.errors import ClusterError
from engine.run import Run
from engine.trees.grower import Batch, Grower

_SECONDS_TO_CONNECT = 30
_SECONDS_BETWEEN_CHECKS = 0.05


@dataclass
class _Parcel:
    """Keeps Dask from taking the named tuples apart."""

    batch: Batch


def _grow(source: Grower, indexes: range) -> _Parcel:
    return _Parcel(source.grow(indexes, Cancellation()))


def grow_on_cluster(source: Grower, batches: list[range], run: Run) -> Generator[Batch]:
    """The batches in order. Dask gives a lost worker's batches to the others; leaving cancels the rest."""
    try:
        with Client(run.scheduler, timeout=_SECONDS_TO_CONNECT, set_as_default=False) as client:  # type: ignore[no-untyped-call]
            shared = client.scatter(source, broadcast=True, hash=False, timeout=_SECONDS_TO_CONNECT)
            futures = [client.submit(_grow, shared, indexes, pure=False) for indexes in batches][::-1]
            while futures:
                yield _wait_for(futures.pop(), run)
    except (OSError, FutureCancelledError, KilledWorker) as error:
        raise ClusterError(f"The Dask cluster could not grow the trees: {error}") from error


def _wait_for(future: Future[_Parcel], run: Run) -> Batch:
    while True:
        run.cancel.check()
        with suppress(TimeoutError):
            return future.result(timeout=_SECONDS_BETWEEN_CHECKS).batch
