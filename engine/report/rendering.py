"""Fills the templates, and says what a browser may load and run in a report."""

from base64 import b64encode
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from engine.report import wording

_STATIC = Path(__file__).parent / "static"
_NOTHING_ELSE = "default-src 'none'; base-uri 'none'; form-action 'none'"

_TEMPLATES = Environment(
    loader=PackageLoader("engine.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_FILTERS = wording.label, wording.number, wording.percent, wording.plain, wording.rule, wording.setting
_TEMPLATES.filters |= {function.__name__: function for function in _FILTERS}


def render(**parts: Any) -> str:
    return _TEMPLATES.get_template("report.html").render(parts, assets=_assets(), policy=report_policy())


@cache
def _assets() -> dict[str, str]:
    """What a report carries inside it."""
    return {
        "style": _read("theme.css") + _read("report.css"),
        "library": _read("vendor/chart.umd.min.js"),
        "script": _read("charts.js") + "drawCharts(document);\n",
    }


@cache
def report_policy() -> str:
    """By hashes, which still hold in a saved file."""
    hashes = {name: b64encode(sha256(text.encode()).digest()).decode() for name, text in _assets().items()}
    sources = "style-src 'sha256-{style}'; script-src 'sha256-{library}' 'sha256-{script}'; img-src data:"
    return f"{_NOTHING_ELSE}; {sources.format_map(hashes)}"


def _read(name: str) -> str:
    return (_STATIC / name).read_text(encoding="utf-8")
