"""Write a model's summary."""

from typing import Any

import numpy as np

from engine.arrays import Floats
from engine.data import Column, Dataset
from engine.options import LearnerOptions
from engine.results import ColumnSummary, OutOfBag, Summary

_MOST_CATEGORIES_SHOWN = 100


def summarise(
    data: Dataset, options: LearnerOptions, gains: Floats, oob: OutOfBag | None, **more: Any
) -> Summary:
    """`gains` are each feature's fall in impurity; `more` are further fields of the summary."""
    schema = data.schema
    by_column = np.bincount([feature.column for feature in schema.features], gains)
    shares = (by_column / (by_column.sum() or 1)).tolist()
    return Summary(
        algorithm=options.algorithm,
        task=schema.target.task,
        target=schema.target.name,
        classes=schema.target.classes,
        n_rows=len(data.targets),
        columns=[_describe(column) for column in schema.columns],
        options=options.model_dump() | {"task": schema.target.task},
        oob=oob,
        importance=dict(sorted(zip(schema.names, shares, strict=True), key=lambda pair: -pair[1])),
        warnings=data.warnings + _judge(oob),
        **more,
    )


def _describe(column: Column) -> ColumnSummary:
    if column.categories:
        known = [category for category in column.categories if category is not None]
        return ColumnSummary(name=column.name, type=column.type, categories=known[:_MOST_CATEGORIES_SHOWN])
    low, high = (column.low, column.high) if column.type == "numeric" else (None, None)
    return ColumnSummary(name=column.name, type=column.type, min=low, max=high)


def _judge(oob: OutOfBag | None) -> list[str]:
    if oob is None or oob.baseline is None:
        return []
    if oob.accuracy is not None and oob.accuracy <= oob.baseline < 1:
        found = f"accuracy is {oob.accuracy:.3g}, and always guessing the commonest class scores"
    elif oob.rmse is not None and oob.rmse >= oob.baseline > 0:
        found = f"RMSE is {oob.rmse:.3g}, and always guessing the mean scores"
    else:
        return []
    return [f"The model does not beat a constant guess: its out-of-bag {found} {oob.baseline:.3g}."]
