"""One request, as the routes see it: its body, the memory that it holds, and whether its client is there."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from io import BytesIO
from typing import Any

from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Scope

from app.errors import RequestError, SlowClientError
from app.services import model_files
from app.services.budget import Claim
from app.services.reading import Reading
from app.services.service import Service
from app.store.registry import Stored
from engine.errors import BodyTooLargeError

SCOPE_KEY = "weald.request"
HAS_ARRIVED = "weald.has_arrived"  # in the scope, if the server knows that the whole body is there
_UNCLAIMED_BYTES = 2**16  # the server buffers as much for any connection
_LEAST_BYTES_PER_SECOND = 1_000


class RawRequest:
    """Much lighter than Starlette's Request, since a one-row prediction takes only microseconds."""

    reading: Reading | None = None  # a small JSON body needs none
    has_left = False  # which is then why this request's task was cancelled
    _claim: Claim | None = None
    watching: asyncio.Future[Any] | None = None
    _has_body, _model_bytes = False, 0

    def __init__(self, scope: Scope, receive: Receive) -> None:
        self.scope, self._receive = scope, receive
        self.headers: dict[bytes, bytes] = dict(scope["headers"])
        self.service: Service = scope["state"]["service"]

    def header(self, name: bytes) -> str:
        return self.headers.get(name, b"").decode("latin-1")

    def listed(self, name: bytes) -> str:
        """A header that holds a list, which may come in several lines."""
        if len(self.headers) == len(self.scope["headers"]):
            return self.headers.get(name, b"").decode("latin-1")
        return b",".join(value for key, value in self.scope["headers"] if key == name).decode("latin-1")

    @property
    def claim(self) -> Claim:
        """All long work needs it. So from here on, the request is cancelled if its client hangs up."""
        if self.watching is None and (self._has_body or self.scope["method"] == "GET"):
            self.watching = asyncio.ensure_future(self._watch(asyncio.current_task()))
        if self._claim is None:
            self._claim = Claim(self.service.budget)
            self._claim.model_bytes = self._model_bytes
        return self._claim

    async def model(self, reference: str) -> Stored:
        service = self.service
        stored = service.registry.peek(reference) or await model_files.load(service, self.claim, reference)
        self._model_bytes = stored.model.nbytes
        if self._claim:
            self._claim.model_bytes = self._model_bytes
        return stored

    async def body(self) -> bytes:
        """The bytes as they were sent. Memory is claimed as they arrive, so a stalled body holds little."""
        limit, first = self.service.settings.max_body_bytes, None
        if HAS_ARRIVED in self.scope:  # so it needs no deadline, which costs as much as the forest does
            first = await self._receive()
            content: bytes = first.get("body", b"")
            if 0 < len(content) <= min(_UNCLAIMED_BYTES, limit):
                self._has_body = True
                return content
        received = BytesIO()  # grows without copying
        async with aclosing(self.chunks("max_body_bytes", limit, first)) as chunks:
            async for chunk in chunks:
                if (size := received.tell() + len(chunk)) > _UNCLAIMED_BYTES:
                    await self.claim.hold("body", size)
                received.write(chunk)
        return received.getvalue()

    async def chunks(self, name: str, limit: int, first: Message | None = None) -> AsyncGenerator[bytes]:
        """Past the limit called `name`, the rest is not waited for. Nor is a body that only trickles."""
        clock, size = asyncio.get_running_loop().time, 0
        seconds_left = most_seconds = self.service.settings.client_timeout_seconds
        self._check_size(0, name, limit)
        message = first or await self._next_message(seconds_left)
        while True:
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            chunk = message.get("body", b"")
            size += len(chunk)
            self._check_size(size, name, limit)
            yield chunk
            if not message.get("more_body"):
                break
            seconds_left, started = (
                min(most_seconds, seconds_left + len(chunk) / _LEAST_BYTES_PER_SECOND),
                clock(),
            )
            message = await self._next_message(seconds_left)
            seconds_left -= clock() - started
        if not size and b"upgrade" in self.headers:
            raise RequestError(
                "The body is empty, or this server dropped it for the Upgrade header. Send none."
            )
        self._has_body = True

    def close(self) -> None:
        if self.watching is not None:
            self.watching.cancel()
        if self._claim is not None:
            self._claim.release()

    def _check_size(self, received: int, name: str, limit: int) -> None:
        if (received or int(self.headers.get(b"content-length", 0))) > limit:
            raise BodyTooLargeError(f"The body is larger than the limit {name} allows, {limit:,}.")

    async def _next_message(self, seconds: float) -> Message:
        try:
            async with asyncio.timeout(seconds):
                return await self._receive()
        except TimeoutError:
            raise SlowClientError("The body stalled for longer than client_timeout_seconds.") from None

    async def _watch(self, request: asyncio.Task[Any] | None) -> None:
        assert request is not None
        while (await self._receive())["type"] != "http.disconnect":
            pass
        self.has_left = True
        request.cancel()


class WouldWaitError(Exception):
    """The request needs memory, a thread or a model's file, and so a task."""


class ArrivedRequest(RawRequest):
    """A small request that is all there, whose route runs without a task. So it must never wait."""

    def __init__(self, scope: Scope, body: bytes) -> None:
        self.scope, self._body = scope, body
        self.headers, self.service = dict(scope["headers"]), scope["state"]["service"]

    @property
    def claim(self) -> Claim:
        raise WouldWaitError

    async def body(self) -> bytes:
        if not 0 < len(self._body) <= self.service.settings.max_body_bytes:
            raise WouldWaitError
        return self._body
