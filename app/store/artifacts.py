"""Each version's immutable file, and beside it the file of its sampled training rows."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from app.errors import StorageError
from app.store.catalogue import Saved

_RESERVE_BYTES = 2**18


class ModelFiles:
    """Files have random names, so that nothing a user typed becomes a path."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, exist_ok=True)
        self._folder, self._reserve = folder, folder.with_name("reserve")

    def write(self, file: str, model: bytes, sample: bytes | None) -> Saved:
        """The bytes are on the disk when this returns."""
        with saving():
            _write_durably(self._model_path(file), model)
            if sample is not None:
                _write_durably(self._sample_path(file), sample)
            _sync_folder(self._folder)
        return Saved(file, len(model), sample is not None)

    def open_model(self, saved: Saved) -> BinaryIO:
        return self._model_path(saved.file).open("rb")

    def new_spool(self) -> BinaryIO:
        """For an upload. It has no name, so nothing of it outlives the process."""
        with saving():
            return tempfile.TemporaryFile(dir=self._folder)

    def read_sample(self, saved: Saved) -> bytes | None:
        return self._sample_path(saved.file).read_bytes() if saved.has_sample else None

    def delete(self, file: str) -> None:
        self._model_path(file).unlink(missing_ok=True)
        self._sample_path(file).unlink(missing_ok=True)

    def hold_reserve(self) -> None:
        """Keep a little of the disk back, since the catalogue needs room even to record a deletion."""
        with suppress(OSError), self._reserve.open("ab") as reserve:
            reserve.write(bytes(max(0, _RESERVE_BYTES - reserve.tell())))

    def release_reserve(self) -> None:
        self._reserve.unlink(missing_ok=True)

    def _model_path(self, file: str) -> Path:
        return self._folder / f"{file}.safetensors"

    def _sample_path(self, file: str) -> Path:
        return self._folder / f"{file}.sample"


@contextmanager
def saving() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(
            f"The model could not be saved ({error.strerror}). Make room in the data folder."
        ) from error


def _write_durably(path: Path, content: bytes) -> None:
    with path.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":  # elsewhere a folder cannot be opened
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
