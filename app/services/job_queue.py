"""Long work, such as training, in a bounded queue: awaited by its request or left in the background."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from functools import partial
from typing import Any

from app.errors import BusyError, StorageError, describe_failure
from app.services.budget import Budget, Claim
from app.services.threads import in_thread
from app.settings import Settings
from app.store.job_records import INTERRUPTED, OPEN, Job, JobRecords
from app.telemetry.logs import log_failure
from app.telemetry.metrics import Metrics
from engine import Run
from engine.errors import CancelledError, WealdError
from engine.limits import reserving

_SHARE_FOR_QUEUE = 1 / 4
_POLL_SECONDS = 0.1


class Jobs:
    """Only the event loop calls this, so its counts need no lock."""

    def __init__(self, settings: Settings, records: JobRecords, metrics: Metrics, budget: Budget) -> None:
        self.records, self._settings, self._metrics, self._budget = records, settings, metrics, budget
        self._turns = asyncio.Semaphore(settings.max_running_jobs)
        self._n_open = 0
        self._background: set[asyncio.Task[None]] = set()

    def require_room(self, table_bytes: int = 0) -> None:
        settings, waiting_bytes = self._settings, self._budget.parked_bytes()
        if self._n_open >= settings.max_running_jobs + settings.max_queued_jobs:
            raise BusyError(
                f"The queue is at its limit max_queued_jobs, {settings.max_queued_jobs}. Try again shortly."
            )
        if waiting_bytes and waiting_bytes + table_bytes > _SHARE_FOR_QUEUE * self._budget.room:
            raise BusyError(
                "The tables in the queue fill their share of max_memory_bytes. Try again shortly."
            )

    async def run[T](self, request: Claim, table_bytes: int, work: Callable[[Run], T]) -> T:
        """Do `work` on a thread when its turn comes. Cancelling this coroutine stops the work too."""
        with self._place(request, table_bytes) as claim:
            return await self._run(claim, work, lambda _: None)

    async def start(
        self, request: Claim, table_bytes: int, name: str | None, work: Callable[[str, Run], Any]
    ) -> Job:
        """Leave `work` in the background. It must pass the job's id on to the registry."""
        with ExitStack() as place:
            claim = place.enter_context(self._place(request, table_bytes))
            job = await in_thread(self.records.create, name)
            task = asyncio.create_task(self._supervise(job, claim, partial(work, job.id)))
            kept = place.pop_all()
        self._background.add(task)
        task.add_done_callback(self._background.discard)
        task.add_done_callback(lambda _: kept.close())
        return job

    async def close(self) -> None:
        for task in self._background:
            task.cancel()
        await asyncio.gather(*self._background, return_exceptions=True)

    @contextmanager
    def _place(self, request: Claim, table_bytes: int) -> Iterator[Claim]:
        """A place is taken only once the table has arrived and been read."""
        self.require_room(table_bytes)
        claim = self._budget.hand_over(request, "training", table_bytes)
        self._n_open += 1
        try:
            yield claim
        finally:
            self._n_open -= 1
            claim.release()

    async def _run[T](self, claim: Claim, work: Callable[[Run], T], progress: Callable[[float], None]) -> T:
        settings, state = self._settings, "failed"

        def run() -> T:
            with reserving(lambda size: claim.hold_in_thread("training", max(size, claim.size))):
                return work(Run(limits=settings, progress=progress, scheduler=settings.dask_scheduler))

        try:
            async with self._turn(claim):
                progress(0)
                outcome = await in_thread(run, threads=settings.threads, is_heavy=True)
            state = "succeeded"
            return outcome
        except asyncio.CancelledError, CancelledError:
            state = "cancelled"
            raise
        finally:
            self._metrics.ended_jobs.labels(state).inc()

    async def _supervise(self, job: Job, claim: Claim, work: Callable[[Run], Any]) -> None:
        shares: list[float | None] = [None]  # None while the job waits
        running = asyncio.create_task(self._run(claim, work, shares.append))
        try:
            while not running.done() and await in_thread(self._is_wanted, job.id, shares[-1]):
                await asyncio.wait([running], timeout=_POLL_SECONDS)
            if running.done() and (error := running.exception()):
                await self._record_failure(job.id, error)
        except asyncio.CancelledError:
            with suppress(StorageError):  # another worker then does, once this one is gone
                await in_thread(self.records.end, job.id, "failed", INTERRUPTED)
            raise
        finally:
            running.cancel()
            await asyncio.wait([running])

    def _is_wanted(self, job_id: str, share: float | None) -> bool:
        """Publish the job's progress, and see whether any worker was asked to cancel it."""
        try:
            job = self.records.get(job_id)
        except StorageError:  # the database may be back before the work is done
            return True
        if share is not None and (job.state, job.progress) != ("running", share):
            with suppress(StorageError):  # progress is not worth failing for
                self.records.advance(job_id, share)
        return job.state == "succeeded" or job.state in OPEN

    async def _record_failure(self, job_id: str, error: BaseException) -> None:
        if not isinstance(error, WealdError):
            log_failure(f"job={job_id}", error)
        while True:  # on a full disk, until there is room: the job must not stay "running"
            with suppress(StorageError):
                return await in_thread(self.records.end, job_id, "failed", describe_failure(error))
            await asyncio.sleep(1)

    @asynccontextmanager
    async def _turn(self, claim: Claim) -> AsyncIterator[None]:
        with self._metrics.open_jobs.labels("queued").track_inprogress(), self._budget.parked(claim):
            await self._turns.acquire()
        try:
            with self._metrics.open_jobs.labels("running").track_inprogress():
                yield
        finally:
            self._turns.release()
