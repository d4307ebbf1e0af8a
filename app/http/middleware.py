"""What every request passes through: an id, the access check, metrics and the log."""

import asyncio
import itertools
import logging
import re
import secrets
import time
import traceback
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.routing import compile_path
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.errors import UnavailableError
from app.http.auth import check_access
from app.http.problems import error_response, is_expected
from app.http.request import RawRequest
from app.settings import Settings
from app.telemetry.logs import RequestLog, log_failure, logger

_PLAIN_ID = re.compile(rb"[\w.-]{1,64}")
_CLIENT_LEFT = 499  # as nginx logs it


class Shortcut(NamedTuple):
    """A POST route that is called directly, because FastAPI's routing takes longer than a prediction."""

    path: str
    handle: Callable[[RawRequest], Awaitable[Response]]


class Middleware:
    def __init__(self, api: ASGIApp, settings: Settings, shortcuts: Sequence[Shortcut]) -> None:
        self.api = api
        self._key = settings.api_key.get_secret_value().encode() if settings.api_key else None
        self._shortcuts = [(compile_path(shortcut.path)[0], shortcut) for shortcut in shortcuts]
        self._new_ids = map(f"{secrets.token_hex(4)}-%x".encode().__mod__, itertools.count(1))
        self._log = RequestLog()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.api(scope, receive, send)
            self._log.flush()
            return
        started = time.perf_counter()
        raw = RawRequest(scope, receive)
        reply = _Reply(send, self._request_id(raw))
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        try:
            check_access(self._key, scope, path, raw.headers)
            shortcut = self._find_shortcut(scope, path)
            app = await shortcut.handle(raw) if shortcut else self.api
            await app(scope, receive, reply.send)
        except ClientDisconnect:
            reply.status = _CLIENT_LEFT
        except asyncio.CancelledError:
            await reply.fail(
                UnavailableError("The service is stopping. Send the request again."), scope, receive
            )
        except Exception as error:
            await reply.fail(error, scope, receive)
        self._record(raw, reply, time.perf_counter() - started)

    def _request_id(self, raw: RawRequest) -> bytes:
        given = raw.headers.get(b"x-request-id")
        return given if given and _PLAIN_ID.fullmatch(given) else next(self._new_ids)

    def _find_shortcut(self, scope: Scope, path: str) -> Shortcut | None:
        if scope["method"] == "POST":
            for pattern, shortcut in self._shortcuts:
                if match := pattern.fullmatch(path):
                    scope["route"], scope["path_params"] = shortcut, match.groupdict()
                    return shortcut
        return None

    def _record(self, raw: RawRequest, reply: "_Reply", seconds: float) -> None:
        scope = raw.scope
        route = getattr(scope.get("route"), "path", "other")
        raw.service.metrics.count_request(scope["method"], route, reply.status, seconds)
        if logger.isEnabledFor(logging.INFO):
            self._log.add(reply.request_id.decode(), scope["method"], scope["path"], reply.status, seconds)


class _Reply:
    """Adds the request's id to the answer, and notes the status."""

    __slots__ = ("_send", "request_id", "status")

    def __init__(self, send: Send, request_id: bytes) -> None:
        self._send, self.request_id, self.status = send, request_id, 0

    def send(self, message: Message) -> Awaitable[None]:
        if message["type"] == "http.response.start":
            self.status = message["status"]
            message["headers"] = [*message["headers"], (b"x-request-id", self.request_id)]
        return self._send(message)

    async def fail(self, error: Exception, scope: Scope, receive: Receive) -> None:
        if not is_expected(error):
            log_failure(f"request={self.request_id.decode()}", error)
        # The frames hold the request's table, in a cycle that would last until the next full collection.
        traceback.clear_frames(error.__traceback__)
        if not self.status:
            await error_response(error, scope)(scope, receive, self.send)
