"""Find rows' leaves in a small tree by putting every split to every row.

That is more tests than a traversal makes, but each reads WIDTH neighbouring cells and none has to gather.
"""

from typing import Any

import numpy as np

from engine.arrays import Floats, Int32s, Int64s, Records
from engine.kernels.jit import inline
from engine.kernels.simd import (
    WIDTH,
    Vector,
    as_integers,
    count,
    gather,
    load,
    peek,
    poke,
    repeat,
    scratch,
    store,
    where,
)
from engine.kernels.tree import BIT_SET, LEAF, LIST_SET, MISSING_RIGHT

TILE_ROWS, _MOST_FEATURES = 4 * WIDTH, 128
TILE_CELLS = TILE_ROWS * _MOST_FEATURES
_MOST_NODES = 200  # in a tree


@inline
def count_small_trees(roots: Int64s, n_features: int) -> int:
    """The first so many trees are quicker this way, with its copy of the rows, than by a traversal."""
    n_small = len(roots) - 1
    if roots[n_small] > _MOST_NODES * n_small or roots[n_small] - roots[n_small - 1] > 4 * _MOST_NODES:
        n_small = 0
        while roots[n_small + 1] - roots[n_small] <= _MOST_NODES:
            n_small += 1
    return n_small if n_features <= min(roots[n_small] // 8, _MOST_FEATURES) else 0


@inline
def fill_tile(rows: Floats, tile: Floats) -> bool:
    """Lay the rows out by feature, TILE_ROWS cells for each. Gives whether any is missing."""
    has_missing = False
    for row in range(TILE_ROWS):
        cells = rows[min(row, len(rows) - 1)]
        for feature in range(len(cells)):
            poke(tile, feature * TILE_ROWS + row, cells[feature])
            has_missing |= np.isnan(cells[feature])
    return has_missing


@inline
def evaluate_small_tree(
    nodes: Records, sets: Int32s, root: int, stop: int, tile: Floats, has_missing: bool, leaves: Int32s
) -> None:
    """Find the leaves of the tile's rows."""
    places = scratch(TILE_ROWS, np.int32(0))  # of a fixed size, so that it stays in registers
    for at in range(0, TILE_ROWS, WIDTH):
        store(places, at, repeat(np.int32(root)))
    for index in range(root, stop):
        node = nodes[np.uint32(index)]
        if node.kind == LEAF:
            continue
        left, first = repeat(np.int32(index + node.offset)), node.feature * TILE_ROWS
        if node.kind >= BIT_SET:
            for at in range(0, TILE_ROWS, WIDTH):
                children = left + are_in_set(node, load(tile, first + at), sets)
                store(places, at, where(load(places, at) == index, children, load(places, at)))
            continue
        if has_missing and node.kind == MISSING_RIGHT:
            for at in range(0, TILE_ROWS, WIDTH):
                cells, here = load(tile, first + at), load(places, at)
                store(places, at, where((cells != cells) & (here == index), left + 1, here))
        for at in range(0, TILE_ROWS, WIDTH):
            children = where(load(tile, first + at) > node.value, left + 1, left)
            store(places, at, where(load(places, at) == index, children, load(places, at)))
    for at in range(0, TILE_ROWS, WIDTH):
        store(leaves, at, load(places, at))


@inline
def are_in_set(node: Any, cells: Vector, sets: Int32s) -> Vector:
    """1 or 0 for each cell."""
    first, codes, found = int(node.value), as_integers(where(cells == cells, cells, 0.0)), repeat(np.int32(0))
    if node.kind == LIST_SET:
        for at in range(first + 1, first + 1 + peek(sets, first)):
            found = where(codes == peek(sets, at), 1, found)
    elif count(codes >= 32):
        found = gather(sets, first, codes >> 5, 4, np.int32(0)) >> (codes & 31) & 1
    else:
        found = repeat(np.int32(peek(sets, first))) >> codes & 1
    return where(cells == cells, found, 0)
