"""Estimators for scikit-learn's pipelines and searches. A fitted one has its `weald.Model` in `model_`."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from joblib import effective_n_jobs  # type: ignore[import-untyped]
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

import engine
from engine.errors import DataError
from weald.frames import as_polars
from weald.training import train

__all__ = [
    "BoostedForestClassifier",
    "BoostedForestRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
]
_WEIGHT = "(sample weight)"


@dataclass(repr=False, eq=False, kw_only=True)
class _Estimator(BaseEstimator):  # type: ignore[misc]
    """A parameter that is None is left to the engine's default."""

    _algorithm: ClassVar[str]
    _task: ClassVar[str]
    class_weight: str | dict[Any, float] | None = None
    calibrate: bool | None = None
    categorical: list[str] | None = None
    random_state: Any = None
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """A data frame may hold text, categories and dates. Any table may have missing values."""
        table = self._validate(X, reset=True)
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        labels = self._read_targets(
            check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        )
        check_consistent_length(table, labels)
        if len(labels) < 2:
            raise DataError("A forest cannot learn from one sample.")
        names, fields = _names(table), self._fields()
        if sample_weight is not None:
            table, fields["weight"] = _with_weights(table, sample_weight)
        self.model_ = train(table, labels, threads=self._threads(), progress=False, **fields)
        self.feature_importances_ = np.array([self.model_.card.importance.get(name, 0.0) for name in names])
        return self

    @property
    def oob_score_(self) -> float:
        """Accuracy or R², on the rows that the trees did not see."""
        check_is_fitted(self)
        score = getattr(self.model_.card.oob, "accuracy" if self._task == "classification" else "r2", None)
        if score is None:
            raise AttributeError("The model has no out-of-bag rows, so it has no oob_score_.")
        return float(score)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _read_targets(self, y: NDArray[Any]) -> NDArray[Any]:
        return y.astype(np.float64)

    def _fields(self) -> dict[str, Any]:
        fields = {name: value for name, value in self.get_params().items() if value is not None}
        fields.pop("n_jobs", None)
        fields.pop("oob_score", None)  # taken as scikit-learn's forests take it; ours are always scored
        if "n_estimators" in fields:
            fields["n_trees"] = fields.pop("n_estimators")
        seed = fields.pop("random_state", None)
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        return fields | {"algorithm": self._algorithm, "task": self._task, "seed": seed}

    def _threads(self) -> int | None:
        return None if self.n_jobs is None else int(effective_n_jobs(self.n_jobs))

    def _validate(self, X: Any, *, reset: bool) -> Any:
        if not isinstance(frame := X if isinstance(X, dict) else as_polars(X), pl.DataFrame):
            return validate_data(self, X, reset=reset, ensure_all_finite="allow-nan")
        validate_data(self, X, reset=reset, skip_check_array=True)
        return frame

    def _rows(self, X: Any) -> Any:
        """scikit-learn has checked the names, and matches columns by their place."""
        check_is_fitted(self)
        table = self._validate(X, reset=False)
        if not isinstance(table, pl.DataFrame):
            return table
        return table.rename(dict(zip(table.columns, self.model_.core.schema.inputs, strict=True)))


class _Regressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    _task = "regression"

    def predict(self, X: Any) -> NDArray[np.float64]:
        rows = self._rows(X)
        return self.model_.predict(rows, threads=self._threads())


class _Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    _task = "classification"

    def predict(self, X: Any) -> NDArray[Any]:
        leaders = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[leaders])

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        rows = self._rows(X)
        shares = self.model_.predict_proba(rows, threads=self._threads())
        places = {engine.written(label): place for place, label in enumerate(self.classes_.tolist())}
        probabilities = np.zeros((len(shares), len(places)))
        probabilities[:, [places[engine.written(label)] for label in self.model_.classes or ()]] = shares
        return probabilities

    def _read_targets(self, y: NDArray[Any]) -> NDArray[Any]:
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        if len(set(map(engine.written, self.classes_.tolist())) - {""}) < len(self.classes_):
            raise DataError("Classes must not be blank, or differ only in the spaces around them.")
        return y


@dataclass(repr=False, eq=False)
class _RandomForest(_Estimator):
    _algorithm = "random_forest"

    n_estimators: int = 100
    _: KW_ONLY
    criterion: str | None = None
    max_depth: int | None = None
    min_samples_split: int | None = None
    min_samples_leaf: int | None = None
    max_features: float | str | None = None
    bootstrap: bool = True
    max_samples: float | None = None
    oob_score: bool = True
    tune: bool = False


@dataclass(repr=False, eq=False, kw_only=True)
class _BoostedForest(_Estimator):
    _algorithm = "boosted_forest"

    monotonic: dict[str, int] | None = None


class RandomForestClassifier(_Classifier, _RandomForest):
    """A random forest for classes, smoothed and calibrated on its out-of-bag rows."""


class RandomForestRegressor(_Regressor, _RandomForest):
    """A random forest for numbers, smoothed on its out-of-bag rows."""


class BoostedForestClassifier(_Classifier, _BoostedForest):
    """Bagged gradient boosting for classes, which chooses its own number of trees."""


class BoostedForestRegressor(_Regressor, _BoostedForest):
    """Bagged gradient boosting for numbers, which chooses its own number of trees."""


def _names(table: Any) -> list[str]:
    return list(table.columns) if isinstance(table, pl.DataFrame) else engine.Table.of(table).names


def _with_weights(table: Any, sample_weight: Any) -> tuple[Any, str]:
    """The engine takes weights as a column, which the rows to predict then need not have."""
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (len(table),):
        raise ValueError(f"sample_weight must have the shape {(len(table),)}, not {weights.shape}.")
    if not weights.any():
        raise ValueError("sample_weight must have a weight that is not zero.")
    if isinstance(table, pl.DataFrame):
        return table.hstack([pl.Series(_WEIGHT, weights)]), _WEIGHT
    return (joined := np.column_stack([table, weights])), _names(joined)[-1]
