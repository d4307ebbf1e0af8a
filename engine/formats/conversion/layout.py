"""Lays another library's trees out in the form of `engine.kernels.tree`."""

import numpy as np

from engine.arrays import Flags, Floats, Int32s, Int64s, Records, Singles
from engine.formats.conversion.source import CategorySplit, SourceTree
from engine.kernels.tree import BIT_SET, LEAF, MISSING_LEFT, MISSING_RIGHT, NODE, Trees

_LEAST_WEIGHT = 1e-12  # explanations divide by a node's weight


class Layout:
    """A column's category 0 is the missing one, and the library's codes follow it."""

    def __init__(self, n_categories: Int32s) -> None:
        self.gains = np.zeros(len(n_categories))
        self._n_categories = n_categories
        self._nodes: list[Records] = []
        self._leaf_weights: list[Floats] = []
        self._outputs: list[int] = []
        self._sets: list[int] = []
        self._distributions: list[float] = []

    def add(self, tree: SourceTree) -> None:
        order, offsets = _depth_first(tree)
        nodes, is_leaf = np.zeros(len(order), NODE), offsets == 0
        splits, leaves = order[~is_leaf], order[is_leaf]
        nodes["offset"] = offsets
        nodes["feature"][~is_leaf] = tree.features[splits]
        nodes["kind"][~is_leaf] = np.where(tree.missing_left[splits], MISSING_LEFT, MISSING_RIGHT)
        nodes["value"][~is_leaf] = tree.thresholds[splits]
        nodes["value"][is_leaf] = (
            tree.values[leaves] if tree.values.ndim == 1 else self._votes(tree.values[leaves])
        )
        for place in np.flatnonzero(np.isin(order, list(tree.category_splits))):
            node = order[place]
            nodes["kind"][place], nodes["value"][place] = BIT_SET, len(self._sets)
            self._add_set(tree.category_splits[node], tree.features[node], tree.missing_left[node])
        np.add.at(self.gains, tree.features[splits], np.maximum(tree.gains[splits], 0))
        self._nodes.append(nodes)
        self._leaf_weights.append(np.maximum(tree.weights[leaves], _LEAST_WEIGHT, dtype=np.float64))
        self._outputs.append(tree.output)

    def trees(self) -> Trees:
        return Trees(
            np.concatenate(self._nodes),
            np.cumsum([0, *map(len, self._nodes)]),
            np.concatenate(self._leaf_weights),
            np.array(self._sets, np.int32),
            np.array(self._distributions, np.float64),
        )

    def scores(self, trees: Trees, n_classes: int) -> Singles:
        """Leaves x classes. A leaf's value goes to its tree's class."""
        is_leaf = trees.nodes["kind"] == LEAF
        outputs = np.repeat(self._outputs, list(map(len, self._leaf_weights)))
        scores = np.zeros((len(outputs), n_classes), np.float32)
        scores[np.arange(len(outputs)), outputs] = trees.nodes["value"][is_leaf]
        return scores

    def _votes(self, shares: Floats) -> Floats:
        values: Floats = shares.argmax(axis=1).astype(np.float64)
        for leaf in np.flatnonzero(np.count_nonzero(shares, axis=1) > 1):
            classes = np.flatnonzero(shares[leaf])
            values[leaf] = -1 - len(self._distributions)
            self._distributions += [len(classes), *np.column_stack([classes, shares[leaf, classes]]).flat]
        return values

    def _add_set(self, split: CategorySplit, feature: int, missing_left: bool) -> None:
        """The categories that do not go the way of an unseen one."""
        size = self._n_categories[feature]
        go_left: Flags = np.append(missing_left, np.isin(np.arange(size - 1), split.codes) == split.go_left)
        bits = np.pad(go_left != split.unseen_left, (0, -size % 32))
        self._sets += np.packbits(bits, bitorder="little").view("<i4").tolist()


def _depth_first(tree: SourceTree) -> tuple[Int64s, Int64s]:
    """The nodes in our order, and how far on each one's children are. An unseen category must go left."""
    left, right = tree.left.tolist(), tree.right.tolist()
    for node, split in tree.category_splits.items():
        if not split.unseen_left:
            left[node], right[node] = right[node], left[node]
    order, offsets, pending = [0], [0] * len(left), [0]
    while pending:
        place = pending.pop()
        if left[node := order[place]] >= 0:
            offsets[place] = len(order) - place
            pending += len(order) + 1, len(order)
            order += left[node], right[node]
    return np.array(order), np.array(offsets[: len(order)])
