"""Each library at its best settings: 100 trees, Weald's default `max_features`, and all cores."""

import copy
import logging
import pickle
from collections.abc import Callable
from typing import Any

import numpy as np

import engine
from engine.learners.planning import plan_growth
from engine.options import ForestOptions

N_TREES = 100
Predict = Callable[[Any], Any]


class Weald:
    dtype = np.float64

    def __init__(self, task: str, categorical: list[str]) -> None:
        engine.warm_up()
        self.options = {"task": task, "categorical": categorical, "n_trees": N_TREES}

    def fit(self, features: Any, labels: Any, seed: int) -> Any:
        return engine.train(features, labels, seed=seed, **self.options)

    def size(self, model: Any) -> int:
        return len(engine.dump_model(model))

    def ways_to_predict(self, model: Any) -> list[Predict]:
        return [model.predict]


class ScikitLearn:
    dtype = np.float32  # what it computes in, so that it need not convert

    def __init__(self, task: str, categorical: list[str]) -> None:
        self.is_regression = task == "regression"
        self.kind = getattr(
            self._module(), "RandomForest" + ("Regressor" if self.is_regression else "Classifier")
        )

    def _module(self) -> Any:
        from sklearn import ensemble

        return ensemble

    def fit(self, features: Any, labels: Any, seed: int) -> Any:
        max_features = plan_growth(ForestOptions(), *features.shape, self.is_regression).max_features
        return self.kind(N_TREES, max_features=max_features, n_jobs=-1, random_state=seed).fit(
            features, labels
        )

    def size(self, model: Any) -> int:
        return len(pickle.dumps(model, pickle.HIGHEST_PROTOCOL))

    def ways_to_predict(self, model: Any) -> list[Predict]:
        return [copy.copy(model).set_params(n_jobs=1).predict, model.predict]


class FellBackError(Exception):
    """oneDAL would hand this table to scikit-learn."""


class _FallbackAlarm(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if "fallback" in record.getMessage():
            raise FellBackError(record.getMessage())


class OneDal(ScikitLearn):
    def _module(self) -> Any:
        from sklearnex import ensemble

        logger = logging.getLogger("sklearnex")
        logger.handlers, logger.propagate = [_FallbackAlarm()], False
        logger.setLevel(logging.INFO)
        return ensemble


def to_onnx(forest: Any) -> bytes:
    import skl2onnx

    options = {"zipmap": False} if hasattr(forest, "classes_") else None
    graph = skl2onnx.to_onnx(forest, np.zeros((1, forest.n_features_in_), np.float32), options=options)
    return bytes(graph.SerializeToString())


def onnx_sessions(forest: Any) -> list[Predict]:
    """A scikit-learn forest on ONNX Runtime, on one thread and on all."""
    import onnxruntime

    graph = to_onnx(forest)

    def session_on(threads: int) -> Predict:
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads, settings.log_severity_level = threads, 3
        session = onnxruntime.InferenceSession(graph, settings)
        source, wanted = session.get_inputs()[0].name, [session.get_outputs()[0].name]
        return lambda features: session.run(wanted, {source: features})[0]

    return [session_on(1), session_on(0)]


TRAINERS = {"Weald": Weald, "scikit-learn": ScikitLearn, "oneDAL": OneDal}
