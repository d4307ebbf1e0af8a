"""Grow trees on a Dask cluster."""

import hashlib
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from distributed import Client, Future, KilledWorker
from distributed.client import FutureCancelledError

from engine.cancellation import Cancellation
from engine.errors import ClusterError
from engine.run import Run

_SECONDS_TO_CONNECT = 30
_SECONDS_BETWEEN_CHECKS = 0.05
_MOST_LOSSES = 3  # in a row: by then the table itself is likely what kills the workers
_OTHER_RELEASE = "does not run this release of Weald. Install the same one on the whole cluster."


@dataclass
class _Parcel:
    """Keeps Dask from taking the named tuples apart."""

    content: Any


@cache
def release() -> str:
    """A digest of the code that grows trees, since two builds may bear one version number."""
    engine = Path(__file__).parent.parent
    files = sorted(file for part in ("kernels", "trees") for file in (engine / part).rglob("*.py"))
    return hashlib.sha256("".join(file.read_text("utf-8") for file in files).encode()).hexdigest()


def _grow(source: Any, task: _Parcel, wanted_release: str) -> _Parcel:
    if release() != wanted_release:  # it joined after the others were checked
        raise ClusterError(f"A Dask worker {_OTHER_RELEASE}")
    return _Parcel(source.grow(task.content, Cancellation()))


class _Cluster:
    def __init__(self, client: Any, source: Any, run: Run) -> None:
        self._client, self._source, self._run = client, source, run
        self._share_source()

    def grow(self, tasks: Sequence[Any]) -> Generator[Any]:
        """Dask repeats a lost worker's tasks, but cancels them if it held the only copy of the table."""
        waiting, n_losses = deque(tasks), 0
        while waiting:
            try:
                futures = deque(map(self._submit, waiting))
                while futures:
                    yield _wait_for(futures.popleft(), self._run)
                    waiting.popleft()
                    n_losses = 0
            except FutureCancelledError:
                if (n_losses := n_losses + 1) > _MOST_LOSSES:
                    raise
                self._share_source()

    def _submit(self, task: Any) -> Any:
        return self._client.submit(_grow, self._shared, _Parcel(task), release(), pure=False)

    def _share_source(self) -> None:
        self._client.wait_for_workers(1, timeout=_SECONDS_TO_CONNECT)
        _require_same_release(self._client)
        # No broadcast, which Dask's memory manager undoes. Workers fetch the table from each other.
        self._shared = self._client.scatter(self._source, hash=False, timeout=_SECONDS_TO_CONNECT)


def _require_same_release(client: Any) -> None:
    def installed() -> str | None:  # nested, so that it travels as code and runs where Weald is missing
        try:
            from engine.trees.cluster import release
        except ImportError:
            return None
        return release()

    workers = client.run(installed, on_error="ignore")  # one that has just died has no say
    found = {f"worker {address}": digest for address, digest in workers.items()}
    found["scheduler"] = client.run_on_scheduler(installed)
    for member, digest in found.items():
        if digest != release():
            raise ClusterError(f"The Dask {member} {_OTHER_RELEASE}")


@contextmanager
def cluster_workers(source: Any, run: Run) -> Iterator[Callable[[Sequence[Any]], Generator[Any]]]:
    """Leaving the block cancels the tasks that are left."""
    try:
        with Client(run.scheduler, timeout=_SECONDS_TO_CONNECT, set_as_default=False) as client:  # type: ignore[no-untyped-call]
            yield _Cluster(client, source, run).grow
    except (OSError, ImportError, FutureCancelledError, KilledWorker) as error:
        raise ClusterError(f"The Dask cluster could not grow the trees: {error}") from error


def _wait_for(future: Future[_Parcel], run: Run) -> Any:
    while True:
        run.cancel.check()
        with suppress(TimeoutError):
            return future.result(timeout=_SECONDS_BETWEEN_CHECKS).content
