"""Models by name: in memory while they fit, and always in the data folder."""

import os
import secrets
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, NamedTuple

import engine
from app.errors import DamagedModelError, StorageError
from app.store.artifacts import ModelFiles
from app.store.cache import ModelCache
from app.store.catalogue import Catalogue, Version
from engine.errors import ModelFileError

_OUTLINE = {"algorithm", "task", "target", "n_rows", "data", "weald_version", "description", "tags"}
_OUTLINE_OF_OOB = {"n_rows", "coverage", "baseline", "accuracy", "auc", "log_loss", "rmse", "r2"}


class Stored(NamedTuple):
    version: Version
    model: engine.Model


class Registry:
    def __init__(self, catalogue: Catalogue, files: ModelFiles, cache: ModelCache) -> None:
        self.catalogue, self.files, self._cache = catalogue, files, cache
        # By file. Many requests for one cold model load it once, and none waits for another model.
        self._loading = weakref.WeakValueDictionary[str, threading.Lock]()
        self._sound: dict[str, tuple[int, int]] = {}

    def add(self, name: str | None, model: engine.Model, content: bytes, job_id: str | None = None) -> Stored:
        """`content` is the model's file. Once this returns, the version survives a crash."""
        sample = None if model.sample is None else engine.dump_sample(model.sample)
        outline = model.summary.model_dump_json(
            include={**dict.fromkeys(_OUTLINE, True), "oob": _OUTLINE_OF_OOB}
        )
        file = secrets.token_hex(16)
        self.catalogue.note_loose(file)
        try:
            saved = self.files.write(file, content, sample)
            with self.files.open_model(saved) as written:
                self._sound[file] = _stamp(written)
            version = self.catalogue.add(
                name or f"model-{file[:8]}", saved, outline, _keywords(model), job_id
            )
        except Exception:
            self._discard([file])
            raise
        model.sample = None  # seldom needed, and then read from its file
        self._cache.put(file, model)
        return Stored(version, model)

    def peek(self, reference: str) -> Stored | None:
        """The model if it is in memory. Quick enough for the event loop."""
        version = self.catalogue.resolve(reference)
        model = self._cache.get(version.saved.file)
        return None if model is None else Stored(version, model)

    def load(self, version: Version) -> engine.Model:
        with self._loading.setdefault(version.saved.file, threading.Lock()):
            model = self._cache.get(version.saved.file)
            if model is None:
                model = self.check(version)
                self._cache.put(version.saved.file, model)
            return model

    def check(self, version: Version) -> engine.Model:
        """Read the file in full, and note that it is sound."""
        with self._reading(version), self.files.open_model(version.saved) as file:
            stamp, model = _stamp(file), engine.load_model(file.read())
        self._sound[version.saved.file] = stamp
        return model

    def is_checked(self, version: Version) -> bool:
        with self.open_file(version) as file:
            return self._sound.get(version.saved.file) == _stamp(file)

    def open_file(self, version: Version) -> BinaryIO:
        with self._reading(version):
            return self.files.open_model(version.saved)

    def loading_bytes(self, version: Version) -> int:
        with self.open_file(version) as file:
            return engine.loading_bytes(file)

    def sample(self, stored: Stored) -> engine.Sample | None:
        with self._reading(stored.version):
            content = self.files.read_sample(stored.version.saved)
            return None if content is None else engine.load_sample(content, stored.model)

    def delete(self, reference: str, every_version: bool) -> None:
        try:
            files = self.catalogue.remove(reference, every_version=every_version)
        except StorageError:
            self.files.release_reserve()
            files = self.catalogue.remove(reference, every_version=every_version)
        self._discard(files)
        self._cache.keep_only(self.catalogue.file_sizes)

    def tidy(self, is_alive: Callable[[str], bool]) -> None:
        """Drop the models that other workers have deleted, and the files that dead ones left half done."""
        self._cache.keep_only(self.catalogue.file_sizes)
        if abandoned := self.catalogue.abandoned_files(is_alive):
            self._discard(abandoned)
        self.files.hold_reserve()

    @contextmanager
    def _reading(self, version: Version) -> Iterator[None]:
        try:
            yield
        except (ModelFileError, OSError) as error:
            self.catalogue.resolve(version.id)  # deleted is not damaged
            cause = f"The file cannot be read ({error.strerror})." if isinstance(error, OSError) else error
            raise DamagedModelError(
                f"The model {version.id} is damaged. {cause} "
                f"Restore models/{version.saved.file}.* in the data folder, or delete this version."
            ) from error

    def _discard(self, files: list[str]) -> None:
        for file in files:
            self.files.delete(file)
            self._sound.pop(file, None)
        with suppress(StorageError):  # the note then stays, and is dropped after this worker ends
            self.catalogue.forget_loose(files)


def _keywords(model: engine.Model) -> list[str]:
    """What a search finds the model by, beside its name."""
    card = model.summary
    return [card.target or "", card.description or "", *(f"{key}={text}" for key, text in card.tags.items())]


def _stamp(file: BinaryIO) -> tuple[int, int]:
    status = os.fstat(file.fileno())
    return status.st_size, status.st_mtime_ns
