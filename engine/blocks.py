"""Cut a matrix into blocks of rows that suit the cache and the threads."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from engine.threads import all_cores, map_in_order

Outcome = TypeVar("Outcome")
# Every tree passes over a whole block, which should stay in the last-level cache meanwhile.
_CELLS_PER_BLOCK = 2**19


def map_blocks(
    work: Callable[[slice], Outcome], n_rows: int, row_size: int, threads: int | None, multiple: int = 1
) -> Iterator[Outcome]:
    """Call `work` on slices of the rows, which start at a multiple of `multiple`. Sizes are in float64s."""
    threads = threads or all_cores()
    n_blocks = threads * -(-n_rows * row_size // (threads * _CELLS_PER_BLOCK))
    size = multiple * max(1, -(-n_rows // (max(n_blocks, 1) * multiple)))
    return map_in_order(work, [slice(first, first + size) for first in range(0, n_rows, size)], threads)
