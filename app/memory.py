"""How much memory this process may really use, which in a container is less than the machine has."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_CGROUPS = Path("/sys/fs/cgroup")


def usable_memory() -> int:
    return min([psutil.virtual_memory().total, *_cgroup_limits(), *_process_limits()])


def _cgroup_limits() -> Iterator[int]:
    for file in _cgroup_limit_files():
        with suppress(OSError, ValueError):  # absent, or "max"
            yield int(file.read_text())


def _cgroup_limit_files() -> Iterator[Path]:
    """A group is also bound by every group above it."""
    membership = Path("/proc/self/cgroup")
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, path = line.split(":", 2)
        group = Path(path.lstrip("/"))
        for folder in (group, *group.parents):
            if not controllers:
                yield _CGROUPS / folder / "memory.max"
            elif controllers == "memory":
                yield _CGROUPS / "memory" / folder / "memory.limit_in_bytes"


def _process_limits() -> Iterator[int]:
    if psutil.LINUX:
        # Libraries and allocators reserve far more address space than they fill.
        for resource, slack in (psutil.RLIMIT_AS, 4), (psutil.RLIMIT_DATA, 1):
            soft, _ = psutil.Process().rlimit(resource)
            if soft != psutil.RLIM_INFINITY:
                yield soft // slack
