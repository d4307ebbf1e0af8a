"""Bit arithmetic that growing and predicting share."""

from engine.arrays import Bytes
from engine.kernels.jit import inline
from engine.kernels.simd import peek


@inline
def bit_length(number: int) -> int:
    n_bits = 0
    while number >> n_bits:
        n_bits += 1
    return n_bits


@inline
def bit_of(bits: Bytes, row: int) -> int:
    return int(peek(bits, row >> 3) >> (row & 7) & 1)
