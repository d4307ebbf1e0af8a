"""Large answers, written a block at a time: none is held whole, or keeps the GIL from other requests."""

from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO

import msgspec
import numpy as np
import orjson
from pydantic import BaseModel
from starlette.responses import StreamingResponse

from app.services.threads import in_thread

PIECE_BYTES = 2**18
_FEW_NUMBERS = 8


@dataclass
class Blocks:
    """Stands in a document for a long JSON array, of which `take` gives any stretch."""

    take: Callable[[slice], Any]
    stretches: list[slice]


def _plain(value: np.ndarray | BaseModel) -> Any:
    if not isinstance(value, np.ndarray):
        return dict(value)
    if value.size <= _FEW_NUMBERS:
        return value.tolist()
    # orjson writes it without making a Python float of each number.
    return msgspec.Raw(orjson.dumps(np.ascontiguousarray(value), option=orjson.OPT_SERIALIZE_NUMPY))


encode_json = msgspec.json.Encoder(enc_hook=_plain).encode


def json_pieces(value: Any) -> Iterator[bytes]:
    if isinstance(value, Blocks):
        for stretch in value.stretches:
            yield (b"," if stretch.start else b"[") + encode_json(value.take(stretch))[1:-1]
        yield b"]"
    elif isinstance(value, dict) and value:
        for index, (key, member) in enumerate(value.items()):
            yield (b"," if index else b"{") + encode_json(key) + b":"
            yield from json_pieces(member)
        yield b"}"
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        for index, member in enumerate(value):
            yield b"," if index else b"["
            yield from json_pieces(member)
        yield b"]"
    else:
        yield encode_json(value)


def file_pieces(file: BinaryIO) -> Iterator[bytes]:
    with file:
        yield from iter(lambda: file.read(PIECE_BYTES), b"")


def streamed(
    pieces: Iterator[bytes], media_type: str, headers: dict[str, str] | None = None
) -> StreamingResponse:
    """`pieces` are made on a thread, and no faster than the client takes them."""

    async def content() -> AsyncIterator[bytes]:
        while piece := await in_thread(next, pieces, b"", is_heavy=True):
            yield piece

    return StreamingResponse(content(), headers=headers, media_type=media_type)
