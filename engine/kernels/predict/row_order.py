"""Move what belongs to rows into another order, and back."""

import numpy as np

from engine.arrays import Bytes, Int64s
from engine.kernels.bits import bit_of
from engine.kernels.jit import kernel
from engine.kernels.simd import peek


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
