"""Share each prediction out among the columns, by TreeSHAP."""

from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from engine.arrays import Floats, Int64s, aligned_arrays
from engine.cancellation import check_cancelled
from engine.errors import LimitError
from engine.kernels.predict import shap as kernels
from engine.kernels.predict.compact_nodes import Predictor
from engine.kernels.predict.shap import STEP, Lanes, Path, Quadrature, WeighedTrees
from engine.kernels.predict.votes import SCORE
from engine.kernels.simd import WIDTH
from engine.kernels.tree import Trees
from engine.parallel import all_cores, map_blocks, map_in_order
from engine.trees.cutting import outline_of

_MOST_COLUMNS_ON_A_PATH = 2_048  # finding the quadrature's points takes cubic time
_NODES_PER_GROUP = 50_000
_MOST_LANES, _MOST_LANE_CELLS = 256, 2**18  # the first for the cache, the second for a wide table's memory
_MOST_VISITS = 2**30  # of lanes to nodes between checks for cancellation: about a quarter of a second
_VECTORS_PER_VISIT = 3  # as many take as long as the work that a node has for any number of lanes


class _Group(NamedTuple):
    """Neighbouring trees, whose values are summed first. The model alone decides which."""

    first: int
    stop: int
    depth: int
    n_points: int


class Explainer:
    def __init__(self, trees: Trees, predictor: Predictor, columns: Int64s, n_outputs: int) -> None:
        """`columns` has the column of each feature."""
        self._trees, self._predictor, self._columns = trees, predictor, columns
        self._n_columns = int(columns[-1]) + 1
        self._scores_second_class = predictor.vote == SCORE and n_outputs == 2
        firsts = np.unique(trees.roots[:-1] // _NODES_PER_GROUP, return_index=True)[1].tolist()
        self._groups = list(
            map_in_order(self._measure, list(pairwise([*firsts, trees.n_trees])), all_cores())
        )
        totals = np.zeros((1, n_outputs))
        kernels.add_mean_leaves(predictor, trees.leaf_weights, totals)
        means = totals[0] / trees.n_trees
        # Of the training rows, before the link.
        self.mean_votes: Floats = np.array([1 - means[0], means[0]]) if self._scores_second_class else means

    def shap_values(self, matrix: Floats, directions: Floats, threads: int | None) -> Floats:
        """The columns' contributions to each row's mean votes times that row of `directions`."""
        if self._scores_second_class:  # the first has what the second leaves
            directions = directions[:, 1:] - directions[:, :1]
        values, threads = np.zeros((len(matrix), self._n_columns)), threads or all_cores()
        # Rows are cheapest together, so the threads share out the trees unless there are plenty of rows.
        for_rows = threads if len(matrix) > threads * _MOST_LANES or len(self._groups) == 1 else 1

        def explain_block(rows: slice) -> None:
            def explain_group(group: _Group) -> Floats:
                return self._sum_over(group, matrix[rows], directions[rows])

            for sums in map_in_order(explain_group, self._groups, threads // for_rows):
                values[rows] += sums

        list(map_blocks(explain_block, len(matrix), self._n_columns, for_rows, WIDTH))
        values /= self._trees.n_trees
        return values

    def _measure(self, bounds: tuple[int, int]) -> _Group:
        depth = longest = 1
        for tree in map(self._trees.tree, range(*bounds)):
            outline, counts = outline_of(tree), np.zeros(len(tree.nodes), np.int64)
            kernels.count_columns_on_paths(tree.nodes, outline, self._columns, counts)
            depth, longest = max(depth, int(outline.depths.max())), max(longest, int(counts.max()))
        if longest > _MOST_COLUMNS_ON_A_PATH:
            raise LimitError(
                f"'explain' takes trees with up to {_MOST_COLUMNS_ON_A_PATH:,} columns on a path."
            )
        return _Group(*bounds, depth, -(-longest // 2))  # n points are exact for 2n columns

    def _sum_over(self, group: _Group, matrix: Floats, directions: Floats) -> Floats:
        trees, n_depths = self._weigh(group), group.depth + 1
        heights = [matrix.shape[1], directions.shape[1], self._n_columns, n_depths, n_depths, n_depths]
        affordable = min(_MOST_LANES, _MOST_LANE_CELLS // sum(heights), _MOST_VISITS // len(trees.weights))
        at_once = _choose_points_at_once(group.n_points, len(matrix))
        n_lanes = WIDTH * max(1, min(affordable // WIDTH, -(-len(matrix) * at_once // WIDTH)))
        *for_lanes, knowns, gains = aligned_arrays(
            [height * n_lanes for height in heights] + [n_depths * WIDTH] * 2, np.float64
        )
        path = Path(np.empty(n_depths, STEP), knowns, gains, np.zeros(self._n_columns, np.int64))
        lanes, values, n_rows = (
            Lanes(*for_lanes),
            np.zeros((len(matrix), self._n_columns)),
            n_lanes // at_once,
        )
        for first in range(0, len(matrix), n_rows):
            rows = slice(first, first + n_rows)
            for rule in _split_rule(group.n_points, at_once):
                check_cancelled()
                kernels.add_shapley_values(
                    trees, matrix[rows], directions[rows], rule, path, lanes, values[rows]
                )
        return values

    def _weigh(self, group: _Group) -> WeighedTrees:
        own, first = self._trees.between(group.first, group.stop), self._trees.roots[group.first]
        weights, compact_nodes = np.zeros(len(own.nodes) + 2), self._predictor.compact_nodes[first:]
        kernels.weigh_nodes(own.nodes, own.leaf_weights, weights)
        predictor = self._predictor._replace(nodes=own.nodes, compact_nodes=compact_nodes, roots=own.roots)
        return WeighedTrees(predictor, weights, self._columns)


def _choose_points_at_once(n_points: int, n_rows: int) -> int:
    """Few rows fill the lanes with their points; many take one at a time, which wastes none."""

    def cost(at_once: int) -> int:
        n_vectors = -(-min(n_rows, _MOST_LANES) * at_once // WIDTH)
        return -(-n_points // at_once) * (_VECTORS_PER_VISIT + n_vectors)

    return 1 if n_rows >= _MOST_LANES // 2 else min((1, 2, 4, 8, WIDTH), key=cost)


@cache
def _split_rule(n_points: int, at_once: int) -> list[Quadrature]:
    """Points of no weight fill up the last part."""
    rule, spare = gauss_legendre(n_points), (0, -n_points % at_once)
    points, weights = np.pad(rule.points, spare, "edge"), np.pad(rule.weights, spare)
    return list(map(Quadrature, points.reshape(-1, at_once), weights.reshape(-1, at_once), strict=True))


@cache
def gauss_legendre(n_points: int) -> Quadrature:
    """For integrals from 0 to 1."""
    points, weights = np.polynomial.legendre.leggauss(n_points)
    return Quadrature((points + 1) / 2, weights / 2)
