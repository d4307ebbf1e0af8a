"""Which trees are quicker by bitmaps than by traversal, for how many rows, and their program."""

import threading
from typing import NamedTuple

import numpy as np

from engine.arrays import Floats, Int32s, Int64s
from engine.kernels.predict import bitmap_trees as kernels
from engine.kernels.predict.bitmap_index import BLOCK_ROWS, CATEGORIES_PER_TEST, FEW_THRESHOLDS, Tests
from engine.kernels.predict.bitmap_trees import MOST_STEPS, PENDING, STEP, TEST, Program, Workspace
from engine.kernels.tree import BIT_SET, LIST_SET, Trees
from engine.trees.cutting import outline_of

# Measured nanoseconds. They choose between two ways to the same answer, so they need only be roughly right.
_TO_WRITE_A_SPLIT, _TO_TAKE_A_STEP, _TO_INDEX_A_TEST = 30, 2.0, 1.0
_TO_READ_A_CELL, _TO_RANK_A_CELL = 1.0, 2.0
_TO_TRAVERSE_A_LEVEL, _TO_START = 1.0, 10_000
_MOST_SPLITS, _MOST_STEPS_IN_ALL, _MOST_BITMAPS = 2**20, 2**22, 2**18  # these bound the memory
_BYTES_PER_SPLIT = 20


class Compiled(NamedTuple):
    """For the first so many trees."""

    program: Program
    tests: Tests
    n_bitmaps: int  # the most that an index can have
    most_steps: int  # in one tree


class BitmapPlan:
    """Writes the program once traversals have lost as much time as that takes, and so only if it pays."""

    def __init__(self, trees: Trees, n_categories: Int32s) -> None:
        self._trees, self._n_categories = trees, n_categories
        n_splits = np.diff(trees.roots) // 2
        saved = _mean_depths(trees, n_splits) * _TO_TRAVERSE_A_LEVEL
        gains = (BLOCK_ROWS * saved - _TO_TAKE_A_STEP * n_splits).cumsum()[n_splits.cumsum() <= _MOST_SPLITS]
        self._n_trees = int(np.append(0, gains).argmax())
        self._n_splits = int(n_splits[: self._n_trees].sum())
        self._saved_per_row = float(saved[: self._n_trees].sum()) - _TO_READ_A_CELL * len(n_categories)
        self._cost_per_block, self._lost = _TO_TAKE_A_STEP * self._n_splits, 0.0
        self._compiled: Compiled | None = None
        self._first_to_write = threading.Lock()  # never released

    @property
    def nbytes(self) -> int:
        """Roughly, once the program is written."""
        return _BYTES_PER_SPLIT * self._n_splits

    def choose(self, n_rows: int) -> Compiled | None:
        """None if these rows should traverse all the trees."""
        gain = n_rows * self._saved_per_row - -(-n_rows // BLOCK_ROWS) * self._cost_per_block - _TO_START
        if gain <= 0:
            return None
        self._lost += gain
        if self._lost > _TO_WRITE_A_SPLIT * self._n_splits and self._first_to_write.acquire(blocking=False):
            self._compiled = compiled = compile_trees(
                self._trees.between(0, self._n_trees), self._n_categories
            )
            if compiled:
                n_steps, n_tests = len(compiled.program.steps), len(compiled.tests.values)
                self._cost_per_block = _TO_TAKE_A_STEP * n_steps + _TO_INDEX_A_TEST * n_tests
                n_ranked = int((np.diff(compiled.tests.firsts)[::2] > FEW_THRESHOLDS).sum())
                self._saved_per_row -= _TO_RANK_A_CELL * n_ranked
        return self._compiled


def _mean_depths(trees: Trees, n_splits: Int64s) -> Floats:
    """The last tree shows how far all are from balanced. On sparse columns, that is many times."""
    balanced: Floats = np.log2(n_splits + 2)
    weights = outline_of(trees.tree(trees.n_trees - 1)).weights
    return balanced * max(1.0, float(weights[1:].sum() / (weights[0] or 1) / balanced[-1]))


def compile_trees(trees: Trees, n_categories: Int32s) -> Compiled | None:
    """None if their sets or their tests are too many."""
    room = _count_most_steps(trees, n_categories)
    if room > _MOST_STEPS_IN_ALL:
        return None
    n_leaves, most_nodes = (len(trees.nodes) + trees.n_trees) // 2, int(np.diff(trees.roots).max()) + 1
    by_leaf = np.zeros(n_leaves, np.uint16), np.empty(n_leaves, np.int32)
    program = Program(np.empty(room, STEP), np.empty_like(trees.roots), *by_leaf)
    by_node = np.zeros(most_nodes, np.int32), np.empty(most_nodes, PENDING)
    work = Workspace(np.empty(room, TEST), np.zeros(2 << room.bit_length(), np.int32), *by_node)
    found = work.tests[: kernels.write_program(trees, n_categories, work, program)]

    order, steps = (
        np.lexsort((found["value"], found["group"])),
        program.steps[: program.first_steps[-1]].copy(),
    )
    steps["test"] = order.argsort().astype(np.uint32).take(steps["test"])
    firsts = found["group"][order].searchsorted(np.arange(2 * len(n_categories) + 1))
    tests = Tests(firsts, found["value"][order], found["passes_if_missing"][order] > 0)
    n_bitmaps, most_steps = _count_most_bitmaps(firsts, n_categories), int(np.diff(program.first_steps).max())
    fits = n_bitmaps <= _MOST_BITMAPS and max(most_steps, most_nodes // 2) <= MOST_STEPS
    return Compiled(program._replace(steps=steps), tests, n_bitmaps, most_steps) if fits else None


def _count_most_steps(trees: Trees, n_categories: Int32s) -> int:
    n_steps = len(trees.nodes) // 2
    if len(trees.sets):
        with_bits, with_lists = (trees.nodes[trees.nodes["kind"] == kind] for kind in (BIT_SET, LIST_SET))
        n_steps += (n_categories[with_bits["feature"]] // CATEGORIES_PER_TEST).sum()
        n_steps += trees.sets[with_lists["value"].astype(np.int64)].sum()
    return int(n_steps)


def _count_most_bitmaps(firsts: Int64s, n_categories: Int32s) -> int:
    n_thresholds, n_sets = np.diff(firsts).reshape(-1, 2).T
    for_thresholds = 2 * (np.minimum(n_thresholds, BLOCK_ROWS) + 2)  # with the missing cells, and without
    for_sets = n_sets + n_categories + CATEGORIES_PER_TEST
    return int(for_thresholds[n_thresholds > 0].sum() + for_sets[n_sets > 0].sum())
