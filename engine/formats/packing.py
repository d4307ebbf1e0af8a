"""A model's arrays as a file holds them, and the checks that they pass on the way back."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Floats
from engine.data import Schema
from engine.errors import ModelFileError
from engine.kernels import assembly
from engine.kernels.predict.smoothing import N_FACTORS, N_GROUPS, Smoothing
from engine.kernels.predict.votes import FLOOR, HIGH, LOW, PRIORS, SLOPE
from engine.kernels.tree import LEAF, NODE, Trees
from engine.models.bagged_loess import BaggedLoess, Samples
from engine.models.boosted_forest import BoostedForest
from engine.models.calibration import GREATEST_SLOPE, LEAST_FLOOR
from engine.models.forest import Forest, TrainingStats
from engine.models.quantiles import LEVELS, ResidualQuantiles
from engine.options import TrainOptions
from engine.results import Summary
from engine.trees.predictor import build_predictor
from engine.trees.smoothing import GREATEST_FACTOR, MOST_CLASSES_SMOOTHED, smooth

Arrays = dict[str, NDArray[Any]]
_DISTRIBUTIONS = "mixtures"  # the leaf distributions' name in a file
_LEAST_WEIGHT, _GREATEST_WEIGHT, _GREATEST_NUMBER, _GREATEST_LOGIT = 1e-60, 1e40, 1e150, 1e4


def require(condition: Any, part: str) -> None:
    if not condition:
        raise ModelFileError(f"The file is damaged: it fails the check of its {part}.")


def take(arrays: Arrays, name: str, dtype: Any, shape: tuple[int | None, ...] = (None,)) -> NDArray[Any]:
    """A copy of the named array, in the type that kernels expect. None in `shape` allows any length."""
    array = arrays.get(name, np.empty(()))
    is_shaped = array.ndim == len(shape) and all(
        a in (None, b) for a, b in zip(shape, array.shape, strict=True)
    )
    require(is_shaped and np.can_cast(array.dtype, dtype), name)
    return array.astype(dtype)


def _take_within(arrays: Arrays, name: str, low: float, high: float, shape: tuple[int | None, ...]) -> Floats:
    array = take(arrays, name, np.float64, shape)
    require(((low <= array) & (array <= high)).all(), name)
    return array


def pack_forest(model: Forest) -> Arrays:
    trees, (records, residuals, class_counts, smoothing) = model.trees, model.stats
    n_leaves = len(trees.leaf_weights)
    n_splits = len(trees.nodes) - n_leaves
    packed = assembly.Packed(
        np.empty(len(trees.nodes), np.uint8),
        np.empty(n_splits + 1, np.int32),
        np.empty(n_splits + 1),
        np.empty(n_leaves + 1),
    )
    assembly.pack(trees.nodes, packed)
    return {
        **{name: array if name == "kinds" else array[:-1] for name, array in packed._asdict().items()},
        "roots": trees.roots,
        "leaf_weights": trees.leaf_weights,
        "sets": trees.sets,
        _DISTRIBUTIONS: trees.distributions,
        **({} if records is None else {"records": records}),
        **({} if residuals is None else residuals._asdict()),
        **({} if smoothing is None else smoothing._asdict()),
        **({"link": model.predictor.link} if len(model.predictor.link) else {}),
        "class_counts": class_counts,
    }


def unpack_forest(schema: Schema, summary: Summary, arrays: Arrays) -> Forest:
    n_classes = len(schema.target.classes or ())
    trees = _unpack_trees(arrays, len(schema.features))
    require(assembly.nodes_are_sound(trees, schema.n_categories, n_classes), "nodes")
    records = None
    if "records" in arrays:
        records = _take_within(arrays, "records", 0, 1e300, (trees.n_trees, 2))
        require(not n_classes or (records[:, 0] <= records[:, 1]).all(), "records")
    predictor, smoothing = build_predictor(trees, schema.n_categories, n_classes), None
    if "factors" in arrays:
        smoothing = _unpack_smoothing(arrays, len(schema.features), n_classes)
        predictor = smooth(trees, predictor, smoothing)
    if "link" in arrays:
        predictor = predictor._replace(link=_unpack_link(arrays, n_classes))
    stats = _unpack_stats(arrays, schema)._replace(records=records, smoothing=smoothing)
    return Forest(schema, summary, trees, predictor, stats)


def pack_boosted_forest(model: BoostedForest) -> Arrays:
    arrays = pack_forest(model)
    arrays.update(base=model.base, scores=model.scores)
    if model.sums_in_float32:
        arrays["sums_in_float32"] = np.empty(0)
    return arrays


def unpack_boosted_forest(schema: Schema, summary: Summary, arrays: Arrays) -> BoostedForest:
    n_classes, trees = len(schema.target.classes or ()), _unpack_trees(arrays, len(schema.features))
    require(n_classes != 1 and assembly.nodes_are_sound(trees, schema.n_categories, 0), "nodes")
    shape = (len(trees.leaf_weights), n_classes) if n_classes > 2 else (0, 1)
    greatest = _GREATEST_LOGIT if n_classes else 1e101
    base = _take_within(arrays, "base", -greatest, greatest, shape[1:])
    scores = _take_within(arrays, "scores", -greatest, greatest, shape).astype(np.float32)
    link, stats = _unpack_link(arrays, n_classes, floors=(0, 0)), _unpack_stats(arrays, schema)
    if sums_in_float32 := "sums_in_float32" in arrays:
        values = take(arrays, "leaf_values", np.float64)
        require(not n_classes and abs(base[0]) + np.abs(values).sum() < np.finfo(np.float32).max, "sums")
    return BoostedForest(schema, summary, trees, base, scores, link, stats, sums_in_float32)


def _unpack_stats(arrays: Arrays, schema: Schema) -> TrainingStats:
    n_classes = len(schema.target.classes or ())
    residuals = _unpack_residuals(arrays, len(schema.features)) if "misses" in arrays else None
    class_counts = _take_within(arrays, "class_counts", 0, _GREATEST_WEIGHT, (n_classes,))
    require(not n_classes or class_counts.any(), "class_counts")
    return TrainingStats(None, residuals, class_counts, None)


def _unpack_smoothing(arrays: Arrays, n_features: int, n_classes: int) -> Smoothing:
    require(n_classes != 1 and n_classes <= MOST_CLASSES_SMOOTHED and "link" in arrays, "factors")
    low, high = (0, 1.001) if n_classes else (-1e101, 1e101)
    groups = take(arrays, "groups", np.int64, (n_features,))
    require(((groups >= 0) & (groups < N_GROUPS)).all(), "groups")
    return Smoothing(
        _take_within(arrays, "means", low - 0.001, high, (n_classes if n_classes > 2 else 1,)),
        _take_within(arrays, "units", _LEAST_WEIGHT, _GREATEST_WEIGHT, (1,)),
        groups,
        _take_within(arrays, "factors", -GREATEST_FACTOR, GREATEST_FACTOR, (N_FACTORS,)),
    )


def _unpack_link(arrays: Arrays, n_classes: int, floors: tuple[float, float] = (LEAST_FLOOR, 1)) -> Floats:
    if not n_classes:
        link = _take_within(arrays, "link", -_GREATEST_NUMBER, _GREATEST_NUMBER, (2,))
        require(link[LOW] <= link[HIGH], "link")
        return link
    link = _take_within(arrays, "link", 0, 1e20, (PRIORS + n_classes,))
    require(0 < link[SLOPE] <= GREATEST_SLOPE and floors[0] <= link[FLOOR] <= floors[1], "link")
    require(link[PRIORS:].min() >= 1e-20, "link")
    return link


def _unpack_trees(arrays: Arrays, n_features: int) -> Trees:
    kinds, roots = take(arrays, "kinds", np.uint8), take(arrays, "roots", np.int64)
    require(len(roots) > 1 and roots[0] == 0 and roots[-1] == len(kinds) < 2**31, "roots")
    require((roots[:-1] < roots[1:]).all(), "roots")
    n_leaves = int(np.count_nonzero(kinds == LEAF))
    features = take(arrays, "features", np.int32, (len(kinds) - n_leaves,))
    require(((features >= 0) & (features < min(n_features, 2**16))).all(), "features")
    thresholds = take(arrays, "thresholds", np.float64, (len(features),))
    packed = assembly.Packed(
        kinds, features, thresholds, take(arrays, "leaf_values", np.float64, (n_leaves,))
    )
    nodes = np.empty(len(kinds), NODE)
    require(assembly.unpack(packed, roots, nodes, np.empty(len(kinds) + 2, np.int64)), "trees")
    leaf_weights = _take_within(arrays, "leaf_weights", _LEAST_WEIGHT, _GREATEST_WEIGHT, (n_leaves,))
    sets = take(arrays, "sets", np.int32)
    return Trees(nodes, roots, leaf_weights, sets, take(arrays, _DISTRIBUTIONS, np.float64))


def _unpack_residuals(arrays: Arrays, n_features: int) -> ResidualQuantiles:
    edges = _take_within(arrays, "edges", 0, _GREATEST_NUMBER, (None,))
    require(len(edges) < len(LEVELS), "edges")
    misses = _take_within(
        arrays, "misses", -_GREATEST_NUMBER, _GREATEST_NUMBER, (len(edges) + 1, len(LEVELS))
    )
    bounds = _take_within(arrays, "bounds", -_GREATEST_NUMBER, _GREATEST_NUMBER, (3,))
    horizon = take(arrays, "horizon", np.float64) if "horizon" in arrays else np.empty(0)
    is_sound = (
        len(horizon) == 3 and 0 <= horizon[0] < n_features and horizon[2] > 0 and np.isfinite(horizon).all()
    )
    require(is_sound or not len(horizon), "horizon")
    return ResidualQuantiles(edges, misses, bounds, horizon)


def pack_loess(model: BaggedLoess) -> Arrays:
    return model.samples._asdict()


def unpack_loess(schema: Schema, summary: Summary, arrays: Arrays) -> BaggedLoess:
    require(schema.target.classes is None and len(schema.columns) == 1, "columns")
    xs = _take_within(arrays, "xs", -_GREATEST_NUMBER, _GREATEST_NUMBER, (None,))
    counts = _take_within(arrays, "counts", 0, 2**31, (None, len(xs)))
    require(counts.size and (xs[:-1] < xs[1:]).all(), "xs")
    require((counts == counts.round()).all() and counts.any(axis=1).all(), "counts")
    weights = _take_within(arrays, "weights", 0, _GREATEST_WEIGHT, counts.shape)
    require(((weights >= _LEAST_WEIGHT) == (counts > 0)).all(), "weights")
    means = _take_within(arrays, "means", -_GREATEST_NUMBER, _GREATEST_NUMBER, counts.shape)
    options = TrainOptions.model_validate(summary.options)
    return BaggedLoess(schema, summary, Samples(xs, counts, weights, means), options.span, options.degree)
