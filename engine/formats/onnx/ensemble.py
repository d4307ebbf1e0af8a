"""Trees as the attributes of ONNX's TreeEnsemble.

A leaf there adds to one target only. So a tree whose leaves vote for several classes is written in *layers*:
copies of it, of which the first has each leaf's first vote, the second its second, and so on.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from engine.arrays import Floats, Int32s, Int64s, Records
from engine.errors import ConversionError
from engine.formats.onnx.graph import tensor
from engine.kernels.predict.compact_nodes import Predictor
from engine.kernels.predict.votes import SCORES, SHARES
from engine.kernels.tree import BIT_SET, LEAF, MISSING_LEFT, NODE
from engine.trees.cutting import right_categories

_BRANCH_LEQ, _BRANCH_MEMBER = 0, 6
_MOST_NODES = 80_000_000  # at some 20 bytes each, since a protobuf ends at 2 GB
# ONNX has no tree without a split, so a lone leaf is put on both sides of one.
_STUMP = np.array([(0, 1, 0, MISSING_LEFT), (0, 0, 0, LEAF), (0, 0, 0, LEAF)], NODE)


class _Layer(NamedTuple):
    nodes: Records
    targets: Int64s  # for each leaf
    weights: Floats


def tree_attributes(predictor: Predictor, n_categories: Int32s, n_targets: int) -> dict[str, Any]:
    """For the sum of the trees' votes."""
    layers = _all_layers(predictor, n_targets)
    nodes, targets, weights = map(np.concatenate, zip(*layers, strict=True))
    is_leaf = nodes["kind"] == LEAF
    ids = np.where(is_leaf, is_leaf.cumsum(), (~is_leaf).cumsum()) - 1  # leaves and splits count apart
    splits = nodes[~is_leaf]
    is_set, left = splits["kind"] >= BIT_SET, np.flatnonzero(~is_leaf) + splits["offset"]
    true, false = left + is_set, left + ~is_set  # a set's members go right
    members = [_members(split, predictor.sets, n_categories) for split in splits[is_set]]
    return {
        "n_targets": n_targets,
        "tree_roots": ids[np.cumsum([0, *(len(layer.nodes) for layer in layers[:-1])])].tolist(),
        "nodes_featureids": splits["feature"].tolist(),
        "nodes_modes": tensor(np.where(is_set, _BRANCH_MEMBER, _BRANCH_LEQ), np.uint8),
        "nodes_splits": tensor(np.where(is_set, 0, splits["value"])),
        "nodes_missing_value_tracks_true": (splits["kind"] == MISSING_LEFT).astype(int).tolist(),
        "nodes_truenodeids": ids[true].tolist(),
        "nodes_trueleafs": is_leaf[true].astype(int).tolist(),
        "nodes_falsenodeids": ids[false].tolist(),
        "nodes_falseleafs": is_leaf[false].astype(int).tolist(),
        "leaf_targetids": targets.tolist(),
        "leaf_weights": tensor(weights),
        **({"membership_values": tensor(np.concatenate(members))} if members else {}),
    }


def _all_layers(predictor: Predictor, n_targets: int) -> list[_Layer]:
    layers, n_nodes = [], 0
    for first, stop in zip(predictor.roots[:-1], predictor.roots[1:], strict=True):
        nodes = predictor.nodes[first:stop]
        leaves = predictor.compact_nodes[first:stop][nodes["kind"] == LEAF]
        if len(nodes) == 1:
            nodes, leaves = _STUMP, leaves.repeat(2)
        for targets, weights in _layers_of_votes(predictor, leaves, n_targets):
            layers.append(_Layer(nodes, targets, weights))
            if (n_nodes := n_nodes + len(nodes)) > _MOST_NODES:
                raise ConversionError("The trees would pass ONNX's limit of 2 GB. Train fewer, or smaller.")
    return layers


def _layers_of_votes(predictor: Predictor, leaves: Floats, n_targets: int) -> Iterator[tuple[Int64s, Floats]]:
    if predictor.vote == SHARES:
        yield from _layers_of_shares(leaves, predictor.distributions)
    elif predictor.vote == SCORES:
        scores = predictor.scores[leaves.astype(np.int64)[:, None] + np.arange(n_targets)]
        targets = (scores == 0).argsort(axis=1, kind="stable")  # a score of 0 needs no layer
        n_layers = max(1, np.count_nonzero(scores, axis=1).max())
        yield from zip(targets.T[:n_layers], np.take_along_axis(scores, targets, 1).T[:n_layers], strict=True)
    else:
        yield np.zeros(len(leaves), np.int64), leaves


def _layers_of_shares(leaves: Floats, distributions: Floats) -> Iterator[tuple[Int64s, Floats]]:
    mixed = np.flatnonzero(leaves < 0)
    firsts = (-leaves[mixed]).astype(np.int64)
    counts = distributions[firsts - 1]
    shape = int(counts.max(initial=1)), len(leaves)
    targets, weights = np.zeros(shape, np.int64), np.zeros(shape)
    targets[0], weights[0] = leaves, 1
    for layer in range(len(targets)):
        own, pairs = mixed[counts > layer], firsts[counts > layer] + 2 * layer
        targets[layer, own], weights[layer, own] = distributions[pairs], distributions[pairs + 1]
    return zip(targets, weights / weights.sum(axis=0), strict=True)


def _members(split: Any, sets: Int32s, n_categories: Int32s) -> Floats:
    """The categories that go right, and the NaN that ends a set."""
    listed = right_categories(sets, int(split["value"]), split["kind"], n_categories[split["feature"]])
    return np.append(listed if len(listed) else -1, np.nan)  # a set may not be empty, and no code is -1
