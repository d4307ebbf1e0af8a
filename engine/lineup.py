"""The order in which a table's rows walk. Similar rows in one block need only a part of each large tree."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.blocks import for_kernels, map_blocks
from engine.kernels import lineup as kernels
from engine.kernels.lanes import WIDTH
from engine.kernels.signposts import Paths
from engine.kernels.trees import Bytes, Int32s, Int64s
from engine.kernels.walk import Cells
from engine.paths import NOT_ROUNDED

_MOST_NODES_CACHED = 150_000  # in one tree
_LEAST_ROWS, _FEW_TREES = 200_000, 10


class Lineup(NamedTuple):
    order: Int64s | None  # None if rows walk as they come

    def pick(self, array: NDArray[Any], block: slice) -> NDArray[Any]:
        """The entries for the rows that walk in this block."""
        if self.order is None:
            return array[block]
        rows = self.order[block]
        # `take` is quicker, but would first copy the whole of an array in another layout.
        return array.take(rows, axis=0) if array.flags.carray else array[rows]

    def put_back(self, array: NDArray[Any], block: slice, picked: NDArray[Any]) -> None:
        """Make changes to what `pick` gave count in `array`, which must be in C order."""
        if self.order is not None:
            words = (part.view(np.int64).reshape(len(part), -1) for part in (picked, array))
            kernels.put_rows(self.order[block], *words)

    def pick_bits(self, bits: Bytes, threads: int) -> Bytes:
        """`bits` has a line for each tree, with a bit for each row."""
        if (order := self.order) is None:
            return bits
        picked = np.empty_like(bits)

        def pick_for(trees: slice) -> None:
            kernels.pick_bits(order, bits[trees], picked[trees])

        list(map_blocks(pick_for, len(bits), 1, threads))
        return picked


def line_up(paths: Paths, matrix: NDArray[Any], threads: int | None) -> Lineup:
    (n_rows, n_features), n_trees = matrix.shape, len(paths.roots) - 1
    # Ordering costs a walk and a copy of each row, which only many trees repay.
    pays = (
        paths.roots[1] > _MOST_NODES_CACHED
        and n_rows >= _LEAST_ROWS
        and n_trees > max(n_features, _FEW_TREES)
    )
    return line_up_by_first_tree(paths, matrix, threads) if pays else Lineup(None)


def line_up_by_first_tree(paths: Paths, matrix: NDArray[Any], threads: int | None) -> Lineup:
    def find_leaves(block: slice) -> Int32s:
        cells = for_kernels(matrix[block])
        leaves = np.empty(len(cells) + WIDTH, np.int32)
        kernels.find_first_leaves(paths, Cells(cells, NOT_ROUNDED), leaves)
        return leaves[: len(cells)]

    blocks = map_blocks(find_leaves, len(matrix), matrix.shape[1], threads)
    leaves = np.concatenate(list(blocks), dtype=np.int64)
    return Lineup(np.sort(leaves << 32 | np.arange(len(leaves))) & 0xFFFFFFFF)  # quicker than an argsort
