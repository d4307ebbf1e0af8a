"""The parts of one running worker, and how they start and stop."""

import asyncio
import gc
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import engine
from app.errors import UnavailableError
from app.services.job_queue import Jobs
from app.services.threads import T, Ts, in_thread
from app.settings import Settings
from app.store.artifacts import ModelFiles
from app.store.cache import ModelCache
from app.store.catalogue import Catalogue
from app.store.database import Database
from app.store.job_records import JobRecords
from app.store.registry import Registry, Stored
from app.store.workers import Workers
from app.telemetry.logs import log_failure, logger
from app.telemetry.metrics import Metrics
from engine import Dataset, Run
from engine.options import TrainOptions

_TIDY_SECONDS = 2


class Service:
    def __init__(self, settings: Settings) -> None:
        folder = settings.data_dir
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.settings = settings
        self.is_ready = False
        self._workers = Workers(folder / "workers")
        self._database = Database(folder / "catalogue.sqlite")
        catalogue = Catalogue(self._database, folder / "revision", self._workers.own_id)
        self.metrics = Metrics(catalogue.file_sizes)
        cache = ModelCache(settings.max_registry_bytes, self.metrics.registry_bytes.set)
        self.registry = Registry(catalogue, ModelFiles(folder / "models"), cache)
        self.jobs = Jobs(settings, JobRecords(self._database, self._workers.own_id), self.metrics)
        # Few, because a table takes many times its size while it is being read.
        self._turns = asyncio.Semaphore(max(4, engine.all_cores()))

    async def compute(self, work: Callable[[*Ts], T], *arguments: *Ts) -> T:
        async with self._turns:
            return await in_thread(work, *arguments, threads=self.settings.threads)

    async def model(self, reference: str) -> Stored:
        return self.registry.peek(reference) or await self.compute(self.registry.get, reference)

    def train(
        self,
        name: str | None,
        data: Dataset,
        options: TrainOptions,
        validation: Dataset | None,
        job_id: str | None,
        run: Run,
    ) -> Stored:
        model = engine.fit(data, options, validation, run)
        run.cancel.check()
        stored = self.registry.add(name, model, job_id)
        self.metrics.trained_rows.inc(model.summary.n_rows)
        return stored

    def require_ready(self) -> None:
        if not self.is_ready:
            raise UnavailableError("The kernels are being compiled or loaded. Try again shortly.")

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._tidy()
        # A daemon, so that a stop during the first start does not wait for the compiler.
        threading.Thread(target=self._warm_up, name="warm-up", daemon=True).start()
        tidying = asyncio.create_task(self._keep_tidy())
        try:
            yield
        finally:
            tidying.cancel()
            await self.jobs.close()
            self._database.close()
            self._workers.leave()

    def _warm_up(self) -> None:
        if not engine.is_compiled():
            logger.info(
                "Compiling the kernels for this machine. This happens once, and takes up to a minute."
            )
        started = time.perf_counter()
        engine.warm_up()
        gc.freeze()  # or every full collection would stall requests to look at the libraries' objects again
        self.is_ready = True
        logger.info(
            "Ready after %.1f s. Models are in %s", time.perf_counter() - started, self.settings.data_dir
        )

    async def _keep_tidy(self) -> None:
        while True:
            await asyncio.sleep(_TIDY_SECONDS)
            await in_thread(self._tidy)

    def _tidy(self) -> None:
        """Catch up with other workers, and clean up after those that died."""
        try:
            self.registry.tidy(self._workers.is_alive)
            self.jobs.records.fail_abandoned(self._workers.is_alive)
            for pid in self._workers.forget_dead():
                self.metrics.forget_worker(pid)
        except Exception as error:  # such as a full disk: serve on, and try again next time
            log_failure("Tidying the data folder", error)
