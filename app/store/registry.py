"""Models by name: in memory while they fit, and always in the store."""

import secrets
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO, NamedTuple

import engine
from app.errors import DamagedModelError, OutageError, StorageError
from app.store.artifacts import ModelFiles
from app.store.cache import ModelCache
from app.store.catalogue import Catalogue
from app.store.versions import Version
from engine.errors import ModelFileError

_MAIN_SCORES = {"n_rows", "coverage", "baseline", "accuracy", "auc", "log_loss", "rmse", "r2"}
_WHOLE = ("algorithm", "task", "target", "n_rows", "data", "weald_version", "description", "tags")
_OUTLINE: Any = dict.fromkeys(_WHOLE, True) | {
    "oob": _MAIN_SCORES,
    "forward": {"column", "clearly_worse", *_MAIN_SCORES},
    "pruning": dict.fromkeys(("method", "leaves_before", "leaves", "error"), True)
    | {"validation": _MAIN_SCORES},
}


class Stored(NamedTuple):
    version: Version
    model: engine.Model


class Registry:
    def __init__(self, catalogue: Catalogue, files: ModelFiles, cache: ModelCache) -> None:
        self.catalogue, self.files, self._cache = catalogue, files, cache
        # By file. Many requests for one cold model load it once, and none waits for another model.
        self._loading = weakref.WeakValueDictionary[str, threading.Lock]()
        self._sound: dict[str, object] = {}
        self._in_hand: set[str] = set()

    def add(self, name: str | None, model: engine.Model, content: bytes, job_id: str | None = None) -> Stored:
        """`content` is the model's file. Once this returns, the version survives a crash."""
        sample = None if model.sample is None else engine.dump_sample(model.sample)
        outline = model.summary.model_dump_json(include=_OUTLINE)
        file = secrets.token_hex(16)
        with self._loose(file):
            try:
                saved = self.files.write(file, content, sample)
                self._sound[file] = self.files.stamp(saved)
                version = self.catalogue.add(
                    name or f"model-{file[:8]}", saved, outline, _keywords(model), job_id
                )
            except OutageError:  # the version may have been added all the same, which `tidy` will find out
                raise
            except Exception:
                self._discard([file])
                raise
        model.sample = None  # seldom needed, and then read from its file
        self._cache.put(file, model)
        return Stored(version, model)

    def peek(self, reference: str) -> Stored | None:
        """The model if it is in memory. Quick enough for the event loop."""
        if (version := self.catalogue.peek(reference)) is None:
            return None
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
            stamp, model = self.files.stamp(version.saved), engine.load_model(file.read())
        self._sound[version.saved.file] = stamp
        return model

    def is_checked(self, version: Version) -> bool:
        with self._reading(version):
            return self._sound.get(version.saved.file) == self.files.stamp(version.saved)

    def open_file(self, version: Version) -> BinaryIO:
        with self._reading(version):
            return self.files.open_model(version.saved)

    def loading_bytes(self, version: Version) -> int:
        with self._reading(version), self.files.open_model(version.saved) as file:
            return engine.loading_bytes(file)

    def sample(self, stored: Stored) -> engine.Sample | None:
        with self._reading(stored.version):
            content = self.files.read_sample(stored.version.saved)
            return None if content is None else engine.load_sample(content, stored.model)

    def delete(self, reference: str, every_version: bool) -> None:
        self._discard(self._with_room(lambda: self.catalogue.remove(reference, every_version=every_version)))
        self._cache.keep_only(self.catalogue.file_sizes)

    def tidy(self, is_alive: Callable[[str], bool]) -> None:
        """Drop the models that other workers have deleted, and the files that dead ones left half done."""
        self._cache.keep_only(self.catalogue.file_sizes)
        if abandoned := self._with_room(lambda: self.catalogue.abandoned_files(is_alive, self._in_hand)):
            self._discard(abandoned)
        self.files.hold_reserve()

    def _with_room(self, find_loose: Callable[[], list[str]]) -> list[str]:
        try:
            return find_loose()
        except OutageError:
            raise
        except StorageError:
            self.files.release_reserve()
            return find_loose()

    @contextmanager
    def _loose(self, file: str) -> Iterator[None]:
        self._in_hand.add(file)
        try:
            self.catalogue.note_loose(file)
            yield
        finally:
            self._in_hand.discard(file)

    @contextmanager
    def _reading(self, version: Version) -> Iterator[None]:
        try:
            yield
        except (ModelFileError, OSError) as error:
            self.catalogue.resolve(version.id)  # deleted is not damaged
            cause = f"The file cannot be read ({error.strerror})." if isinstance(error, OSError) else error
            raise DamagedModelError(
                f"The model {version.id} is damaged. {cause} "
                f"Restore models/{version.saved.file}.* from a backup, or delete this version."
            ) from error

    def _discard(self, files: list[str]) -> None:
        with suppress(StorageError):  # the notes then stay, and `tidy` tries again
            for file in files:
                self._sound.pop(file, None)
                self.files.delete(file)
            self.catalogue.forget_loose(files)


def _keywords(model: engine.Model) -> list[str]:
    """What a search finds the model by, beside its name."""
    card = model.summary
    return [card.target or "", card.description or "", *(f"{key}={text}" for key, text in card.tags.items())]
