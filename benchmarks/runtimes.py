"""Libraries that only predict. Each is given scikit-learn's forest, and runs it on one thread and on all."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.contenders import Predict, UnsuitedError

# Both keep every class's share for every leaf. An ONNX file cannot pass 2 GB, and gcc takes too long.
_MOST_ONNX_VALUES, _MOST_COMPILED_VALUES = 12_000_000, 250_000


def _require_at_most(forest: Any, n_values: int) -> None:
    if sum(tree.tree_.value.size for tree in forest.estimators_) > n_values:
        raise UnsuitedError


def to_onnx(forest: Any) -> bytes:
    import skl2onnx

    options = {"zipmap": False} if hasattr(forest, "classes_") else None
    graph = skl2onnx.to_onnx(forest, np.zeros((1, forest.n_features_in_), np.float32), options=options)
    return bytes(graph.SerializeToString())


def onnx_runtime(forest: Any) -> list[Predict]:
    import onnxruntime

    _require_at_most(forest, _MOST_ONNX_VALUES)
    graph = to_onnx(forest)

    def session_on(threads: int) -> Predict:
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads, settings.log_severity_level = threads, 3
        session = onnxruntime.InferenceSession(graph, settings)
        source, wanted = session.get_inputs()[0].name, [session.get_outputs()[0].name]
        return lambda features: session.run(wanted, {source: features})[0]

    return [session_on(1), session_on(0)]


def tl2cgen_library(forest: Any) -> list[Predict]:
    import tl2cgen
    import treelite

    _require_at_most(forest, _MOST_COMPILED_VALUES)
    with TemporaryDirectory() as folder:
        library, settings = Path(folder) / "forest.so", {"parallel_comp": 16, "quantize": 1}
        tl2cgen.export_lib(treelite.sklearn.import_model(forest), "gcc", library, settings)
        predictors = [tl2cgen.Predictor(library, nthread=threads) for threads in (1, os.cpu_count())]

    def predict(predictor: Any, features: Any) -> Any:
        answers = predictor.predict(tl2cgen.DMatrix(features, dtype="float64"))[:, 0]
        return forest.classes_[answers.argmax(axis=1)] if hasattr(forest, "classes_") else answers

    return [partial(predict, predictor) for predictor in predictors]


RUNTIMES: dict[str, Callable[[Any], list[Predict]]] = {
    "ONNX Runtime": onnx_runtime,
    "TL2cgen": tl2cgen_library,
}
