"""Logs an outage once, however many requests meet it."""

from app.telemetry.logs import logger


class OutageLog:
    def __init__(self, subject: str) -> None:
        self._subject, self._is_away = subject, False

    def note_failure(self, cause: str) -> None:
        """`cause` must hold no credentials."""
        if not self._is_away:
            logger.warning("%s cannot be used: %s", self._subject, cause)
        self._is_away = True

    def note_success(self) -> None:
        if self._is_away:
            logger.warning("%s answers again.", self._subject)
        self._is_away = False
