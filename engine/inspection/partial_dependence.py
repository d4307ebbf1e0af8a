"""Partial dependence: the mean prediction as one column runs through its values."""

import numpy as np

from engine.arrays import Floats
from engine.data import Column, Feature
from engine.data.tables.names import describe_absence
from engine.errors import OptionError
from engine.models.model import Model
from engine.options import Label
from engine.results import Dependence, DependenceCurve
from engine.trees.sample import NO_SAMPLE, Sample

_MOST_VALUES, _ROWS_PER_VALUE = 25, 500


def dependence(model: Model, sample: Sample | None, column: str) -> Dependence:
    """The mean prediction for sampled rows, as all of them take one value of `column` after another."""
    names = model.schema.names
    if column not in names:
        raise OptionError(describe_absence(column, names, owner="model"))
    curve = _recall(model, column) if sample is None else trace_curve(model, sample, column)
    feature = model.schema.features[model.schema.spans[names.index(column)].start]
    return Dependence(
        column=column,
        type=feature.source.type,
        values=[_as_written(feature, value) for value in curve.grid],
        classes=model.classes,
        probabilities=curve.means if model.classes else None,
        predictions=None if model.classes else [mean for [mean] in curve.means],
    )


def trace_curve(model: Model, sample: Sample, column: str) -> DependenceCurve:
    index = model.schema.names.index(column)
    source, span = model.schema.columns[index], model.schema.spans[index]
    values = _grid(source, sample.matrix[:, span.start])
    rows, means = sample.matrix[:_ROWS_PER_VALUE].copy(), []
    for features in zip(*source.expand(values), strict=True):
        rows[:, span] = features
        outcomes, shares = model.average(rows, None)
        means.append(shares.mean(axis=0).tolist() if model.classes else [outcomes.mean()])
    return DependenceCurve(grid=values.tolist(), means=means)


def _recall(model: Model, column: str) -> DependenceCurve:
    if model.summary.inspection is None:
        raise OptionError(NO_SAMPLE)
    if column not in (curves := model.summary.inspection.dependence):
        raise OptionError(f"The model's file holds the dependence on its {len(curves)} leading columns only.")
    return curves[column]


def _grid(column: Column, cells: Floats) -> Floats:
    """The commonest categories, or values that are evenly spread through the rows."""
    known = np.sort(cells[~np.isnan(cells)])
    values, counts = np.unique(known, return_counts=True)
    if len(values) <= _MOST_VALUES:
        return values
    if column.categories:
        return np.sort(values[(-counts).argsort(kind="stable")[:_MOST_VALUES]])
    return np.unique(known[(np.linspace(0.01, 0.99, _MOST_VALUES) * len(known)).astype(int)])


def _as_written(feature: Feature, value: float) -> Label | None:
    if feature.source.categories:
        return feature.source.categories[int(value)]
    return value if feature.source.type == "numeric" else feature.show(value)
