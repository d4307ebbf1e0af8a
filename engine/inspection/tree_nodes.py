"""A tree as people read it: nodes, in their own names for columns and categories."""

import math
from collections import Counter
from typing import Any

import numpy as np

from engine.data.parse.categories import written
from engine.errors import OptionError
from engine.inspection.tree_text import as_literal, on_one_line
from engine.kernels.tree import BIT_SET, LEAF, MISSING_RIGHT, Trees
from engine.limits import DEFAULT_LIMITS, Limits, check_limit
from engine.models.boosted_forest import BoostedForest
from engine.models.forest import Forest
from engine.models.model import Model
from engine.results import TreeNode, TreeView
from engine.trees.cutting import Subtrees, right_categories

_CELLS_PER_NODE = 50  # what a node takes in memory, against a number in an answer


def view_tree(
    model: Model, index: int, depth: int | None = None, limits: Limits = DEFAULT_LIMITS
) -> TreeView:
    """Tree number `index`, from 0, cut off at `depth`."""
    if not isinstance(model, Forest):
        raise OptionError(f"A {model.summary.algorithm} model has no trees.")
    if isinstance(model, BoostedForest):
        raise OptionError("A boosted_forest's trees are steps that add up, and none can be read alone.")
    if not 0 <= index < model.trees.n_trees:
        raise IndexError(f"The model's trees are numbered from 0 to {model.trees.n_trees - 1}.")
    whole = Subtrees(model.trees.tree(index), len(model.classes or ()), model.schema.n_categories)
    shown, sources = whole.cut_back(whole.outline.depths < (math.inf if depth is None else depth))
    check_limit(limits, "max_answer_cells", len(sources) * _CELLS_PER_NODE, "cells (set a 'depth')")
    weights, outcomes = whole.outline.weights[sources].tolist(), whole.as_leaves.predictions[sources].tolist()
    nodes, by_class = [], _class_weights(model, shown)
    for place, record in enumerate(shown.nodes.tolist()):
        weight, outcome = weights[place], outcomes[place]
        fields = {} if record[-1] == LEAF else _describe_split(model, shown, place, record)
        if model.classes is not None:
            outcome = model.classes[int(outcome)]
            fields["shares"] = {
                written(model.classes[at]): own / weight for at, own in sorted(by_class[place].items())
            }
        nodes.append(TreeNode(weight=weight, prediction=outcome, **fields))
    for place in np.flatnonzero(whole.is_split[sources] & (shown.nodes["kind"] == LEAF)).tolist():
        nodes[place].cut = True
    return TreeView(
        n_leaves=len(whole.tree.leaf_weights),
        depth=whole.outline.depths.max(),
        oob_error=_own_error(model, index),
        nodes=nodes,
    )


def _own_error(model: Forest, index: int) -> float | None:
    # Without an out-of-bag score for the forest, these rows pruned the tree and would flatter it.
    if model.stats.records is None or model.summary.oob is None:
        return None
    loss, n_rows = model.stats.records[index].tolist()
    return None if n_rows < 1 else loss / n_rows if model.classes else math.sqrt(loss / n_rows)


def _class_weights(model: Forest, tree: Trees) -> list[dict[int, float]]:
    """For each node, the weight of each class that it has."""
    by_node: list[Any] = [{}] * len(tree.nodes)
    leaf_weights, distributions = tree.leaf_weights.tolist(), tree.distributions.tolist()
    for place, (value, offset, _, _) in reversed(
        list(enumerate(tree.nodes.tolist())) if model.classes else []
    ):
        if offset:
            by_node[place] = Counter(by_node[place + offset]) + Counter(by_node[place + offset + 1])
        elif value >= 0:
            by_node[place] = {int(value): leaf_weights.pop()}
        else:
            pairs = distributions[int(-value) : int(-value + 2 * distributions[int(-value) - 1])]
            by_node[place], _ = dict(zip(map(int, pairs[::2]), pairs[1::2], strict=True)), leaf_weights.pop()
    return by_node


def _describe_split(
    model: Forest, tree: Trees, place: int, record: tuple[float, int, int, int]
) -> dict[str, Any]:
    value, offset, feature_index, kind = record
    feature, missing = model.schema.features[feature_index], "right" if kind == MISSING_RIGHT else "left"
    fields: dict[str, Any] = {
        "column": feature.name,
        "missing": missing,
        "left": place + offset,
        "right": place + offset + 1,
    }
    name = on_one_line(feature.name)
    if kind >= BIT_SET:
        codes = right_categories(tree.sets, int(value), kind, feature.n_categories)
        categories = [(feature.source.categories or [])[code] for code in codes]
        listed = ", ".join("missing" if category is None else as_literal(category) for category in categories)
        return fields | {"right_categories": categories, "rule": f"{name} not in {{{listed}}}"}
    if math.isinf(value):
        return fields | {"rule": f"{name} is {'missing' if missing == 'left' else 'present'}"}
    rule = f"{name} <= {feature.show(value)}{' or missing' if missing == 'left' else ''}"
    return fields | {"threshold": value, "rule": rule}
