"""Numbers and users' names, short enough for a page."""

import json

from engine.data.parse.categories import written
from engine.results import TreeNode

_LONGEST_LABEL = 120


def label(value: object) -> str:
    text = "(missing)" if value is None else written(value)
    return text if len(text) <= _LONGEST_LABEL else f"{text[:_LONGEST_LABEL]}…"


def number(value: float) -> str:
    return f"{value:,.0f}" if 1_000 <= abs(value) < 1e15 else f"{value:.4g}"


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.1%}"


def rule(node: TreeNode) -> str:
    """With 91.55 for a midpoint such as 91.55000000000001. The tree's own route has every digit."""
    text = node.rule or ""
    if node.threshold is not None:
        text = text.replace(f"<= {node.threshold!r}", f"<= {node.threshold:.10g}")
    return label(text)


def setting(value: object) -> str:
    """An option's value, as a request would send it."""
    return label(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
