"""Write a model's summary."""

from statistics import fmean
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
    decided = {"task": schema.target.task, "time": data.times and data.times.column}
    return Summary(
        algorithm=options.algorithm,
        task=schema.target.task,
        target=schema.target.name,
        classes=schema.target.classes,
        n_rows=len(data.targets),
        columns=[_describe(column) for column in schema.columns],
        options=options.model_dump(exclude={"description", "tags"}) | decided,
        reading=data.reading or None,
        oob=oob,
        importance=dict(sorted(zip(schema.names, shares, strict=True), key=lambda pair: -pair[1])),
        warnings=data.warnings + judge(oob, data),
        **more,
    )


def _describe(column: Column) -> ColumnSummary:
    if column.categories:
        known = [category for category in column.categories if category is not None]
        return ColumnSummary(name=column.name, type=column.type, categories=known[:_MOST_CATEGORIES_SHOWN])
    low, high = (column.low, column.high) if column.type == "numeric" else (None, None)
    return ColumnSummary(name=column.name, type=column.type, min=low, max=high)


def judge(oob: OutOfBag | None, data: Dataset) -> list[str]:
    """A lead that chance could give does not count. A group's rows may be no more evidence than one row."""
    if oob is None or oob.baseline is None:
        return ["Every sample drew every row, so the model has no out-of-bag score."] if oob else []
    counts = np.array([own.n_rows for own in oob.per_class or () if own.n_rows])
    n_cases = oob.n_rows * (1 if data.groups is None else (data.groups.values.max() + 1) / len(data.targets))
    if oob.auc is not None:
        by_chance = ((oob.n_rows + 1) / (12 * counts.prod(dtype=float)) * oob.n_rows / n_cases) ** 0.5
        is_no_better = oob.auc <= 0.5 + min(3 * by_chance, 0.12)
        found = f"AUC is {oob.auc:.3g}, and any constant scores 0.5"
    elif oob.log_loss is not None and len(counts) > 1:
        entropy = -float(np.average(np.log(counts / oob.n_rows), weights=counts))
        recall = fmean([own.recall for own in oob.per_class or () if own.recall is not None])
        is_no_better = (
            oob.log_loss >= entropy - min((len(counts) + 8) / n_cases, 0.05)
            and recall <= 1 / len(counts) + 0.05
        )
        found = (
            f"log loss is {oob.log_loss:.3g}, and always guessing the classes' shares scores {entropy:.3g}"
        )
    else:
        is_no_better = oob.r2 is not None and oob.baseline > 0 and oob.r2 <= min(10 / n_cases, 0.05)
        found = f"RMSE is {oob.rmse or 0:.3g}, and always guessing the mean scores {oob.baseline:.3g}"
    return [f"The model does not beat a constant guess: its out-of-bag {found}."] if is_no_better else []
