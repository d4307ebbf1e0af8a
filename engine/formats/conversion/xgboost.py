"""Reads XGBoost's models, from the JSON that it saves them as."""

import json
import math
from itertools import pairwise
from typing import Any

import numpy as np

from engine.data.tables.names import numbered_names
from engine.formats.conversion.source import CategorySplit, Source, SourceTree, float32_bounds, refuse_unless

Json = dict[str, Any]
_NUMBERS = (
    "reg:squarederror",
    "reg:squaredlogerror",
    "reg:pseudohubererror",
    "reg:absoluteerror",
    "reg:quantileerror",
)
_LOG_ODDS, _LOGITS = "binary:logistic", ("multi:softprob", "multi:softmax")


def read_xgboost(fitted: Any) -> Source:
    learner = json.loads(_booster(fitted).save_raw("json"))["learner"]
    booster, sizes = learner["gradient_booster"], learner["learner_model_param"]
    objective = learner["objective"]["name"]
    refuse_unless(booster["name"] != "gblinear", "its booster 'gblinear' has no trees")
    refuse_unless(
        objective in (*_NUMBERS, _LOG_ODDS, *_LOGITS),
        f"its objective {objective!r} has a link that Weald lacks",
    )
    refuse_unless(sizes["num_target"] == "1", "it predicts several targets")
    model = booster.get("gbtree", booster)["model"]
    n_classes = 2 if objective == _LOG_ODDS else int(sizes["num_class"])
    scales = booster.get("weight_drop") or model.get("weight_drop") or [1.0] * len(model["trees"])  # of DART
    trees = [_read_tree(*parts) for parts in zip(model["trees"], model["tree_info"], scales, strict=True)]
    classes = np.asarray(getattr(fitted, "classes_", range(n_classes))).tolist() or None
    names = learner["feature_names"] or numbered_names(int(sizes["num_feature"]))
    base = np.array(json.loads(sizes["base_score"]), np.float32).astype(np.float64)
    base = np.log(base / (1 - base)).ravel() if objective == _LOG_ODDS else np.resize(base, n_classes or 1)
    categories = _categories(learner, model, trees)
    # A probability hides the rounding of its logit, and a number does not.
    return Source("boosted_forest", trees, names, categories, classes, 0, base.tolist(), not classes)


def _booster(fitted: Any) -> Any:
    """With the trees that its `predict` uses: an estimator stops at the best round, a Booster does not."""
    if not hasattr(fitted, "get_booster"):
        refuse_unless(hasattr(fitted, "save_raw"), "it is no model")
        return fitted
    refuse_unless(
        fitted.missing is None or math.isnan(fitted.missing), f"it takes {fitted.missing!r} for `missing`"
    )
    booster = fitted.get_booster()
    best = booster.attr("best_iteration")
    return booster if best is None or fitted.booster == "gblinear" else booster[: int(best) + 1]


def _read_tree(tree: Json, output: int, scale: float) -> SourceTree:
    refuse_unless(
        int(tree["tree_param"]["size_leaf_vector"]) <= 1, "its `multi_strategy` is 'multi_output_tree'"
    )
    conditions = np.array(tree["split_conditions"], np.float32)  # a split's threshold, or a leaf's value
    sets = zip(tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"], strict=True)
    return SourceTree(
        np.array(tree["left_children"]),
        np.array(tree["right_children"]),
        np.array(tree["split_indices"]),
        float32_bounds(np.nextafter(conditions, np.float32(-np.inf))),  # it tests with <
        np.array(tree["default_left"], bool),
        scale * conditions.astype(np.float64),
        np.array(tree["sum_hessian"]),
        np.array(tree["loss_changes"]),
        {
            node: CategorySplit(tree["categories"][start : start + size], go_left=False, unseen_left=True)
            for node, start, size in sets
            if tree["left_children"][node] >= 0  # pruning may have made it a leaf
        },
        output,
    )


def _categories(learner: Json, model: Json, trees: list[SourceTree]) -> dict[int, list[Any]]:
    """By their labels, which XGBoost keeps of a data frame from 3.1 on; or else by their codes."""
    features = [feature for feature, kind in enumerate(learner["feature_types"]) if kind == "c"]
    if labels := model.get("cats", {}).get("enc"):
        return {feature: _decode(labels[feature]) for feature in features}
    sizes = dict.fromkeys(features, 0)
    for tree in trees:
        for node, split in tree.category_splits.items():
            feature = int(tree.features[node])
            sizes[feature] = max(sizes[feature], 1 + max(split.codes, default=0))
    return {feature: list(range(size)) for feature, size in sizes.items()}


def _decode(column: Json) -> list[Any]:
    """Texts are laid end to end, as Arrow has them."""
    if "offsets" not in column:
        return list(column["values"])
    text = bytes(code % 256 for code in column["values"])
    # XGBoost 3.2 counts the offsets in letters and the text in bytes, and so saves other labels than it had.
    refuse_unless(text.isascii(), "its categories have letters beyond ASCII, which XGBoost saves wrongly")
    return [text[start:stop].decode() for start, stop in pairwise(column["offsets"])]
