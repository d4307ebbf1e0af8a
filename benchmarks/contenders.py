"""Each library at its best: 100 trees, no larger than Weald's default ones, on all cores."""

import copy
import logging
import os
from collections.abc import Callable
from io import BytesIO
from typing import Any

import joblib
import numpy as np
import sklearn.ensemble

import engine
from benchmarks.datasets import Split
from engine.learners.planning import plan_growth
from engine.options import ForestOptions

N_TREES, _ROWS_TO_WARM_UP = 100, 300
Predict = Callable[[Any], Any]


class UnsuitedError(Exception):
    """The library cannot take this table or forest."""


class Contender:
    def __init__(self, split: Split) -> None:
        self.split, self.is_regression = split, split.task == "regression"
        self.plan = plan_growth(ForestOptions(), *split.train_features.shape, self.is_regression)

    def warm_up(self) -> None:
        """Load the library's code."""
        features, labels = (
            self.split.train_features[:_ROWS_TO_WARM_UP],
            self.split.train_labels[:_ROWS_TO_WARM_UP],
        )
        self.fit(self.convert(features), labels, 0)

    def convert(self, features: Any) -> Any:
        """To the form that the library computes in. This is not timed."""
        return features.astype(np.float32)

    def fit(self, features: Any, labels: Any, seed: int) -> Any:
        raise NotImplementedError

    def ways_to_predict(self, model: Any) -> list[Predict]:
        raise NotImplementedError

    def outcomes(self, answer: Any) -> Any:
        """Labels or numbers, from what a way to predict gave."""
        return answer

    def size(self, model: Any) -> int | None:
        return None


class Weald(Contender):
    """Told only which columns are categories."""

    def warm_up(self) -> None:
        engine.warm_up()
        super().warm_up()

    def convert(self, features: Any) -> Any:
        return features

    def fit(self, features: Any, labels: Any, seed: int) -> Any:
        task, categorical = self.split.task, self.split.categorical_names
        return engine.train(features, labels, seed=seed, task=task, categorical=categorical)

    def ways_to_predict(self, model: Any) -> list[Predict]:
        return [model.predict]

    def size(self, model: Any) -> int:
        return len(engine.dump_model(model))


class ScikitLearn(Contender):
    """With categories as ordinal codes."""

    module: Any = sklearn.ensemble

    def fit(self, features: Any, labels: Any, seed: int, **more: Any) -> Any:
        kind = self.module.RandomForestRegressor if self.is_regression else self.module.RandomForestClassifier
        shape = {"max_features": self.plan.max_features, "min_samples_split": self.plan.min_samples_split}
        return kind(N_TREES, n_jobs=-1, random_state=seed, **shape, **more).fit(features, labels)

    def ways_to_predict(self, model: Any) -> list[Predict]:
        return [copy.copy(model).set_params(n_jobs=1).predict, model.predict]

    def size(self, model: Any) -> int | None:
        joblib.dump(model, file := BytesIO(), compress=3)
        return file.tell()


class ScikitLearnWithCategories(ScikitLearn):
    def __init__(self, split: Split) -> None:
        super().__init__(split)
        self._categorical = [at for at in split.categorical if np.nanmax(split.train_features[:, at]) < 255]

    def fit(self, features: Any, labels: Any, seed: int, **more: Any) -> Any:
        has_many_classes = not self.is_regression and self.split.train_labels.max() > 1
        if not self._categorical or has_many_classes:
            raise UnsuitedError
        return super().fit(features, labels, seed, categorical_features=self._categorical)


class _FallbackAlarm(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if "fallback" in record.getMessage():
            raise UnsuitedError(record.getMessage())


class OneDal(ScikitLearn):
    def __init__(self, split: Split) -> None:
        from sklearnex import ensemble

        super().__init__(split)
        self.module, self._least = ensemble, np.nanmin(split.train_features, axis=0)
        logger = logging.getLogger("sklearnex")
        logger.handlers, logger.propagate = [_FallbackAlarm()], False
        logger.setLevel(logging.INFO)

    def convert(self, features: Any) -> Any:
        """Missing values become the least, or it would hand the table to scikit-learn."""
        return super().convert(np.where(np.isnan(features), self._least - 1, features))

    def size(self, model: Any) -> None:
        return None


class Ydf(Contender):
    """With its own categories, and its own smaller trees: 16 levels, and 5 rows in a leaf."""

    def convert(self, features: Any) -> Any:
        return {
            f"x{index}": np.nan_to_num(cells, nan=-1).astype(np.int32).astype(bytes)
            if index in self.split.categorical
            else cells.astype(np.float32)
            for index, cells in enumerate(features.T)
        }

    def fit(self, features: Any, labels: Any, seed: int) -> Any:
        import ydf

        learner = ydf.RandomForestLearner(
            label="y",
            task=ydf.Task.REGRESSION if self.is_regression else ydf.Task.CLASSIFICATION,
            num_trees=N_TREES,
            compute_oob_performances=False,
            discretize_numerical_columns=True,
            random_seed=seed,
            num_threads=os.cpu_count(),
        )
        model = learner.train(features | {"y": labels}, verbose=0)
        self._classes = None if self.is_regression else np.array(model.label_classes(), np.int64)
        return model

    def ways_to_predict(self, model: Any) -> list[Predict]:
        return [lambda rows: model.predict(rows, num_threads=1), model.predict]

    def outcomes(self, answer: Any) -> Any:
        if self._classes is None:
            return answer
        return self._classes[answer.argmax(axis=1) if answer.ndim == 2 else (answer > 0.5).astype(int)]


TRAINERS: dict[str, type[Contender]] = {
    "Weald": Weald,
    "scikit-learn": ScikitLearn,
    "scikit-learn, categories": ScikitLearnWithCategories,
    "oneDAL": OneDal,
    "YDF": Ydf,
}
