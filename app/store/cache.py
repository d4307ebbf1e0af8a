"""The models that are in memory."""

import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Container

from engine import Model


class ModelCache:
    """Keeps the most recently used, up to a limit. Any other lives only while a request uses it."""

    def __init__(self, limit: int, on_resize: Callable[[int], None]) -> None:
        self._limit, self._on_resize = limit, on_resize
        self._kept: OrderedDict[str, Model] = OrderedDict()
        self._alive = weakref.WeakValueDictionary[str, Model]()
        self._sizes: dict[int, int] = {}
        self._lock = threading.Lock()

    @property
    def nbytes(self) -> int:
        """Of every model that is alive, whether it is kept or not."""
        return sum(self._sizes.values())

    def get(self, file: str) -> Model | None:
        with self._lock:
            model = self._kept.get(file)
            if model is None:
                return self._alive.get(file)
            self._kept.move_to_end(file)
            return model

    def put(self, file: str, model: Model) -> None:
        self._sizes[id(model)] = model.nbytes
        weakref.finalize(model, self._sizes.pop, id(model))
        with self._lock:
            self._alive[file] = model
            if model.nbytes <= self._limit:
                self._kept[file] = model
        self.shrink(self._limit)

    def keep_only(self, find_files: Callable[[], Container[str]]) -> None:
        # Looked up under the lock, so that a model which is put meanwhile is not taken for a deleted one.
        with self._lock:
            files = find_files()
            for file in [file for file in self._kept if file not in files]:
                del self._kept[file]
        self.shrink(self._limit)

    def shrink(self, most: int) -> None:
        with self._lock:
            size = sum(model.nbytes for model in self._kept.values())
            while size > most:
                size -= self._kept.popitem(last=False)[1].nbytes
            self._on_resize(size)
