"""How kernels are compiled, and where their machine code is kept."""

import hashlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, cast

import numba
import platformdirs
from numba.core.registry import cpu_target

from engine.kernels.cache import cached

# Without numba's runtime no array is reference-counted, which would cost more than a small node's search.
# No fastmath: it would compile the NaN checks away, and let sums differ between machines.
_FLAGS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

# NUMBA_BOUNDSCHECK=1 has numba check its own indexing, and `simd` its raw loads and stores.
CHECKS_BOUNDS = bool(numba.config.BOUNDSCHECK)


def _cache_folder() -> Path:
    """One for each version of the kernels, of numba and of the processor.

    Numba notices a change only in a kernel's own file, and machines may share a folder.
    """
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    target = repr((numba.__version__, cpu_target.target_context.codegen().magic_tuple())).encode()
    root = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("weald"))
    return root / f"kernels-{hashlib.sha256(sources + target).hexdigest()[:16]}{'-checked' * CHECKS_BOUNDS}"


CACHE_FOLDERS = [_cache_folder()]


def set_spare_cache(root: Path) -> None:
    """Keep under `root` the kernels that the usual folder lacks and cannot take."""
    CACHE_FOLDERS[1:] = [root / CACHE_FOLDERS[0].name]


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls, and keep the result on disk."""
    return cast(Function, cached(numba.njit(**_FLAGS)(function), CACHE_FOLDERS))


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a part of a kernel into its callers, so that it costs no call. Python cannot call it."""
    return cast(Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_FLAGS)(function))


def subroutine[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a large part of a kernel once, for its callers to share."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_FLAGS)(function))


def bind(kernel: Any, *arguments: Any, like: tuple[Any, ...]) -> Callable[..., Any]:
    """Give a kernel its first arguments. Numba then checks no types, so the others must be `like` these."""
    types = tuple(map(numba.typeof, (*arguments, *like)))
    if types not in kernel.overloads:  # `compile` would wait for any other thread that is compiling
        kernel.compile(types)
    return partial(kernel.overloads[types].entry_point, *arguments)
