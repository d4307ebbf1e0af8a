"""Add up the trees' votes for rows. Each row's votes are added in the trees' order, whatever the batch."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Floats, Int32s, Int64s, Singles
from engine.kernels.coding import Coding, code_numbers
from engine.kernels.jit import inline, kernel, subroutine
from engine.kernels.predict.bitmap_index import BLOCK_ROWS, Index, Tests, index_rows
from engine.kernels.predict.bitmap_trees import Program, find_leaves_by_bitmaps
from engine.kernels.predict.compact_nodes import Predictor, round_cell
from engine.kernels.predict.traverse import (
    MOST_CURSORS,
    ROOM,
    Inputs,
    Preload,
    plan_preload,
    start_cursors,
    traverse,
)
from engine.kernels.predict.votes import (
    FIRST_VOTE,
    FLOAT32_TERM,
    LEADERS,
    N_MOMENTS,
    N_VOTES,
    NUMBERS,
    SCORE,
    SCORES,
    SUM,
    SUM_OF_SQUARES,
    add_vote,
    finish,
    own_vote,
)
from engine.kernels.simd import (
    WIDTH,
    Vector,
    add_at,
    as_floats,
    as_integers,
    as_singles,
    first_of,
    gather,
    inside,
    least,
    load,
    load_where,
    peek,
    poke,
    positions,
    scratch,
    store,
)
from engine.kernels.tree import NODE

_MOST_NODES_AT_ONCE, _MOST_TREES_AT_ONCE = 100_000, 8  # to fit the second-level cache
_CURSORS_IN_A_BATCH = MOST_CURSORS // 2  # leaves room in the first-level cache for their rows
MOST_CELLS_OF_A_ROW = 1_024  # or totals, for `predict_row`
_MOST_CELLS_ROUNDED = 256  # of a single row
_MOST_OUTPUTS_TILED = 8  # more are quicker row by row
_MOST_TILE_CELLS = _MOST_OUTPUTS_TILED * WIDTH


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
    n_done: int,
    rounded: Singles,
    matrix: Floats,
    totals: Floats,
    outcomes: NDArray[Any],
) -> None:
    """Fill `totals`, and set each row's outcome: its mean vote, or the index of its winning class.

    `Predictor` comes as few arrays of plain numbers, since numba is slow to recognise a tuple or a record.
    `leaf_data` are its distributions or its scores, whichever `vote` reads. The first `n_done` trees have
    voted in `start_by_bitmaps`.
    """
    if not n_done:
        totals.fill(0.0)
    predictor = Predictor(node_words.view(NODE), compact_nodes, roots, sets, leaf_data, leaf_data, vote, link)
    inputs, count = Inputs(matrix, rounded), Count(vote, tree_weights, totals)
    if len(matrix) < WIDTH:
        _aggregate_row_by_row(predictor, matrix, count)
    else:
        if n_done < len(roots) - 1:
            _aggregate_tree_by_tree(predictor, n_done, inputs, count)
        if _is_tiled(count):
            _untile(totals)
    for row in range(len(matrix) - 1, -1, -1):
        outcomes[row] = finish(vote, len(roots) - 1.0, link, totals, row)


@kernel
def predict_row(
    predictor: Predictor, tree_weights: Floats, coding: Coding, n_totals: int, row: Floats
) -> float:
    """One row's outcome, from numbers that may still need their codes."""
    matrix, totals = row, scratch(MOST_CELLS_OF_A_ROW, 0.0)[:n_totals].reshape(1, n_totals)
    if len(coding.places):
        matrix = scratch(MOST_CELLS_OF_A_ROW, 0.0)[: len(coding.places)].reshape(1, len(coding.places))
        code_numbers(coding, row, matrix)
    totals.fill(0.0)
    _aggregate_row_by_row(predictor, matrix, Count(predictor.vote, tree_weights, totals))
    return finish(predictor.vote, float(len(tree_weights)), predictor.link, totals, 0)


