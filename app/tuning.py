"""Settings of the whole process, which suit a server better than the defaults do."""

import ctypes
import os
import platform
import sys
import threading

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from glibc's malloc.h

_JEMALLOC = "_RJEM_MALLOC_CONF"


def tune_process() -> None:
    """Call this before numpy and polars are imported, which is when they read their variables."""
    if os.environ.get("WEALD_THREADS", "").isdecimal():
        os.environ["POLARS_MAX_THREADS"] = os.environ["WEALD_THREADS"]
    # Our matrices are tiny, and each of BLAS's threads would reserve a large buffer.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A small request needs the GIL many times, and by default waits 5 ms for it each time.
    sys.setswitchinterval(0.0005)
    threading.stack_size(2**22)  # half the default: a limit on the process counts each stack in full
    # Memory that a request has freed must go back to the system, or the budget would count less than is held.
    # polars' own allocator. A parent that has imported polars passes on a value, so ours is added to it.
    os.environ[_JEMALLOC] = ",".join(filter(None, ["retain:false", os.environ.get(_JEMALLOC)]))
    if platform.libc_ver()[0] == "glibc":
        for option, value in (_M_ARENA_MAX, 1), (_M_MMAP_THRESHOLD, 2**22), (_M_TRIM_THRESHOLD, 2**25):
            ctypes.CDLL(None).mallopt(option, value)
