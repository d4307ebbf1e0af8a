"""The libraries that only some users install."""

from importlib.util import find_spec

from engine.errors import MissingExtraError


def require_extra(extra: str, module: str, purpose: str) -> None:
    if find_spec(module) is None:
        raise MissingExtraError(f"{purpose} needs the extra '{extra}': pip install 'weald[{extra}]'")
