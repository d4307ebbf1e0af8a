"""Makes a model of what was read from another library."""

from typing import Any

import numpy as np
from pydantic import ValidationError

from engine.arrays import Floats
from engine.data import Column, Dataset, Schema, Target
from engine.data.wording import quote
from engine.errors import ConversionError
from engine.formats.conversion.layout import Layout
from engine.formats.conversion.source import Source, refuse_unless
from engine.formats.native import dump_model, load_model
from engine.learners.cards import summarise
from engine.models.boosted_forest import BoostedForest
from engine.models.forest import Forest, TrainingStats
from engine.models.model import Model
from engine.options import LearnerOptions
from engine.results import Summary
from engine.trees.predictor import build_predictor, logit_link

_MOST_FEATURES = 2**16 - 1
_ANY_NUMBER = np.array([-1e100, 1e100])


def build_model(source: Source, target: str | None, origin: str) -> Model:
    refuse_unless(source.trees, "it has no trees")
    refuse_unless(len(source.names) <= _MOST_FEATURES, f"it has more than {_MOST_FEATURES:,} columns")
    if len(source.base) == 2:
        source = _as_log_odds(source)
    schema, n_classes = _schema(source, target), len(source.classes or ())
    layout = Layout(schema.n_categories)
    for tree in source.trees:
        layout.add(tree)
    trees, summary = layout.trees(), _summary(source, schema, layout.gains, origin)
    # Equal counts make the second class the positive one, as it is in those libraries.
    stats = TrainingStats(None, None, np.ones(n_classes), None)
    if source.algorithm == "boosted_forest":
        link = logit_link(n_classes) if n_classes else _ANY_NUMBER
        scores = layout.scores(trees, n_classes) if n_classes > 2 else np.empty((0, 1), np.float32)
        model: Forest = BoostedForest(
            schema, summary, trees, np.array(source.base), scores, link, stats, source.sums_in_float32
        )
    else:
        model = Forest(schema, summary, trees, build_predictor(trees, schema.n_categories, n_classes), stats)
    return load_model(dump_model(model))  # which checks every index before a kernel sees it


def _as_log_odds(source: Source) -> Source:
    """Of two classes' logits, only the difference counts."""
    trees = [tree if tree.output else tree._replace(values=-tree.values) for tree in source.trees]
    return source._replace(trees=trees, base=[source.base[1] - source.base[0]])


def _schema(source: Source, target: str | None) -> Schema:
    columns = [_column(name, source.categories.get(index)) for index, name in enumerate(source.names)]
    try:
        return Schema(
            columns=columns,
            target=Target(
                name=target, task="classification" if source.classes else "regression", classes=source.classes
            ),
            layout=source.names + ([] if target is None else [target]),
        )
    except ValidationError:
        raise ConversionError(
            "its classes must be distinct numbers or texts, and its columns and target distinctly named"
        ) from None


def _column(name: str, categories: list[Any] | None) -> Column:
    if categories is None:
        return Column(name=name, type="numeric")
    try:
        return Column(name=name, type="categorical", categories=[None, *categories])
    except ValidationError:
        raise ConversionError(
            f"column {quote(name)} has categories that are blank, differ only in case or padding, "
            "or are neither numbers nor texts"
        ) from None


def _summary(source: Source, schema: Schema, gains: Floats, origin: str) -> Summary:
    note = f"Converted from {origin}, so it has no out-of-bag scores and no sample of training rows."
    no_rows = Dataset(schema, np.empty((0, len(source.names))), np.empty(0), None, [note])
    summary = summarise(no_rows, LearnerOptions(algorithm=source.algorithm), gains, None)
    options = {"algorithm": source.algorithm, "task": summary.task}
    return summary.model_copy(update={"n_rows": source.n_rows, "options": options})
