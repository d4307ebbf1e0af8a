"""A trained model, as a Python program uses it."""

import html
import warnings
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

import engine
from engine.errors import OptionError
from engine.options import Label
from engine.results import (
    Answer,
    Dependence,
    Drift,
    Evaluation,
    Importance,
    Inspection,
    PairedComparison,
    Summary,
)
from weald.files import PathLike, read_file, write_file
from weald.frames import as_labels, as_polars
from weald.inputs import LIMITS, PredictFields, as_table, is_path

_NEED_A_FRAME = ("keep", "quantiles", "explain", "explain_class")
_FRAME_STYLE = "width: 100%; height: 800px; border: 0"


class TableWarning(UserWarning):
    """The rows were answered, but something in them looks wrong, such as a category that is new."""


class Model:
    """`train`, `load` and `convert` make one. Every `table` is of any kind that `train` takes."""

    def __init__(self, core: engine.Model) -> None:
        self.core = core

    @property
    def card(self) -> Summary:
        """Its columns, options, out-of-bag scores, importance and warnings."""
        return self.core.summary

    summary = card

    @property
    def classes(self) -> list[Label] | None:
        return self.core.classes

    def predict(self, table: Any, *, threads: int | None = None, **fields: Any) -> NDArray[Any]:
        """A label or a number for each row. `fields` are those of POST /predict, such as `cutoff`."""
        if not fields and not is_path(table):
            return self.core.predict(as_polars(table), threads, _warn_from_encoder)
        if extras := [name for name in _NEED_A_FRAME if name in fields]:
            raise OptionError(f"`predict` gives one value a row. For {extras[0]!r}, call `answer`.")
        predictions = self._answer(table, PredictFields.checked(fields), threads).predictions
        is_typed = self.classes and None not in predictions and fields.get("voting") != "rating"
        return np.array(predictions, self.core.labels.dtype if is_typed else None)

    def predict_proba(self, table: Any, *, threads: int | None = None, **fields: Any) -> NDArray[np.float64]:
        """Rows x `classes`."""
        if self.classes is None:
            raise OptionError("A regression has no probabilities.")
        if not fields and not is_path(table):
            return self.core.predict_proba(as_polars(table), threads, _warn_from_encoder)
        return np.asarray(self._answer(table, PredictFields.checked(fields), threads).probabilities)

    def answer(self, table: Any, *, threads: int | None = None, **fields: Any) -> pl.DataFrame:
        """All that the `fields` of POST /predict ask for, in the columns that its CSV has."""
        options = PredictFields.checked(fields)
        return as_frame(engine.answer_columns(self._answer(table, options, threads), options.quantiles))

    def explain(self, table: Any, **fields: Any) -> pl.DataFrame:
        """`answer`, with a `base` and a `contribution_` of each column, which sum to the row's answer."""
        return self.answer(table, **fields | {"explain": True})

    def evaluate(self, table: Any, labels: Any = None, **fields: Any) -> Evaluation:
        """Scores on rows whose answers are in the target's column, or in `labels`."""
        return self.core.evaluate(self._labelled(table, labels, fields), LIMITS)

    def compare(self, other: Model, table: Any, labels: Any = None, **fields: Any) -> PairedComparison:
        """Whether this model is better than `other` on these rows, by more than chance."""
        table = as_polars(table)  # once, as an Arrow stream cannot be read again
        own, others = (model._labelled(table, labels, fields) for model in (self, other))
        return engine.compare_paired(self.core, own, other.core, others)

    def drift(self, table: Any, **fields: Any) -> Drift:
        """How these rows differ from the training rows, and which columns have moved."""
        rows = as_table(table, engine.ReadOptions.checked(fields), self.core.schema.names)
        return engine.drift(self.core, self.core.encoder.encode(rows, keeps_blank=False))

    def importance(self) -> Importance:
        """Of each column: by impurity, and by shuffling it in out-of-bag rows."""
        return engine.importance(self.core, self.core.sample)

    def dependence(self, column: str) -> Dependence:
        """The mean prediction as `column` runs through its values."""
        return engine.dependence(self.core, self.core.sample, column)

    def report(self, title: str | None = None) -> str:
        """One HTML page, which needs no other file."""
        return engine.render_report(title or self.card.target or "Model", self.core, self.core.sample)

    def to_bytes(self) -> bytes:
        """The model's file. It holds what the sampled training rows showed, and none of those rows."""
        return engine.dump_model(self.core, self._inspection)

    def save(self, path: PathLike) -> None:
        write_file(path, self.to_bytes())

    def to_onnx(self, path: PathLike) -> None:
        write_file(path, engine.dump_onnx(self.core))

    def __repr__(self) -> str:
        card = self.card
        return (
            f"<weald.Model {card.algorithm} {card.task} target={card.target!r} columns={len(card.columns)}>"
        )

    def _repr_html_(self) -> str:
        """In a frame, so that the report's styles and the notebook's leave each other alone."""
        page = html.escape(self.report())
        return (
            f'<iframe title="Report" sandbox="allow-scripts" style="{_FRAME_STYLE}" srcdoc="{page}"></iframe>'
        )

    @cached_property
    def _inspection(self) -> Inspection | None:
        return engine.inspect_model(self.core, self.core.sample)

    def _answer(self, table: Any, options: PredictFields, threads: int | None) -> Answer:
        encoder = self.core.encoder
        with engine.limit_threads(threads):
            rows = encoder.encode(as_table(table, options, encoder.schema.names), options.keep)
        _warn(rows.warnings, 3)
        answer = self.core.answer(rows.matrix, options, limits=LIMITS, threads=threads)
        _warn(answer.warnings, 3)
        answer.kept = rows.kept
        return answer

    def _labelled(self, table: Any, labels: Any, fields: dict[str, Any]) -> engine.Dataset:
        rows = as_table(table, engine.ReadOptions.checked(fields), self.core.schema.names)
        return self.core.encoder.encode_labelled(rows, as_labels(labels))


def load(source: PathLike | bytes) -> Model:
    """From a file that `save` or the service wrote. It is checked in full, and runs no code."""
    return Model(engine.load_model(source if isinstance(source, bytes) else read_file(source)))


def convert(fitted: Any, *, target: str | None = None) -> Model:
    """From a tree model of scikit-learn, XGBoost or LightGBM. `evaluate` reads the column `target`."""
    return Model(engine.convert(fitted, target))


def as_frame(columns: dict[str, Any]) -> pl.DataFrame:
    return pl.DataFrame(columns, strict=False)


def _warn(messages: list[str], depth: int) -> None:
    """`depth` is how many calls lie between the user's line and here."""
    for message in messages:
        warnings.warn(message, TableWarning, stacklevel=depth + 1)


_warn_from_encoder = partial(_warn, depth=4)
