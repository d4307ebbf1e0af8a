"""Reads LightGBM's models, from `Booster.dump_model`."""

import math
from typing import Any

import numpy as np

from engine.data.tables.names import numbered_names
from engine.formats.conversion.source import CategorySplit, Source, SourceTree, refuse_unless

Json = dict[str, Any]
_NUMBERS = ("regression", "regression_l1", "huber", "fair", "quantile", "mape")
_ZERO = float(np.float32(1e-35))  # LightGBM reads any number up to this size as 0


def read_lightgbm(fitted: Any) -> Source:
    booster = getattr(fitted, "booster_", fitted)
    refuse_unless(hasattr(booster, "dump_model"), "it is no model")
    model = booster.dump_model()  # up to the best iteration, as `predict` goes
    n_classes, scale = _read_objective(model)
    n_outputs = model["num_tree_per_iteration"]
    roots = [tree["tree_structure"] for tree in model["tree_info"]]
    if model["average_output"]:
        scale *= n_outputs / len(roots)
    trees = [_read_tree(root, index % n_outputs, scale) for index, root in enumerate(roots)]
    names = model["feature_names"]
    if names == [f"Column_{index}" for index in range(len(names))]:
        names = numbered_names(len(names))
    classes = np.asarray(getattr(fitted, "classes_", range(n_classes))).tolist() or None
    refuse_unless(
        len(classes or ()) == n_classes, f"its objective {model['objective']!r} does not fit its classes"
    )
    n_rows = int(trees[0].weights[0]) if trees else 0
    return Source(
        "boosted_forest", trees, names, _categories(booster, model), classes, n_rows, [0.0] * n_outputs
    )


def _read_objective(model: Json) -> tuple[int, float]:
    """The number of classes, and what the leaves are multiplied by."""
    objective = model.get("objective", "custom")
    name, _, setting = objective.partition(" ")
    if name == "binary":
        return 2, float(setting.removeprefix("sigmoid:"))
    refuse_unless(
        objective in _NUMBERS or name == "multiclass",
        f"its objective {objective!r} has a link that Weald lacks",
    )
    return model["num_class"] if name == "multiclass" else 0, 1.0


def _read_tree(root: Json, output: int, scale: float) -> SourceTree:
    nodes, rows, splits = [root], [], {}
    for index, node in enumerate(nodes):  # which grows meanwhile
        if "leaf_value" in node:
            refuse_unless("leaf_const" not in node, "its leaves are linear models (`linear_tree`)")
            rows.append((-1, -1, 0, 0.0, False, scale * node["leaf_value"], node.get("leaf_count", 0), 0.0))
            continue
        if node["decision_type"] == "==":
            codes = list(map(int, node["threshold"].split("||")))
            splits[index], test = CategorySplit(codes, go_left=True, unseen_left=False), (0.0, False)
        else:
            test = _numeric_test(node)
        left, weight, gain = len(nodes), node["internal_count"], node["split_gain"]
        rows.append((left, left + 1, node["split_feature"], *test, 0.0, weight, gain))
        nodes += node["left_child"], node["right_child"]
    return SourceTree._make([*map(np.array, zip(*rows, strict=True)), splits, output])


def _numeric_test(node: Json) -> tuple[float, bool]:
    """The threshold, and whether a missing value goes left. Where training had none, it counts as 0."""
    refuse_unless(node["missing_type"] != "Zero", "it takes 0 for a missing value (`zero_as_missing`)")
    threshold = float(node["threshold"])
    if -_ZERO <= threshold < _ZERO:
        threshold = _ZERO if threshold >= 0 else math.nextafter(-_ZERO, -math.inf)
    return threshold, node["default_left"] if node["missing_type"] == "NaN" else threshold >= 0


def _categories(booster: Any, model: Json) -> dict[int, list[Any]]:
    """LightGBM keeps the labels of a frame's `category` columns, but not which columns those were."""
    infos = [model["feature_infos"].get(name, {}).get("values") for name in model["feature_names"]]
    sizes = {feature: 1 + max(codes) for feature, codes in enumerate(infos) if codes}
    if not (labels := model["pandas_categorical"]):
        return {feature: list(range(size)) for feature, size in sizes.items()}
    told = booster.params.get("categorical_column") or booster.params.get("categorical_feature") or ()
    features = sorted({*sizes, *(feature for feature in told if isinstance(feature, int))})
    refuse_unless(
        len(features) == len(labels)
        and all(sizes.get(at, 0) <= len(own) for at, own in zip(features, labels, strict=True)),
        "its `category` columns are not just those that it splits as categories (one may be `ordered`)",
    )
    return dict(zip(features, labels, strict=True))
