"""Long work, such as training, in a bounded queue: awaited by its request or left in the background."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

from app.errors import BusyError, StorageError, describe_failure
from app.services.threads import in_thread
from app.settings import Settings
from app.store.job_records import INTERRUPTED, Job, JobRecords
from app.telemetry.logs import log_failure
from app.telemetry.metrics import Metrics
from engine import Run
from engine.errors import CancelledError, WealdError

T = TypeVar("T")
_POLL_SECONDS = 0.1


class Jobs:
    """Only the event loop calls this, so its counts need no lock."""

    def __init__(self, settings: Settings, records: JobRecords, metrics: Metrics) -> None:
        self.records, self._settings, self._metrics = records, settings, metrics
        self._turns = asyncio.Semaphore(settings.max_running_jobs)
        self._awaited = 0
        self._background: set[asyncio.Task[None]] = set()

    @contextmanager
    def place_in_queue(self) -> Iterator[None]:
        """Hold this from before the table is read, so that a full queue refuses at once."""
        settings = self._settings
        if self._awaited + len(self._background) >= settings.max_running_jobs + settings.max_queued_jobs:
            raise BusyError(
                f"The queue is at its limit max_queued_jobs, {settings.max_queued_jobs}. Try again shortly."
            )
        self._awaited += 1
        try:
            yield
        finally:
            self._awaited -= 1

    async def run(self, work: Callable[[Run], T], progress: Callable[[float], None] = lambda _: None) -> T:
        """Do `work` on a thread when its turn comes. Cancelling this coroutine stops the work too."""
        settings, state = self._settings, "failed"
        run = partial(Run, limits=settings, progress=progress, scheduler=settings.dask_scheduler)
        try:
            async with self._turn():
                progress(0)
                outcome = await in_thread(lambda: work(run()), threads=settings.threads)
            state = "succeeded"
            return outcome
        except (asyncio.CancelledError, CancelledError):
            state = "cancelled"
            raise
        finally:
            self._metrics.ended_jobs.labels(state).inc()

    async def start(self, work: Callable[[str, Run], Any]) -> Job:
        """Leave `work` in the background. It must pass the job's id on to the registry."""
        job = await in_thread(self.records.create)
        task = asyncio.create_task(self._supervise(job, partial(work, job.id)))
        self._background.add(task)
        task.add_done_callback(self._background.discard)
        return job

    async def close(self) -> None:
        for task in self._background:
            task.cancel()
        await asyncio.gather(*self._background, return_exceptions=True)

    async def _supervise(self, job: Job, work: Callable[[Run], Any]) -> None:
        shares: list[float | None] = [None]  # None while the job waits
        running = asyncio.create_task(self.run(work, shares.append))
        try:
            while not running.done() and await in_thread(self._is_wanted, job.id, shares[-1]):
                await asyncio.wait([running], timeout=_POLL_SECONDS)
            if running.done() and (error := running.exception()):
                await self._record_failure(job.id, error)
        except asyncio.CancelledError:
            self.records.end(job.id, "failed", INTERRUPTED)
            raise
        finally:
            running.cancel()

    def _is_wanted(self, job_id: str, share: float | None) -> bool:
        """Publish the job's progress, and see whether any worker was asked to cancel it."""
        job = self.records.get(job_id)
        if share is not None and (job.state, job.progress) != ("running", share):
            with suppress(StorageError):  # progress is not worth failing for
                self.records.advance(job_id, share)
        return job.state != "cancelled"

    async def _record_failure(self, job_id: str, error: BaseException) -> None:
        if not isinstance(error, WealdError):
            log_failure(f"job={job_id}", error)
        while True:  # on a full disk, until there is room: the job must not stay "running"
            with suppress(StorageError):
                return await in_thread(self.records.end, job_id, "failed", describe_failure(error))
            await asyncio.sleep(1)

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        with self._metrics.open_jobs.labels("queued").track_inprogress():
            await self._turns.acquire()
        try:
            with self._metrics.open_jobs.labels("running").track_inprogress():
                yield
        finally:
            self._turns.release()
