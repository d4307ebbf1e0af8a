"""Find an order that keeps similar rows together, and move what belongs to them into it and back."""

import numpy as np

from engine.arrays import Bytes, Int32s, Int64s
from engine.kernels.bits import bit_of
from engine.kernels.jit import kernel
from engine.kernels.predict.compact_nodes import Predictor
from engine.kernels.predict.traverse import MOST_CURSORS, ROOM, Inputs, Preload, start_cursors, traverse
from engine.kernels.simd import peek, scratch


@kernel
def find_first_leaves(predictor: Predictor, inputs: Inputs, leaves: Int32s) -> None:
    """Find each row's leaf in the first tree. `leaves` has WIDTH to spare."""
    (n_rows, n_features), origins = inputs.exact.shape, scratch(ROOM, np.int32(0))
    for first in range(0, n_rows, MOST_CURSORS):
        places = leaves[first : min(first + MOST_CURSORS, n_rows)]
        start_cursors(predictor.roots[:1], len(places), n_features, leaves[first:], origins)
        traverse(predictor, inputs, first, places, origins, Preload(0, 0, 0))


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
            for bit in range(min(8, len(rows) - first)):
                byte |= bit_of(source[line], peek(rows, first + bit)) << bit
            target[line, first >> 3] = byte
