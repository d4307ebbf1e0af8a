"""Find rows' leaves in a small tree by putting every split to every row.

That is more tests than a traversal makes, but each reads WIDTH neighbouring cells and none has to gather.
"""

import numpy as np

from engine.arrays import Floats, Int32s, Int64s, Records
from engine.kernels.jit import inline
from engine.kernels.simd import WIDTH, load, poke, repeat, scratch, store, where
from engine.kernels.tree import LEAF, MISSING_RIGHT

TILE_ROWS, _MOST_FEATURES = 4 * WIDTH, 128
TILE_CELLS = TILE_ROWS * _MOST_FEATURES
_MOST_NODES = 200  # in the average tree


@inline
def are_small(roots: Int64s, n_features: int) -> bool:
    """Whether this, with its copy of the rows, beats a traversal."""
    return bool(
        roots[-1] <= _MOST_NODES * (len(roots) - 1) and n_features <= min(roots[-1] // 8, _MOST_FEATURES)
    )


@inline
def fill_tile(rows: Floats, tile: Floats) -> bool:
    """Lay the rows out by feature, TILE_ROWS cells for each. Gives whether any is missing."""
    has_missing = False
    for row in range(len(rows)):
        for feature in range(rows.shape[1]):
            poke(tile, feature * TILE_ROWS + row, rows[row, feature])
            has_missing |= np.isnan(rows[row, feature])
    return has_missing


@inline
def evaluate_small_tree(
    nodes: Records, root: int, stop: int, tile: Floats, has_missing: bool, leaves: Int32s
) -> None:
    """Find the leaves of the tile's rows. The tree has no categorical split."""
    places = scratch(TILE_ROWS, np.int32(0))  # of a fixed size, so that it stays in registers
    for at in range(0, TILE_ROWS, WIDTH):
        store(places, at, repeat(np.int32(root)))
    for index in range(root, stop):
        node = nodes[np.uint32(index)]
        if node.kind == LEAF:
            continue
        left, first = repeat(np.int32(index + node.offset)), node.feature * TILE_ROWS
        if has_missing and node.kind == MISSING_RIGHT:
            for at in range(0, TILE_ROWS, WIDTH):
                cells, here = load(tile, first + at), load(places, at)
                store(places, at, where((cells != cells) & (here == index), left + 1, here))
        for at in range(0, TILE_ROWS, WIDTH):
            children = where(load(tile, first + at) > node.value, left + 1, left)
            store(places, at, where(load(places, at) == index, children, load(places, at)))
    for at in range(0, TILE_ROWS, WIDTH):
        store(leaves, at, load(places, at))
