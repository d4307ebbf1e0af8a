"""Numbers and users' names, short enough for a page."""

import json

from engine.columns.categories import written

_LONGEST_LABEL = 120


def label(value: object) -> str:
    text = "(missing)" if value is None else written(value)
    return text if len(text) <= _LONGEST_LABEL else f"{text[:_LONGEST_LABEL]}…"


def number(value: float) -> str:
    return f"{value:,.0f}" if 1_000 <= abs(value) < 1e15 else f"{value:.4g}"


def percent(share: float | None) -> str:
    return "n/a" if share is None else f"{share:.1%}"


def setting(value: object) -> str:
    """An option's value, as a request would send it."""
    return label(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
