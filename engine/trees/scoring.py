"""Score a forest on the rows that its trees never drew."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Bytes, Floats, Records, for_kernels
from engine.kernels.predict import out_of_bag as kernels
from engine.kernels.predict.compact_nodes import Predictor
from engine.kernels.predict.traverse import Inputs
from engine.kernels.predict.votes import N_MOMENTS, NUMBERS, SHARES
from engine.parallel import map_blocks
from engine.run import Run
from engine.trees.ordering import choose_row_order
from engine.trees.predictor import gives_logits, round_cells

_TRAVERSALS_WORTH_THREADS = 100_000


@dataclass(frozen=True)
class Scores:
    rows: Records  # kernels.ROW, for the rows that some tree left out
    covered: NDArray[np.bool_]  # which rows those are
    shares: Floats | None  # the same rows x classes; for more than two, only if they are asked for
    trees: dict[str, Floats]  # the fields of kernels.TREE, over all rows

    @property
    def records(self) -> Floats:
        """For each tree, its loss and the number of rows that it was scored on."""
        return np.column_stack([self.trees["loss"], self.trees["n_rows"]])

    @property
    def loss_by_trees(self) -> Floats:
        """The mean loss of the first 1, 2, ... trees, or NaN while they have left no row out."""
        counts, losses = (np.cumsum(self.trees[name]) for name in ("n_new_rows", "forest_loss_change"))
        return np.maximum(losses, 0) / np.where(counts > 0, counts, np.nan)


def score_out_of_bag(
    predictor: Predictor,
    left_out: Bytes,
    matrix: NDArray[Any],
    targets: Floats,
    n_classes: int,
    run: Run,
    only_shares: bool = False,
    shifts: Floats | None = None,
) -> Scores:
    """`shifts` are those of `fit_smoothing`, for every row."""
    shifts = np.empty((len(matrix), 0)) if shifts is None else shifts
    rows, width = np.zeros(len(matrix), kernels.ROW), n_classes or N_MOMENTS
    n_trees = len(left_out)
    shares = np.empty((len(matrix), n_classes if only_shares or n_classes == 2 else 0))
    if not n_classes:
        predictor = predictor._replace(vote=NUMBERS)
    has_own_votes = n_classes > 0 and not only_shares and not gives_logits(predictor.link)
    threads = run.n_threads if len(matrix) * n_trees > _TRAVERSALS_WORTH_THREADS else 1
    row_order = choose_row_order(predictor, matrix, threads)
    left_out = row_order.pick_bits(left_out, threads)

    def score_block(block: slice) -> Records:
        run.cancel.check()
        exact = for_kernels(row_order.pick(matrix, block))
        bits = left_out[:, block.start // 8 : block.stop // 8].copy()
        inputs = Inputs(exact, round_cells(exact, n_trees / 3))  # a tree leaves out a third of the rows
        chunks = np.zeros((-(-len(exact) // kernels.ROWS_PER_CHUNK), n_trees), kernels.TREE)
        totals, own_rows = np.zeros((len(exact), width)), row_order.pick(rows, block)
        own_totals = totals if predictor.vote == SHARES else np.zeros((len(exact) * has_own_votes, width))
        own_targets, own_shifts = row_order.pick(targets, block), row_order.pick(shifts, block)
        kernels.score_out_of_bag(
            predictor, inputs, own_targets, own_shifts, bits, totals, own_totals, own_rows, chunks
        )
        row_order.put_back(rows, block, own_rows)
        if shares.size:
            row_order.put(shares, block, totals)
        return chunks

    blocks = map_blocks(score_block, len(matrix), matrix.shape[1] + width, threads, kernels.ROWS_PER_CHUNK)
    chunks, covered = np.concatenate(list(blocks)), rows["n_votes"] > 0
    by_tree = {name: chunks[name].sum(axis=0) for name in kernels.TREE.names or ()}
    return Scores(
        rows if covered.all() else rows[covered], covered, shares[covered] if shares.size else None, by_tree
    )
