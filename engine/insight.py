"""What drives a model: permutation importance and partial dependence, from its sampled training rows."""

from collections.abc import Container

import numpy as np

from engine.arrays import Floats
from engine.data import Column, Feature
from engine.data.tables.names import describe_absence
from engine.errors import OptionError
from engine.models.forest import Forest
from engine.models.model import Model
from engine.models.sample import Sample
from engine.options import Label
from engine.results import Dependence, Importance, PermutationImportance
from engine.run import Run
from engine.trees.scoring import score_out_of_bag

_NO_SAMPLE = (
    "This model has no sample of training rows: a model's file holds none, so an uploaded one lacks it."
)
_NO_OUT_OF_BAG = "Permutation importance needs trees with out-of-bag rows, and this model has none."
_SHUFFLED_CELLS = 100_000  # a smaller sample is shuffled several times
_MOST_SHUFFLES = 5
_MOST_VALUES, _ROWS_PER_VALUE = 25, 500


def importance(model: Model, sample: Sample | None, columns: Container[str] | None = None) -> Importance:
    """Impurity importance for every column, and permutation importance for `columns`, by default all."""
    impurity = model.summary.importance
    if sample is None or not isinstance(model, Forest) or np.unpackbits(sample.left_out).sum() < 2:
        warning = _NO_SAMPLE if sample is None else _NO_OUT_OF_BAG
        return Importance(impurity=impurity, permutation=None, warnings=[warning])

    def tree_losses(matrix: Floats) -> Floats:
        """For each row, the mean loss of the trees that left it out."""
        n_classes = len(model.classes or ())
        rows = score_out_of_bag(
            model.predictor, sample.left_out, matrix, sample.targets, n_classes, Run()
        ).rows
        losses: Floats = rows["tree_losses"] / rows["n_votes"]
        return losses

    matrix, found = sample.matrix.copy(), {}
    usual, spans = tree_losses(matrix), _feature_spans(model)
    n_shuffles = min(_MOST_SHUFFLES, max(1, _SHUFFLED_CELLS // matrix.size))
    for name, span in zip(model.schema.names, spans, strict=True):
        if columns is not None and name not in columns:
            continue
        rises, random = np.zeros(len(usual)), np.random.default_rng(span.start)
        for _ in range(n_shuffles):
            matrix[:, span] = sample.matrix[random.permutation(len(matrix)), span]
            rises += (tree_losses(matrix) - usual) / n_shuffles
        matrix[:, span] = sample.matrix[:, span]
        # Over rows, not trees: trees share the rows, so their agreement says little about new ones.
        scale = np.abs(rises).max() or 1.0
        spread = (rises / scale).std() * scale / max(len(rises) - 1, 1) ** 0.5
        found[name] = PermutationImportance(mean=rises.mean(), standard_error=spread)
    ranked = dict(sorted(found.items(), key=lambda pair: -pair[1].mean))
    return Importance(impurity=impurity, permutation=ranked, warnings=[])


def _feature_spans(model: Model) -> list[slice]:
    """For each column, where its features lie in the matrix."""
    stops = np.cumsum([len(column.parts) for column in model.schema.columns]).tolist()
    return [slice(first, stop) for first, stop in zip([0, *stops], stops, strict=False)]


def dependence(model: Model, sample: Sample | None, column: str) -> Dependence:
    """The mean prediction for sampled rows, as all of them take one value of `column` after another."""
    names = model.schema.names
    if column not in names:
        raise OptionError(describe_absence(column, names, owner="model"))
    if sample is None:
        raise OptionError(_NO_SAMPLE)
    source, span = model.schema.columns[names.index(column)], _feature_spans(model)[names.index(column)]
    values = _grid(source, sample.matrix[:, span.start])
    rows, means = sample.matrix[:_ROWS_PER_VALUE].copy(), []
    for features in zip(*source.expand(values), strict=True):
        rows[:, span] = features
        outcomes, shares = model.average(rows, None)
        means.append((shares if model.classes else outcomes).mean(axis=0).tolist())
    return Dependence(
        column=column,
        type=source.type,
        values=[_as_written(model.schema.features[span.start], value) for value in values.tolist()],
        classes=model.classes,
        **{"probabilities" if model.classes else "predictions": means},
    )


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
