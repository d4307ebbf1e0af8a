"""Prepare a table for the grower."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.arrays import CACHE_LINE, Bytes, Floats, Int32s, Records, for_kernels
from engine.kernels.grow import ranks as kernels
from engine.kernels.grow.workspace import FEATURE, Ranked
from engine.parallel import map_in_order
from engine.run import Run

_CELLS_PER_BLOCK, _MOST_FEATURES_PER_BLOCK = 2**19, 16
_CELLS_WORTH_THREADS = 50_000
_SPARE_BYTES = 4
_ROWS_WORTH_A_SECOND_LAYOUT = 8_000  # a shorter column stays in the cache anyway
_SPARSEST_BY_FEATURE = 8  # a node with fewer than one in this many of the rows reads them row by row


def rank_table(
    matrix: NDArray[Any], n_categories: Int32s, targets: Floats, weights: Floats, n_classes: int, run: Run
) -> Ranked:
    n_rows, n_features = matrix.shape
    features = np.zeros(n_features, FEATURE)
    features["n_categories"] = n_categories
    threads = run.n_threads if matrix.size > _CELLS_WORTH_THREADS else 1
    n_layouts = 2 if n_rows > _ROWS_WORTH_A_SECOND_LAYOUT else 1
    cells, by_feature = _rank_all(matrix, features, n_layouts, threads, run)
    if n_layouts == 2:
        by_row = cells[by_feature.nbytes : -_SPARE_BYTES].view(by_feature.dtype)
        _transpose(by_feature, by_row.reshape(n_rows, n_features), threads)
    return Ranked(
        cells=cells,
        cell_size=by_feature.itemsize,
        most_rows_by_row=n_rows // _SPARSEST_BY_FEATURE if n_layouts == 2 else 0,
        features=features,
        targets=for_kernels(targets),
        weights=weights,
        rows=_drawable_rows(targets, weights, n_classes),
        n_classes=n_classes,
    )


def _new_cells(shape: tuple[int, int], cell: np.dtype[Any], n_layouts: int) -> tuple[Bytes, NDArray[Any]]:
    """All the bytes, and the first layout. The second starts a cache line, so that rows straddle few."""
    layout_size = shape[0] * shape[1] * cell.itemsize
    room = np.empty(n_layouts * layout_size + _SPARE_BYTES + CACHE_LINE, np.uint8)
    first = -(room.ctypes.data + layout_size) % CACHE_LINE
    cells = room[first : first - CACHE_LINE]
    return cells, cells[:layout_size].view(cell).reshape(shape)


def _drawable_rows(targets: Floats, weights: Floats, n_classes: int) -> Int32s:
    rows = np.flatnonzero(weights).astype(np.int32)
    return (
        rows[targets[rows].astype(np.min_scalar_type(n_classes)).argsort(kind="stable")]
        if n_classes
        else rows
    )


def _rank_all(
    matrix: NDArray[Any], features: Records, n_layouts: int, threads: int, run: Run
) -> tuple[Bytes, NDArray[Any]]:
    """What `_new_cells` gives, with the ranks in the narrowest type. Fills in the features' missing ranks."""
    n_rows, n_features = matrix.shape
    width = min(max(1, _CELLS_PER_BLOCK // n_rows), _MOST_FEATURES_PER_BLOCK, -(-n_features // threads))

    def rank_block(first: int) -> tuple[int, Int32s, int]:
        run.cancel.check()
        block = slice(first, first + width)
        ranks, features["missing_rank"][block] = _rank_features(
            matrix, first, features["n_categories"][block].tolist()
        )
        return first, ranks, int(ranks.max())

    cells, by_feature = _new_cells((n_features, n_rows), np.dtype(np.uint8), n_layouts)
    for first, ranks, greatest in map_in_order(rank_block, range(0, n_features, width), threads):
        if greatest > np.iinfo(by_feature.dtype).max:
            done = by_feature[:first]
            cells, by_feature = _new_cells((n_features, n_rows), np.min_scalar_type(greatest), n_layouts)
            by_feature[:first] = done
        by_feature[first : first + width] = ranks
    return cells, by_feature


def _rank_features(matrix: NDArray[Any], first: int, n_categories: Sequence[int]) -> tuple[Int32s, list[int]]:
    """The ranks of some features, and the rank that a missing value has in each."""
    block = np.empty((len(n_categories), len(matrix)))
    if matrix.flags.carray and matrix.dtype == np.float64:
        kernels.transpose(matrix, first, block)
    else:
        block[:] = matrix[:, first : first + len(block)].T
    ranks, missing_ranks = np.empty(block.shape, np.int32), []
    for cells, feature_ranks, count in zip(block, ranks, n_categories, strict=True):
        if count:
            feature_ranks[:] = cells
        missing_ranks.append(count or _rank_numbers(cells, feature_ranks))
    return ranks, missing_ranks


def _rank_numbers(cells: Floats, ranks: Int32s) -> int:
    """Fill `ranks`, and count the distinct numbers. Hashing first spares sorting the repeats."""
    slots, distinct = np.empty(2**kernels.SLOT_BITS, np.int32), np.empty(kernels.MOST_HASHED)
    most = min(kernels.MOST_HASHED, len(cells) // 4)
    n_distinct = kernels.number_distinct(cells.view(np.int64), most, slots, distinct.view(np.int64), ranks)
    if n_distinct < 0:
        return _rank_by_sorting(cells, ranks)
    replacements = np.empty(n_distinct, np.int32)
    n_numbers = _rank_by_sorting(distinct[:n_distinct], replacements)
    kernels.renumber(ranks, replacements)
    return n_numbers


def _rank_by_sorting(cells: Floats, ranks: Int32s) -> int:
    # No cell is infinite, so that can stand in for NaN, and sort last.
    np.fmin(cells, np.inf, out=cells)
    # A sort is several times quicker than an argsort, which only very close values need.
    tagged = np.empty(len(cells), np.int64)
    kernels.tag_with_rows(cells.view(np.int64), tagged)
    tagged.sort()
    n_numbers = kernels.rank_in_order(cells, tagged, ranks)
    return n_numbers if n_numbers >= 0 else kernels.rank_in_order(cells, cells.argsort(), ranks)


def _transpose(by_feature: NDArray[Any], by_row: NDArray[Any], threads: int) -> None:
    share = -(-len(by_row) // threads)

    def transpose(first: int) -> None:
        kernels.transpose(by_feature, first, by_row[first : first + share])

    list(map_in_order(transpose, range(0, len(by_row), share), threads))
