"""Add up the trees' votes for rows. Each row's votes are added in the trees' order, whatever the batch."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.kernels.compiler import kernel, step, subroutine
from engine.kernels.lanes import WIDTH, add_to, peek, poke, positions, repeat, scratch, store
from engine.kernels.sifting import TILE_CELLS, TILE_ROWS, are_small, fill_tile, sift
from engine.kernels.trees import Floats, Int32s, Int64s, Records, add_shares, leading_class
from engine.kernels.walk import MOST_WALKERS, ROOM, Preload, plan_preload, walk

NUMBERS, SHARES, LEADERS = range(3)  # what a tree's vote is
# A row's tally of numbers. Sums are of distances from the first vote, so trees that agree give it exactly.
N_VOTES, FIRST_VOTE, SUM, SUM_OF_SQUARES, NUMBERS_TALLY_SIZE = range(5)
VARIANCE = SUM_OF_SQUARES  # takes its place once all have voted
_TIE = 1 - 1e-12  # sums of the same shares in another order can differ this much


class Count(NamedTuple):
    """How to count the votes, and where."""

    mixtures: Floats
    vote: int
    tree_weights: Floats
    tallies: Floats  # rows x classes, or rows x NUMBERS_TALLY_SIZE


@kernel
def tally_votes(
    nodes: Records,
    roots: Int64s,
    sets: Int32s,
    mixtures: Floats,
    vote: int,
    tree_weights: Floats,
    matrix: Floats,
    tallies: Floats,
    outcomes: NDArray[Any],
) -> None:
    """Fill `tallies`, and set each row's outcome: its mean vote, or the index of its winning class.

    The trees come as plain arrays, since numba takes longer over a tuple than over one row's walk.
    """
    tallies.fill(0.0)
    count = Count(mixtures, vote, tree_weights, tallies)
    if len(matrix) < WIDTH:
        _tally_row_by_row(nodes, roots, sets, matrix, count)
    elif len(sets) == 0 and are_small(roots, matrix.shape[1]):
        _tally_small_trees(nodes, roots, matrix, count)
    else:
        _tally_tree_by_tree(nodes, roots, sets, matrix, count)
    for row in range(len(matrix)):
        if vote == NUMBERS:
            outcomes[row], tallies[row, VARIANCE] = mean_vote(tallies[row], 0), variance_of(tallies[row])
        else:
            outcomes[row] = _settle(tallies[row])


@subroutine
def _tally_row_by_row(nodes: Records, roots: Int64s, sets: Int32s, matrix: Floats, count: Count) -> None:
    places, origins = scratch(ROOM, np.int32(0)), scratch(ROOM, np.int32(0))
    for row in range(len(matrix)):
        for first_tree in range(0, len(roots) - 1, MOST_WALKERS):
            n_trees = min(MOST_WALKERS, len(roots) - 1 - first_tree)
            for walker in range(n_trees):
                places[walker], origins[walker] = peek(roots, first_tree + walker), 0
            walk(nodes, sets, matrix[row], places[:n_trees], origins, Preload(0, 0, 0))
            for walker in range(n_trees):
                weight = peek(count.tree_weights, first_tree + walker)
                _count(nodes[np.uint32(places[walker])].value, weight, row * count.tallies.shape[1], count)


@subroutine
def _tally_tree_by_tree(nodes: Records, roots: Int64s, sets: Int32s, matrix: Floats, count: Count) -> None:
    (n_rows, n_features), n_trees = matrix.shape, len(roots) - 1
    places, origins = scratch(ROOM, np.int32(0)), scratch(ROOM, np.int32(0))
    trees_at_once = max(1, MOST_WALKERS // n_rows)
    for first_tree in range(0, n_trees, trees_at_once):
        stop_tree = min(first_tree + trees_at_once, n_trees)
        next_stop = roots[min(stop_tree + trees_at_once, n_trees)]
        preload = plan_preload(roots[stop_tree], next_stop, n_rows * trees_at_once)
        for first_row in range(0, n_rows, MOST_WALKERS):
            size = min(MOST_WALKERS, n_rows - first_row)
            n_walkers = _line_up(roots[first_tree:stop_tree], size, n_features, places, origins)
            preload = walk(nodes, sets, matrix[first_row], places[:n_walkers], origins, preload)
            for tree in range(first_tree, stop_tree):
                _count_rows(nodes, places[(tree - first_tree) * size :][:size], tree, first_row, count)


@step
def _line_up(roots: Int64s, n_rows: int, n_features: int, places: Int32s, origins: Int32s) -> int:
    for tree in range(len(roots)):
        for at in range(0, n_rows, WIDTH):
            store(places, tree * n_rows + at, repeat(np.int32(roots[tree])))
            store(origins, tree * n_rows + at, (positions() + at) * n_features)
    return len(roots) * n_rows


@subroutine
def _tally_small_trees(nodes: Records, roots: Int64s, matrix: Floats, count: Count) -> None:
    tile, leaves = scratch(TILE_CELLS, 0.0), scratch(TILE_ROWS, np.int32(0))
    for first_row in range(0, len(matrix), TILE_ROWS):
        rows = matrix[first_row : first_row + TILE_ROWS]
        fill_tile(rows, tile)
        for tree in range(len(roots) - 1):
            sift(nodes, roots[tree], roots[tree + 1], tile, leaves)
            _count_rows(nodes, leaves[: len(rows)], tree, first_row, count)


@step
def _count_rows(nodes: Records, leaves: Int32s, tree: int, first_row: int, count: Count) -> None:
    weight, width = peek(count.tree_weights, tree), count.tallies.shape[1]
    for row in range(len(leaves)):
        _count(nodes[np.uint32(leaves[row])].value, weight, (first_row + row) * width, count)


@step
def _count(leaf_value: float, weight: float, origin: int, count: Count) -> None:
    if count.vote == NUMBERS:
        add_number(leaf_value, count.tallies, origin)
    elif leaf_value >= 0 or count.vote == SHARES:
        add_shares(leaf_value, count.mixtures, weight, count.tallies, origin)
    else:
        add_to(count.tallies, origin + leading_class(leaf_value, count.mixtures), weight)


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
def settle_votes(tallies: Floats, winners: Int64s) -> None:
    """What `tally_votes` does last, for tallies that were made elsewhere."""
    for row in range(len(tallies)):
        winners[row] = _settle(tallies[row])
