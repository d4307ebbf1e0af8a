"""Large answers, written a block at a time: none is held whole, or keeps the GIL from other requests."""

from collections.abc import AsyncIterator, Iterator
from typing import Any, BinaryIO

import msgspec
import numpy as np
import orjson
from pydantic import BaseModel
from starlette.responses import StreamingResponse

from app.services.threads import in_thread

NUMBERS_PER_BLOCK = 2**15  # about a millisecond's work
_PIECE_BYTES = 2**18


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):  # orjson writes it without making a Python float of each number
        return msgspec.Raw(orjson.dumps(np.ascontiguousarray(value), option=orjson.OPT_SERIALIZE_NUMPY))
    return dict(value) if isinstance(value, BaseModel) else list(value)


encode_json = msgspec.json.Encoder(enc_hook=_plain).encode


def streamed(pieces: Iterator[bytes], media_type: str, headers: dict[str, str] | None = None) -> StreamingResponse:
    """`pieces` are made on a thread, and no faster than the client takes them."""

    async def made_in_turn() -> AsyncIterator[bytes]:
        while piece := await in_thread(_gather, pieces):
            yield piece

    return StreamingResponse(made_in_turn(), headers=headers, media_type=media_type)


def file_pieces(file: BinaryIO) -> Iterator[bytes]:
    with file:
        yield from iter(lambda: file.read(4 * _PIECE_BYTES), b"")


def json_pieces(value: Any, rows_per_block: int) -> Iterator[bytes]:
    """The same bytes as `encode_json`, with long sequences cut into blocks."""
    if isinstance(value, dict):
        for index, (key, member) in enumerate(value.items()):
            yield (b"," if index else b"{") + encode_json(key) + b":"
            yield from json_pieces(member, rows_per_block)
        yield b"}" if value else b"{}"
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        for index, member in enumerate(value):
            yield b"," if index else b"["
            yield from json_pieces(member, rows_per_block)
        yield b"]"
    elif isinstance(value, Sized) and not isinstance(value, str) and len(value) > rows_per_block:
        for start in range(0, len(value), rows_per_block):
            yield (b"," if start else b"[") + encode_json(value[start : start + rows_per_block])[1:-1]  # type: ignore[index]
        yield b"]"
    else:
        yield encode_json(value)


def _gather(pieces: Iterator[bytes]) -> bytes:
    gathered, size = [], 0
    for piece in pieces:
        gathered.append(piece)
        size += len(piece)
        if size >= _PIECE_BYTES:
            break
    return b"".join(gathered)
