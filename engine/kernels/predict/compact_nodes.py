"""A tree at half the size, for traversal, which mostly waits for memory.

A *compact node* has 8 bytes. A leaf is its float64 value, and a split has two halves:

    link: 011 | kind (2 bits) | rough (1 bit) | offset | feature (as many bits as the table needs)
    key:  the threshold as a float32; a bit set of one word, or where a longer one starts; or for a list,
          a mark for each of its categories modulo 32, which spares most cursors a look at it

The link's first bits make the whole a float64 of at least 1e154, which no leaf can hold.

Inputs are rounded as thresholds are. That keeps their order, so only a tie can leave a cursor in doubt,
and only at a *rough* threshold, one that other numbers round to as well. The full node then decides.
At a bit set, the same bit says that the key is not the set itself.
"""

from typing import Any, NamedTuple

import numpy as np

from engine.arrays import Floats, Int32s, Int64s, Records, Singles
from engine.kernels.bits import bit_length
from engine.kernels.jit import inline, kernel
from engine.kernels.tree import BIT_SET, LEAF, LIST_SET, MISSING_LEFT

LEAST_LINK, KIND_SHIFT, ROUGH = 0b011 << 29, 27, 1 << 26
ASK_THE_NODE = LIST_SET  # the kind of a list, and of a split whose offset does not fit
_ALL_MARKED = np.int64(2**32 - 1)
_LOST_BITS = (1 << 29) - 1  # of a float64's fraction, in a float32
_LEAST_NORMAL, _GREATEST = 2.0**-125, 2.0**127


class Predictor(NamedTuple):
    """All that finds a forest's answers. It shares arrays with `Trees`, and `votes` explains the last two."""

    nodes: Records
    compact_nodes: Floats
    roots: Int64s
    sets: Int32s
    distributions: Floats
    scores: Floats  # leaves x classes, where those are smoothed and more than two
    vote: int
    link: Floats


@inline
def count_feature_bits(n_features: int) -> int:
    return bit_length(n_features - 1)


@inline
def link_of_kind(kind: int) -> int:
    return LEAST_LINK | (kind - MISSING_LEFT) << KIND_SHIFT


@inline
def round_to_odd(bits: Any) -> Any:
    """Cut a float64's bits to a float32's precision, and set the last one kept if that loses any.

    An even result is therefore exact, as a whole number of up to seven digits is.
    """
    return (bits | (bits & _LOST_BITS) + _LOST_BITS) & ~_LOST_BITS


@inline
def round_cell(bits: np.int64) -> np.float32:
    return np.float32(np.int64(round_to_odd(bits)).view(np.float64))


@kernel
def round_cells(bits: Int64s, rounded: Singles) -> None:
    for at in range(len(bits)):
        rounded[at] = round_cell(bits[at])


@kernel
def make_compact(nodes: Records, sets: Int32s, n_categories: Int32s, compact_nodes: Int64s) -> None:
    feature_bits = count_feature_bits(len(n_categories))
    for index in range(len(nodes)):
        node = nodes[index]
        bits, way = np.float64(node.value).view(np.int64), node.offset << feature_bits
        key = np.int64(np.float32(round_cell(bits)).view(np.uint32))
        is_rough = (key & 1 == 1) | (abs(node.value) < _LEAST_NORMAL) | (abs(node.value) > _GREATEST)
        if node.kind == BIT_SET:
            is_rough = n_categories[node.feature] > 32
            key = np.int64(node.value) if is_rough else sets[int(node.value)] & _ALL_MARKED
        elif node.kind == LIST_SET:
            is_rough, key = False, _mark_listed(sets[int(node.value) :])
        link = link_of_kind(node.kind) | is_rough * ROUGH | way
        if way >= ROUGH:
            link, key = link_of_kind(ASK_THE_NODE), _ALL_MARKED
        compact_nodes[index] = bits if node.kind == LEAF else (link | node.feature) << 32 | key


@inline
def _mark_listed(words: Int32s) -> np.int64:
    marks = np.int64(0)
    for category in words[1 : 1 + words[0]]:
        marks |= 1 << (category & 31)
    return marks
