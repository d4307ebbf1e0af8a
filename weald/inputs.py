"""A caller's tables and fields, as the engine takes them."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import psutil

import engine
from engine.limits import Limits
from engine.options import PredictOptions, TrainOptions
from weald.frames import as_polars

# Those that are lifted guard a service from its clients, not a process from its owner.
LIMITS = Limits(
    max_columns=65_535,
    max_training_bytes=psutil.virtual_memory().total,
    **dict.fromkeys(
        ("max_body_bytes", "max_cells", "max_trees", "max_explain_steps", "max_answer_cells"),
        sys.maxsize // 2**8,
    ),
)


class TrainFields(engine.ReadOptions, TrainOptions):
    pass


class PredictFields(engine.ReadOptions, PredictOptions, engine.KeepOptions):
    pass


def is_path(table: Any) -> bool:
    # The test for `os.PathLike` takes a tenth as long as predicting a row.
    return type(table) is not np.ndarray and isinstance(table, str | os.PathLike)


def as_table(table: Any, options: engine.ReadOptions, wanted: Sequence[str]) -> engine.Table:
    """`wanted` are names that mark a file's header row."""
    if is_path(table):
        return engine.read_file(Path(table).expanduser(), options, wanted, LIMITS)
    return engine.Table.of(as_polars(table), options)
