"""Add up the trees' votes for rows. Each row's votes are added in the trees' order, whatever the batch."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Floats, Int32s, Int64s, Singles
from engine.kernels.jit import inline, kernel, subroutine
from engine.kernels.predict.compact_nodes import Predictor
from engine.kernels.predict.small_trees import (
    TILE_CELLS,
    TILE_ROWS,
    are_small,
    evaluate_small_tree,
    fill_tile,
)
from engine.kernels.predict.traverse import (
    MOST_CURSORS,
    ROOM,
    Inputs,
    Preload,
    plan_preload,
    start_cursors,
    traverse,
)
from engine.kernels.simd import (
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
from engine.kernels.tree import NODE, add_shares, leading_class

NUMBERS, SHARES, LEADERS = range(3)  # what a tree's vote is
# A regression row's totals. They sum distances from the first vote, so trees that agree give it exactly.
N_VOTES, FIRST_VOTE, SUM, SUM_OF_SQUARES, N_MOMENTS = range(5)
VARIANCE = SUM_OF_SQUARES  # takes its place once all have voted
_MOST_NODES_AT_ONCE, _MOST_TREES_AT_ONCE = 100_000, 8  # to fit the second-level cache
_CURSORS_IN_A_BATCH = MOST_CURSORS // 2  # leaves room in the first-level cache for their rows
_TIE = 1 - 1e-12  # sums of the same shares in another order can differ this much


class Count(NamedTuple):
    """How to count the votes, and where."""

    distributions: Floats
    vote: int
    tree_weights: Floats
    totals: Floats  # rows x classes, or rows x N_MOMENTS


@kernel
def aggregate_votes(
    node_words: Int64s,
    compact_nodes: Floats,
    roots: Int64s,
    sets: Int32s,
    distributions: Floats,
    vote: int,
    tree_weights: Floats,
    matrix: Floats,
    rounded: Singles,
    totals: Floats,
    outcomes: NDArray[Any],
) -> None:
    """Fill `totals`, and set each row's outcome: its mean vote, or the index of its winning class.

    `Predictor` comes as arrays of plain numbers, since numba is slow to recognise a tuple or a record.
    """
    totals.fill(0.0)
    predictor, inputs = (
        Predictor(node_words.view(NODE), compact_nodes, roots, sets, distributions),
        Inputs(matrix, rounded),
    )
    count = Count(distributions, vote, tree_weights, totals)
    if len(matrix) < WIDTH:
        _aggregate_row_by_row(predictor, inputs, count)
    elif len(sets) == 0 and are_small(roots, matrix.shape[1]):
        _aggregate_small_trees(predictor, matrix, count)
    else:
        _aggregate_tree_by_tree(predictor, inputs, count)
    for row in range(len(matrix)):
        if vote == NUMBERS:
            outcomes[row], totals[row, VARIANCE] = mean_vote(totals[row], 0), variance_of(totals[row])
        else:
            outcomes[row] = _settle(totals[row])


@subroutine
def _aggregate_row_by_row(predictor: Predictor, inputs: Inputs, count: Count) -> None:
    places, origins, roots = scratch(ROOM, np.int32(0)), scratch(ROOM, np.int32(0)), predictor.roots
    for row in range(len(inputs.exact)):
        for first_tree in range(0, len(roots) - 1, MOST_CURSORS):
            n_trees = min(MOST_CURSORS, len(roots) - 1 - first_tree)
            for cursor in range(n_trees):
                places[cursor], origins[cursor] = peek(roots, first_tree + cursor), 0
            traverse(predictor, inputs, row, places[:n_trees], origins, Preload(0, 0, 0))
            for cursor in range(n_trees):
                weight = peek(count.tree_weights, first_tree + cursor)
                _count(
                    peek(predictor.compact_nodes, places[cursor]), weight, row * count.totals.shape[1], count
                )


@subroutine
def _aggregate_tree_by_tree(predictor: Predictor, inputs: Inputs, count: Count) -> None:
    (n_rows, n_features), roots, n_trees = inputs.exact.shape, predictor.roots, len(predictor.roots) - 1
    places, origins = scratch(ROOM, np.int32(0)), scratch(ROOM, np.int32(0))
    # The more trees take a row at once, the fewer rows need the first-level cache.
    trees_cached = min(_MOST_NODES_AT_ONCE * n_trees // roots[n_trees], _MOST_TREES_AT_ONCE, n_trees)
    rows_at_once = min(n_rows, _CURSORS_IN_A_BATCH // max(1, trees_cached) // WIDTH * WIDTH)
    trees_at_once = _CURSORS_IN_A_BATCH // rows_at_once
    for first_tree in range(0, n_trees, trees_at_once):
        stop_tree = min(first_tree + trees_at_once, n_trees)
        next_stop = roots[min(stop_tree + trees_at_once, n_trees)]
        preload = plan_preload(roots[stop_tree], next_stop, n_rows * trees_at_once)
        for first_row in range(0, n_rows, rows_at_once):
            size = min(rows_at_once, n_rows - first_row)
            n_cursors = start_cursors(roots[first_tree:stop_tree], size, n_features, places, origins)
            preload = traverse(predictor, inputs, first_row, places[:n_cursors], origins, preload)
            for tree in range(first_tree, stop_tree):
                _count_rows(
                    predictor.compact_nodes,
                    places[(tree - first_tree) * size :][:size],
                    tree,
                    first_row,
                    count,
                )


@subroutine
def _aggregate_small_trees(predictor: Predictor, matrix: Floats, count: Count) -> None:
    tile, leaves = scratch(TILE_CELLS, 0.0), scratch(TILE_ROWS, np.int32(0))
    for first_row in range(0, len(matrix), TILE_ROWS):
        rows = matrix[first_row : first_row + TILE_ROWS]
        has_missing = fill_tile(rows, tile)
        for tree in range(len(predictor.roots) - 1):
            evaluate_small_tree(
                predictor.nodes, predictor.roots[tree], predictor.roots[tree + 1], tile, has_missing, leaves
            )
            _count_rows(predictor.compact_nodes, leaves[: len(rows)], tree, first_row, count)


@inline
def _count_rows(compact_nodes: Floats, leaves: Int32s, tree: int, first_row: int, count: Count) -> None:
    weight, width = peek(count.tree_weights, tree), count.totals.shape[1]
    for at in range(0, len(leaves), WIDTH):
        stop = min(at + WIDTH, len(leaves))
        if count.vote != NUMBERS and stop == at + WIDTH:
            votes = gather(compact_nodes, 0, load(leaves, at), 8, 0.0)
            if least(votes) >= 0:  # every leaf has one class
                cells = positions() * width + as_integers(votes)
                add_at(count.totals, (first_row + at) * width, cells, weight)
                continue
        for row in range(at, stop):
            _count(peek(compact_nodes, peek(leaves, row)), weight, (first_row + row) * width, count)


@inline
def _count(leaf_value: float, weight: float, origin: int, count: Count) -> None:
    if count.vote == NUMBERS:
        add_number(leaf_value, count.totals, origin)
    elif leaf_value >= 0 or count.vote == SHARES:
        add_shares(leaf_value, count.distributions, weight, count.totals, origin)
    else:
        add_to(count.totals, origin + leading_class(leaf_value, count.distributions), weight)


@inline
def add_number(vote: float, totals: Floats, origin: int) -> None:
    first = peek(totals, origin + FIRST_VOTE) if peek(totals, origin + N_VOTES) else vote
    poke(totals, origin + FIRST_VOTE, first)
    add_to(totals, origin + N_VOTES, 1.0)
    add_to(totals, origin + SUM, vote - first)
    add_to(totals, origin + SUM_OF_SQUARES, (vote - first) ** 2)


@inline
def mean_vote(totals: Floats, origin: int) -> float:
    return float(
        peek(totals, origin + FIRST_VOTE) + peek(totals, origin + SUM) / peek(totals, origin + N_VOTES)
    )


@inline
def variance_of(totals: Floats) -> float:
    return float(max(0.0, totals[SUM_OF_SQUARES] / totals[N_VOTES] - (totals[SUM] / totals[N_VOTES]) ** 2))


@inline
def _settle(totals: Floats) -> int:
    """Turn a row's totals into shares, and give the first of the leading classes; or -1 if nobody voted."""
    whole = most = 0.0
    for votes in totals:
        whole, most = whole + votes, max(most, votes)
    if whole == 0:
        return -1
    winner = 0
    for label in range(len(totals) - 1, -1, -1):
        winner = label if totals[label] >= most * _TIE else winner
        totals[label] /= whole
    return winner


@kernel
def settle_votes(totals: Floats, winners: Int64s) -> None:
    """What `aggregate_votes` does last, for totals that were made elsewhere."""
    for row in range(len(totals)):
        winners[row] = _settle(totals[row])
