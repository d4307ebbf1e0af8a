"""Each library at its defaults, on one thread, and told which columns are categories."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import engine
from benchmarks.accuracy.tables import CLASSES
from benchmarks.datasets import to_polars


class Learner(NamedTuple):
    convert: Callable[[pd.DataFrame], Any]  # to the library's own form, which is not timed
    fit: Callable[[Any, Any], Any]  # gives a model with `predict` and `predict_proba`


def _categories(frame: pd.DataFrame) -> list[str]:
    return list(frame.select_dtypes("category"))


def _as_codes(frame: pd.DataFrame) -> Any:
    return frame.assign(**{name: frame[name].cat.codes for name in _categories(frame)}).to_numpy(np.float32)


def _as_text(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.assign(**{name: frame[name].astype(object).fillna("") for name in _categories(frame)})


def _kind(module: Any, prefix: str, task: str) -> Any:
    return getattr(module, prefix + ("Classifier" if task == CLASSES else "Regressor"))


def weald(task: str, frame: pd.DataFrame, **options: Any) -> Learner:
    return Learner(to_polars, partial(engine.train, task=task, threads=1, **options))


def scikit_learn(task: str, frame: pd.DataFrame) -> Learner:
    from sklearn import ensemble

    return Learner(_as_codes, _kind(ensemble, "RandomForest", task)(random_state=0).fit)


def lightgbm(task: str, frame: pd.DataFrame) -> Learner:
    import lightgbm

    return Learner(pd.DataFrame.copy, _kind(lightgbm, "LGBM", task)(n_jobs=1, verbose=-1).fit)


def catboost(task: str, frame: pd.DataFrame) -> Learner:
    import catboost

    model = _kind(catboost, "CatBoost", task)(thread_count=1, verbose=0, allow_writing_files=False)
    return Learner(_as_text, partial(model.fit, cat_features=_categories(frame)))


def chimeraboost(task: str, frame: pd.DataFrame) -> Learner:
    import chimeraboost

    model = _kind(chimeraboost, "ChimeraBoost", task)(thread_count=1, random_state=0)
    places = [frame.columns.get_loc(name) for name in _categories(frame)]
    return Learner(_as_text, partial(model.fit, cat_features=places or None))


REFERENCE = "LightGBM"
LEARNERS: dict[str, Callable[[str, pd.DataFrame], Learner]] = {
    "Weald": weald,
    "Weald-boosted": partial(weald, algorithm="boosted_forest"),
    "scikit-learn": scikit_learn,
    REFERENCE: lightgbm,
    "CatBoost": catboost,
    "ChimeraBoost": chimeraboost,
}
