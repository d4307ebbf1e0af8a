"""Opens a zip file, whose stated sizes may be false."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from engine.data.wording import reason
from engine.errors import DataError

_CHUNK_BYTES = 2**20


@contextmanager
def open_zip(body: bytes) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(io.BytesIO(body)) as archive:
            yield archive
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        RuntimeError,
        UnicodeError,
        OverflowError,
    ) as error:
        raise DataError(f"The workbook or zip file is damaged or cut short: {reason(error)}.") from None


def member_path(member: zipfile.ZipInfo) -> str:
    """Some writers on Windows put backslashes in it."""
    return member.filename.replace("\\", "/").lower()


def unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """In chunks, so that a member which understates its size fails its checksum before it fills memory."""
    if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise DataError(
            "The zip file has a password, or is not compressed with deflate. Send the table itself."
        )
    if member.header_offset < 0:
        raise zipfile.BadZipFile("a file lies before the start")
    content = io.BytesIO()
    with archive.open(member) as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            content.write(chunk)
    return content.getvalue()
