"""A tree as indented rules."""

import json

from engine.options import Label
from engine.results import TreeNode, TreeView

# Deeper lines are numbered instead, or the text would grow with the square of the depth.
_MOST_INDENTS = 40


def as_literal(label: Label) -> str:
    return json.dumps(label, ensure_ascii=False)


def on_one_line(name: str) -> str:
    return name if name.isprintable() else as_literal(name)


def shorten(text: str, length: int) -> str:
    """Cut in the middle, as long names often differ only at their ends."""
    return text if len(text) <= length else f"{text[: length // 2]}…{text[1 - length // 2 :]}"


def describe_outcome(node: TreeNode) -> tuple[str, str]:
    """What a node predicts, and the weight and share behind that."""
    support = f"weight {node.weight:.6g}{', splits further' if node.cut else ''}"
    if node.shares is None:
        return f"{node.prediction:.10g}", support
    share = max(node.shares.values())
    shown = ">99%" if share > 0.99 and len(node.shares) > 1 else f"{share:.0%}"
    return as_literal(node.prediction), f"{shown} of {support}"


def tree_rules(view: TreeView) -> str:
    lines: list[str] = []
    pending: list[tuple[int | None, int]] = [(0, 0)]  # a node, or None for an "else"; and its depth
    while pending:
        place, depth = pending.pop()
        indent = "    " * min(depth, _MOST_INDENTS) + (f"[{depth}] " if depth > _MOST_INDENTS else "")
        if place is None:
            lines.append(f"{indent}else:")
        elif (node := view.nodes[place]).rule is None:
            lines.append(indent + "predict {}  # {}".format(*describe_outcome(node)))
        else:
            lines.append(f"{indent}if {node.rule}:")
            pending += [(node.right, depth + 1), (None, depth), (node.left, depth + 1)]
    return "\n".join(lines) + "\n"
