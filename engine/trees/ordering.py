"""The order in which rows are predicted. Similar rows in one block need only a part of each large tree."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Bytes, Int32s, Int64s, for_kernels
from engine.kernels.predict import row_order as kernels
from engine.kernels.predict import traverse
from engine.kernels.predict.compact_nodes import Predictor
from engine.kernels.predict.traverse import Inputs
from engine.kernels.simd import WIDTH
from engine.parallel import map_blocks
from engine.trees.predictor import NOT_ROUNDED

_MOST_NODES_CACHED = 150_000  # in one tree
_LEAST_ROWS, _FEW_TREES = 200_000, 10


class RowOrder(NamedTuple):
    order: Int64s | None  # None if rows stay as they come

    def pick(self, array: NDArray[Any], block: slice) -> NDArray[Any]:
        """The entries for the rows in this block."""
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

    def put(self, array: NDArray[Any], block: slice, entries: NDArray[Any]) -> None:
        array[block if self.order is None else self.order[block]] = entries

    def pick_bits(self, bits: Bytes, threads: int) -> Bytes:
        """`bits` has a line for each tree, with a bit for each row."""
        if (order := self.order) is None:
            return bits
        picked = np.empty_like(bits)

        def pick_for(trees: slice) -> None:
            kernels.pick_bits(order, bits[trees], picked[trees])

        list(map_blocks(pick_for, len(bits), 1, threads))
        return picked


def choose_row_order(predictor: Predictor, matrix: NDArray[Any], threads: int | None) -> RowOrder:
    (n_rows, n_features), n_trees = matrix.shape, len(predictor.roots) - 1
    # Ordering costs a traversal and a copy of each row, which only many trees repay.
    pays = (
        predictor.roots[1] > _MOST_NODES_CACHED
        and n_rows >= _LEAST_ROWS
        and n_trees > max(n_features, _FEW_TREES)
    )
    return order_by_first_tree(predictor, matrix, threads) if pays else RowOrder(None)


def order_by_first_tree(predictor: Predictor, matrix: NDArray[Any], threads: int | None) -> RowOrder:
    def find_leaves(block: slice) -> Int32s:
        cells = for_kernels(matrix[block])
        leaves = np.empty(len(cells) + WIDTH, np.int32)
        traverse.find_leaves(predictor, 0, Inputs(cells, NOT_ROUNDED), leaves)
        return leaves[: len(cells)]

    blocks = map_blocks(find_leaves, len(matrix), matrix.shape[1], threads)
    leaves = np.concatenate(list(blocks), dtype=np.int64)
    return RowOrder(np.sort(leaves << 32 | np.arange(len(leaves))) & 0xFFFFFFFF)  # quicker than an argsort
