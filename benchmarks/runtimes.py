"""Libraries that only predict. Each is given scikit-learn's forest, and runs it on one thread and on all."""

import os
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.contenders import Predict, UnsuitedError

_MOST_ONNX_NODES = 20_000_000  # its file cannot pass 2 GB
_MOST_COMPILED_VALUES = 250_000  # nodes times classes; gcc takes minutes for more


def to_onnx(forest: Any) -> bytes:
    """The node that skl2onnx makes, less its zero votes. skl2onnx does not load with scikit-learn 1.10."""
    from onnx import TensorProto, helper

    trees, classes = [tree.tree_ for tree in forest.estimators_], getattr(forest, "classes_", None)

    def joined(field: str) -> Any:
        return np.concatenate([getattr(tree, field) for tree in trees])

    tree_ids = np.repeat(np.arange(len(trees)), [tree.node_count for tree in trees])
    node_ids = np.concatenate([np.arange(tree.node_count) for tree in trees])
    is_leaf, votes = joined("children_left") < 0, joined("value")[:, 0] / len(trees)
    votes = votes[:, 1:] if votes.shape[1] == 2 else votes  # of two classes, only the second is scored
    leaves, outputs = np.nonzero(is_leaf[:, None] & ((votes != 0) | (votes.shape[1] == 1)))
    kind = "target" if classes is None else "class"
    arrays = {
        "nodes_treeids": tree_ids,
        "nodes_nodeids": node_ids,
        "nodes_modes": np.where(is_leaf, b"LEAF", b"BRANCH_LEQ"),
        "nodes_featureids": joined("feature").clip(0),
        "nodes_values": joined("threshold"),
        "nodes_truenodeids": joined("children_left").clip(0),
        "nodes_falsenodeids": joined("children_right").clip(0),
        f"{kind}_treeids": tree_ids[leaves],
        f"{kind}_nodeids": node_ids[leaves],
        f"{kind}_ids": outputs,
        f"{kind}_weights": votes[leaves, outputs],
    }
    if np.isinf(arrays["nodes_values"]).any():  # it has split missing values off; tracking them costs time
        arrays["nodes_missing_value_tracks_true"] = joined("missing_go_to_left")
    attributes = {name: array.tolist() for name, array in arrays.items()}
    if classes is None:
        operator, answers = "TreeEnsembleRegressor", {"variable": TensorProto.FLOAT}
        attributes["n_targets"] = 1
    else:
        operator = "TreeEnsembleClassifier"
        answers = {"label": TensorProto.INT64, "probabilities": TensorProto.FLOAT}
        attributes["classlabels_int64s"] = classes.tolist()
    graph = helper.make_graph(
        [helper.make_node(operator, ["X"], list(answers), domain="ai.onnx.ml", **attributes)],
        "forest",
        [helper.make_tensor_value_info("X", TensorProto.FLOAT, [None, forest.n_features_in_])],
        [helper.make_tensor_value_info(name, dtype, None) for name, dtype in answers.items()],
    )
    operators = [helper.make_opsetid("ai.onnx.ml", 3), helper.make_opsetid("", 17)]
    return bytes(helper.make_model(graph, opset_imports=operators, ir_version=8).SerializeToString())


def onnx_runtime(forest: Any) -> list[Predict]:
    import onnxruntime

    if sum(tree.tree_.node_count for tree in forest.estimators_) > _MOST_ONNX_NODES:
        raise UnsuitedError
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

    if sum(tree.tree_.value.size for tree in forest.estimators_) > _MOST_COMPILED_VALUES:
        raise UnsuitedError
    with TemporaryDirectory() as folder, redirect_stdout(sys.stderr):
        library, settings = Path(folder) / "forest.so", {"parallel_comp": 16, "quantize": 1}
        tl2cgen.export_lib(treelite.sklearn.import_model(forest), "gcc", library, settings)
        predictors = [tl2cgen.Predictor(library, nthread=threads) for threads in (1, os.cpu_count())]

    def predict(predictor: Any, features: Any) -> Any:
        answers = predictor.predict(tl2cgen.DMatrix(features))[:, 0]
        return forest.classes_[answers.argmax(axis=1)] if hasattr(forest, "classes_") else answers

    return [partial(predict, predictor) for predictor in predictors]


RUNTIMES: dict[str, Callable[[Any], list[Predict]]] = {
    "ONNX Runtime": onnx_runtime,
    "TL2cgen": tl2cgen_library,
}
