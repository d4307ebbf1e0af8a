"""Score rows by the trees that never drew them. A *loss* is 1 for a wrong class, or a squared error."""

from typing import Any

import numpy as np

from engine.kernels.compiler import kernel, step
from engine.kernels.lanes import peek, poke, scratch
from engine.kernels.signposts import Paths
from engine.kernels.tally import add_number, mean_vote, variance_of
from engine.kernels.trees import Bytes, Floats, Records, add_shares, leading_class, mixture_of
from engine.kernels.walk import MOST_WALKERS, ROOM, Cells, plan_preload, walk

ROWS_PER_CHUNK = MOST_WALKERS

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
    paths: Paths,
    cells: Cells,
    targets: Floats,
    left_out: Bytes,
    is_regression: bool,
    tallies: Floats,
    rows: Records,
    chunks: Records,
) -> None:
    """Fill `rows` and `chunks` (chunks x trees). They and `tallies` start as zeros."""
    (n_rows, n_features), width, n_trees = cells.exact.shape, tallies.shape[1], len(paths.roots) - 1
    places, origins, ids = scratch(ROOM, np.int32(0)), scratch(ROOM, np.int32(0)), scratch(ROOM, np.int32(0))
    for tree in range(n_trees):
        preload = plan_preload(paths.roots[tree + 1], paths.roots[min(tree + 2, n_trees)], n_rows // 3)
        bits = left_out[tree]
        for first in range(0, n_rows, ROWS_PER_CHUNK):
            n_walkers = 0
            for row in range(first, min(first + ROWS_PER_CHUNK, n_rows)):
                poke(ids, n_walkers, row)
                n_walkers += bit_of(bits, row)
            for walker in range(n_walkers):
                places[walker], origins[walker] = paths.roots[tree], (ids[walker] - first) * n_features
            preload = walk(paths, cells, first, places[:n_walkers], origins, preload)

            own_loss = n_new_rows = change = 0.0
            for walker in range(n_walkers):
                row, vote = ids[walker], peek(paths.signposts, places[walker])
                record, before = rows[np.uint32(row)], rows[np.uint32(row)].loss
                if is_regression:
                    loss = _vote_number(vote, peek(targets, row), record, tallies[0], row * width)
                else:
                    loss = _vote_class(
                        vote, paths.mixtures, peek(targets, row), record, tallies[0], row * width
                    )
                own_loss, change = own_loss + loss, change + (record.loss - before)
                n_new_rows += record.n_votes == 0
                record.n_votes += 1
                record.tree_losses += loss
            chunk = chunks[first // ROWS_PER_CHUNK, tree]
            chunk.n_rows, chunk.loss = n_walkers, own_loss
            chunk.n_new_rows, chunk.forest_loss_change = n_new_rows, change
    for row in range(n_rows):
        if is_regression:
            rows[row].variance, rows[row].squared_error = variance_of(tallies[row]), rows[row].loss
        else:
            _finish_classes(tallies[row], int(targets[row]), rows[row])


@step
def bit_of(bits: Bytes, row: int) -> int:
    return int(peek(bits, row >> 3) >> (row & 7) & 1)


@step
def _vote_number(vote: float, target: float, record: Any, tallies: Floats, origin: int) -> float:
    add_number(vote, tallies, origin)
    record.prediction = mean_vote(tallies, origin)
    record.loss = (record.prediction - target) ** 2
    return (vote - target) ** 2


@step
def _vote_class(
    vote: float, mixtures: Floats, target: float, record: Any, tallies: Floats, origin: int
) -> float:
    add_shares(vote, mixtures, 1.0, tallies, origin)
    leader = int(record.prediction)
    # `variance` holds the sum of squared shares until the last tree has voted.
    if vote >= 0:
        leader = _ahead(leader, int(vote), tallies, origin)
        record.variance += 1.0
    else:
        first, stop, weight = mixture_of(vote, mixtures)
        for at in range(first, stop, 2):
            leader = _ahead(leader, int(mixtures[at]), tallies, origin)
            record.variance += (mixtures[at + 1] / weight) ** 2
    record.prediction, record.loss = leader, leader != target
    return 1.0 if leading_class(vote, mixtures) != target else 0.0


@step
def _ahead(leader: int, rival: int, tallies: Floats, origin: int) -> int:
    lead = peek(tallies, origin + leader) - peek(tallies, origin + rival)
    return int(leader + (rival - leader) * ((lead < 0) | ((lead == 0) & (rival < leader))))


@step
def _finish_classes(tally: Floats, target: int, record: Any) -> None:
    squared_shares = 0.0
    for votes in tally:
        squared_shares += votes * votes
    squared_shares /= record.n_votes**2
    record.variance = record.variance / record.n_votes - squared_shares
    record.squared_error = 1 - 2 * tally[target] / record.n_votes + squared_shares
