"""Share each prediction out among the columns, by TreeSHAP."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Floats, Int64s
from engine.data import Schema
from engine.errors import LimitError
from engine.kernels.predict.shap import PATH_ELEMENT, Path, Quadrature, add_shapley_values
from engine.kernels.simd import WIDTH
from engine.kernels.tree import Trees
from engine.parallel import map_blocks
from engine.results import Explanation
from engine.trees.cutting import outline_of

_MOST_COLUMNS_ON_A_PATH = 2_048  # finding the quadrature's points takes cubic time


def explain(
    trees: Trees, schema: Schema, matrix: Floats, outcomes: NDArray[Any], threads: int | None
) -> list[Explanation]:
    """Explain each row's number, or the share of its predicted class."""
    labels = np.full(len(matrix), -1) if schema.target.classes is None else outcomes
    columns = np.array([feature.column for feature in schema.features])
    values = np.zeros((len(matrix), len(schema.columns)))
    bases = np.zeros(len(matrix))

    def explain_block(rows: slice) -> None:
        for index in range(trees.n_trees):
            _add_tree(trees.tree(index), columns, matrix[rows], labels[rows], values[rows], bases[rows])

    list(map_blocks(explain_block, len(matrix), 1, threads))
    return [
        Explanation(base=base, contributions=dict(zip(schema.names, row, strict=True)))
        for base, row in zip((bases / trees.n_trees).tolist(), (values / trees.n_trees).tolist(), strict=True)
    ]


def _add_tree(
    tree: Trees, columns: Int64s, matrix: Floats, labels: Int64s, values: Floats, bases: Floats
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
    rule = _gauss_legendre(WIDTH * max(1, -(-longest // (2 * WIDTH))))
    add_shapley_values(tree, outline.weights, columns, matrix, labels, rule, path, values, bases)


@cache
def _gauss_legendre(n_points: int) -> Quadrature:
    """For integrals from 0 to 1."""
    points, weights = np.polynomial.legendre.leggauss(n_points)
    return Quadrature((points + 1) / 2, weights / 2)
