"""Grow trees in batches, on threads or a cluster, and lay them end to end."""

from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Bytes, Floats
from engine.cancellation import Cancellation
from engine.kernels import assembly
from engine.kernels.grow import grower
from engine.kernels.grow.workspace import Plan, Ranked, Workspace, new_workspace
from engine.kernels.simd import WIDTH
from engine.kernels.tree import NODE, Trees
from engine.limits import check_limit
from engine.parallel import map_in_order
from engine.run import Run

_ROWS_PER_BATCH = 25_000  # enough work to hide a call's cost
_SPARE_SHARE = 1.1
_BYTES_PER_LEAF = 2 * (NODE.itemsize + 8) + 8  # two nodes with their compact nodes, and a weight
_WORKSPACE_BYTES_PER_ROW = 130
_MOST_NODES = 2**31 - 1  # a cursor's place is an int32


class Batch(NamedTuple):
    trees: Trees
    left_out: Bytes  # trees x a bit for each row
    gains: Floats  # for each node; 0 in a leaf


class Grown(NamedTuple):
    trees: Trees
    left_out: Bytes
    gains: Floats  # for each feature


@dataclass
class Grower:
    """All that a thread or a cluster's worker needs in order to grow any tree of one forest."""

    matrix: NDArray[Any]
    table: Ranked
    plan: Plan
    idle_workspaces: list[Workspace] = field(default_factory=list)
    set_words_per_row: int = 1

    def grow(self, indexes: range, cancel: Cancellation) -> Batch:
        try:
            work = self.idle_workspaces.pop()
        except IndexError:
            work = new_workspace(self.table)
        while True:
            buffer = self._new_buffer(len(indexes))
            outcome = grower.grow_trees(indexes.start, self.table, self.plan, work, buffer, cancel.flag)
            cancel.check()
            if outcome == grower.GROWN:
                break
            self.set_words_per_row *= 4
        self.idle_workspaces.append(work)
        trees, (n_leaves, n_words, n_entries, n_gaps) = buffer.trees, buffer.used.tolist()
        grower.set_thresholds(buffer.gaps[:n_gaps], self.matrix, trees.nodes)
        parts = trees.leaf_weights[:n_leaves], trees.sets[:n_words], trees.distributions[:n_entries]
        n_nodes = trees.roots[-1]
        return Batch(
            Trees(trees.nodes[:n_nodes], trees.roots, *parts), buffer.left_out, buffer.gains[:n_nodes]
        )

    def _new_buffer(self, n_trees: int) -> grower.TreeBuffer:
        # Room that is never written to costs no memory.
        n_rows, n_categories = n_trees * len(self.table.rows), int(self.table.features["n_categories"].max())
        n_words = n_categories + 4 * n_rows * self.set_words_per_row * (n_categories > 0)
        trees = Trees(
            nodes=np.empty(2 * n_rows, NODE),
            roots=np.zeros(n_trees + 1, np.int64),
            leaf_weights=np.empty(n_rows + 1),
            sets=np.empty(n_words, np.int32),
            distributions=np.empty(3 * n_rows if self.table.n_classes else 0),
        )
        left_out = np.zeros((n_trees, -(-len(self.table.targets) // 8)), np.uint8)
        return grower.TreeBuffer(
            trees, np.zeros(4, np.int64), left_out, np.empty(2 * n_rows), np.empty(n_rows, grower.GAP)
        )


def grow_batches(source: Grower, n_trees: int, run: Run) -> Generator[Batch]:
    """The trees in order. Batches depend on the table alone, so sums over them are the same everywhere."""
    size = max(1, min(_ROWS_PER_BATCH // len(source.table.rows), 25))
    batches = [range(first, min(first + size, n_trees)) for first in range(0, n_trees, size)]
    if run.scheduler is None:
        grown = map_in_order(lambda indexes: source.grow(indexes, run.cancel), batches, run.n_threads)
    else:
        from engine.trees.cluster import grow_on_cluster  # needs the `cluster` extra

        grown = grow_on_cluster(source, batches, run)
    with closing(grown):  # or an error's traceback would keep the other threads or machines at work
        for indexes, batch in zip(batches, grown, strict=True):
            run.report(indexes.stop / n_trees)
            yield batch


class _GrowingArray:
    """An array that is extended at its end, and seldom moves."""

    def __init__(self, dtype: Any) -> None:
        self._array, self.size = np.empty(0, dtype), 0

    def extend(self, size: int, share_done: float) -> NDArray[Any]:
        """The new entries, unset. `share_done` of the whole will then be there."""
        first, self.size = self.size, self.size + size
        if self.size > len(self._array):
            larger = np.empty(int(self.size / share_done * _SPARE_SHARE), self._array.dtype)
            larger[:first], self._array = self._array[:first], larger
        return self._array[first : self.size]

    @property
    def filled(self) -> NDArray[Any]:
        return self._array[: self.size]


def join_batches(
    batches: Iterable[Batch], n_trees: int, n_features: int, check: Callable[[int], None]
) -> Grown:
    """Lay the batches end to end as they come, telling `check` how many leaves to expect in all."""
    nodes, leaf_weights, sets, distributions = map(_GrowingArray, (NODE, np.float64, np.int32, np.float64))
    roots, left_out, gains = [0], [], np.zeros((assembly.GAIN_ROWS, n_features))
    for batch in batches:
        trees = batch.trees
        roots.extend((trees.roots[1:] + nodes.size).tolist())
        share_done = (len(roots) - 1) / n_trees
        check(int(roots[-1] / share_done / 2))
        assembly.copy_nodes(
            trees.nodes, nodes.extend(len(trees.nodes), share_done), sets.size, distributions.size
        )
        for array, part in (
            (leaf_weights, trees.leaf_weights),
            (sets, trees.sets),
            (distributions, trees.distributions),
        ):
            array.extend(len(part), share_done)[:] = part
        assembly.add_gains(trees.nodes, batch.gains, gains)
        left_out.append(batch.left_out)
    forest = Trees(
        nodes.filled,
        np.array(roots),
        leaf_weights.filled,
        with_spare_words(sets.filled),
        distributions.filled,
    )
    return Grown(forest, np.concatenate(left_out), gains.sum(axis=0))


def with_spare_words(sets: NDArray[Any]) -> NDArray[np.int32]:
    return np.concatenate([sets, np.zeros(WIDTH, np.int32)], dtype=np.int32)[: len(sets)]


def check_memory(shape: tuple[int, ...], run: Run, n_leaves: int) -> None:
    """Refuse a run whose table, ranks, workspaces and trees would not fit within the limit."""
    n_rows, n_features = shape
    table_bytes = n_rows * (n_features * 16 + _WORKSPACE_BYTES_PER_ROW * run.n_threads)
    limits = run.limits.model_copy()
    limits.max_training_bytes = min(limits.max_training_bytes, _MOST_NODES * NODE.itemsize)
    what = "bytes of memory (fewer trees, or a larger 'min_samples_leaf', would need less)"
    check_limit(limits, "max_training_bytes", table_bytes + n_leaves * _BYTES_PER_LEAF, what)
