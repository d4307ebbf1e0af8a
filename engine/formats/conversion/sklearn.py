"""Reads scikit-learn's trees, forests and gradient boosting."""

from typing import Any

import numpy as np

from engine.arrays import Floats, Int64s
from engine.data.tables.names import numbered_names
from engine.errors import ConversionError
from engine.formats.conversion.source import CategorySplit, Source, SourceTree, float32_bounds, refuse_unless

_ADDITIVE_LOSSES = ("log_loss", "squared_error", "absolute_error", "huber", "quantile")


def read_sklearn(fitted: Any) -> Source:
    readers = {
        "BaseDecisionTree": _read_forest,
        "ForestClassifier": _read_forest,
        "ForestRegressor": _read_forest,
        "BaseGradientBoosting": _read_boosting,
        "BaseHistGradientBoosting": _read_histogram_boosting,
    }
    for base in type(fitted).__mro__:
        if read := readers.get(base.__name__):
            return read(fitted)
    raise ConversionError("it is no decision tree, random forest, extra trees or gradient boosting")


def _names(fitted: Any) -> list[str]:
    return list(getattr(fitted, "feature_names_in_", numbered_names(fitted.n_features_in_)))


def _classes(fitted: Any) -> list[Any] | None:
    return fitted.classes_.tolist() if hasattr(fitted, "classes_") else None


def _read_forest(fitted: Any) -> Source:
    refuse_unless(fitted.n_outputs_ == 1, "it predicts several targets")
    members, classes = [member.tree_ for member in getattr(fitted, "estimators_", [fitted])], _classes(fitted)
    trees = [_read_tree(tree, tree.value[:, 0] if classes else tree.value[:, 0, 0]) for tree in members]
    if hasattr(fitted, "tree_"):
        return Source("cart", trees, _names(fitted), {}, classes, int(fitted.tree_.n_node_samples[0]))
    return Source("random_forest", trees, _names(fitted), {}, classes, fitted._n_samples)


def _read_tree(tree: Any, values: Floats) -> SourceTree:
    left, right, weights = tree.children_left, tree.children_right, tree.weighted_n_node_samples
    impurities = tree.impurity * weights
    gains = impurities - impurities[left] - impurities[right]
    thresholds = float32_bounds(tree.threshold)
    return SourceTree(
        left, right, tree.feature, thresholds, tree.missing_go_to_left, values, weights, gains, {}
    )


def _read_boosting(fitted: Any) -> Source:
    refuse_unless(fitted.loss in _ADDITIVE_LOSSES, f"its loss {fitted.loss!r} has a link that Weald lacks")
    refuse_unless(fitted.init in (None, "zero"), "its `init` is a model of its own")
    trees = [
        _read_tree(member.tree_, fitted.learning_rate * member.tree_.value[:, 0, 0])._replace(output=output)
        for stage in fitted.estimators_
        for output, member in enumerate(stage)
    ]
    [base] = fitted._raw_predict_init(np.zeros((1, fitted.n_features_in_), np.float32))
    n_rows = int(fitted.estimators_[0, 0].tree_.n_node_samples[0])
    return Source("boosted_forest", trees, _names(fitted), {}, _classes(fitted), n_rows, base)


def _read_histogram_boosting(fitted: Any) -> Source:
    """Its trees have no public form."""
    refuse_unless(fitted.loss in _ADDITIVE_LOSSES, f"its loss {fitted.loss!r} has a link that Weald lacks")
    features, categories = np.arange(fitted.n_features_in_), {}
    if fitted.is_categorical_ is not None:
        features = (~fitted.is_categorical_).argsort(
            kind="stable"
        )  # its trees count categorical columns first
        known = fitted._preprocessor.named_transformers_["encoder"].categories_
        for feature, labels in zip(features.tolist(), known, strict=False):
            categories[feature] = [label for label in labels.tolist() if label == label and label is not None]
    trees = [
        _read_predictor(predictor, features, output)
        for stage in fitted._predictors
        for output, predictor in enumerate(stage)
    ]
    n_rows, base = int(trees[0].weights[0]), fitted._baseline_prediction.ravel()
    return Source("boosted_forest", trees, _names(fitted), categories, _classes(fitted), n_rows, base)


def _read_predictor(predictor: Any, features: Int64s, output: int) -> SourceTree:
    nodes, splits = predictor.nodes, {}
    for node in np.flatnonzero(nodes["is_categorical"]).tolist():
        words = predictor.raw_left_cat_bitsets[nodes["bitset_idx"][node]]
        codes = np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little")).tolist()
        splits[node] = CategorySplit(codes, go_left=True, unseen_left=bool(nodes["missing_go_to_left"][node]))
    return SourceTree(
        np.where(nodes["is_leaf"], -1, nodes["left"].astype(np.int64)),
        nodes["right"],
        features[nodes["feature_idx"]],
        nodes["num_threshold"],
        nodes["missing_go_to_left"],
        nodes["value"],
        nodes["count"],
        nodes["gain"],
        splits,
        output,
    )
