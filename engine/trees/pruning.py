"""Prune one tree, by reduced error (REP), pessimistic error (PEP) or cost-complexity (CCP).

A tree's *loss* is the weight of the rows that it gets wrong, or their weighted squared error.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Floats
from engine.kernels import prune as kernels
from engine.trees.cutting import Subtrees

Splits = NDArray[np.bool_]  # for each node, whether it stays a split
_NEARLY = 1 + 1e-9  # numbers that are equal on paper can differ by rounding


class PruningSet(NamedTuple):
    matrix: Floats
    targets: Floats
    weights: Floats


def reduced_error(tree: Subtrees, rows: PruningSet) -> Splits:
    splits = np.zeros(len(tree.is_split), bool)
    kernels.reduced_error(tree.outline.parents, tree.losses_on(rows)[0], splits)
    return splits


def pessimistic(tree: Subtrees) -> Splits:
    """A node is judged against its whole, unpruned subtree, so all nodes can be judged at once."""
    n_rows, own_errors = tree.outline.weights, tree.as_leaves.losses + 0.5
    subtree_errors = own_errors.copy()
    kernels.sum_over_leaves(tree.outline.parents, subtree_errors)
    standard_error = np.sqrt(np.maximum(subtree_errors * (n_rows - subtree_errors) / n_rows, 0))
    return own_errors > (subtree_errors + standard_error) * _NEARLY


class Sequence:
    """CCP's nested trees, from the largest that alpha 0 allows down to the root."""

    def __init__(self, tree: Subtrees) -> None:
        self.tree, size = tree, len(tree.is_split)
        tops, lefts, rights = np.full((3, size), kernels.NONE)
        heaps = kernels.Heaps(tops, lefts, rights, np.zeros(size))
        self._collapse_at = np.zeros(size)
        kernels.weakest_links(tree.outline.parents, tree.as_leaves.savings.copy(), heaps, self._collapse_at)
        self._collapse_at /= tree.outline.weights[0]

        splits = np.flatnonzero(tree.is_split)
        self._order = splits[self._collapse_at[splits].argsort(kind="stable")]
        ordered = np.concatenate([[0.0], self._collapse_at[self._order]])
        self._n_collapsed = np.flatnonzero(np.append(ordered[1:] > ordered[:-1] * _NEARLY, True))
        self.alphas: Floats = ordered[self._n_collapsed]
        self.n_leaves = len(splits) + 1 - self._n_collapsed

    def splits_at(self, alpha: float) -> Splits:
        return self._collapse_at > alpha * _NEARLY

    def step_at(self, alphas: Floats) -> NDArray[np.intp]:
        return self.alphas.searchsorted(alphas * _NEARLY, "right") - 1

    def losses_on(self, rows: PruningSet) -> Floats:
        """Each tree's loss, and in a second row the weighted squares of the rows' losses."""
        return np.array([self._along(by_node) for by_node in self.tree.losses_on(rows)])

    def _along(self, by_node: Floats) -> Floats:
        lefts = self._order + self.tree.tree.nodes["offset"][self._order]
        changes = by_node[self._order] - by_node[lefts] - by_node[lefts + 1]
        sums: Floats = np.cumsum(np.concatenate([[by_node[~self.tree.is_split].sum()], changes]))
        return np.maximum(sums[self._n_collapsed], 0)

    @cached_property
    def typical_alphas(self) -> Floats:
        """One within each tree's range of alphas: the geometric mean of its ends."""
        return np.append(np.sqrt(self.alphas[:-1]) * np.sqrt(self.alphas[1:]), np.inf)


def one_standard_error(losses: Floats, weight: float) -> tuple[int, float]:
    """The smallest tree within one standard error of the best, and that error.

    For losses of 0 or 1 the squares equal the losses, which makes this sqrt(E (N - E) / N).
    """
    best = losses[0].argmin()
    least, squares = losses[:, best]
    standard_error = float(np.sqrt(max(squares - min(least, 1e150) ** 2 / weight, 0)))
    return int(np.flatnonzero(losses[0] <= (least + standard_error) * _NEARLY)[-1]), standard_error
