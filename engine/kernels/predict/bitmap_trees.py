"""Find the leaves of a block of rows by putting every split to all of them at once, as a bitmap.

Number a tree's leaves from left to right. Each split draws a *boundary* between two neighbouring leaves:
the bitmap of the rows that end to its right. It lies between the two boundaries around the split's subtree,
and is `high | low & passing`. A row's leaf is the number of boundaries that it is in. Bit b of that number
flips at every 2 ** b-th boundary, so exclusive ors count for all rows at once.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Int32s, Int64s, Records
from engine.kernels.bits import bit_length
from engine.kernels.jit import inline, kernel
from engine.kernels.predict.bitmap_index import BLOCK_ROWS, Index
from engine.kernels.simd import WIDTH, gather, load, peek, poke, repeat, scratch, store
from engine.kernels.tree import BIT_SET, LIST_SET, MISSING_RIGHT, Trees

# A step draws the next boundary. A set takes one for each test, each with the last one's result as `high`.
STEP = np.dtype([("low", np.uint16), ("high", np.uint16), ("test", np.uint32)])
ALL_ROWS, NO_ROWS, FIRST_DRAWN = range(3)  # the boundaries around a whole tree come first
MOST_STEPS = 2**16 - FIRST_DRAWN  # in a tree

TEST = np.dtype([("value", np.float64), ("group", np.int32), ("passes_if_missing", np.int32)])
# A node that waits for its steps: where it is, its first leaf's number, and the boundaries around it.
PENDING = np.dtype([("place", np.int32), ("first_leaf", np.int32), ("low", np.int32), ("high", np.int32)])
_SCRAMBLER = 0x61C8864680B583EB  # 2 ** 64 over the square of the golden ratio


class Program(NamedTuple):
    steps: Records
    first_steps: Int64s  # for each tree, and last where they all end
    boundaries: NDArray[np.uint16]  # this and the next: for each leaf, from left to right; the one before it
    places: Int32s


class Workspace(NamedTuple):
    tests: Records  # the distinct ones, as they turn up; `group` is twice the feature, plus 1 for a set
    hashed: Int32s  # 1 plus an index of `tests`, or 0; a power of two of them
    n_leaves: Int32s  # this and the next: for each node of one tree
    queue: Records


@inline
def find_leaves_by_bitmaps(
    program: Program, roots: Int64s, tree: int, index: Index, drawn: Int32s, n_rows: int, places: Int32s
) -> None:
    """`drawn` has room for a tree's boundaries, and `places` for BLOCK_ROWS."""
    store(drawn, ALL_ROWS * WIDTH, repeat(np.int32(-1)))
    store(drawn, NO_ROWS * WIDTH, repeat(np.int32(0)))
    # Written in a row, so that no load has to wait to learn whether a store is in its way.
    at = FIRST_DRAWN * WIDTH
    for number in range(program.first_steps[tree], program.first_steps[tree + 1]):
        step = program.steps[np.uint32(number)]
        passing = load(index.bitmaps, peek(index.starts, step.test))
        store(drawn, at, load(drawn, step.high * WIDTH) | load(drawn, step.low * WIDTH) & passing)
        at += WIDTH
    first_leaf, stop_leaf = (roots[tree] + tree) // 2, (roots[tree + 1] + tree + 1) // 2
    _count_boundaries(program.boundaries[first_leaf:stop_leaf], drawn, n_rows, places)
    for at in range(0, n_rows, WIDTH):
        store(places, at, gather(program.places, first_leaf, load(places, at), 4, np.int32(0)))


