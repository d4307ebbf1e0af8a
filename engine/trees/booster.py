"""Add some rounds of trees to one bag of a boosted model."""

from typing import NamedTuple

import numpy as np

from engine.arrays import Floats, for_kernels
from engine.cancellation import Cancellation
from engine.kernels import boosting as kernels
from engine.kernels.boosting import Bag
from engine.kernels.grow.grower import TreeBuffer
from engine.kernels.grow.workspace import Plan, Ranked, Workspace
from engine.kernels.predict.traverse import Inputs
from engine.kernels.simd import WIDTH
from engine.kernels.tree import LEAF, Trees
from engine.trees.grower import Batch, Grower, batch_of
from engine.trees.predictor import round_cells

_TRAVERSALS_PER_ROW = 4  # at least, in one task


class Rounds(NamedTuple):
    """A task for a thread or a cluster's worker, which carries all that changes from one to the next."""

    indexes: range  # of the trees, which their random numbers follow from
    bag: Bag
    plan: Plan


class Boosted(NamedTuple):
    batch: Batch  # its leaves' own values are of no use
    leaf_values: Floats  # leaves x outputs
    scores: Floats  # the bag's, with these trees added


class Booster:
    def __init__(self, matrix: Floats, table: Ranked, plan: Plan) -> None:
        # The kernel passes over every row, with weight or without, and needs room for them all.
        self._grower = Grower(matrix, table._replace(rows=np.arange(len(matrix), dtype=np.int32)), plan)
        self._rounded = round_cells(matrix, _TRAVERSALS_PER_ROW)

    def grow(self, rounds: Rounds, cancel: Cancellation) -> Boosted:
        (indexes, bag, plan), rooms = rounds, []
        scores, inputs = np.empty_like(bag.scores), Inputs(for_kernels(self._grower.matrix), self._rounded)

        def fill(work: Workspace, buffer: TreeBuffer) -> int:
            scores[:] = bag.scores
            rooms.append(_new_room(scores.shape, len(buffer.trees.nodes), len(indexes)))
            own = bag._replace(scores=scores)
            return kernels.boost_trees(
                indexes.start, own, inputs, self._grower.table, plan, work, buffer, rooms[-1], cancel.flag
            )

        trees, _, gains = batch_of(self._grower.fill_buffer(fill, len(indexes), plan.max_depth, cancel))
        leaves, room = np.flatnonzero(trees.nodes["kind"] == LEAF), rooms[-1]
        # Copies, which let the buffer go.
        kept = Trees(
            trees.nodes.copy(), trees.roots, room.node_weights[leaves], trees.sets.copy(), np.empty(0)
        )
        return Boosted(
            Batch(kept, np.empty((len(indexes), 0), np.uint8), gains.copy()), room.values[leaves], scores
        )


def _new_room(shape: tuple[int, ...], n_nodes: int, n_trees: int) -> kernels.BoostingRoom:
    n_rows, n_outputs = shape
    return kernels.BoostingRoom(
        answers=np.empty(shape),
        residuals=np.empty(n_rows),
        hessians=np.empty(n_rows),
        contrast=np.zeros(n_outputs),
        leaves=np.empty(n_rows + WIDTH, np.int32),
        sums=np.empty((n_nodes // n_trees, n_outputs, 2)),
        bounds=np.empty((n_nodes // n_trees, 2)),
        compact_nodes=np.empty(n_nodes),
        values=np.empty((n_nodes, n_outputs)),
        node_weights=np.empty(n_nodes),
    )
