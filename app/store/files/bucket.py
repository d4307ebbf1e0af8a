"""Files in an S3 bucket. The endpoint and the credentials come from the usual AWS_* variables."""

import errno
import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial
from typing import Any, BinaryIO

from obstore.exceptions import BaseError
from obstore.store import S3Store

from app.errors import OutageError, StorageError
from app.store.files.storage import AWAY
from app.store.outages import OutageLog

_BUFFER_BYTES = 2**20
_HTTP_STATUS = re.compile(r"status code: (\d{3}[A-Za-z ]*)")
_S3_CODE = re.compile(r"<Code>(\w+)</Code>")


class Bucket:
    def __init__(self, url: str) -> None:
        self._log = OutageLog(f"The bucket {url}")
        endpoint = os.environ.get("AWS_ENDPOINT_URL") or os.environ.get("AWS_ENDPOINT", "")
        try:
            self._store = S3Store.from_url(
                url,
                client_options={
                    "allow_http": endpoint.startswith("http://"),
                    "connect_timeout": timedelta(seconds=3),
                    "timeout": timedelta(seconds=30),  # of one part of a file
                },
                # By default a request would be tried for three minutes.
                retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=5)},
            )
        except BaseError, ValueError:
            raise StorageError(f"{url} cannot be opened. Check the AWS_* variables.") from None

    def write(self, key: str, content: bytes) -> None:
        with self._reaching(may_be_missing=False):
            self._store.put(key, content)

    def open(self, key: str) -> BinaryIO:
        with self._reaching():
            size = self._store.get(key, options={"range": (0, 1)}).meta["size"]  # unlike HEAD, says why not
        return io.BufferedReader(_Object(partial(self._read, key), size), _BUFFER_BYTES)

    def stamp(self, key: str) -> object:
        with self._reaching():
            found = self._store.head(key)
        return found["size"], found["e_tag"]

    def delete(self, key: str) -> None:
        with suppress(FileNotFoundError), self._reaching():
            self._store.delete(key)

    def _read(self, key: str, start: int, end: int) -> bytes:
        with self._reaching():
            return bytes(self._store.get_range(key, start=start, end=end))

    @contextmanager
    def _reaching(self, may_be_missing: bool = True) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError) as error:
            # The rest of the message quotes the server's answer, which may name the access key.
            causes = [*_HTTP_STATUS.findall(str(error))[:1], *_S3_CODE.findall(str(error))[:1]]
            is_missing = isinstance(error, FileNotFoundError) and "NoSuchBucket" not in causes
            if (may_be_missing and is_missing) or "InvalidRange" in causes:
                raise FileNotFoundError(errno.ENOENT, "It is missing or empty") from None
            self._log.note_failure(", ".join(causes) or f"no answer ({type(error).__name__})")
            raise OutageError(AWAY) from None
        self._log.note_success()


class _Object(io.RawIOBase):
    """Fetches only what is read, so that a file's header can be looked at before memory is claimed for it."""

    def __init__(self, fetch: Callable[[int, int], bytes], size: int) -> None:
        self._fetch, self._size, self._position = fetch, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        content = self._take(len(buffer))
        buffer[: len(content)] = content
        return len(content)

    def readall(self) -> bytes:
        return b"".join(iter(partial(self._take, 16 * _BUFFER_BYTES), b""))

    def _take(self, most: int) -> bytes:
        start, end = self._position, min(self._size, self._position + most)
        content = self._fetch(start, end) if start < end else b""
        self._position += len(content)
        return content
