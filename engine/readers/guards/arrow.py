"""Measures Arrow IPC from its message headers, which polars does not show before it reads."""

import struct
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Self

from engine.limits import Limits
from engine.readers.guards.sizes import check_bytes, check_cells, check_shape

# Field numbers and message kinds, from the format's File.fbs and Message.fbs.
_FOOTER_DICTIONARIES, _FOOTER_BATCHES = 2, 3
_MESSAGE_KIND, _MESSAGE_HEADER, _MESSAGE_BODY_BYTES = 1, 2, 3
_DICTIONARY, _BATCH = 2, 3
_DICTIONARY_DATA = 1
_BATCH_ROWS, _BATCH_NODES, _BATCH_BUFFERS, _BATCH_COMPRESSION, _BATCH_VARIADIC_COUNTS = range(5)
_CONTINUATION = b"\xff\xff\xff\xff"


def _number(data: bytes, at: int, code: str) -> int:
    if at < 0:
        raise ValueError("An offset lies before the file.")
    value: int = struct.unpack_from("<" + code, data, at)[0]
    return value


class _Flat(NamedTuple):
    """Just enough of a FlatBuffers table to get at numbers, tables and vectors of structs."""

    data: bytes
    at: int

    @classmethod
    def pointed_at(cls, data: bytes, pointer: int) -> Self:
        return cls(data, pointer + _number(data, pointer, "I"))

    def place(self, field: int) -> int | None:
        directory = self.at - _number(self.data, self.at, "i")
        entry = 4 + 2 * field
        offset = (
            _number(self.data, directory + entry, "H") if entry < _number(self.data, directory, "H") else 0
        )
        return self.at + offset if offset else None

    def number(self, field: int, code: str) -> int:
        return 0 if (place := self.place(field)) is None else _number(self.data, place, code)

    def table(self, field: int) -> Self:
        return self.pointed_at(self.data, self.place(field) or -1)

    def structs(self, field: int, codes: str) -> list[tuple[Any, ...]]:
        if self.place(field) is None:
            return []
        start = self.table(field).at + 4
        end = start + _number(self.data, start - 4, "I") * struct.calcsize("<" + codes)
        if end > len(self.data):
            raise ValueError("A vector is longer than the file.")
        return list(struct.iter_unpack("<" + codes, self.data[start:end]))


class _Message(NamedTuple):
    head: _Flat
    body_start: int
    end: int


def checked_arrow_file(body: bytes, limits: Limits) -> bytes:
    footer = _Flat.pointed_at(body, len(body) - 10 - _number(body, len(body) - 10, "I"))
    blocks = footer.structs(_FOOTER_DICTIONARIES, "QI4xQ") + footer.structs(_FOOTER_BATCHES, "QI4xQ")
    return _check_messages(body, (_message_at(body, offset) for offset, _, _ in blocks), limits)


def checked_arrow_stream(body: bytes, limits: Limits) -> bytes:
    return _check_messages(body, _stream(body), limits)


def _stream(body: bytes) -> Iterator[_Message]:
    at = 0
    while at < len(body) and body[at : at + 8] != _CONTINUATION + bytes(4):
        yield (message := _message_at(body, at))
        at = message.end


def _message_at(body: bytes, at: int) -> _Message:
    at += 4 if body.startswith(_CONTINUATION, at) else 0
    head = _Flat.pointed_at(body, at + 4)
    body_start = at + 4 + _number(body, at, "I")
    end = body_start + head.number(_MESSAGE_BODY_BYTES, "Q")
    if end > len(body):
        raise ValueError("A message is longer than the file.")
    return _Message(head, body_start, end)


def _check_messages(body: bytes, messages: Iterable[_Message], limits: Limits) -> bytes:
    """The file, as polars can read it."""
    n_bytes = n_cells = 0
    mends: dict[int, bytes] = {}
    for message in messages:
        kind = message.head.number(_MESSAGE_KIND, "B")
        if kind not in (_DICTIONARY, _BATCH):
            continue
        batch = message.head.table(_MESSAGE_HEADER)
        batch = batch.table(_DICTIONARY_DATA) if kind == _DICTIONARY else batch
        nodes = batch.structs(_BATCH_NODES, "QQ")
        check_shape(batch.number(_BATCH_ROWS, "Q"), len(nodes), limits)
        n_cells += sum(length for length, _ in nodes)
        buffers = _buffers(batch)
        n_bytes += _unpacked_bytes(body, message, batch, buffers)
        check_cells(n_cells, limits)
        check_bytes(n_bytes, limits, "The Arrow file, once decompressed,")
        if buffers != batch.structs(_BATCH_BUFFERS, "QQ"):
            mends[batch.table(_BATCH_BUFFERS).at + 4] = b"".join(
                struct.pack("<QQ", *pair) for pair in buffers
            )
    if not mends:
        return body
    mended = bytearray(body)
    for at, entry in mends.items():
        mended[at : at + len(entry)] = entry
    return bytes(mended)


def _buffers(batch: _Flat) -> list[tuple[int, int]]:
    """Each one's offset and length.

    Short texts lie within their views, which leaves a string_view's own buffer empty. polars fails on an
    empty one that is compressed, so it is pointed at the smallest other buffer. No view refers to it.
    """
    buffers = batch.structs(_BATCH_BUFFERS, "QQ")
    has_views = any(count for (count,) in batch.structs(_BATCH_VARIADIC_COUNTS, "Q"))
    if not has_views or batch.place(_BATCH_COMPRESSION) is None:
        return buffers
    smallest = min((pair for pair in buffers if pair[1]), key=lambda pair: pair[1], default=(0, 0))
    return [pair if pair[1] else smallest for pair in buffers]


def _unpacked_bytes(body: bytes, message: _Message, batch: _Flat, buffers: list[tuple[int, int]]) -> int:
    if any(message.body_start + offset + length > message.end for offset, length in buffers):
        raise ValueError("A buffer lies outside its message.")
    if any(count > len(buffers) for (count,) in batch.structs(_BATCH_VARIADIC_COUNTS, "Q")):
        raise ValueError("A column claims more buffers than there are.")
    if batch.place(_BATCH_COMPRESSION) is None:
        return sum(length for _, length in buffers)
    # A compressed buffer starts with its full size, or with -1 if it was stored as it is.
    sizes = [
        (_number(body, message.body_start + offset, "q"), length) for offset, length in buffers if length
    ]
    if any(size < -1 for size, _ in sizes):
        raise ValueError("A buffer has a negative size.")
    return sum(map(max, sizes))
