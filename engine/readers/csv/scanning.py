"""Counts the cells in each row of a text file, which polars would pad or cut without a word.

Each kind of byte becomes a bit mask, so that numpy works on 64 bytes at a step:

    text      a,"b,c",d¶
    quotes    0010001000
    quoted    0011110000    the running parity of the quotes
    ends      0100000101    delimiters and line ends that are not quoted
"""

from collections.abc import Iterator
from contextlib import closing
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from engine.cancellation import check_cancelled
from engine.parallel import all_cores, map_in_order

Bits = NDArray[np.uint64]
Counts = NDArray[np.int32]

_CHUNK_BYTES = 2**22  # stays in the cache through several passes, and the threads seldom meet at the GIL
_QUOTE, _NEWLINE, _RETURN = b'"\n\r'
_ONE = np.uint64(1)


class IrregularQuotesError(Exception):
    """A quote neither starts a cell, ends one, nor doubles another, as RFC 4180 demands."""


def count_cells(text: bytes, delimiter: str) -> Iterator[Counts]:
    """The rows' lengths, a chunk at a time. The text must end with a line end."""
    starts, has_quotes = range(0, len(text), _CHUNK_BYTES), b'"' in text
    codes = np.frombuffer(text, np.uint8)
    n_quotes = (has_quotes and np.count_nonzero(codes[at : at + _CHUNK_BYTES] == _QUOTE) for at in starts)
    are_open = [bool(total % 2) for total in accumulate(n_quotes, initial=0)]

    def scan(index: int) -> tuple[NDArray[np.int64], int]:
        return _scan_chunk(text, starts[index], ord(delimiter), are_open[index] if has_quotes else None)

    carried = 0
    with closing(map_in_order(scan, range(len(starts)), all_cores())) as chunks:
        for totals, total in chunks:
            yield np.diff(totals, prepend=-carried).astype(np.int32)
            carried = total - int(totals[-1]) if len(totals) else total + carried
    if are_open[-1]:
        raise IrregularQuotesError


def split_rows(text: bytes, n_skipped: int, size: int) -> Iterator[memoryview]:
    """Whole rows, of about `size` bytes at a time, from a text that `count_cells` has accepted."""
    first = 0
    for _ in range(n_skipped):
        first = _end_of_row(text, first, first)
    while True:
        check_cancelled()
        yield memoryview(text)[first : (first := _end_of_row(text, first, first + size))]
        if first == len(text):
            return


def _end_of_row(text: bytes, first: int, at: int) -> int:
    """Just past the first line end from `at` on that is not quoted. A row starts at `first`."""
    n_quotes = 0
    while end := text.find(b"\n", at) + 1:
        if text.find(b'"', first, end) >= 0:  # far quicker than counting
            n_quotes += text.count(b'"', first, end)
        if n_quotes % 2 == 0:
            return end
        first, at = end, text.find(b'"', end)
    return len(text)


def _scan_chunk(
    text: bytes, start: int, delimiter: int, is_open: bool | None
) -> tuple[NDArray[np.int64], int]:
    """How many cells have ended at each row's end, and in all. `is_open` is None in a text without quotes."""
    chunk = np.frombuffer(text, np.uint8)[start : start + _CHUNK_BYTES]
    is_newline = chunk == _NEWLINE
    ends, row_ends = _pack(is_newline | (chunk == delimiter)), np.flatnonzero(is_newline)
    if is_open is not None:
        quotes = _pack(chunk == _QUOTE)
        quoted = _running_parity(quotes, is_open)
        # Before the text's first byte comes its last, a line end.
        edges = (_QUOTE, _NEWLINE, _RETURN, delimiter)
        beside = [text[at % len(text)] in edges for at in (start - 1, start + _CHUNK_BYTES)]
        _check_quotes(quotes, quoted, ends | quotes | _pack(chunk == _RETURN), *beside)
        ends &= ~quoted
        row_ends = row_ends[(ends[row_ends >> 6] >> (row_ends & 63).astype(np.uint64)) & _ONE == _ONE]
    return _count_up_to(ends, row_ends)


def _pack(flags: NDArray[np.bool_]) -> Bits:
    packed = np.packbits(flags, bitorder="little")
    return np.concatenate([packed, np.zeros(-len(packed) % 8, np.uint8)]).view("<u8")


def _running_parity(bits: Bits, starts_odd: bool) -> Bits:
    parity = bits.copy()
    for shift in (1, 2, 4, 8, 16, 32):
        parity ^= parity << shift
    odd_before = np.bitwise_xor.accumulate(np.append(np.uint64(starts_odd), parity[:-1] >> 63))
    flipped: Bits = parity ^ -odd_before  # minus one is all ones
    return flipped


def _check_quotes(quotes: Bits, quoted: Bits, edges: Bits, edge_before: bool, edge_after: bool) -> None:
    after_edge = edges << 1 | np.append(np.uint64(edge_before), edges[:-1] >> 63)
    before_edge = edges >> 1 | np.append(edges[1:], np.uint64(edge_after)) << 63
    if (quotes & (quoted & ~after_edge | ~quoted & ~before_edge)).any():
        raise IrregularQuotesError


def _count_up_to(bits: Bits, places: NDArray[np.intp]) -> tuple[NDArray[np.int64], int]:
    """How many bits are set up to and including each place, and in all."""
    through_word = np.cumsum(np.bitwise_count(bits), dtype=np.int64)
    later = bits[places >> 6] >> (places & 63).astype(np.uint64) >> 1
    return through_word[places >> 6] - np.bitwise_count(later), int(through_word[-1])
