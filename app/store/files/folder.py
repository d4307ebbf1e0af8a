"""Files in a folder, which may be a mount that replicas share."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from app.errors import OutageError
from app.store.files.storage import AWAY
from app.store.outages import OutageLog

_LOST_MOUNT = {errno.ESTALE, errno.ENOTCONN, errno.ETIMEDOUT, errno.EHOSTDOWN, errno.EHOSTUNREACH}


class Folder:
    """Written by hand, since the libraries for object stores do not sync a local file to the disk."""

    def __init__(self, path: Path) -> None:
        self._path, self._log = path, OutageLog(f"The folder {path}")

    def write(self, key: str, content: bytes) -> None:
        with self._reaching():
            with (self._path / key).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            self._sync()

    def open(self, key: str) -> BinaryIO:
        with self._reaching():
            return (self._path / key).open("rb")

    def stamp(self, key: str) -> object:
        with self._reaching():
            status = (self._path / key).stat()
        return status.st_size, status.st_mtime_ns

    def delete(self, key: str) -> None:
        with self._reaching():
            (self._path / key).unlink(missing_ok=self._path.is_dir())

    def _sync(self) -> None:
        if os.name == "posix":  # elsewhere a folder cannot be opened
            descriptor = os.open(self._path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno not in _LOST_MOUNT and self._path.is_dir():
                raise
            self._log.note_failure(str(error.strerror))
            raise OutageError(AWAY) from error
        self._log.note_success()
