"""Each version's immutable file, and beside it the file of its sampled training rows."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from app.errors import StorageError
from app.store.files.storage import Storage
from app.store.versions import Saved

_RESERVE_BYTES = 2**18


class ModelFiles:
    """Files have random names, so that nothing a user typed becomes a path."""

    def __init__(self, storage: Storage, data_dir: Path) -> None:
        self._storage, self._data_dir, self._reserve = storage, data_dir, data_dir / "reserve"

    def write(self, file: str, model: bytes, sample: bytes | None) -> Saved:
        """The bytes survive a crash once this returns."""
        with saving():
            self._storage.write(_model_key(file), model)
            if sample is not None:
                self._storage.write(_sample_key(file), sample)
        return Saved(file, len(model), sample is not None)

    def open_model(self, saved: Saved) -> BinaryIO:
        return self._storage.open(_model_key(saved.file))

    def stamp(self, saved: Saved) -> object:
        return self._storage.stamp(_model_key(saved.file))

    def new_spool(self) -> BinaryIO:
        """For an upload. It has no name, so nothing of it outlives the process."""
        with saving():
            return tempfile.TemporaryFile(dir=self._data_dir)

    def read_sample(self, saved: Saved) -> bytes | None:
        if not saved.has_sample:
            return None
        with self._storage.open(_sample_key(saved.file)) as file:
            return file.read()

    def delete(self, file: str) -> None:
        self._storage.delete(_model_key(file))
        self._storage.delete(_sample_key(file))

    def hold_reserve(self) -> None:
        """Keep a little of the disk back, since the catalogue needs room even to record a deletion."""
        with suppress(OSError), self._reserve.open("ab") as reserve:
            reserve.write(bytes(max(0, _RESERVE_BYTES - reserve.tell())))

    def release_reserve(self) -> None:
        self._reserve.unlink(missing_ok=True)


@contextmanager
def saving() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(
            f"The model could not be saved ({error.strerror}). Make room in the data folder."
        ) from error


def _model_key(file: str) -> str:
    return f"{file}.safetensors"


def _sample_key(file: str) -> str:
    return f"{file}.sample"
