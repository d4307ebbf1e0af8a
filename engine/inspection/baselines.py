"""scikit-learn's perceptron, KNN and naive Bayes, with preprocessing that sees only the training rows."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Perceptron
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, OneHotEncoder, StandardScaler

from engine.arrays import Floats
from engine.data import Dataset
from engine.learners.weights import row_weights
from engine.options import Task

_N_NEIGHBOURS = 5
_MOST_INDICATORS = 2_000  # over all columns; rarer categories share one


class _Inputs(NamedTuple):
    numbers: Floats  # imputed and scaled
    indicators: Floats  # one-hot

    @property
    def joined(self) -> Floats:
        return np.hstack(self)


# Gives numbers, or a score for each class that the training rows have.
Baseline = Callable[[_Inputs, Dataset, _Inputs], Floats]


def baselines(task: Task, seed: int) -> dict[str, Callable[[Dataset, Floats], tuple[Floats, Floats]]]:
    every: dict[str, Baseline] = {
        "perceptron": partial(_perceptron, seed),
        "knn": _knn,
        "naive_bayes": _naive_bayes,
    }
    return {name: partial(_run, every[name]) for name in (every if task == "classification" else ["knn"])}


def _run(baseline: Baseline, training: Dataset, matrix: Floats) -> tuple[Floats, Floats]:
    scores = np.full((len(matrix), len(training.schema.target.classes or ())), -np.inf)
    if np.ptp(training.targets) == 0:
        return np.full(len(matrix), training.targets[0]), scores  # scikit-learn refuses a single class
    known, new = _prepare(training, matrix)
    found = np.asarray(baseline(known, training, new), np.float64)
    if not scores.size:
        return found, scores
    scores[:, np.unique(training.targets).astype(int)] = found
    return scores.argmax(axis=1).astype(np.float64), scores


def _prepare(training: Dataset, matrix: Floats) -> tuple[_Inputs, _Inputs]:
    is_categorical = training.schema.n_categories > 0
    most_categories = max(2, min(200, _MOST_INDICATORS // max(int(is_categorical.sum()), 1)))
    # Scaling by the greatest value first keeps huge numbers from overflowing the mean and variance.
    scale = make_pipeline(MaxAbsScaler(), SimpleImputer(keep_empty_features=True), StandardScaler())
    encode = OneHotEncoder(
        handle_unknown="infrequent_if_exist", max_categories=most_categories, sparse_output=False
    )
    known, new = [], []
    for step, chosen in (scale, ~is_categorical), (encode, is_categorical):
        cells, new_cells = training.matrix[:, chosen].astype(np.float64), matrix[:, chosen]
        known.append(step.fit_transform(cells) if chosen.any() else cells)
        new.append(step.transform(new_cells) if chosen.any() else new_cells)
    return _Inputs(*known), _Inputs(*new)


def _perceptron(seed: int, known: _Inputs, training: Dataset, new: _Inputs) -> Floats:
    model = Perceptron(random_state=seed % 2**32).fit(
        known.joined, training.targets, sample_weight=row_weights(training)
    )
    margins = np.asarray(model.decision_function(new.joined))
    return np.column_stack([-margins, margins]) if margins.ndim == 1 else margins


def _knn(known: _Inputs, training: Dataset, new: _Inputs) -> Floats:
    kind = KNeighborsClassifier if training.schema.target.classes else KNeighborsRegressor
    model = kind(min(_N_NEIGHBOURS, len(training.targets))).fit(known.joined, training.targets)
    return np.asarray(getattr(model, "predict_proba", model.predict)(new.joined))


def _naive_bayes(known: _Inputs, training: Dataset, new: _Inputs) -> Floats:
    """Gaussian for numbers and Bernoulli for indicators, which a Gaussian would find to have no variance."""
    places = np.unique(training.targets, return_inverse=True)[1]
    weights = row_weights(training)
    log_priors = np.log(np.bincount(places, weights) / weights.sum())
    scores = np.tile(log_priors, (len(new.numbers), 1))
    for model, cells, new_cells in zip((GaussianNB(), BernoulliNB()), known, new, strict=True):
        if cells.size and np.ptp(cells, axis=0).any():
            scores += (
                model.fit(cells, places, sample_weight=weights).predict_joint_log_proba(new_cells)
                - log_priors
            )
    return np.asarray(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True))
