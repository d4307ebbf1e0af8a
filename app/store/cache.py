"""The models that are in memory, up to a budget."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Container

from engine import Model


class ModelCache:
    """Drops the least recently used first. The newest always stays, even if it alone is past the budget."""

    def __init__(self, budget: int, on_resize: Callable[[int], None]) -> None:
        self._budget, self._on_resize = budget, on_resize
        self._models: OrderedDict[str, Model] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, file: str) -> Model | None:
        with self._lock:
            model = self._models.get(file)
            if model is not None:
                self._models.move_to_end(file)
            return model

    def put(self, file: str, model: Model) -> None:
        with self._lock:
            self._models[file] = model
            self._fit_budget()

    def keep_only(self, find_files: Callable[[], Container[str]]) -> None:
        # Looked up under the lock, so that a model which is put meanwhile is not taken for a deleted one.
        with self._lock:
            files = find_files()
            for file in [file for file in self._models if file not in files]:
                del self._models[file]
            self._fit_budget()

    def _fit_budget(self) -> None:
        size = sum(model.nbytes for model in self._models.values())
        while size > self._budget and len(self._models) > 1:
            size -= self._models.popitem(last=False)[1].nbytes
        self._on_resize(size)
