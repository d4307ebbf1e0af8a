"""Prepare trees and rows for traversal."""

import numpy as np

from engine.arrays import Floats, Int32s, Singles
from engine.kernels.predict import compact_nodes as kernels
from engine.kernels.predict.compact_nodes import Predictor
from engine.kernels.predict.votes import FLOOR, NUMBERS, PRIORS, SHARES
from engine.kernels.tree import Trees
from engine.parallel import map_blocks

_NODES_WORTH_THREADS = 100_000
_MOST_CELLS_ROUNDED_PER_TRAVERSAL = 10
NOT_ROUNDED = np.empty((0, 0), np.float32)
NO_LINK = np.empty(0)


def build_predictor(
    trees: Trees, n_categories: Int32s, n_classes: int, threads: int | None = None
) -> Predictor:
    """One that gives the plain average of the trees' votes."""
    nodes, compact_nodes = trees.nodes, np.empty(len(trees.nodes), np.int64)
    n_categories = np.ascontiguousarray(n_categories)

    def compact_block(block: slice) -> None:
        kernels.make_compact(nodes[block], trees.sets, n_categories, compact_nodes[block])

    list(map_blocks(compact_block, len(nodes), 1, threads if len(nodes) > _NODES_WORTH_THREADS else 1))
    arrays = nodes, compact_nodes.view(np.float64), trees.roots, trees.sets, trees.distributions
    return Predictor(*arrays, scores=np.empty(0), vote=SHARES if n_classes else NUMBERS, link=NO_LINK)


def round_cells(matrix: Floats, traversals_per_row: float) -> Singles:
    """A float32 copy, which traversals read faster; unless they would read too few of its cells."""
    if matrix.shape[1] > _MOST_CELLS_ROUNDED_PER_TRAVERSAL * traversals_per_row:
        return NOT_ROUNDED
    rounded = np.empty(matrix.shape, np.float32)
    kernels.round_cells(matrix.ravel().view(np.int64), rounded.ravel())
    return rounded


def logit_link(n_classes: int) -> Floats:
    """A plain softmax: a slope of 1, no floor, and equal priors."""
    return np.array([1.0, 0.0, *[1.0] * n_classes])


def gives_logits(link: Floats) -> bool:
    """Whether the classes' leaves hold logits, as boosted ones do, and not shares."""
    return len(link) > PRIORS and not link[FLOOR]
