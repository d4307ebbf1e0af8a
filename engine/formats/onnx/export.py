"""Puts a forest's inputs, trees and link together as one ONNX graph."""

import json

import numpy as np
from onnx import TensorProto, helper

from engine.arrays import Floats
from engine.data.parse.categories import written
from engine.formats.onnx.ensemble import tree_attributes
from engine.formats.onnx.graph import Graph
from engine.formats.onnx.inputs import add_inputs
from engine.kernels.predict.compact_nodes import Predictor
from engine.kernels.predict.votes import FLOOR, HIGH, LOW, PRIORS, SCORE, SLOPE
from engine.models.boosted_forest import BoostedForest
from engine.models.forest import Forest
from engine.trees.predictor import gives_logits

_TIE = 1 - 1e-12  # as the kernels have it: the first of the classes within this of the leader wins


def export(model: Forest) -> bytes:
    graph, schema = Graph(), model.schema
    votes = _add_trees(graph, add_inputs(graph, schema), model)
    (_add_number if model.classes is None else _add_classes)(graph, votes, model)
    described = {"columns": schema.names, "classes": model.classes}
    helper.set_model_props(graph.model, {name: json.dumps(value) for name, value in described.items()})
    content: bytes = graph.model.SerializeToString()
    return content


def _add_trees(graph: Graph, matrix: str, model: Forest) -> str:
    """The mean vote."""

    def add_up(predictor: Predictor) -> str:
        n_targets = 1 if predictor.vote == SCORE else len(model.classes or [0])
        return graph.apply(
            "TreeEnsemble", matrix, **tree_attributes(predictor, model.schema.n_categories, n_targets)
        )

    if isinstance(model, BoostedForest) and len(model.scores):
        # Its own scores keep their zeros, which need no layer. The predictor's hold the base too.
        return graph.apply(
            "Add",
            add_up(model.predictor._replace(scores=model.scores.astype(np.float64).ravel())),
            model.base,
        )
    return graph.apply("Div", add_up(model.predictor), float(model.trees.n_trees))


def _add_number(graph: Graph, votes: str, model: Forest) -> None:
    if len(link := model.predictor.link):
        votes = graph.apply("Clip", votes, link[LOW], link[HIGH])
    graph.output("prediction", graph.apply("Squeeze", votes, [1]), TensorProto.DOUBLE)


def _add_classes(graph: Graph, votes: str, model: Forest) -> None:
    if model.predictor.vote == SCORE:
        first = (
            graph.apply("Mul", votes, 0.0)
            if gives_logits(model.predictor.link)
            else graph.apply("Sub", 1.0, votes)
        )
        votes = graph.apply("Concat", first, votes, axis=1)
    shares = _link(graph, votes, model.predictor.link)
    least = graph.apply("Mul", graph.apply("ReduceMax", shares, [1]), _TIE)
    leads = graph.apply("Cast", graph.apply("GreaterOrEqual", shares, least), to=TensorProto.INT32)
    winners = graph.apply("ArgMax", leads, axis=1, keepdims=0)
    labels = model.labels
    if labels.dtype.kind not in "bif":
        labels = np.array(list(map(written, model.classes or ())), object)
    graph.output(
        "prediction", graph.apply("Gather", labels, winners), helper.np_dtype_to_tensor_dtype(labels.dtype)
    )
    graph.output("probabilities", shares, TensorProto.DOUBLE, len(labels))


def _link(graph: Graph, votes: str, link: Floats) -> str:
    if not len(link):
        return votes
    if not gives_logits(link):
        votes = graph.apply("Log", graph.apply("Add", graph.apply("Max", votes, 0.0), link[FLOOR]))
    logits = graph.apply("Add", graph.apply("Mul", votes, link[SLOPE]), np.log(link[PRIORS:]))
    return graph.apply("Softmax", logits, axis=1)
