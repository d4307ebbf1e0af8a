"""Grow a batch of trees."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Bytes, Floats
from engine.cancellation import Cancellation
from engine.kernels.grow import grower as kernels
from engine.kernels.grow.workspace import Plan, Ranked, Workspace, new_workspace
from engine.kernels.tree import NODE, Trees


class Batch(NamedTuple):
    trees: Trees
    left_out: Bytes  # trees x a bit for each row
    gains: Floats  # for each node; 0 in a leaf


@dataclass
class Grower:
    """All that a thread or a cluster's worker needs in order to grow any tree of one forest."""

    matrix: NDArray[Any]
    table: Ranked
    plan: Plan
    # For a tree's index, how often each of `table.rows` counts; in place of the plain bootstrap.
    draw: Callable[[int], Floats] | None = None
    idle_workspaces: list[Workspace] = field(default_factory=list)
    set_words_per_leaf: int = 1

    def grow(self, indexes: range, cancel: Cancellation) -> Batch:
        draws = np.array([self.draw(index) if self.draw else () for index in indexes], np.float64)

        def fill(work: Workspace, buffer: kernels.TreeBuffer) -> int:
            return kernels.grow_trees(indexes.start, draws, self.table, self.plan, work, buffer, cancel.flag)

        buffer = self.fill_buffer(fill, len(indexes), self.plan.max_depth, cancel)
        kernels.set_thresholds(buffer.gaps[: buffer.used[kernels.N_GAPS]], self.matrix, buffer.trees.nodes)
        return batch_of(buffer)

    def fill_buffer(
        self,
        fill: Callable[[Workspace, kernels.TreeBuffer], int],
        n_trees: int,
        depth: int,
        cancel: Cancellation,
    ) -> kernels.TreeBuffer:
        """Call `fill` until its buffer has had room for the trees' sets."""
        try:
            work = self.idle_workspaces.pop()
        except IndexError:
            work = new_workspace(self.table)
        while (outcome := fill(work, buffer := self._new_buffer(n_trees, depth))) == kernels.SETS_FULL:
            self.set_words_per_leaf *= 4
        if outcome == kernels.CANCELLED:
            cancel.check()
        self.idle_workspaces.append(work)
        return buffer

    def _new_buffer(self, n_trees: int, depth: int) -> kernels.TreeBuffer:
        # Room that is never written to costs no memory.
        n_leaves = n_trees * min(len(self.table.rows), 2 ** min(depth, 31))
        n_categories = int(self.table.features["n_categories"].max())
        n_words = n_categories + 4 * n_leaves * self.set_words_per_leaf * (n_categories > 0)
        trees = Trees(
            nodes=np.empty(2 * n_leaves, NODE),
            roots=np.zeros(n_trees + 1, np.int64),
            leaf_weights=np.empty(n_leaves + 1),
            sets=np.empty(n_words, np.int32),
            distributions=np.empty(3 * n_trees * len(self.table.rows) if self.table.n_classes else 0),
        )
        left_out = np.zeros((n_trees, -(-len(self.table.targets) // 8)), np.uint8)
        return kernels.TreeBuffer(
            trees, np.zeros(4, np.int64), left_out, np.empty(2 * n_leaves), np.empty(n_leaves, kernels.GAP)
        )


def batch_of(buffer: kernels.TreeBuffer) -> Batch:
    trees, (n_leaves, n_words, n_entries, _) = buffer.trees, buffer.used.tolist()
    parts = trees.leaf_weights[:n_leaves], trees.sets[:n_words], trees.distributions[:n_entries]
    n_nodes = trees.roots[-1]
    return Batch(Trees(trees.nodes[:n_nodes], trees.roots, *parts), buffer.left_out, buffer.gains[:n_nodes])
