"""Logs, which name requests and jobs by their ids and never hold a body, a query or an error's text."""

import asyncio
import logging
import traceback

logger = logging.getLogger("weald")
_FLUSH_SECONDS = 0.1


class _StampEveryLine(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        stamp = f"{self.formatTime(record, '%Y-%m-%dT%H:%M:%S%z')} {record.levelname} [{record.process}] "
        return stamp + record.getMessage().replace("\n", f"\n{stamp}")


def configure_logging(level: str) -> None:
    logger.setLevel(level.upper())
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # the client is told of a broken form
    if not logger.hasHandlers():
        handler = logging.StreamHandler()
        handler.setFormatter(_StampEveryLine())
        logger.addHandler(handler)


def log_failure(subject: str, error: BaseException) -> None:
    """Say where it failed. The message is left out, since libraries quote cells in theirs."""
    frames = "".join(traceback.format_tb(error.__traceback__)).rstrip()
    logger.error("%s failed with %s\n%s", subject, type(error).__name__, frames)


class RequestLog:
    """Writes its lines in batches, since one logging call takes longer than a prediction."""

    def __init__(self) -> None:
        self._lines: list[str] = []

    def add(self, request_id: str, method: str, path: str, status: int, seconds: float) -> None:
        if not self._lines:
            asyncio.get_running_loop().call_later(_FLUSH_SECONDS, self.flush)
        self._lines.append(f"request={request_id} {method} {path[:200]!r} {status} {int(seconds * 1e6)}us")

    def flush(self) -> None:
        lines, self._lines = self._lines, []
        if lines:
            logger.info("\n".join(lines))
