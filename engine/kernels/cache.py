"""The kernels' machine code on disk. It only saves time, so nothing that goes wrong with it is an error."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache

_UNUSED_SECONDS = 7 * 24 * 3_600  # another release may be installed beside this one, and in use


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling a file that is empty or cut short may raise anything
            with suppress(OSError):
                self.flush()  # an empty index, to which the kernel is added once it is compiled again
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # a full disk, or a damaged index that could not be replaced
            super().save_overload(signature, compiled)


def cached(dispatcher: Any) -> Any:
    """What `njit(cache=True)` does, with a cache that forgives."""
    with suppress(RuntimeError):  # no folder can be written
        dispatcher._cache = _ForgivingCache(getattr(dispatcher, "py_func", dispatcher))
    return dispatcher


def remove_unused_folders(own: Path) -> None:
    """Mark `own` as used, and remove the folders of other releases that have not been for a while."""
    with suppress(OSError):
        os.utime(own)
        for folder in own.parent.glob("kernels-*"):
            if folder.stat().st_mtime < time.time() - _UNUSED_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)
