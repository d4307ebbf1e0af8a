"""For a block of rows, a bitmap of those that pass each test that the trees make.

A bitmap is one vector of int32s. Row r is bit `r // WIDTH` of its element `r % WIDTH`.
"""

from typing import NamedTuple

import numpy as np

from engine.arrays import Flags, Floats, Int32s, Int64s
from engine.kernels.jit import inline, subroutine
from engine.kernels.simd import (
    WIDTH,
    Vector,
    add_at,
    add_to,
    as_integers,
    count,
    gather,
    inside,
    load,
    load_where,
    peek,
    poke,
    positions,
    prefetch,
    repeat,
    scatter,
    scratch,
    store,
    where,
)

BLOCK_ROWS = 32 * WIDTH
CATEGORIES_PER_TEST = 8
FEW_THRESHOLDS = 12  # for which comparing every cell costs less than ranking it


class Tests(NamedTuple):
    """The distinct ones, by feature: first its thresholds in rising order, then its sets likewise.

    A set is cut into bytes. A test's value is then 256 times which byte it is, plus that byte.
    """

    firsts: Int64s  # two for each feature, and last where they all end
    values: Floats
    pass_if_missing: Flags


class Index(NamedTuple):
    bitmaps: Int32s
    starts: Int32s  # for each test, of its bitmap; one to spare


@subroutine
def index_rows(rows: Floats, tests: Tests, index: Index) -> None:
    cells, (n_rows, n_features), n_used = scratch(BLOCK_ROWS, 0.0), rows.shape, 0
    for feature in range(n_features):
        first, first_set, stop = tests.firsts[2 * feature : 2 * feature + 3]
        if first == stop:
            continue
        for at in range(0, n_rows, WIDTH):
            wanted = where(inside(at, n_rows), positions(), 0)
            store(cells, at, gather(rows, at * n_features + feature, wanted, 8 * n_features, 0.0))
            # Eight features share a cache line, and in turns they ask for these rows' next one.
            for row in at + 2 * (feature & 7), at + 2 * (feature & 7) + 1:
                prefetch(rows, row * n_features + feature + 16)
        if first_set - first <= FEW_THRESHOLDS:
            n_used = _compare_with_each(cells, n_rows, tests, first, first_set, index, n_used)
        else:
            n_used = _index_thresholds(cells, n_rows, tests, first, first_set, index, n_used)
        if first_set < stop:
            n_used = _index_sets(cells[:n_rows], tests, first_set, stop, index, n_used)


@inline
def _compare_with_each(
    cells: Floats, n_rows: int, tests: Tests, first: int, stop: int, index: Index, end: int
) -> int:
    """A bitmap for each threshold, from `end` on. Gives where they end."""
    missing = _missing(cells, n_rows)
    for test in range(first, stop):
        passing, threshold = missing & -peek(tests.pass_if_missing.view(np.uint8), test), tests.values[test]
        for at in range(0, n_rows, WIDTH):
            passing |= where(load(cells, at) > threshold, _bit_of(at), 0)
        store(index.bitmaps, end, passing)
        poke(index.starts, test, end)
        end += WIDTH
    return end


@inline
def _missing(cells: Floats, n_rows: int) -> Vector:
    missing = repeat(np.int32(0))
    for at in range(0, n_rows, WIDTH):
        missing |= where(load(cells, at) != load(cells, at), _bit_of(at), 0)
    return missing


@inline
def _index_thresholds(
    cells: Floats, n_rows: int, tests: Tests, first: int, stop: int, index: Index, origin: int
) -> int:
    """Thresholds with no cell between them share a bitmap. Gives where the bitmaps end."""
    ranks, bitmaps, starts = scratch(BLOCK_ROWS, np.int32(0)), index.bitmaps, index.starts[first : stop + 1]
    _rank(cells, n_rows, tests.values[first:stop], ranks)
    starts.fill(0)
    for at in range(0, n_rows, WIDTH):
        scatter(starts, 0, load(ranks, at), WIDTH)
    last = origin
    for rank in range(len(starts)):
        last += peek(starts, rank)
        poke(starts, rank, last)
    _clear(bitmaps, origin, last + WIDTH)
    for at in range(0, n_rows, WIDTH):
        _mark(bitmaps, gather(starts, 0, load(ranks, at), 4, np.int32(0)) - WIDTH, at, inside(at, n_rows))
    above, missing = repeat(np.int32(0)), _missing(cells, n_rows)
    for at in range(last, origin - 1, -WIDTH):
        above |= load(bitmaps, at)
        store(bitmaps, at, above)
    size = last + WIDTH - origin
    if not count(missing != 0):
        return origin + size
    for at in range(origin, origin + size, WIDTH):
        store(bitmaps, at + size, load(bitmaps, at) | missing)
    for test in range(first, stop):
        add_to(index.starts, test, size * tests.pass_if_missing[np.uint32(test)])
    return origin + 2 * size


@inline
def _rank(cells: Floats, n_rows: int, thresholds: Floats, ranks: Int32s) -> None:
    """Count the thresholds below each cell, by binary searches in lockstep."""
    _clear(ranks, 0, n_rows)
    n_possible = len(thresholds) + 1
    while n_possible > 1:
        half = n_possible // 2
        for at in range(0, n_rows, WIDTH):
            least = load(ranks, at)
            is_above = gather(thresholds, half - 1, least, 8, 0.0) < load(cells, at)
            store(ranks, at, where(is_above, least + half, least))
        n_possible -= half


@inline
def _index_sets(cells: Floats, tests: Tests, first: int, stop: int, index: Index, origin: int) -> int:
    """A bitmap for each category, and from those one for each test. Gives where they end."""
    bitmaps, n_categories = index.bitmaps, ((int(tests.values[stop - 1]) >> 8) + 1) * CATEGORIES_PER_TEST
    end = origin + n_categories * WIDTH
    _clear(bitmaps, origin, end)
    for at in range(0, len(cells), WIDTH):
        codes = load_where(cells, at, inside(at, len(cells)))
        are_tested = (codes >= 0) & (codes < n_categories)
        starts = as_integers(where(are_tested, codes, 0.0)) * WIDTH + origin
        _mark(bitmaps, starts, at, are_tested & inside(at, len(cells)))
    for test in range(first, stop):
        value, passing = int(peek(tests.values, test)), repeat(np.int32(0))
        for bit in range(CATEGORIES_PER_TEST):
            category = (value >> 8) * CATEGORIES_PER_TEST + bit
            passing |= load(bitmaps, origin + category * WIDTH) & -(value >> bit & 1)
        store(bitmaps, end, passing)
        poke(index.starts, test, end)
        end += WIDTH
    return end


@inline
def _clear(words: Int32s, first: int, stop: int) -> None:
    for at in range(first, stop, WIDTH):
        store(words, at, repeat(np.int32(0)))


@inline
def _mark(bitmaps: Int32s, starts: Vector, first_row: int, chosen: Vector) -> None:
    """Put each of WIDTH rows in its own bitmap."""
    add_at(bitmaps, 0, starts + positions(), where(chosen, _bit_of(first_row), 0))


@inline
def _bit_of(row: int) -> Vector:
    return repeat(np.int32(1 << row // WIDTH))
