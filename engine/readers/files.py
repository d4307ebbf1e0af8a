"""Reads a file on this machine: whole, or in blocks if it may be larger than memory."""

import gzip
import io
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from engine.data import ReadOptions, Table
from engine.data.wording import reason
from engine.errors import DataError
from engine.limits import Limits
from engine.readers.columnar import read_parquet_blocks
from engine.readers.csv.blocks import read_delimited_blocks
from engine.readers.text import choose_codec, undecodable
from engine.readers.upload import GZIP, PARQUET, is_delimited, read_body

_BLOCK_BYTES, _BYTES_PER_CELL = 2**23, 4


def read_file(path: Path, options: ReadOptions, wanted: Sequence[str], limits: Limits) -> Table:
    """As the service reads the same bytes. `wanted` are names that mark the header row."""
    return read_body(path.read_bytes(), content_type=None, filename=path.name, limits=limits).table(
        options, wanted
    )


def read_blocks(
    path: Path, options: ReadOptions, wanted: Sequence[str], limits: Limits, size: int = _BLOCK_BYTES
) -> Iterator[tuple[Table, float]]:
    """Tables of about `size` bytes, each with the share of the file that has been read.

    Parquet and delimited text, gzipped or not, come in blocks. Other formats, and a pipe, come whole.
    """
    if not path.is_file():
        yield read_file(path, options, wanted, limits), 1.0
        return
    with path.open("rb") as file:
        stream: Any = gzip.GzipFile(fileobj=file) if file.peek().startswith(GZIP) else file
        try:
            start = stream.read(size)
            stream.seek(0)
            if stream is file and start.startswith(PARQUET):
                yield from read_parquet_blocks(path, options, limits, size // _BYTES_PER_CELL)
            elif len(start) == size and is_delimited(start):
                for table in _text_blocks(stream, start, options, wanted, limits):
                    yield table, file.tell() / path.stat().st_size
            else:
                yield read_file(path, options, wanted, limits), 1.0
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise DataError(f"The gzip file is damaged or cut short: {reason(error)}.") from None


def _text_blocks(
    stream: IO[bytes], start: bytes, options: ReadOptions, wanted: Sequence[str], limits: Limits
) -> Iterator[Table]:
    warnings: list[str] = []
    codec = choose_codec(start, options.encoding, warnings)
    with io.TextIOWrapper(stream, "utf-8-sig" if codec == "utf-8" else codec, newline="") as text:
        try:
            for table in read_delimited_blocks(text, options, wanted, limits, len(start)):
                yield replace(table, warnings=[*warnings, *table.warnings])
        except UnicodeError:
            raise undecodable(codec) from None
