"""What every request passes through: an id, the access check, metrics and the log."""

import asyncio
import itertools
import re
import secrets
import time
import traceback
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from typing import Any, NamedTuple

from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.routing import compile_path
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.errors import UnavailableError
from app.http.auth import Access
from app.http.problems import error_response, is_expected
from app.http.request import SCOPE_KEY, ArrivedRequest, RawRequest, WouldWaitError
from app.http.responses import JsonReply
from app.http.streaming import PIECE_BYTES
from app.settings import Settings
from app.telemetry.logs import log_failure

_PLAIN_ID = re.compile(rb"[\w.-]{1,64}")
_ANSWER = "weald.answer"  # in the scope, if one was made at once but could not be sent so
_CLIENT_LEFT = 499  # as nginx logs it


class Shortcut(NamedTuple):
    """A POST route that is called directly, because FastAPI's routing takes longer than a prediction."""

    path: str
    handle: Callable[[RawRequest], Coroutine[Any, Any, Response]]


class Middleware:
    def __init__(self, api: ASGIApp, settings: Settings, shortcuts: Sequence[Shortcut]) -> None:
        self.api = api
        self._access = Access(settings)
        self._shortcuts = [(compile_path(shortcut.path)[0], shortcut) for shortcut in shortcuts]
        self._by_path = {shortcut.path: shortcut for shortcut in shortcuts if "{" not in shortcut.path}
        self._new_ids = map(f"{secrets.token_hex(4)}-%x".encode().__mod__, itertools.count(1))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.api(scope, receive, send)
            return
        started = time.perf_counter()
        raw = RawRequest(scope, receive)
        reply = _Reply(raw, send, self._request_id(raw))
        path = scope["path"].removeprefix(scope.get("root_path", "")) or "/"
        try:
            self._access.check(scope, path, raw.headers)
            if shortcut := self._find_shortcut(scope, path):
                app: ASGIApp = scope.pop(_ANSWER, None) or await shortcut.handle(raw)
            else:
                app, scope[SCOPE_KEY] = self.api, raw
            await app(scope, receive, reply.send)
        except asyncio.CancelledError as cancellation:
            traceback.clear_frames(cancellation.__traceback__)
            stopping = UnavailableError("The service is stopping. Send the request again.")
            await reply.fail(ClientDisconnect() if raw.has_left else stopping, scope, receive)
        except Exception as error:
            await reply.fail(error, scope, receive)
        finally:
            scope.pop(SCOPE_KEY, None)
            raw.close()
        route, seconds = getattr(scope.get("route"), "path", "other"), time.perf_counter() - started
        raw.service.requests.add(
            (reply.request_id, scope["method"], scope["path"], route, reply.status, seconds)
        )

    def answer_at_once(self, scope: Scope, body: bytes) -> JsonReply | None:
        """The answer of a shortcut that neither waits nor fails. Any other request goes the usual way."""
        started, path = time.perf_counter(), scope["path"]
        if (shortcut := self._find_shortcut(scope, path)) is None:
            return None
        raw = ArrivedRequest(scope, body)
        try:
            self._access.check(scope, path, raw.headers)
            shortcut.handle(raw).send(None)
            raise WouldWaitError  # since the route has not ended
        except StopIteration as end:
            reply = end.value
        except Exception:
            return None
        if type(reply) is not JsonReply or len(reply.body) > PIECE_BYTES:
            scope[_ANSWER] = reply  # its rows have been counted
            return None
        request_id = self._request_id(raw)
        reply.raw_headers.append((b"x-request-id", request_id))
        raw.service.requests.add(
            (request_id, "POST", path, shortcut.path, 200, time.perf_counter() - started)
        )
        return reply

    def _request_id(self, raw: RawRequest) -> bytes:
        given = raw.headers.get(b"x-request-id")
        return given if given and _PLAIN_ID.fullmatch(given) else next(self._new_ids)

    def _find_shortcut(self, scope: Scope, path: str) -> Shortcut | None:
        if scope["method"] == "POST":
            if plain := self._by_path.get(path):
                scope["route"] = plain
                return plain
            for pattern, shortcut in self._shortcuts:
                if match := pattern.fullmatch(path):
                    scope["route"], scope["path_params"] = shortcut, match.groupdict()
                    return shortcut
        return None


class _Reply:
    """Adds the request's id to the answer, notes the status, and gives up on a client that stops reading."""

    __slots__ = ("_raw", "_send", "request_id", "status")

    def __init__(self, raw: RawRequest, send: Send, request_id: bytes) -> None:
        self._raw, self._send, self.request_id, self.status = raw, send, request_id, 0

    def send(self, message: Message) -> Awaitable[None]:
        if message["type"] == "http.response.start":
            if self._raw.watching:  # a streamed answer listens to the connection itself
                self._raw.watching.cancel()
            self.status = message["status"]
            message["headers"] = [*message["headers"], (b"x-request-id", self.request_id)]
        elif "more_body" in message or len(message["body"]) > PIECE_BYTES:
            return self._send_in_pieces(message["body"], message.get("more_body", False))
        return self._send(message)

    async def fail(self, error: Exception, scope: Scope, receive: Receive) -> None:
        has_left = isinstance(error, ClientDisconnect)
        if not has_left and not is_expected(error):
            log_failure(f"request={self.request_id.decode()}", error)
        # The frames hold the request's table, in a cycle that would last until the next full collection.
        traceback.clear_frames(error.__traceback__)
        if has_left:
            self.status = _CLIENT_LEFT
        elif not self.status:
            await error_response(error, scope)(scope, receive, self.send)

    async def _send_in_pieces(self, body: bytes, more_body: bool) -> None:
        """The server would buffer all that it is given, outside the request's claim and for good."""
        for start in range(0, len(body) or 1, PIECE_BYTES):
            piece, is_last = body[start : start + PIECE_BYTES], start + PIECE_BYTES >= len(body)
            try:
                async with asyncio.timeout(self._raw.service.settings.client_timeout_seconds):
                    await self._send(
                        {"type": "http.response.body", "body": piece, "more_body": more_body or not is_last}
                    )
            except TimeoutError:
                raise ClientDisconnect from None
