"""Undoes a Content-Encoding, or takes a table out of a zip file, within the limit on a body's size."""

import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import PurePosixPath

from engine.data.wording import quote, some
from engine.errors import DataError, UnknownCodingError
from engine.limits import Limits
from engine.readers.guards.archives import member_path, open_zip, unpack
from engine.readers.guards.sizes import check_bytes

_CHUNK_BYTES = 2**20
_DEFLATED_CHUNK_BYTES = 2**12  # which unpack to 4 MB at most
_TABLE_SUFFIXES = (
    ".csv",
    ".tsv",
    ".json",
    ".jsonl",
    ".ndjson",
    ".parquet",
    ".arrow",
    ".feather",
    ".xlsx",
    ".xls",
)
# What marks a zip file as an office document.
_DOCUMENTS = {
    "mimetype": "an OpenDocument file",
    "xl/workbook.bin": "a binary .xlsb workbook",
    "word/document.xml": "a Word document",
    "ppt/presentation.xml": "a PowerPoint file",
    "index/document.iwa": "an Apple Numbers file",
}


def decompress(body: bytes, content_encoding: str | None, limits: Limits) -> bytes:
    coding = content_encoding.strip().lower() if content_encoding else "identity"
    if coding == "identity":
        check_bytes(len(body), limits, "The body")
        return body
    if coding not in ("gzip", "x-gzip", "deflate"):
        raise UnknownCodingError(
            f"The Content-Encoding {quote(coding)} is not supported. Send gzip, deflate or none."
        )
    unpacked = io.BytesIO()
    try:
        for chunk in _inflate(body) if coding == "deflate" else _gunzip(body):
            check_bytes(unpacked.tell() + len(chunk), limits, "The body, once decompressed,")
            unpacked.write(chunk)
    except OSError, EOFError, zlib.error:
        kind = "deflate in zlib's format" if coding == "deflate" else "gzip"
        raise DataError(f"The body is not valid {kind}, or is cut short.") from None
    return unpacked.getvalue()


def unzip_table(body: bytes, limits: Limits) -> tuple[bytes, str] | None:
    """The one table in a zip file, and its name; or None if the zip file is an xlsx workbook."""
    with open_zip(body) as archive:
        members = {member_path(member): member for member in archive.infolist() if not member.is_dir()}
        for mark in _DOCUMENTS.keys() & members.keys():
            raise DataError(f"This is {_DOCUMENTS[mark]}. Save the table as xlsx or CSV.")
        if "xl/workbook.xml" in members:
            return None
        files = [
            path for path in members if not PurePosixPath(path).name.startswith(".")
        ]  # macOS adds ._name
        tables = [path for path in files if path.endswith(_TABLE_SUFFIXES)] or files
        if len(tables) != 1:
            raise DataError(f"The zip file must hold one table, but it has {some(tables) or 'no file'}.")
        check_bytes(members[tables[0]].file_size, limits, "The zip file's table, once unpacked,")
        return unpack(archive, members[tables[0]]), tables[0]


def _gunzip(body: bytes) -> Iterator[bytes]:
    with gzip.GzipFile(fileobj=io.BytesIO(body)) as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            yield chunk


def _inflate(body: bytes) -> Iterator[bytes]:
    stream = zlib.decompressobj()
    for start in range(0, len(body), _DEFLATED_CHUNK_BYTES):
        yield stream.decompress(body[start : start + _DEFLATED_CHUNK_BYTES])
        if stream.unused_data:
            raise zlib.error
    if not stream.eof:
        raise EOFError
