"""Logs, which name requests and jobs by their ids and never hold a body, a query or an error's text."""

import logging
import traceback

logger = logging.getLogger("weald")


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