@kernel
def start_by_bitmaps(
    predictor: Predictor,
    program: Program,
    tests: Tests,
    matrix: Floats,
    index: Index,
    drawn: Int32s,
    count: Count,
) -> None:
    """Count the votes of the trees in `program`, for at least WIDTH rows."""
    places, n_blocks = scratch(BLOCK_ROWS, np.int32(0)), -(-len(matrix) // BLOCK_ROWS)
    size = -(-len(matrix) // (n_blocks * WIDTH)) * WIDTH
    count.totals.fill(0.0)
    for first_row in range(0, len(matrix), size):
        rows = matrix[first_row : first_row + size]
        index_rows(rows, tests, index)
        for tree in range(len(program.first_steps) - 1):
            find_leaves_by_bitmaps(program, predictor.roots, tree, index, drawn, len(rows), places)
            _count_rows(predictor, places[: len(rows)], tree, first_row, count)


@subroutine
def _aggregate_row_by_row(predictor: Predictor, matrix: Floats, count: Count) -> None:
    places, origins, roots = scratch(ROOM, np.int32(0)), scratch(ROOM, np.int32(0)), predictor.roots
    n_features = matrix.shape[1]
    n_rounded = int(n_features <= _MOST_CELLS_ROUNDED)
    rounded = scratch(_MOST_CELLS_ROUNDED, np.float32(0))[: n_rounded * n_features]
    for row in range(len(matrix)):
        own = Inputs(matrix[row : row + 1], rounded.reshape(n_rounded, n_features))
        for feature in range(len(rounded)):
            poke(rounded, feature, round_cell(np.float64(peek(own.exact, feature)).view(np.int64)))
        for first_tree in range(0, len(roots) - 1, MOST_CURSORS):
            n_trees = min(MOST_CURSORS, len(roots) - 1 - first_tree)
            for cursor in range(n_trees):
                places[cursor], origins[cursor] = peek(roots, first_tree + cursor), 0
            traverse(predictor, own, 0, places[:n_trees], origins, Preload(0, 0, 0))
            _count_trees(predictor, places[:n_trees], first_tree, row, count)


@inline
def _count_trees(predictor: Predictor, leaves: Int32s, first_tree: int, row: int, count: Count) -> None:
    if count.vote == NUMBERS:
        _count_in_registers(NUMBERS, N_MOMENTS, predictor, leaves, count.totals, row * N_MOMENTS)
    elif count.vote == SCORE:
        _count_in_registers(SCORE, 1, predictor, leaves, count.totals, row)
    elif count.vote == SCORES and count.totals.shape[1] <= WIDTH:
        _add_scores(predictor, leaves, count.totals[row])
    else:
        for at in range(len(leaves)):
            _count(predictor, peek(leaves, at), peek(count.tree_weights, first_tree + at), row, count)


@inline
def _add_scores(predictor: Predictor, leaves: Int32s, totals: Floats) -> None:
    """For all of one row's classes at once."""
    classes = inside(0, len(totals))
    sums = load_where(totals, 0, classes)
    for at in range(len(leaves)):
        sums += load_where(predictor.scores, int(peek(predictor.compact_nodes, peek(leaves, at))), classes)
    for label in range(len(totals)):
        totals[label] = first_of(sums, positions() == label)


@inline
def _count_in_registers(
    vote: int, width: int, predictor: Predictor, leaves: Int32s, totals: Floats, origin: int
) -> None:
    """With a constant `vote` and `width`, the copy stays out of memory, where sums would be slow."""
    own = scratch(N_MOMENTS, 0.0).reshape(1, N_MOMENTS)
    for at in range(width):
        poke(own, at, peek(totals, origin + at))
    for at in range(len(leaves)):
        add_vote(vote, peek(predictor.compact_nodes, peek(leaves, at)), 1.0, predictor, own, 0)
    for at in range(width):
        poke(totals, origin + at, peek(own, at))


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
def _count_rows(predictor: Predictor, leaves: Int32s, tree: int, first_row: int, count: Count) -> None:
    weight = peek(count.tree_weights, tree)
    for at in range(0, len(leaves), WIDTH):
        stop = min(at + WIDTH, len(leaves))
        if stop < at + WIDTH or not _count_together(
            predictor, load(leaves, at), weight, first_row + at, count
        ):
            for place in range(at, stop):
                _count(predictor, peek(leaves, place), weight, first_row + place, count)


@inline
def _count_together(predictor: Predictor, places: Vector, weight: float, row: int, count: Count) -> bool:
    """What `add_vote` does, for WIDTH rows. Gives whether it could."""
    totals, width = count.totals, count.totals.shape[1]
    if count.vote == LEADERS:
        votes = gather(predictor.nodes.view(np.float64), 0, places, 16, 0.0)
    else:
        votes = gather(predictor.compact_nodes, 0, places, 8, 0.0)
    if count.vote in (SCORE, FLOAT32_TERM):
        sums = load(totals, row) + votes
        store(totals, row, sums if count.vote == SCORE else as_floats(as_singles(sums)))
    elif count.vote == NUMBERS:
        _add_numbers(votes, totals, row * width)
    elif _is_tiled(count):
        for label in range(width):
            scores = gather(predictor.scores, label, as_integers(votes), 8, 0.0)
            _add_to_tile(totals, row * width, label, scores * weight)
    elif count.vote != SCORES and least(votes) >= 0:  # every leaf has one class
        add_at(totals, row * width, positions() * width + as_integers(votes), weight)
    else:
        return False
    return True


@inline
def _is_tiled(count: Count) -> bool:
    """Whether each whole WIDTH of rows keeps its totals as outputs x rows, until all trees have voted."""
    return count.vote in (NUMBERS, SCORES) and count.totals.shape[1] <= _MOST_OUTPUTS_TILED


@inline
def _add_numbers(votes: Vector, totals: Floats, tile: int) -> None:
    firsts = load(totals, tile + FIRST_VOTE * WIDTH) if peek(totals, tile + N_VOTES * WIDTH) else votes
    store(totals, tile + FIRST_VOTE * WIDTH, firsts)
    _add_to_tile(totals, tile, N_VOTES, 1.0)
    _add_to_tile(totals, tile, SUM, votes - firsts)
    _add_to_tile(totals, tile, SUM_OF_SQUARES, (votes - firsts) * (votes - firsts))


@inline
def _add_to_tile(totals: Floats, tile: int, output: int, amounts: Vector) -> None:
    store(totals, tile + output * WIDTH, load(totals, tile + output * WIDTH) + amounts)


@inline
def _untile(totals: Floats) -> None:
    tile, width = scratch(_MOST_TILE_CELLS, 0.0), totals.shape[1]
    for first_row in range(0, len(totals) - WIDTH + 1, WIDTH):
        for at in range(0, width * WIDTH, WIDTH):
            store(tile, at, load(totals, first_row * width + at))
        for row in range(WIDTH):
            for output in range(width):
                poke(totals, (first_row + row) * width + output, peek(tile, output * WIDTH + row))


@inline
def _count(predictor: Predictor, place: int, weight: float, row: int, count: Count) -> None:
    leaf = own_vote(predictor, place) if count.vote == LEADERS else peek(predictor.compact_nodes, place)
    add_vote(count.vote, leaf, weight, predictor, count.totals, row)
