"""Prometheus metrics. With PROMETHEUS_MULTIPROC_DIR set, each worker reports the sum of them all."""

import os
from collections.abc import Callable, Iterator
from functools import partial

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest, multiprocess
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from app.telemetry.models import ModelStatus, model_metrics

SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_SECONDS = (0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60, 600)
_METHODS = {"GET", "HEAD", "POST", "PUT", "DELETE"}


class Metrics(Collector):
    def __init__(
        self,
        file_sizes: Callable[[], dict[str, int]],
        statuses: Callable[[], list[tuple[str, int, ModelStatus]]],
    ) -> None:
        self._file_sizes, self._statuses = file_sizes, statuses
        self._own = own = CollectorRegistry()
        self._requests = Counter("weald_requests", "Requests.", ["method", "route", "status"], registry=own)
        self._seconds = Histogram(
            "weald_request_duration_seconds", "Latency.", ["method", "route"], buckets=_SECONDS, registry=own
        )
        self.predicted_rows = Counter("weald_predicted_rows", "Rows that were predicted.", registry=own)
        self.trained_rows = Counter("weald_trained_rows", "Rows that models learnt from.", registry=own)
        self.ended_jobs = Counter("weald_jobs", "Jobs that have ended.", ["state"], registry=own)
        gauge = partial(Gauge, multiprocess_mode="livesum", registry=own)
        self.open_jobs = gauge("weald_open_jobs", "Jobs that have not ended.", ["state"])
        self.registry_bytes = gauge("weald_registry_bytes", "Memory that loaded models take.")
        self.claimed_bytes = gauge("weald_claimed_bytes", "Memory that requests and jobs have claimed.")
        for state in ("queued", "running"):
            self.open_jobs.labels(state)
        for state in ("succeeded", "failed", "cancelled"):
            self.ended_jobs.labels(state)

    def count_requests(self, method: str, route: str, status: int, durations: list[float]) -> None:
        """`route` is a template, never a path, so that clients cannot add series."""
        method = method if method in _METHODS else "OTHER"
        self._requests.labels(method, route, status).inc(len(durations))
        latency = self._seconds.labels(method, route)
        for seconds in durations:
            latency.observe(seconds)

    def render(self) -> bytes:
        registry = CollectorRegistry()
        registry.register(self)
        if SHARED_FOLDER_VARIABLE in os.environ:
            multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
        else:
            registry.register(self._own)
        return generate_latest(registry)

    @staticmethod
    def forget_worker(pid: int) -> None:
        if pid != os.getpid():
            multiprocess.mark_process_dead(pid)  # type: ignore[no-untyped-call]

    def collect(self) -> Iterator[Metric]:
        """What is read from the catalogue, and so is the same for all workers."""
        sizes = self._file_sizes()
        yield GaugeMetricFamily("weald_models", "Versions in the catalogue.", len(sizes))
        yield GaugeMetricFamily("weald_model_file_bytes", "Size of their files.", sum(sizes.values()))
        yield from model_metrics(self._statuses())
