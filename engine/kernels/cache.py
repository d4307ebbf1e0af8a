"""The kernels' machine code on disk. It only saves time, so nothing that goes wrong with it is an error."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba.core.caching import (
    CompileResultCacheImpl,
    FunctionCache,
    IndexDataCacheFile,
    UserProvidedCacheLocator,
)

_UNUSED_SECONDS = 7 * 24 * 3_600  # another release may be installed beside this one, and in use


class _Locator(UserProvidedCacheLocator):  # type: ignore[misc]
    @classmethod
    def from_function(cls, function: Any, file: str) -> Any:
        return cls(function, file)  # numba's own would not even read a folder that it cannot write


class _Serializer(CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_Locator,)


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    _impl_class = _Serializer

    def __init__(self, function: Any, folders: list[Path]) -> None:
        super().__init__(function)
        self._folders = folders

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        for _, files in self._places():
            try:
                if saved := files.load(self._index_key(signature, context.codegen())):
                    return self._impl.rebuild(context, saved)
            except Exception:  # unpickling a file that is empty or cut short may raise anything
                with suppress(OSError):
                    files.flush()  # an empty index, to which the kernel is added once it is compiled again
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not self._impl.check_cachable(compiled):
            return
        for folder, files in self._places():
            with suppress(Exception):  # a read-only or full disk, or a damaged index
                folder.mkdir(parents=True, exist_ok=True)
                files.save(self._index_key(signature, compiled.codegen), self._impl.reduce(compiled))
                return

    def _places(self) -> Iterator[tuple[Path, Any]]:
        stamp = self._impl.locator.get_source_stamp()
        for root in self._folders:
            folder = root / Path(self.cache_path).name
            yield folder, IndexDataCacheFile(str(folder), self._impl.filename_base, stamp)


def cached(dispatcher: Any, folders: list[Path]) -> Any:
    """Like `njit(cache=True)`, but it reads all of `folders`, and writes to the first that allows it."""
    with suppress(OSError):  # installed without its source
        dispatcher._cache = _ForgivingCache(getattr(dispatcher, "py_func", dispatcher), folders)
    return dispatcher


def is_on_disk(dispatcher: Any) -> bool:
    cache = getattr(dispatcher, "_cache", None)
    return isinstance(cache, _ForgivingCache) and any(
        any(folder.glob(f"{cache._impl.filename_base}.*.nbc")) for folder, _ in cache._places()
    )


def remove_unused_folders(own: Path) -> None:
    """Mark `own` as used, and remove the folders of other releases that have not been for a while."""
    with suppress(OSError):
        os.utime(own)
        for folder in own.parent.glob("kernels-*"):
            if folder.stat().st_mtime < time.time() - _UNUSED_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)
