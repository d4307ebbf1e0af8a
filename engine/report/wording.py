"""Numbers and users' names, short enough for a page."""

import json
import math
import re

from engine.data.parse.categories import written
from engine.inspection.tree_text import shorten
from engine.results import TreeNode

_LONGEST_LABEL = 120


def label(value: object) -> str:
    text = "(missing)" if value is None else written(value)
    return shorten(text, _LONGEST_LABEL)


def number(value: float, spread: float = 0) -> str:
    """With digits enough to tell it from others that lie within `spread` of it."""
    digits = 4
    if spread and value:
        digits = min(max(digits, 3 + math.ceil(math.log10(abs(value)) - math.log10(spread))), 15)
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:.{digits}g}"


def percent(share: float | None) -> str:
    """Only all is 100%, and only none is 0%."""
    if share is None:
        return "n/a"
    return ">99.9%" if 0.999 < share < 1 else "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"


def near_one(score: float) -> str:
    """For AUC and R², where 1 would claim a model without fault."""
    return ">0.999" if 0.999 < score < 1 else f"{score:.3f}"


def plain(message: str) -> str:
    """Without the backticks around a field's name."""
    return re.sub(r"`([a-z_]+)`", r"\1", message)


def rule(node: TreeNode) -> str:
    """With 91.55 for a midpoint such as 91.55000000000001. The tree's own route has every digit."""
    text = node.rule or ""
    if node.threshold is not None:
        text = text.replace(f"<= {node.threshold!r}", f"<= {node.threshold:.10g}")
    return label(text)


def setting(value: object) -> str:
    """An option's value, as a request would send it."""
    return label(
        value if isinstance(value, str) and value.isidentifier() else json.dumps(value, ensure_ascii=False)
    )
