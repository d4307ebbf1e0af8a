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
_UNCLAIMED_BYTES = 2**16  # the server buffers as much for any connection
_LEAST_BYTES_PER_SECOND = 1_000


class RawRequest:
    """Much lighter than Starlette's Request, since a one-row prediction takes only microseconds."""

    reading: Reading | None = None  # a small JSON body needs none
    interruption: Exception | None = None  # why this request's task was cancelled, if we did that
    _claim: Claim | None = None
    _watching: "asyncio.Future[Any] | None" = None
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
            return self.header(name)
        return b",".join(value for key, value in self.scope["headers"] if key == name).decode("latin-1")

    @property
    def claim(self) -> Claim:
        """All long work needs it. So from here on, the request is cancelled if its client hangs up."""
        if self._watching is None and (self._has_body or self.scope["method"] == "GET"):
            self._watching = asyncio.ensure_future(self._watch(asyncio.current_task()))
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
        settings = self.service.settings
        self._check_size(0, "max_body_bytes", settings.max_body_bytes)
        first = await self._next_message(settings.client_timeout_seconds)
        content: bytes = first.get("body", b"")
        if not first.get("more_body") and 0 < len(content) <= min(_UNCLAIMED_BYTES, settings.max_body_bytes):
            self._has_body = True
            return content
        received = BytesIO()  # grows without copying
        async with aclosing(self.chunks("max_body_bytes", settings.max_body_bytes, first)) as chunks:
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

    def stop_watching(self) -> None:
        """Call this as the answer begins. A streamed one listens to the connection itself."""
        if self._watching is not None:
            self._watching.cancel()

    def close(self) -> None:
        if self._claim is not None:
            self.stop_watching()
            self._claim.release()

    def _check_size(self, received: int, name: str, limit: int) -> None:
        if (received or int(self.headers.get(b"content-length", 0))) > limit:
            raise BodyTooLargeError(f"The body is larger than the limit {name} allows, {limit:,}.")

    async def _next_message(self, seconds: float) -> Message:
        # A plain timer, since asyncio.timeout takes as long as the forest does for one row.
        timer = asyncio.get_running_loop().call_later(seconds, self._time_out, asyncio.current_task())
        try:
            message = await self._receive()
        finally:
            timer.cancel()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        return message

    def _time_out(self, task: "asyncio.Task[Any] | None") -> None:
        self._interrupt(task, SlowClientError("The body stalled for longer than client_timeout_seconds."))

    async def _watch(self, task: "asyncio.Task[Any] | None") -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass
        self._interrupt(task, ClientDisconnect())

    def _interrupt(self, task: "asyncio.Task[Any] | None", reason: Exception) -> None:
        assert task is not None
        self.interruption = reason
        task.cancel()
