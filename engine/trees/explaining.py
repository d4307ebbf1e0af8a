"""Share each prediction out among the columns, by TreeSHAP."""

from functools import cache

import numpy as np

from engine.arrays import Floats, Int64s
from engine.cancellation import check_cancelled
from engine.errors import LimitError
from engine.kernels.predict.compact_nodes import Predictor
from engine.kernels.predict.shap import PATH_ELEMENT, Path, Quadrature, add_mean_leaves, add_shapley_values
from engine.kernels.predict.votes import SCORE
from engine.kernels.simd import WIDTH
from engine.kernels.tree import Trees
from engine.parallel import map_blocks
from engine.trees.cutting import outline_of

_MOST_COLUMNS_ON_A_PATH = 2_048  # finding the quadrature's points takes cubic time
_NODES_PER_CELL = 20  # keeps a block's pass through one tree to a tenth of a second, between checks


def shap_values(
    trees: Trees,
    predictor: Predictor,
    columns: Int64s,
    matrix: Floats,
    directions: Floats,
    threads: int | None,
) -> tuple[Floats, Floats]:
    """Each row's base and its columns' contributions, for the mean votes times that row of `directions`."""
    values, bases = np.zeros((len(matrix), columns[-1] + 1)), np.zeros(len(matrix))

    if predictor.vote == SCORE and directions.shape[1] == 2:  # the first class has what the second leaves
        directions = directions[:, 1:] - directions[:, :1]

    def explain_block(rows: slice) -> None:
        for index in range(trees.n_trees):
            check_cancelled()
            first, tree = trees.roots[index], trees.tree(index)
            own = predictor._replace(nodes=tree.nodes, compact_nodes=predictor.compact_nodes[first:])
            _add_tree(tree, own, columns, matrix[rows], directions[rows], values[rows], bases[rows])

    list(
        map_blocks(
            explain_block, len(matrix), 1 + len(trees.nodes) // trees.n_trees // _NODES_PER_CELL, threads
        )
    )
    return bases / trees.n_trees, values / trees.n_trees


def mean_votes(trees: Trees, predictor: Predictor, n_outputs: int) -> Floats:
    """Of the training rows, before the link."""
    totals = np.zeros((1, n_outputs))
    add_mean_leaves(predictor, trees.leaf_weights, totals)
    means: Floats = totals[0] / trees.n_trees
    return np.array([1 - means[0], means[0]]) if predictor.vote == SCORE and n_outputs == 2 else means


def _add_tree(
    tree: Trees,
    own: Predictor,
    columns: Int64s,
    matrix: Floats,
    directions: Floats,
    values: Floats,
    bases: Floats,
) -> None:
    outline, n_columns = outline_of(tree), values.shape[1]
    depth = int(outline.depths.max())
    products, inverse_factors, sums = np.zeros((3, (depth + 1) * WIDTH))
    elements, credits = np.zeros(depth + 1, PATH_ELEMENT), np.zeros(n_columns * WIDTH)
    path = Path(elements, products, inverse_factors, sums, np.zeros(n_columns, np.int64), credits)
    # n points are exact for a path with up to 2n distinct columns.
    longest = min(depth, n_columns)
    if longest > _MOST_COLUMNS_ON_A_PATH:
        raise LimitError(f"'explain' takes trees with up to {_MOST_COLUMNS_ON_A_PATH:,} levels or columns.")
    rule = gauss_legendre(WIDTH * max(1, -(-longest // (2 * WIDTH))))
    add_shapley_values(own, outline.weights, columns, matrix, directions, rule, path, values, bases)


@cache
def gauss_legendre(n_points: int) -> Quadrature:
    """For integrals from 0 to 1."""
    points, weights = np.polynomial.legendre.leggauss(n_points)
    return Quadrature((points + 1) / 2, weights / 2)
