"""Compile the kernels, or load them from disk, before a caller has to wait for them."""

from typing import Any, cast

import numpy as np

from engine.formats.native import dump_model, load_model
from engine.inspection.tree_nodes import view_tree
from engine.kernels.cache import is_on_disk, remove_unused_folders
from engine.kernels.grow import ranks
from engine.kernels.grow.grower import grow_trees
from engine.kernels.jit import CACHE_FOLDERS
from engine.learners.training import train
from engine.models.forest import Forest
from engine.models.model import Model
from engine.models.voting import vote
from engine.options import Ballots, PredictOptions
from engine.readers.number_rows import read_number_lines
from engine.trees.ordering import order_by_first_tree

_BATCHES_FOR_BITMAPS = 500


def is_compiled() -> bool:
    """Whether `warm_up` will find the slowest kernel on disk, compiled for this processor."""
    return is_on_disk(grow_trees)


def _train(**options: Any) -> tuple[Model, Any]:
    rows = np.arange(60.0).reshape(-1, 1) // 15
    return train(rows, rows[:, 0] % 2, threads=1, **options), rows


def warm_up() -> None:
    """What training a forest, storing it and predicting need."""
    for folder in CACHE_FOLDERS:
        remove_unused_folders(folder)
    model, rows = _train(n_trees=10)
    load_model(dump_model(model)).predict(np.tile(rows, (_BATCHES_FOR_BITMAPS, 1)), threads=1)
    _train(n_trees=1, categorical=["x0"])[0].predict(rows)
    model.predict(rows[:1])
    row_order = order_by_first_tree(cast(Forest, model).predictor, rows, 1)
    row_order.put_back(rows, slice(None), row_order.pick(rows, slice(None)))
    row_order.pick_bits(np.zeros((1, len(rows)), np.uint8), 1)
    # A table that is not yet a matrix becomes one that is laid out by column.
    train(np.eye(2, order="F"), [0.5, 1.5], n_trees=2).predict(np.eye(2))
    if rows_of_text := read_number_lines(b"1\n", 0, ","):
        rows_of_text.column(0, b",")
    for cell in np.uint8, np.uint16, np.uint32:
        ranks.transpose(np.zeros((1, 1), cell), 0, np.zeros((1, 1), cell))


def compile_all() -> None:
    warm_up()
    for task, pruning in ("classification", "pep"), ("classification", "rep"), ("regression", "ccp"):
        model, rows = _train(algorithm="cart", task=task, pruning=pruning)
        model.answer(rows, PredictOptions(explain=True))
        view_tree(model, 0)
    model, rows = _train(n_trees=10)
    model.answer(rows, PredictOptions(explain=True))
    _train(algorithm="boosted_forest")
    _train(algorithm="bagged_loess", n_curves=1)
    vote(Ballots(ballots=[["a"]]))
