"""Prepare a table for the grower."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.blocks import for_kernels
from engine.columns import Dataset
from engine.kernels import ranks as kernels
from engine.kernels.trees import Bytes, Floats, Int32s, Records
from engine.kernels.workspace import FEATURE, Ranked
from engine.run import Run
from engine.threads import map_in_order

_CELLS_PER_BLOCK = 2**21
_MOST_FEATURES_PER_BLOCK = 16
_CELLS_WORTH_THREADS = 50_000
_SPARE_BYTES = 4


def rank_table(data: Dataset, weights: Floats, run: Run) -> Ranked:
    n_rows, n_features = data.matrix.shape
    n_categories = [feature.n_categories for feature in data.schema.features]
    threads = run.n_threads if data.matrix.size > _CELLS_WORTH_THREADS else 1
    width = min(max(1, _CELLS_PER_BLOCK // n_rows), _MOST_FEATURES_PER_BLOCK, -(-n_features // threads))

    def rank_block(first: int) -> tuple[NDArray[Any], list[Floats]]:
        run.cancel.check()
        return _rank_features(data.matrix, first, n_categories[first : first + width])

    blocks = list(map_in_order(rank_block, range(0, n_features, width), threads))
    cells, cell_size = _lay_out_twice([ranks for ranks, _ in blocks], threads)
    values = [distinct for _, block_values in blocks for distinct in block_values]
    features = _describe_features(values, n_categories)
    n_classes = len(data.schema.target.classes or ())
    rows = np.flatnonzero(weights).astype(np.int32)
    if n_classes:
        rows = rows[data.targets[rows].astype(np.min_scalar_type(n_classes)).argsort(kind="stable")]
    targets = for_kernels(data.targets)
    return Ranked(cells, cell_size, features, np.concatenate(values), targets, weights, rows, n_classes)


def _rank_features(
    matrix: NDArray[Any], first: int, n_categories: Sequence[int]
) -> tuple[NDArray[Any], list[Floats]]:
    """The ranks of some features, in the narrowest type that holds them, and each one's distinct values."""
    block = np.empty((len(n_categories), len(matrix)))
    if matrix.flags.carray and matrix.dtype == np.float64:
        kernels.transpose(matrix, first, block)
    else:
        block[:] = matrix[:, first : first + len(block)].T
    ranks, values = np.empty(block.shape, np.int32), []
    for cells, feature_ranks, count in zip(block, ranks, n_categories, strict=True):
        if count:
            feature_ranks[:] = cells
        values.append(np.empty(0) if count else _rank_numbers(cells, feature_ranks))
    return ranks.astype(np.min_scalar_type(ranks.max())), values


def _rank_numbers(cells: Floats, ranks: Int32s) -> Floats:
    """Fill `ranks`, and give the sorted, distinct values. Hashing first spares sorting the repeats."""
    slots, distinct = np.empty(2**kernels.SLOT_BITS, np.int32), np.empty(kernels.MOST_HASHED)
    most = min(kernels.MOST_HASHED, len(cells) // 4)
    n_distinct = kernels.number_distinct(cells.view(np.int64), most, slots, distinct.view(np.int64), ranks)
    if n_distinct < 0:
        return _rank_by_sorting(cells, ranks)
    replacements = np.empty(n_distinct, np.int32)
    values = _rank_by_sorting(distinct[:n_distinct], replacements)
    kernels.renumber(ranks, replacements)
    return values


def _rank_by_sorting(cells: Floats, ranks: Int32s) -> Floats:
    # numpy's vectorised sort gives up on an array with NaN. No cell is infinite, so that can stand in.
    np.fmin(cells, np.inf, out=cells)
    values = np.empty(len(cells))
    n_values = kernels.rank_in_order(cells, cells.argsort(), values, ranks)
    return values[: n_values - int(values[n_values - 1] == np.inf)].copy()


def _describe_features(values: list[Floats], n_categories: list[int]) -> Records:
    features = np.zeros(len(values), FEATURE)
    features["missing_rank"] = lengths = [len(distinct) for distinct in values]
    features["first_value"] = np.cumsum(lengths) - lengths
    features["n_categories"] = n_categories
    return features


def _lay_out_twice(blocks: list[NDArray[Any]], threads: int) -> tuple[Bytes, int]:
    """`Ranked.cells` and `Ranked.cell_size`."""
    n_features, n_rows = sum(map(len, blocks)), blocks[0].shape[1]
    cell = np.result_type(*{block.dtype for block in blocks})
    cells = np.empty(2 * n_features * n_rows * cell.itemsize + _SPARE_BYTES, np.uint8)
    by_feature, by_row = cells[:-_SPARE_BYTES].view(cell).reshape(2, n_features, n_rows)
    np.concatenate(blocks, out=by_feature)
    by_row, share = by_row.reshape(n_rows, n_features), -(-n_rows // threads)

    def transpose(first: int) -> None:
        kernels.transpose(by_feature, first, by_row[first : first + share])

    list(map_in_order(transpose, range(0, n_rows, share), threads))
    return cells, cell.itemsize
