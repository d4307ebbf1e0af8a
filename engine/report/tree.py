"""The top of a model's first tree, and the whole of it as rules if they fit on a page."""

from typing import NamedTuple

from engine.inspection.tree_nodes import view_tree
from engine.inspection.tree_text import tree_rules
from engine.models.forest import Forest
from engine.results import TreeView

_DEPTH = 3
_MOST_LEAVES, _LONGEST_RULES = 500, 100_000


class ShownTree(NamedTuple):
    top: TreeView
    spread: float  # of a regression's predictions in `top`
    is_cut: bool
    rules: str | None


def show_tree(model: Forest) -> ShownTree:
    top = view_tree(model, 0, _DEPTH)
    predictions = [0.0] if model.classes else [float(node.prediction) for node in top.nodes]
    is_cut = top.depth > _DEPTH
    rules = tree_rules(view_tree(model, 0)) if is_cut and top.n_leaves <= _MOST_LEAVES else ""
    spread = max(predictions) - min(predictions)
    return ShownTree(top, spread, is_cut, rules if 0 < len(rules) <= _LONGEST_RULES else None)
