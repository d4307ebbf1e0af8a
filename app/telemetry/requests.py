"""Finished requests, logged and counted in batches: one by one, that takes longer than a prediction."""

import asyncio
import collections
import logging

from app.telemetry.logs import logger
from app.telemetry.metrics import Metrics

_FLUSH_SECONDS = 0.02
Finished = tuple[bytes, str, str, str, int, float]  # id, method, path, route, status, seconds


class RequestLog:
    """Only the event loop calls this."""

    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self._finished: list[Finished] = []

    def add(self, request: Finished) -> None:
        if not self._finished:
            asyncio.get_running_loop().call_later(_FLUSH_SECONDS, self.flush)
        self._finished.append(request)

    def flush(self) -> None:
        finished, self._finished = self._finished, []
        series = collections.defaultdict(list)
        for _, method, _, route, status, seconds in finished:
            series[method, route, status].append(seconds)
        for labels, durations in series.items():
            self._metrics.count_requests(*labels, durations)
        if finished and logger.isEnabledFor(logging.INFO):
            lines = (
                f"request={request_id.decode()} {method} {path[:200]!r} {status} {int(seconds * 1e6)}us"
                for request_id, method, path, _, status, seconds in finished
            )
            logger.info("\n".join(lines))
