"""Prepare trees and rows for walking."""

import numpy as np

from engine.blocks import map_blocks
from engine.kernels import signposts as kernels
from engine.kernels.signposts import Paths
from engine.kernels.trees import Floats, Singles, Trees

_NODES_WORTH_THREADS = 100_000
_MOST_CELLS_ROUNDED_PER_WALK = 10
NOT_ROUNDED = np.empty((0, 0), np.float32)


def lay_paths(trees: Trees, n_features: int, threads: int | None = None) -> Paths:
    nodes, signposts = trees.nodes, np.empty(len(trees.nodes), np.int64)

    def put_up(block: slice) -> None:
        kernels.put_up_signposts(nodes[block], trees.sets, n_features, signposts[block])

    list(map_blocks(put_up, len(nodes), 1, threads if len(nodes) > _NODES_WORTH_THREADS else 1))
    return Paths(nodes, signposts.view(np.float64), trees.roots, trees.sets, trees.mixtures)


def round_cells(matrix: Floats, walks_per_row: float) -> Singles:
    """A float32 copy, which walks read faster; unless they would read too few of its cells."""
    if matrix.shape[1] > _MOST_CELLS_ROUNDED_PER_WALK * walks_per_row:
        return NOT_ROUNDED
    rounded = np.empty(matrix.shape, np.float32)
    kernels.round_cells(matrix.ravel().view(np.int64), rounded.ravel())
    return rounded
