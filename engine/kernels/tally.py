"""Add up the trees' votes for rows. Each row's votes are added in the trees' order, whatever the batch."""

import numpy as np

from engine.kernels.compiler import kernel, step
from engine.kernels.lanes import WIDTH, add_to, peek, poke, positions, repeat, scratch, store
from engine.kernels.trees import Floats, Int32s, Int64s, Records, add_shares, leading_class
from engine.kernels.walk import MOST_WALKERS, ROOM, plan_preload, walk

NUMBERS, SHARES, LEADERS = range(3)  # what a tree's vote is
# A row's tally of numbers. Sums are of distances from the first vote, so trees that agree give it exactly.
N_VOTES, FIRST_VOTE, SUM, SUM_OF_SQUARES, NUMBERS_TALLY_SIZE = range(5)
VARIANCE = SUM_OF_SQUARES  # takes its place once all have voted
_TIE = 1 - 1e-12  # sums of the same shares in another order can differ this much


@kernel
def tally_votes(
    nodes: Records,
    roots: Int64s,
    sets: Int32s,
    mixtures: Floats,
    matrix: Floats,
    vote: int,
    tree_weights: Floats,
    tallies: Floats,
    outcomes: Floats,
) -> None:
    """Fill `tallies`, and set each row's outcome: its mean vote, or the index of its winning class.

    The trees come as plain arrays, since numba takes longer over a tuple than over one row's walk.
    """
    (n_rows, n_features), n_trees = matrix.shape, len(roots) - 1
    places, origins = scratch(ROOM, np.int32(0)), scratch(ROOM, np.int32(0))
    tallies.fill(0.0)
    trees_at_once = max(1, MOST_WALKERS // max(n_rows, 1))
    for first_tree in range(0, n_trees, trees_at_once):
        stop_tree = min(first_tree + trees_at_once, n_trees)
        next_stop = roots[min(stop_tree + trees_at_once, n_trees)]
        preload = plan_preload(roots[stop_tree], next_stop, n_rows * trees_at_once)
        for first_row in range(0, n_rows, MOST_WALKERS):
            size = min(MOST_WALKERS, n_rows - first_row)
            n_walkers = _line_up(roots[first_tree:stop_tree], size, n_features, places, origins)
            preload = walk(nodes, sets, matrix[first_row], places[:n_walkers], origins, preload)
            for tree in range(first_tree, stop_tree):
                leaves = places[(tree - first_tree) * size :][:size]
                _count(
                    nodes, mixtures, leaves, vote, tree_weights[tree], tallies[first_row], tallies.shape[1]
                )
    for row in range(n_rows):
        if vote == NUMBERS:
            outcomes[row], tallies[row, VARIANCE] = mean_vote(tallies[row], 0), variance_of(tallies[row])
        else:
            outcomes[row] = _settle(tallies[row])


@step
def _line_up(roots: Int64s, n_rows: int, n_features: int, places: Int32s, origins: Int32s) -> int:
    for tree in range(len(roots)):
        for at in range(0, n_rows, WIDTH):
            store(places, tree * n_rows + at, repeat(np.int32(roots[tree])))
            store(origins, tree * n_rows + at, (positions() + at) * n_features)
    return len(roots) * n_rows


@step
def _count(
    nodes: Records, mixtures: Floats, leaves: Int32s, vote: int, weight: float, tallies: Floats, width: int
) -> None:
    for row in range(len(leaves)):
        value = nodes[np.uint32(leaves[row])].value
        if vote == NUMBERS:
            add_number(value, tallies, row * width)
        elif vote == SHARES:
            add_shares(value, mixtures, weight, tallies, row * width)
        else:
            add_to(tallies, row * width + leading_class(value, mixtures), weight)


@step
def add_number(vote: float, tallies: Floats, origin: int) -> None:
    first = peek(tallies, origin + FIRST_VOTE) if peek(tallies, origin + N_VOTES) else vote
    poke(tallies, origin + FIRST_VOTE, first)
    add_to(tallies, origin + N_VOTES, 1.0)
    add_to(tallies, origin + SUM, vote - first)
    add_to(tallies, origin + SUM_OF_SQUARES, (vote - first) ** 2)


@step
def mean_vote(tallies: Floats, origin: int) -> float:
    return float(
        peek(tallies, origin + FIRST_VOTE) + peek(tallies, origin + SUM) / peek(tallies, origin + N_VOTES)
    )


@step
def variance_of(tally: Floats) -> float:
    return float(max(0.0, tally[SUM_OF_SQUARES] / tally[N_VOTES] - (tally[SUM] / tally[N_VOTES]) ** 2))


@step
def _settle(tally: Floats) -> int:
    """Turn a tally into shares, and give the first of the leading classes; or -1 if nobody voted."""
    whole = most = 0.0
    for votes in tally:
        whole, most = whole + votes, max(most, votes)
    if whole == 0:
        return -1
    winner = 0
    for label in range(len(tally) - 1, -1, -1):
        winner = label if tally[label] >= most * _TIE else winner
        tally[label] /= whole
    return winner


@kernel
def settle_votes(tallies: Floats, winners: Floats) -> None:
    """What `tally_votes` does last, for tallies that were made elsewhere."""
    for row in range(len(tallies)):
        winners[row] = _settle(tallies[row])
