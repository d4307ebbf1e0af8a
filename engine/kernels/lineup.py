"""Find an order that keeps similar rows together, and move what belongs to them into it and back."""

import numpy as np

from engine.kernels.compiler import kernel
from engine.kernels.lanes import peek, scratch
from engine.kernels.out_of_bag import bit_of
from engine.kernels.signposts import Paths
from engine.kernels.trees import Bytes, Int32s, Int64s
from engine.kernels.walk import MOST_WALKERS, ROOM, Cells, Preload, start_walkers, walk


@kernel
def find_first_leaves(paths: Paths, cells: Cells, leaves: Int32s) -> None:
    """Find each row's leaf in the first tree. `leaves` has WIDTH to spare."""
    (n_rows, n_features), origins = cells.exact.shape, scratch(ROOM, np.int32(0))
    for first in range(0, n_rows, MOST_WALKERS):
        places = leaves[first : min(first + MOST_WALKERS, n_rows)]
        start_walkers(paths.roots[:1], len(places), n_features, places, origins)
        walk(paths, cells, first, places, origins, Preload(0, 0, 0))


@kernel
def put_rows(rows: Int64s, source: Int64s, target: Int64s) -> None:
    """As `target[rows] = source`, which is slow on short rows."""
    for place in range(len(rows)):
        for column in range(source.shape[1]):
            target[np.uint64(rows[place]), column] = source[place, column]


@kernel
def pick_bits(rows: Int64s, source: Bytes, target: Bytes) -> None:
    for line in range(len(source)):
        for first in range(0, len(rows), 8):
            byte = 0
            for bit in range(8):
                row = peek(rows, min(first + bit, len(rows) - 1))
                byte |= bit_of(source[line], row) << bit
            target[line, first >> 3] = byte
