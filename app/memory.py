"""How much memory this process may really use, which in a container is less than the machine has."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_CGROUPS = Path("/sys/fs/cgroup")
_LIMIT_FILES = {"": "memory.max", "memory": "memory.limit_in_bytes"}  # by controller, in versions 2 and 1


def usable_memory() -> int:
    return min([psutil.virtual_memory().total, *(_linux_limits() if psutil.LINUX else ())])


def _linux_limits() -> Iterator[int]:
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controller, group = line.split(":", 2)
        for folder in (Path(f".{group}"), *Path(f".{group}").parents):  # the groups above it bind it too
            with suppress(KeyError, OSError, ValueError):  # another controller, no such file, or "max"
                yield int((_CGROUPS / controller / folder / _LIMIT_FILES[controller]).read_text())
    # Libraries and allocators reserve more address space than they fill.
    for resource, share in (psutil.RLIMIT_AS, 1 / 4), (psutil.RLIMIT_DATA, 15 / 16):
        soft, _ = psutil.Process().rlimit(resource)
        if soft != psutil.RLIM_INFINITY:
            yield int(soft * share)
