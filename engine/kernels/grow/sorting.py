"""Sort rows by key, for the exact search. An entry has the key in its high half, and an index in the low."""

from engine.arrays import Int32s, Int64s
from engine.kernels.bits import bit_length
from engine.kernels.grow.workspace import MOST_DIGIT_BITS
from engine.kernels.jit import inline
from engine.kernels.simd import peek, poke

_MOST_INSERTED = 32


@inline
def sort_by_key(entries: Int64s, size: int, greatest_key: int, digit_counts: Int32s) -> int:
    """Sort `entries[:size]`, with the second half of `entries` as spare room. Gives where they now start."""
    if size <= _MOST_INSERTED:
        _insertion_sort(entries, size)
        return 0
    key_bits = max(1, bit_length(greatest_key))
    # A pass costs its rows plus its digits, so few rows want short digits.
    n_passes = -(-key_bits // min(bit_length(size), MOST_DIGIT_BITS))
    digit_bits = -(-key_bits // n_passes)
    source, target = 0, len(entries) // 2
    for shift in range(32, 32 + key_bits, digit_bits):
        _sort_by_digit(
            entries[source : source + size], entries[target:], shift, digit_counts[: 1 << digit_bits]
        )
        source, target = target, source
    return source


@inline
def _insertion_sort(entries: Int64s, size: int) -> None:
    # Every earlier place is rewritten by minimum and maximum, as a branch here is mispredicted too often.
    for newest in range(1, size):
        carried = entries[newest]
        for place in range(newest):
            entries[place], carried = min(entries[place], carried), max(entries[place], carried)
        entries[newest] = carried


@inline
def _sort_by_digit(source: Int64s, target: Int64s, shift: int, places: Int32s) -> None:
    mask = len(places) - 1
    places.fill(0)
    for entry in source:
        poke(places, entry >> shift & mask, peek(places, entry >> shift & mask) + 1)
    n_before = 0
    for digit in range(len(places)):
        places[digit], n_before = n_before, n_before + places[digit]
    for entry in source:
        place = peek(places, entry >> shift & mask)
        poke(target, place, entry)
        poke(places, entry >> shift & mask, place + 1)
