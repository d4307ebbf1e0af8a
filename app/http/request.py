"""One request, as the routes that read their own body see it."""

import asyncio
from collections.abc import Coroutine
from io import BytesIO
from typing import Any

from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope

from app.services.service import Service
from app.services.threads import T
from engine.errors import BodyTooLargeError


class RawRequest:
    """Much lighter than Starlette's Request, since a one-row prediction takes only microseconds."""

    __slots__ = ("_receive", "headers", "scope", "service")

    def __init__(self, scope: Scope, receive: Receive) -> None:
        self.scope, self._receive = scope, receive
        self.headers: dict[bytes, bytes] = dict(scope["headers"])
        self.service: Service = scope["state"]["service"]

    def header(self, name: bytes) -> str:
        return self.headers.get(name, b"").decode("latin-1")

    async def body(self) -> bytes:
        """The bytes as they were sent. Past the limit, the rest is not waited for."""
        limit = self.service.settings.max_body_bytes
        declared, received = int(self.headers.get(b"content-length", 0)), BytesIO()  # grows without copying
        while declared <= limit:
            message = await self._receive()
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            received.write(message.get("body", b""))
            if received.tell() > limit:
                break
            if not message.get("more_body"):
                return received.getvalue()
        raise BodyTooLargeError(f"The body is larger than the limit max_body_bytes, {limit:,}.")

    async def while_connected(self, work: Coroutine[Any, Any, T]) -> T:
        """Await `work`, but cancel it if the client hangs up. Call this only after `body`."""
        working, hanging_up = asyncio.create_task(work), asyncio.ensure_future(self._receive())
        try:
            await asyncio.wait([working, hanging_up], return_when=asyncio.FIRST_COMPLETED)
        finally:
            hanging_up.cancel()
            was_unfinished = working.cancel()
        if was_unfinished:
            raise ClientDisconnect
        return working.result()
