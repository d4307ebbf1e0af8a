"""The memory that loading a model takes, told from its file's header alone."""

import math
import os
from typing import BinaryIO

import msgspec

_LENGTH_BYTES, _LONGEST_HEADER = 8, 100_000_000  # as safetensors has them
# The file, the arrays that are read from it, and then each number widened and built into a node.
_PER_FILE_BYTE, _PER_NUMBER, _PER_HEADER_BYTE = 2, 14, 10


class _Entry(msgspec.Struct):
    shape: list[int] = msgspec.field(default_factory=lambda: [0])  # the metadata has none


def loading_bytes(file: BinaryIO) -> int:
    """Roughly the peak of `load_model`, with the file's own bytes. A broken file is left for it to refuse."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    length = int.from_bytes(file.read(_LENGTH_BYTES), "little")
    if length > min(size, _LONGEST_HEADER):
        return size
    try:
        entries = msgspec.json.decode(file.read(length), type=dict[str, _Entry])
    except msgspec.DecodeError, UnicodeDecodeError, RecursionError:
        return size
    n_numbers = min(size, sum(abs(math.prod(entry.shape[:8])) for entry in entries.values()))
    return _PER_FILE_BYTE * size + _PER_NUMBER * n_numbers + _PER_HEADER_BYTE * length
