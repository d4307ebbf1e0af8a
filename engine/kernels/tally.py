"""Add up the trees' votes for rows. Each row's votes are added in the trees' order, whatever the batch."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.kernels.compiler import kernel, step, subroutine
from engine.kernels.lanes import (
    WIDTH,
    add_at,
    add_to,
    as_integers,
    gather,
    least,
    load,
    peek,
    poke,
    positions,
    scratch,
)
from engine.kernels.sifting import TILE_CELLS, TILE_ROWS, are_small, fill_tile, sift
from engine.kernels.signposts import Paths
from engine.kernels.trees import NODE, Floats, Int32s, Int64s, Singles, add_shares, leading_class
from engine.kernels.walk import MOST_WALKERS, ROOM, Cells, Preload, plan_preload, start_walkers, walk

NUMBERS, SHARES, LEADERS = range(3)  # what a tree's vote is
# A row's tally of numbers. Sums are of distances from the first vote, so trees that agree give it exactly.
N_VOTES, FIRST_VOTE, SUM, SUM_OF_SQUARES, NUMBERS_TALLY_SIZE = range(5)
VARIANCE = SUM_OF_SQUARES  # takes its place once all have voted
_MOST_NODES_AT_ONCE, _MOST_TREES_AT_ONCE = 100_000, 8  # their signposts should fit the second-level cache
_WALKERS_IN_A_BATCH = MOST_WALKERS // 2  # leaves room in the first-level cache for their rows
_TIE = 1 - 1e-12  # sums of the same shares in another order can differ this much


class Count(NamedTuple):
    """How to count the votes, and where."""

    mixtures: Floats
    vote: int
    tree_weights: Floats
    tallies: Floats  # rows x classes, or rows x NUMBERS_TALLY_SIZE


@kernel
def tally_votes(
    node_words: Int64s,
    signposts: Floats,
    roots: Int64s,
    sets: Int32s,
    mixtures: Floats,
    vote: int,
    tree_weights: Floats,
    matrix: Floats,
    rounded: Singles,
    tallies: Floats,
    outcomes: NDArray[Any],
) -> None:
    """Fill `tallies`, and set each row's outcome: its mean vote, or the index of its winning class.

    `Paths` comes as arrays of plain numbers, since numba is slow to recognise a tuple or a record.
    """
    tallies.fill(0.0)
    paths, cells = Paths(node_words.view(NODE), signposts, roots, sets, mixtures), Cells(matrix, rounded)
    count = Count(mixtures, vote, tree_weights, tallies)
    if len(matrix) < WIDTH:
        _tally_row_by_row(paths, cells, count)
    elif len(sets) == 0 and are_small(roots, matrix.shape[1]):
        _tally_small_trees(paths, matrix, count)
    else:
        _tally_tree_by_tree(paths, cells, count)
    for row in range(len(matrix)):
        if vote == NUMBERS:
            outcomes[row], tallies[row, VARIANCE] = mean_vote(tallies[row], 0), variance_of(tallies[row])
        else:
            outcomes[row] = _settle(tallies[row])


@subroutine
def _tally_row_by_row(paths: Paths, cells: Cells, count: Count) -> None:
    places, origins, roots = scratch(ROOM, np.int32(0)), scratch(ROOM, np.int32(0)), paths.roots
    for row in range(len(cells.exact)):
        for first_tree in range(0, len(roots) - 1, MOST_WALKERS):
            n_trees = min(MOST_WALKERS, len(roots) - 1 - first_tree)
            for walker in range(n_trees):
                places[walker], origins[walker] = peek(roots, first_tree + walker), 0
            walk(paths, cells, row, places[:n_trees], origins, Preload(0, 0, 0))
            for walker in range(n_trees):
                weight = peek(count.tree_weights, first_tree + walker)
                _count(peek(paths.signposts, places[walker]), weight, row * count.tallies.shape[1], count)


@subroutine
def _tally_tree_by_tree(paths: Paths, cells: Cells, count: Count) -> None:
    (n_rows, n_features), roots, n_trees = cells.exact.shape, paths.roots, len(paths.roots) - 1
    places, origins = scratch(ROOM, np.int32(0)), scratch(ROOM, np.int32(0))
    # The more trees take a row at once, the fewer rows need the first-level cache.
    trees_cached = min(_MOST_NODES_AT_ONCE * n_trees // roots[n_trees], _MOST_TREES_AT_ONCE, n_trees)
    rows_at_once = min(n_rows, _WALKERS_IN_A_BATCH // max(1, trees_cached) // WIDTH * WIDTH)
    trees_at_once = _WALKERS_IN_A_BATCH // rows_at_once
    for first_tree in range(0, n_trees, trees_at_once):
        stop_tree = min(first_tree + trees_at_once, n_trees)
        next_stop = roots[min(stop_tree + trees_at_once, n_trees)]
        preload = plan_preload(roots[stop_tree], next_stop, n_rows * trees_at_once)
        for first_row in range(0, n_rows, rows_at_once):
            size = min(rows_at_once, n_rows - first_row)
            n_walkers = start_walkers(roots[first_tree:stop_tree], size, n_features, places, origins)
            preload = walk(paths, cells, first_row, places[:n_walkers], origins, preload)
            for tree in range(first_tree, stop_tree):
                _count_rows(
                    paths.signposts, places[(tree - first_tree) * size :][:size], tree, first_row, count
                )


@subroutine
def _tally_small_trees(paths: Paths, matrix: Floats, count: Count) -> None:
    tile, leaves = scratch(TILE_CELLS, 0.0), scratch(TILE_ROWS, np.int32(0))
    for first_row in range(0, len(matrix), TILE_ROWS):
        rows = matrix[first_row : first_row + TILE_ROWS]
        has_missing = fill_tile(rows, tile)
        for tree in range(len(paths.roots) - 1):
            sift(paths.nodes, paths.roots[tree], paths.roots[tree + 1], tile, has_missing, leaves)
            _count_rows(paths.signposts, leaves[: len(rows)], tree, first_row, count)


@step
def _count_rows(signposts: Floats, leaves: Int32s, tree: int, first_row: int, count: Count) -> None:
    weight, width = peek(count.tree_weights, tree), count.tallies.shape[1]
    for at in range(0, len(leaves), WIDTH):
        stop = min(at + WIDTH, len(leaves))
        if count.vote != NUMBERS and stop == at + WIDTH:
            votes = gather(signposts, 0, load(leaves, at), 8, 0.0)
            if least(votes) >= 0:  # every leaf has one class
                cells = positions() * width + as_integers(votes)
                add_at(count.tallies, (first_row + at) * width, cells, weight)
                continue
        for row in range(at, stop):
            _count(peek(signposts, peek(leaves, row)), weight, (first_row + row) * width, count)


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
