"""Undoes a Content-Encoding, within the limit on a body's size."""

import gzip
import io
import zlib

from engine.data.wording import quote
from engine.errors import DataError
from engine.limits import Limits
from engine.readers.guards.sizes import check_bytes

_CHUNK_BYTES = 2**20


def decompress(body: bytes, content_encoding: str | None, limits: Limits) -> bytes:
    coding = content_encoding.strip().lower() if content_encoding else "identity"
    if coding == "identity":
        check_bytes(len(body), limits, "The body")
        return body
    if coding not in ("gzip", "x-gzip"):
        raise DataError(f"The Content-Encoding {quote(coding)} is not supported. Send gzip, or none.")
    unpacked = io.BytesIO()
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(body)) as stream:
            while chunk := stream.read(_CHUNK_BYTES):
                check_bytes(unpacked.tell() + len(chunk), limits, "The body, once decompressed,")
                unpacked.write(chunk)
    except (OSError, EOFError, zlib.error):
        raise DataError("The body is not valid gzip, or is cut short.") from None
    return unpacked.getvalue()
