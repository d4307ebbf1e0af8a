"""Uvicorn's HTTP/1.1, made quicker for small requests, and declining an upgrade without losing the body.

An answer's head and body go in one system call. Sent apart, each wakes the client, and one-row predictions
lose a third of their throughput. And a connection has one timer for idleness, not a new one for each answer.

Uvicorn's task and messages for a request take longer than predicting a row. So a small POST that arrives in
one piece is kept from it, and offered to `Middleware.answer_at_once` first.
"""

import asyncio
import math
import re
from functools import lru_cache
from typing import Any, cast

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from app.http.middleware import Middleware
from app.http.request import HAS_ARRIVED

_GATHERED_BYTES = 2**16  # a larger write goes at once, so that the server knows when to stop writing
_AT_ONCE_BYTES = 2**15
_PLAIN_URL = re.compile(rb"(/[\w/@.-]{,200})(?:\?([^#]{,500}))?")


class HttpProtocol(HttpToolsProtocol):
    _may_keep = False
    _kept: bytes | None = None  # the body so far, of a request that uvicorn has not been told of

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(cast(asyncio.Transport, _GatheringTransport(transport)))
        self._idle_since = self.loop.time()
        self._idle_timer = self.loop.call_later(self.timeout_keep_alive, self._close_if_idle)

    def connection_lost(self, exc: Exception | None) -> None:
        self._idle_timer.cancel()
        super().connection_lost(exc)

    def on_response_complete(self) -> None:
        self._idle_since = self.loop.time()
        if self.pipeline:
            super().on_response_complete()
        elif not self.transport.is_closing():
            self.server_state.total_requests += 1
            self.flow.resume_reading()

    def data_received(self, data: bytes | memoryview) -> None:
        self._may_keep = len(data) <= _AT_ONCE_BYTES and type(self.app) is Middleware
        while data:
            try:
                self.parser.feed_data(data)
                data = b""
            except httptools.HttpParserError:
                self._kept = None
                self.send_400_response("Invalid HTTP request received.")
                return
            except httptools.HttpParserUpgrade as upgrade:
                # CONNECT comes here too, but has been started like any other method.
                data = (
                    self._restart_without_upgrade() + data[upgrade.args[0] :]
                    if self._should_upgrade()
                    else b""
                )
        if self._kept is not None:
            self._hand_over(self._kept)
        if self.cycle and not self.cycle.more_body:
            self.cycle.scope[HAS_ARRIVED] = True  # type: ignore[literal-required]

    def on_headers_complete(self) -> None:
        parser, may_keep = self.parser, self._may_keep
        self._may_keep = False  # or a long pipeline would hold up the other connections
        if (
            may_keep
            and (self.cycle is None or self.cycle.response_complete)
            and parser.get_method() == b"POST"
            and parser.get_http_version() == "1.1"
            and parser.should_keep_alive()
            and not (parser.should_upgrade() or self.expect_100_continue or self.flow.write_paused)
            and self.deadline == math.inf
            and [name for name, _ in self.headers].count(b"host") == 1  # or uvicorn refuses it
            and (url := _split_plain_url(self.url))
        ):
            scope, self._kept = self.scope, b""
            scope["method"] = "POST"
            scope["path"], scope["query_string"] = url
        else:
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        if self._kept is None:
            super().on_body(body)
        else:
            self._kept += body

    def on_message_complete(self) -> None:
        if (body := self._kept) is not None:
            if reply := self.app.answer_at_once(self.scope, body):
                self._kept, self._idle_since = None, self.loop.time()
                self.server_state.total_requests += 1
                head = b"\r\n".join(map(b": ".join, self.server_state.default_headers + reply.raw_headers))
                return self.transport.write(b"HTTP/1.1 200 OK\r\n%b\r\n\r\n%b" % (head, reply.body))
            self._hand_over(body)
        return super().on_message_complete()

    def _hand_over(self, body: bytes) -> None:
        self._kept = None
        super().on_headers_complete()
        if body:
            super().on_body(body)

    def _close_if_idle(self) -> None:
        """A connection that never finishes a request's head is idle too."""
        is_answering = self.cycle and not self.cycle.response_complete
        seconds_left = self.timeout_keep_alive - (0 if is_answering else self.loop.time() - self._idle_since)
        if seconds_left > 0.001:  # timers count in milliseconds
            self._idle_timer = self.loop.call_later(seconds_left, self._close_if_idle)
        else:
            self.transport.close()

    def _should_upgrade(self) -> bool:
        """Keeps uvicorn from starting a request whose body the parser has skipped."""
        return any(name == b"upgrade" for name, _ in self.headers)

    def _restart_without_upgrade(self) -> bytes:
        """The request's head, for a new parser."""
        start = b"%b %b HTTP/%b" % (
            self.parser.get_method(),
            self.url,
            self.parser.get_http_version().encode(),
        )
        self.parser = httptools.HttpRequestParser(self)
        self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn sets it
        lines = [b"%b: %b" % header for header in self.headers if header[0] != b"upgrade"]
        return b"\r\n".join([start, *lines, b"", b""])


@lru_cache(maxsize=256)
def _split_plain_url(url: bytes) -> tuple[str, bytes] | None:
    """The path and the query, if nothing in the path is escaped."""
    return (match[1].decode(), match[2] or b"") if (match := _PLAIN_URL.fullmatch(url)) else None


class _GatheringTransport:
    """Holds small writes back until the event loop's next turn."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self._held = transport, list[bytes]()
        self._call_soon = asyncio.get_running_loop().call_soon
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        if not self._held:
            self._call_soon(self._flush)
        self._held.append(data)
        if len(data) > _GATHERED_BYTES:
            self._flush()

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        held, self._held = self._held, []
        if held and not self.is_closing():
            self._transport.writelines(held)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)
