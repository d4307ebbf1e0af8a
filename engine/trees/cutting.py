"""One tree's nodes as a whole: their weights, what each would predict as a leaf, and cutting some off."""

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Floats, Int32s, Int64s
from engine.kernels import subtrees as kernels
from engine.kernels.subtrees import AsLeaves, Outline
from engine.kernels.tree import LIST_SET, NODE, Trees


def outline_of(tree: Trees) -> Outline:
    size = len(tree.nodes)
    outline = Outline(np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size))
    kernels.outline_tree(tree, outline)
    return outline


def right_categories(sets: Int32s, first: int, kind: int, n_categories: int) -> Int64s:
    """The codes that a split sends right, in order. Its set starts at `first`."""
    if kind == LIST_SET:
        return np.sort(sets[first + 1 : first + 1 + sets[first]]).astype(np.int64)
    return np.flatnonzero(np.unpackbits(sets[first:].view(np.uint8), count=n_categories, bitorder="little"))


class Subtrees:
    def __init__(self, tree: Trees, n_classes: int, n_categories: Int32s) -> None:
        self.tree, self.n_classes, self._n_categories = tree, n_classes, n_categories
        self.outline, self.is_split = outline_of(tree), tree.nodes["offset"] > 0
        self.as_leaves = AsLeaves(*np.zeros((3, len(tree.nodes))))
        if n_classes:
            stack = np.empty((self.outline.depths.max() + 2, n_classes))
            kernels.classes_as_leaves(tree, self.outline, stack, self.as_leaves)
        else:
            kernels.numbers_as_leaves(tree.nodes, self.outline, self.as_leaves)

    def losses_on(self, rows: tuple[Floats, Floats, Floats]) -> Floats:
        """For a matrix, targets and weights: what each node would lose as a leaf, and the sums of squares."""
        sums = np.zeros((2, len(self.tree.nodes)))
        kernels.add_losses(self.tree, self.as_leaves.predictions, not self.n_classes, rows, sums)
        return sums

    def cut_back(self, splits: NDArray[np.bool_]) -> tuple[Trees, Int64s]:
        """The tree with a leaf wherever `splits` is false, and the old index of each of its nodes."""
        size, old = len(self.tree.nodes), self.tree
        work = kernels.Regrowth(
            weights=self.outline.weights,
            means=self.as_leaves.predictions,
            n_categories=self._n_categories,
            class_weights=np.zeros(self.n_classes),
            pending=np.empty(2 * size + 2, np.int64),
            sources=np.empty(size, np.int64),
        )
        distributions = np.empty(len(old.distributions) + 2 * size + 3 if self.n_classes else 0)
        new = old._replace(
            nodes=np.empty(size, NODE), sets=np.empty_like(old.sets), distributions=distributions
        )
        n_nodes, n_words, n_entries = kernels.cut_back(old, splits, work, new)
        nodes, sources = new.nodes[:n_nodes], work.sources[:n_nodes]
        leaf_weights = self.outline.weights[sources[nodes["offset"] == 0]]
        sets = new.sets[:n_words]
        return Trees(nodes, np.array([0, n_nodes]), leaf_weights, sets, distributions[:n_entries]), sources
