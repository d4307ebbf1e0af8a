"""The parts of one running worker, and how they start and stop."""

import asyncio
import gc
import threading
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from io import BytesIO

import engine
from app.errors import OutageError, UnavailableError
from app.services.budget import Budget
from app.services.job_queue import Jobs
from app.services.threads import Turns, in_thread, start_polars_threads
from app.services.traffic import Traffic
from app.settings import Settings
from app.store.cache import ModelCache
from app.store.location import Location
from app.store.registry import Registry, Stored
from app.store.store import Store
from app.telemetry.logs import log_failure, logger
from app.telemetry.metrics import Metrics
from app.telemetry.requests import RequestLog
from engine import Dataset, Run, __version__
from engine.errors import LimitError
from engine.options import TrainOptions
from engine.results import TrainingData

_TIDY_SECONDS, _STOP_SECONDS = 2, 3


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.is_ready = False
        self._store = store = Store(Location.of_settings(settings))
        self.traffic = Traffic(store.traffic)
        self.metrics = Metrics(store.catalogue.file_sizes, self.traffic.statuses)
        self.requests = RequestLog(self.metrics)
        cache = ModelCache(settings.max_registry_bytes, self.metrics.registry_bytes.set)
        self.registry = Registry(store.catalogue, store.files, cache)
        self.budget = Budget(settings, cache)
        self.turns = Turns(settings.threads)
        self.jobs = Jobs(settings, store.jobs, self.metrics, self.budget)

    def train(
        self,
        name: str | None,
        sha256: str,
        data: Dataset,
        options: TrainOptions,
        validation: Dataset | None,
        job_id: str | None,
        run: Run,
    ) -> Stored:
        model = engine.fit(data, options, validation, run)
        run.cancel.check()
        model.summary.data, model.summary.weald_version = TrainingData(sha256=sha256), __version__
        content = engine.dump_model(model)
        if (needed := engine.loading_bytes(BytesIO(content))) > self.budget.room:
            raise LimitError(
                f"The model could not be loaded again: that takes about {needed:,} bytes, "
                "past the limit max_memory_bytes. Train fewer trees, or with a larger 'min_samples_leaf'."
            )
        stored = self.registry.add(name, model, content, job_id)
        self.metrics.trained_rows.inc(model.summary.n_rows)
        return stored

    def require_ready(self) -> None:
        if not self.is_ready:
            raise UnavailableError("The kernels are being compiled or loaded. Try again shortly.")

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self._tidy()
        start_polars_threads()
        # A daemon, so that a stop during the first start does not wait for the compiler.
        threading.Thread(target=self._warm_up, name="warm-up", daemon=True).start()
        tidying = asyncio.create_task(self._keep_tidy())
        try:
            yield
        finally:
            tidying.cancel()
            await self.jobs.close()
            await self._let_requests_end()
            self.requests.flush()
            self._store_traffic()
            self._store.close()

    async def _let_requests_end(self) -> None:
        """Those that the server has just cancelled still have to stop their work, and say so."""
        deadline = time.monotonic() + _STOP_SECONDS
        while self.budget.claimed and time.monotonic() < deadline:
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.01)  # for their answers to be written

    def _warm_up(self) -> None:
        engine.set_spare_cache(self.settings.data_dir / "kernels")
        if not engine.is_compiled():
            logger.info(
                "Compiling the kernels for this machine. This happens once, and takes up to a minute."
            )
        started = time.perf_counter()
        engine.warm_up()
        gc.freeze()  # or every full collection would stall requests to look at the libraries' objects again
        self.is_ready = True
        logger.info(
            "Ready after %.1f s. Models are in %s",
            time.perf_counter() - started,
            self.settings.storage_url or self.settings.data_dir,
        )

    async def _keep_tidy(self) -> None:
        while True:
            await asyncio.sleep(_TIDY_SECONDS)
            await in_thread(self._tidy)
            await in_thread(self._store_traffic)
            self.metrics.claimed_bytes.set(self.budget.claimed)

    def _store_traffic(self) -> None:
        try:
            with suppress(OutageError):  # which the store has logged
                self.traffic.flush()
        except Exception as error:  # the counts wait in memory for the next try
            log_failure("Storing the traffic's counts", error)

    def _tidy(self) -> None:
        """Catch up with other workers, and clean up after those that died."""
        try:
            self.registry.tidy(self._store.is_alive)
            self.jobs.records.fail_abandoned(self._store.is_alive)
            for pid in self._store.workers.forget_dead():
                self.metrics.forget_worker(pid)
        except OutageError:  # which the store has logged
            pass
        except Exception as error:  # such as a full disk: serve on, and try again next time
            log_failure("Tidying the data folder", error)