@inline
def _count_boundaries(boundaries: NDArray[np.uint16], drawn: Int32s, n_rows: int, counts: Int32s) -> None:
    digits, n_digits = scratch(BLOCK_ROWS, np.int32(0)), bit_length(len(boundaries) - 1)
    flips = repeat(np.int32(0))
    for digit in range(n_digits):  # the highest first
        spacing = 1 << n_digits - 1 - digit
        for leaf in range(spacing, len(boundaries), 2 * spacing):
            flips ^= load(drawn, peek(boundaries, leaf) * WIDTH)
        store(digits, digit * WIDTH, flips)
    for bit in range(min(-(-n_rows // WIDTH), 16)):  # a count fits in half a word, so two go at once
        pairs = repeat(np.int32(0))
        for digit in range(n_digits):
            pairs += pairs + (load(digits, digit * WIDTH) >> bit & 0x10001)
        store(counts, bit * WIDTH, pairs & 0xFFFF)
        store(counts, (bit + 16) * WIDTH, pairs >> 16)


@kernel
def write_program(trees: Trees, n_categories: Int32s, work: Workspace, program: Program) -> int:
    """Count the distinct tests. Steps go level by level, so that few wait for the one before."""
    n_steps = n_tests = program.first_steps[0] = 0
    for tree in range(len(trees.roots) - 1):
        root, first_step, first_leaf = trees.roots[tree], n_steps, (trees.roots[tree] + tree) // 2
        nodes = trees.nodes[root : trees.roots[tree + 1]]
        _count_leaves(nodes, work.n_leaves)
        program.places[first_leaf], n_done = root, 0
        n_queued = _enqueue(nodes, 0, 0, ALL_ROWS, NO_ROWS, work.queue, 0)
        while n_done < n_queued:
            split = work.queue[np.uint32(n_done)]
            node, boundary, n_done = nodes[np.uint32(split.place)], split.high, n_done + 1
            for part in range(_count_parts(node, trees.sets, n_categories)):
                value = node.value if node.kind < BIT_SET else _part_of_set(node, part, trees.sets)
                if node.kind < BIT_SET or int(value) & 255:
                    step, test = program.steps[np.uint32(n_steps)], _find_test(node, value, work, n_tests)
                    step.low, step.high, step.test = split.low, boundary, test
                    boundary, n_steps = FIRST_DRAWN + n_steps - first_step, n_steps + 1
                    n_tests += test == n_tests
            left = split.place + node.offset
            middle = split.first_leaf + peek(work.n_leaves, left)
            poke(program.boundaries, first_leaf + middle, boundary)
            # The children's own children will overwrite these, if there are any.
            poke(program.places, first_leaf + split.first_leaf, root + left)
            poke(program.places, first_leaf + middle, root + left + 1)
            n_queued = _enqueue(nodes, left, split.first_leaf, split.low, boundary, work.queue, n_queued)
            n_queued = _enqueue(nodes, left + 1, middle, boundary, split.high, work.queue, n_queued)
        program.first_steps[tree + 1] = n_steps
    return n_tests


@inline
def _count_leaves(nodes: Records, n_leaves: Int32s) -> None:
    """Under each node. `n_leaves` has one to spare."""
    for place in range(len(nodes) - 1, -1, -1):
        left = place + nodes[np.uint32(place)].offset
        poke(
            n_leaves,
            place,
            (left == place) + (left != place) * (peek(n_leaves, left) + peek(n_leaves, left + 1)),
        )


@inline
def _enqueue(
    nodes: Records, place: int, first_leaf: int, low: int, high: int, queue: Records, at: int
) -> int:
    """Only a split stays in the queue. Gives its new length."""
    pending = queue[np.uint32(at)]
    pending.place, pending.first_leaf, pending.low, pending.high = place, first_leaf, low, high
    return at + int(nodes[np.uint32(place)].offset > 0)


@inline
def _count_parts(node: Any, sets: Int32s, n_categories: Int32s) -> int:
    if node.kind < BIT_SET:
        return 1
    return int(sets[int(node.value)] if node.kind == LIST_SET else (n_categories[node.feature] + 7) >> 3)


@inline
def _part_of_set(node: Any, part: int, sets: Int32s) -> float:
    """As the value of a test."""
    if node.kind == LIST_SET:
        category = sets[int(node.value) + 1 + part]
        return float(category >> 3 << 8 | 1 << (category & 7))
    return float(part << 8 | sets[int(node.value) + (part >> 2)] >> 8 * (part & 3) & 255)


@inline
def _find_test(node: Any, value: float, work: Workspace, n_tests: int) -> np.int64:
    """Its index, which is `n_tests` if it is new."""
    group, passes = 2 * node.feature + (node.kind >= BIT_SET), node.kind == MISSING_RIGHT
    bits, last = np.float64(value).view(np.int64), len(work.hashed) - 1
    at = (bits ^ bits >> 32 ^ 2 * group + passes) * _SCRAMBLER >> 32 & last
    while peek(work.hashed, at):
        found = peek(work.hashed, at) - 1
        test = work.tests[np.uint32(found)]
        if (test.value == value) & (test.group == group) & (test.passes_if_missing == passes):
            return np.int64(found)
        at = at + 1 & last
    test = work.tests[n_tests]
    test.value, test.group, test.passes_if_missing = value, group, passes
    poke(work.hashed, at, n_tests + 1)
    return np.int64(n_tests)
