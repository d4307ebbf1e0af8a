"""Sends a request, sends it again where that is safe, and raises what the service refuses."""

import time
from itertools import count
from typing import Any

import httpx

_LONGEST_WAIT = 60


class ServiceError(Exception):
    """The service's own message. `status` is None if no answer came, or if a job failed."""

    def __init__(
        self, message: str, status: int | None = None, errors: list[dict[str, Any]] | None = None
    ) -> None:
        super().__init__(message)
        self.status = status
        self.errors = errors or []  # each with a `detail`, and perhaps a `column` and a `row`


class Connection:
    def __init__(self, http: httpx.Client, retries: int) -> None:
        self.http, self._retries = http, retries

    def send(self, method: str, path: str, *, is_repeatable: bool = True, **request: Any) -> httpx.Response:
        """A 429 comes before any work. A 503 may come after it, so only a repeatable request goes again."""
        for attempt in count():
            reply = self._send_once(method, path, request)
            is_passing = reply.status_code == 429 or (reply.status_code == 503 and is_repeatable)
            if not is_passing or attempt >= self._retries:
                break
            asked = reply.headers.get("Retry-After", "")
            time.sleep(min(int(asked) if asked.isdecimal() else 2**attempt, _LONGEST_WAIT))
        if not reply.is_success:
            raise _refusal(reply)
        return reply

    def _send_once(self, method: str, path: str, request: dict[str, Any]) -> httpx.Response:
        try:
            return self.http.request(method, path, **request)
        except httpx.RequestError as error:
            address = self.http.base_url.copy_with(userinfo=b"")
            raise ServiceError(f"No answer from {address}: {error or type(error).__name__}") from error


def _refusal(reply: httpx.Response) -> ServiceError:
    """A proxy's answer has no message of ours."""
    if not reply.headers.get("Content-Type", "").startswith("application/problem+json"):
        return ServiceError(
            f"The server answered {reply.status_code} {reply.reason_phrase}.", reply.status_code
        )
    problem = reply.json()
    return ServiceError(problem.get("detail", reply.reason_phrase), reply.status_code, problem.get("errors"))
