"""Score rows by the trees that never drew them. A *loss* is 1 for a wrong class, or a squared error."""

from typing import Any, NamedTuple

import numpy as np

from engine.arrays import Bytes, Floats, Int32s, Records
from engine.kernels.bits import bit_of
from engine.kernels.jit import inline, kernel
from engine.kernels.predict.compact_nodes import Predictor
from engine.kernels.predict.traverse import MOST_CURSORS, ROOM, Inputs, Preload, plan_preload, traverse
from engine.kernels.predict.votes import (
    N_MOMENTS,
    NUMBERS,
    SHARES,
    VARIANCE,
    add_vote,
    finish,
    mean_vote,
    own_vote,
    shift_votes,
)
from engine.kernels.simd import peek, poke, scratch
from engine.kernels.tree import add_shares, distribution_of, leading_class

ROWS_PER_CHUNK = MOST_CURSORS

ROW = np.dtype(
    [
        ("n_votes", np.float64),
        ("prediction", np.float64),  # a number or a class; until the last tree has voted, the trees' own
        ("loss", np.float64),  # of that prediction
        ("likelihood", np.float64),  # the probability of the row's own class
        ("variance", np.float64),  # among the votes, summed over the classes' shares
        ("squared_error", np.float64),  # of the answer, summed likewise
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


class Found(NamedTuple):
    rows: Int32s
    places: Int32s
    origins: Int32s


@inline
def find_left_out_leaves(
    predictor: Predictor, inputs: Inputs, tree: int, bits: Bytes, first: int, found: Found, preload: Preload
) -> tuple[int, Preload]:
    """List and count the rows of the chunk from `first` on that the tree left out, with their leaves."""
    (n_rows, n_features), n_found = inputs.exact.shape, 0
    for row in range(first, min(first + ROWS_PER_CHUNK, n_rows)):
        poke(found.rows, n_found, row)
        n_found += bit_of(bits, row)
    for at in range(n_found):
        found.places[at], found.origins[at] = predictor.roots[tree], (found.rows[at] - first) * n_features
    return n_found, traverse(predictor, inputs, first, found.places[:n_found], found.origins, preload)


@inline
def new_found() -> Found:
    return Found(scratch(ROOM, np.int32(0)), scratch(ROOM, np.int32(0)), scratch(ROOM, np.int32(0)))


@kernel
def score_out_of_bag(
    predictor: Predictor,
    inputs: Inputs,
    targets: Floats,
    shifts: Floats,
    left_out: Bytes,
    totals: Floats,
    own_totals: Floats,
    rows: Records,
    chunks: Records,
) -> None:
    """Fill the last four, which start as zeros. `chunks` are chunks x trees.

    `totals` end as the classes' shares. `own_totals` are the same array, unless classes were smoothed;
    or empty, if the trees have no votes of their own. `shifts` are added to the rows' mean votes, and have
    a column for each of those, or none.
    """
    roots, n_trees, found = predictor.roots, len(predictor.roots) - 1, new_found()
    for tree in range(n_trees):
        preload = plan_preload(roots[tree + 1], roots[min(tree + 2, n_trees)], len(rows) // 3)
        for first in range(0, len(rows), ROWS_PER_CHUNK):
            n_found, preload = find_left_out_leaves(
                predictor, inputs, tree, left_out[tree], first, found, preload
            )
            own_loss = n_new_rows = change = 0.0
            for at in range(n_found):
                row, place = found.rows[at], found.places[at]
                record, before, target = rows[np.uint32(row)], rows[np.uint32(row)].loss, peek(targets, row)
                if predictor.vote != SHARES:
                    add_vote(
                        predictor.vote, peek(predictor.compact_nodes, place), 1.0, predictor, totals, row
                    )
                if predictor.vote == NUMBERS:
                    shift = peek(shifts, row) if shifts.shape[1] else 0.0
                    record.loss = (mean_vote(totals, row * N_MOMENTS) + shift - target) ** 2
                    own_loss += (own_vote(predictor, place) - target) ** 2
                elif len(own_totals):
                    vote, origin = own_vote(predictor, place), row * totals.shape[1]
                    own_loss += _vote_class(vote, predictor.distributions, target, record, own_totals, origin)
                change, n_new_rows = change + (record.loss - before), n_new_rows + (record.n_votes == 0)
                record.n_votes += 1
            chunk = chunks[first // ROWS_PER_CHUNK, tree]
            chunk.n_rows, chunk.loss = n_found, own_loss
            chunk.n_new_rows, chunk.forest_loss_change = n_new_rows, change
    for row in range(len(rows) - 1, -1, -1):
        if rows[row].n_votes:
            shift_votes(predictor.vote, shifts[row], rows[row].n_votes, totals, row)
            _finish_row(predictor, targets[row], totals, own_totals, row, rows[row])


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
def _finish_row(
    predictor: Predictor, target: float, totals: Floats, own_totals: Floats, row: int, record: Any
) -> None:
    if predictor.vote == NUMBERS:
        record.prediction = finish(NUMBERS, record.n_votes, predictor.link, totals, row)
        record.loss = record.squared_error = (record.prediction - target) ** 2
        record.variance = totals[row, VARIANCE]
        return
    if len(own_totals):
        record.variance = (
            record.variance / record.n_votes - _sum_of_squares(own_totals[row]) / record.n_votes**2
        )
    record.prediction = finish(predictor.vote, record.n_votes, predictor.link, totals, row)
    record.loss, record.likelihood = record.prediction != target, totals[row, int(target)]
    record.squared_error = 1 - 2 * record.likelihood + _sum_of_squares(totals[row])


@inline
def _sum_of_squares(values: Floats) -> float:
    squares = 0.0
    for value in values:
        squares += value * value
    return squares
