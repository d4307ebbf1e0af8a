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
    count_small_trees,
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
from engine.kernels.predict.votes import FLOAT32_TERM, LEADERS, SCORE, SHARES, add_vote, finish, own_vote
from engine.kernels.simd import (
    WIDTH,
    add_at,
    as_floats,
    as_integers,
    as_singles,
    gather,
    least,
    load,
    peek,
    positions,
    scratch,
    store,
)
from engine.kernels.tree import NODE

_MOST_NODES_AT_ONCE, _MOST_TREES_AT_ONCE = 100_000, 8  # to fit the second-level cache
_CURSORS_IN_A_BATCH = MOST_CURSORS // 2  # leaves room in the first-level cache for their rows


class Count(NamedTuple):
    """How to count the votes, and where."""

    vote: int
    tree_weights: Floats
    totals: Floats  # rows x classes, or rows x N_MOMENTS


@kernel
def aggregate_votes(
    node_words: Int64s,
    compact_nodes: Floats,
    roots: Int64s,
    sets: Int32s,
    leaf_data: Floats,
    vote: int,
    link: Floats,
    tree_weights: Floats,
    matrix: Floats,
    rounded: Singles,
    totals: Floats,
    outcomes: NDArray[Any],
) -> None:
    """Fill `totals`, and set each row's outcome: its mean vote, or the index of its winning class.

    `Predictor` comes as few arrays of plain numbers, since numba is slow to recognise a tuple or a record.
    `leaf_data` are its distributions or its scores, whichever `vote` reads.
    """
    totals.fill(0.0)
    predictor = Predictor(node_words.view(NODE), compact_nodes, roots, sets, leaf_data, leaf_data, vote, link)
    inputs, count = Inputs(matrix, rounded), Count(vote, tree_weights, totals)
    if len(matrix) < WIDTH:
        _aggregate_row_by_row(predictor, inputs, count)
    else:
        n_small = count_small_trees(roots, matrix.shape[1])
        if n_small:
            _aggregate_small_trees(predictor, n_small, matrix, count)
        if n_small < len(roots) - 1:
            _aggregate_tree_by_tree(predictor, n_small, inputs, count)
    for row in range(len(matrix) - 1, -1, -1):
        outcomes[row] = finish(vote, len(roots) - 1.0, link, totals, row)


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
                _count(predictor, places[cursor], weight, row, count)


@subroutine
def _aggregate_tree_by_tree(predictor: Predictor, n_done: int, inputs: Inputs, count: Count) -> None:
    (n_rows, n_features), roots, n_trees = inputs.exact.shape, predictor.roots, len(predictor.roots) - 1
    places, origins = scratch(ROOM, np.int32(0)), scratch(ROOM, np.int32(0))
    # The more trees take a row at once, the fewer rows need the first-level cache.
    n_left, n_nodes = n_trees - n_done, roots[n_trees] - roots[n_done]
    trees_cached = min(_MOST_NODES_AT_ONCE * n_left // n_nodes, _MOST_TREES_AT_ONCE, n_left)
    rows_at_once = min(n_rows, _CURSORS_IN_A_BATCH // max(1, trees_cached) // WIDTH * WIDTH)
    trees_at_once = _CURSORS_IN_A_BATCH // rows_at_once
    for first_tree in range(n_done, n_trees, trees_at_once):
        stop_tree = min(first_tree + trees_at_once, n_trees)
        next_stop = roots[min(stop_tree + trees_at_once, n_trees)]
        preload = plan_preload(roots[stop_tree], next_stop, n_rows * trees_at_once)
        for first_row in range(0, n_rows, rows_at_once):
            size = min(rows_at_once, n_rows - first_row)
            n_cursors = start_cursors(roots[first_tree:stop_tree], size, n_features, places, origins)
            preload = traverse(predictor, inputs, first_row, places[:n_cursors], origins, preload)
            for tree in range(first_tree, stop_tree):
                _count_rows(predictor, places[(tree - first_tree) * size :][:size], tree, first_row, count)


@subroutine
def _aggregate_small_trees(predictor: Predictor, n_trees: int, matrix: Floats, count: Count) -> None:
    tile, leaves = scratch(TILE_CELLS, 0.0), scratch(TILE_ROWS, np.int32(0))
    for first_row in range(0, len(matrix), TILE_ROWS):
        rows = matrix[first_row : first_row + TILE_ROWS]
        has_missing = fill_tile(rows, tile)
        for tree in range(n_trees):
            evaluate_small_tree(
                predictor.nodes,
                predictor.sets,
                predictor.roots[tree],
                predictor.roots[tree + 1],
                tile,
                has_missing,
                leaves,
            )
            _count_rows(predictor, leaves[: len(rows)], tree, first_row, count)


@inline
def _count_rows(predictor: Predictor, leaves: Int32s, tree: int, first_row: int, count: Count) -> None:
    weight, width = peek(count.tree_weights, tree), count.totals.shape[1]
    for at in range(0, len(leaves), WIDTH):
        stop, row = min(at + WIDTH, len(leaves)), first_row + at
        if stop == at + WIDTH and count.vote in (SCORE, FLOAT32_TERM):
            sums = load(count.totals, row) + gather(predictor.compact_nodes, 0, load(leaves, at), 8, 0.0)
            store(count.totals, row, sums if count.vote == SCORE else as_floats(as_singles(sums)))
            continue
        if stop == at + WIDTH and count.vote in (SHARES, LEADERS):
            if count.vote == SHARES:
                votes = gather(predictor.compact_nodes, 0, load(leaves, at), 8, 0.0)
            else:
                votes = gather(predictor.nodes.view(np.float64), 0, load(leaves, at), 16, 0.0)
            if least(votes) >= 0:  # every leaf has one class
                add_at(count.totals, row * width, positions() * width + as_integers(votes), weight)
                continue
        for place in range(at, stop):
            _count(predictor, peek(leaves, place), weight, first_row + place, count)


@inline
def _count(predictor: Predictor, place: int, weight: float, row: int, count: Count) -> None:
    leaf = own_vote(predictor, place) if count.vote == LEADERS else peek(predictor.compact_nodes, place)
    add_vote(count.vote, leaf, weight, predictor, count.totals, row)
