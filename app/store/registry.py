"""Models by name: in memory while they fit, and always in the data folder."""

import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import engine
from app.errors import DamagedModelError, NotFoundError, StorageError
from app.store.artifacts import ModelFiles
from app.store.cache import ModelCache
from app.store.catalogue import Catalogue, Version
from engine.errors import ModelFileError

_OUTLINE = {"algorithm", "task", "target", "n_rows"}
_OUTLINE_OF_OOB = {"n_rows", "coverage", "baseline", "accuracy", "rmse", "r2"}


class Stored(NamedTuple):
    version: Version
    model: engine.Model


class Registry:
    def __init__(self, catalogue: Catalogue, files: ModelFiles, cache: ModelCache) -> None:
        self.catalogue, self._files, self._cache = catalogue, files, cache
        self._loading = threading.Lock()  # many requests for one cold model load it once

    def add(self, name: str | None, model: engine.Model, job_id: str | None = None) -> Stored:
        """Once this returns, the version survives a crash."""
        content = engine.dump_model(model)
        sample = None if model.sample is None else engine.dump_sample(model.sample)
        outline = model.summary.model_dump_json(
            include={**dict.fromkeys(_OUTLINE, True), "oob": _OUTLINE_OF_OOB}
        )
        file = secrets.token_hex(16)
        self.catalogue.note_loose(file)
        try:
            saved = self._files.write(file, content, sample)
            version = self.catalogue.add(name or f"model-{file[:8]}", saved, outline, job_id)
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

    def get(self, reference: str) -> Stored:
        while (stored := self.peek(reference)) is None:
            version = self.catalogue.resolve(reference)
            # If the version is deleted under us, the reference may by now stand for another.
            with suppress(NotFoundError):
                return Stored(version, self._load(version))
        return stored

    def sample(self, stored: Stored) -> engine.Sample | None:
        with self._reading(stored.version):
            content = self._files.read_sample(stored.version.saved)
            return None if content is None else engine.load_sample(content, stored.model)

    def file(self, version: Version) -> bytes:
        with self._reading(version):
            content = self._files.read_model(version.saved)
            engine.load_model(content)  # a damaged file must not pass for a backup
            return content

    def delete(self, reference: str, every_version: bool) -> None:
        try:
            files = self.catalogue.remove(reference, every_version=every_version)
        except StorageError:
            self._files.release_reserve()
            files = self.catalogue.remove(reference, every_version=every_version)
        self._discard(files)
        self._cache.keep_only(self.catalogue.file_sizes)

    def tidy(self, is_alive: Callable[[str], bool]) -> None:
        """Drop the models that other workers have deleted, and the files that dead ones left half done."""
        self._cache.keep_only(self.catalogue.file_sizes)
        if abandoned := self.catalogue.abandoned_files(is_alive):
            self._discard(abandoned)
        self._files.hold_reserve()

    def _load(self, version: Version) -> engine.Model:
        with self._loading, self._reading(version):
            model = self._cache.get(version.saved.file)
            if model is None:
                model = engine.load_model(self._files.read_model(version.saved))
                self._cache.put(version.saved.file, model)
            return model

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
            self._files.delete(file)
        with suppress(StorageError):  # the note then stays, and is dropped after this worker ends
            self.catalogue.forget_loose(files)
