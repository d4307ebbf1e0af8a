"""Grow a forest in batches, on threads or a cluster, and lay them end to end."""

from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Bytes, Floats
from engine.kernels import assembly
from engine.kernels.tree import NODE, Trees
from engine.limits import check_limit
from engine.parallel import map_in_order
from engine.run import Run
from engine.trees.grower import Batch, Grower
from engine.trees.smoothing import MOST_CLASSES_SMOOTHED

_ROWS_PER_BATCH = 25_000  # enough work to hide a call's cost
_SPARE_SHARE = 1.1
_BYTES_PER_LEAF = 2 * (NODE.itemsize + 8) + 8  # two nodes with their compact nodes, and a weight
_FILING_BYTES_PER_LEAF = 64  # its packed arrays, the file, and safetensors' own copy of that
_WORKSPACE_BYTES_PER_ROW = 130
_MOST_NODES = 2**31 - 1  # a cursor's place is an int32


class Grown(NamedTuple):
    trees: Trees
    left_out: Bytes
    gains: Floats  # for each feature


def workers(source: Any, run: Run) -> AbstractContextManager[Callable[[Sequence[Any]], Generator[Any]]]:
    """Gives a function that maps `source.grow` over tasks, in order, on threads or on the cluster."""
    if run.scheduler is None:
        return nullcontext(
            lambda tasks: map_in_order(lambda task: source.grow(task, run.cancel), tasks, run.n_threads)
        )
    from engine.trees.cluster import cluster_workers  # needs the `cluster` extra

    return cluster_workers(source, run)


def grow_batches(source: Grower, n_trees: int, run: Run) -> Generator[Batch]:
    """The trees in order. Batches depend on the table alone, so sums over them are the same everywhere."""
    size = max(1, min(_ROWS_PER_BATCH // len(source.table.rows), 25))
    batches = [range(first, min(first + size, n_trees)) for first in range(0, n_trees, size)]
    # Closed, or an error's traceback would keep the other threads or machines at work.
    with workers(source, run) as grow, closing(grow(batches)) as grown:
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
        sets.filled,
        distributions.filled,
    )
    return Grown(forest, np.concatenate(left_out), gains.sum(axis=0))


def check_memory(
    shape: tuple[int, ...], n_classes: int, run: Run, n_leaves: int, more_bytes: int = 0
) -> None:
    """Refuse a run whose table, ranks, workspaces, trees and file would not fit within the limit."""
    n_rows, n_features = shape
    table_bytes = n_rows * (n_features * 16 + _WORKSPACE_BYTES_PER_ROW * run.n_threads)
    leaf_bytes = (
        _BYTES_PER_LEAF + _FILING_BYTES_PER_LEAF + 8 * n_classes * (2 < n_classes <= MOST_CLASSES_SMOOTHED)
    )
    limits = run.limits.model_copy()
    limits.max_training_bytes = min(limits.max_training_bytes, _MOST_NODES * NODE.itemsize)
    what = "bytes of memory" + " (fewer trees, or a larger 'min_samples_leaf', would need less)" * (
        not more_bytes
    )
    check_limit(limits, "max_training_bytes", table_bytes + n_leaves * leaf_bytes + more_bytes, what)
