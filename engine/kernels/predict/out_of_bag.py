"""Score rows by the trees that never drew them. A *loss* is 1 for a wrong class, or a squared error."""

from typing import Any

import numpy as np

from engine.arrays import Bytes, Floats, Records
from engine.kernels.bits import bit_of
from engine.kernels.jit import inline, kernel
from engine.kernels.predict.aggregate import add_number, mean_vote, variance_of
from engine.kernels.predict.compact_nodes import Predictor
from engine.kernels.predict.traverse import MOST_CURSORS, ROOM, Inputs, plan_preload, traverse
from engine.kernels.simd import peek, poke, scratch
from engine.kernels.tree import add_shares, distribution_of, leading_class

ROWS_PER_CHUNK = MOST_CURSORS

ROW = np.dtype(
    [
        ("n_votes", np.float64),
        ("prediction", np.float64),  # the mean vote, or the leading class
        ("loss", np.float64),  # of that prediction
        ("tree_losses", np.float64),  # the sum of the single trees' losses
        ("variance", np.float64),  # among the votes, summed over the classes' shares
        ("squared_error", np.float64),  # of the mean vote, summed likewise
    ]
)
# What one tree did on one chunk of rows. Chunks are fixed, so that sums do not depend on the threads.
TREE = np.dtype(
    [
        ("n_rows", np.float64),
        ("loss", np.float64),
        ("n_new_rows", np.float64),  # that no earlier tree left out
        ("forest_loss_change", np.float64),
    ]
)


@kernel
def score_out_of_bag(
    predictor: Predictor,
    inputs: Inputs,
    targets: Floats,
    left_out: Bytes,
    is_regression: bool,
    totals: Floats,
    rows: Records,
    chunks: Records,
) -> None:
    """Fill `rows` and `chunks` (chunks x trees). They and `totals` start as zeros."""
    (n_rows, n_features), width, n_trees = inputs.exact.shape, totals.shape[1], len(predictor.roots) - 1
    places, origins, ids = scratch(ROOM, np.int32(0)), scratch(ROOM, np.int32(0)), scratch(ROOM, np.int32(0))
    for tree in range(n_trees):
        preload = plan_preload(
            predictor.roots[tree + 1], predictor.roots[min(tree + 2, n_trees)], n_rows // 3
        )
        bits = left_out[tree]
        for first in range(0, n_rows, ROWS_PER_CHUNK):
            n_cursors = 0
            for row in range(first, min(first + ROWS_PER_CHUNK, n_rows)):
                poke(ids, n_cursors, row)
                n_cursors += bit_of(bits, row)
            for cursor in range(n_cursors):
                places[cursor], origins[cursor] = predictor.roots[tree], (ids[cursor] - first) * n_features
            preload = traverse(predictor, inputs, first, places[:n_cursors], origins, preload)

            own_loss = n_new_rows = change = 0.0
            for cursor in range(n_cursors):
                row, vote = ids[cursor], peek(predictor.compact_nodes, places[cursor])
                record, before = rows[np.uint32(row)], rows[np.uint32(row)].loss
                if is_regression:
                    loss = _vote_number(vote, peek(targets, row), record, totals, row * width)
                else:
                    loss = _vote_class(
                        vote, predictor.distributions, peek(targets, row), record, totals, row * width
                    )
                own_loss, change = own_loss + loss, change + (record.loss - before)
                n_new_rows += record.n_votes == 0
                record.n_votes += 1
                record.tree_losses += loss
            chunk = chunks[first // ROWS_PER_CHUNK, tree]
            chunk.n_rows, chunk.loss = n_cursors, own_loss
            chunk.n_new_rows, chunk.forest_loss_change = n_new_rows, change
    for row in range(n_rows):
        if is_regression:
            rows[row].variance, rows[row].squared_error = variance_of(totals[row]), rows[row].loss
        else:
            _finish_classes(totals[row], int(targets[row]), rows[row])


@inline
def _vote_number(vote: float, target: float, record: Any, totals: Floats, origin: int) -> float:
    add_number(vote, totals, origin)
    record.prediction = mean_vote(totals, origin)
    record.loss = (record.prediction - target) ** 2
    return (vote - target) ** 2


@inline
def _vote_class(
    vote: float, distributions: Floats, target: float, record: Any, totals: Floats, origin: int
) -> float:
    add_shares(vote, distributions, 1.0, totals, origin)
    leader = int(record.prediction)
    # `variance` holds the sum of squared shares until the last tree has voted.
    if vote >= 0:
        leader = _ahead(leader, int(vote), totals, origin)
        record.variance += 1.0
    else:
        first, stop, weight = distribution_of(vote, distributions)
        for at in range(first, stop, 2):
            leader = _ahead(leader, int(distributions[at]), totals, origin)
            record.variance += (distributions[at + 1] / weight) ** 2
    record.prediction, record.loss = leader, leader != target
    return 1.0 if leading_class(vote, distributions) != target else 0.0


@inline
def _ahead(leader: int, rival: int, totals: Floats, origin: int) -> int:
    lead = peek(totals, origin + leader) - peek(totals, origin + rival)
    return int(leader + (rival - leader) * ((lead < 0) | ((lead == 0) & (rival < leader))))


@inline
def _finish_classes(totals: Floats, target: int, record: Any) -> None:
    squared_shares = 0.0
    for votes in totals:
        squared_shares += votes * votes
    squared_shares /= record.n_votes**2
    record.variance = record.variance / record.n_votes - squared_shares
    record.squared_error = 1 - 2 * totals[target] / record.n_votes + squared_shares
