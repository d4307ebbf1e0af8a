"""Serving under a proxy's path prefix."""

from collections.abc import Iterable

from starlette.types import ASGIApp, Receive, Scope, Send


class UnderPrefix:
    """Takes a path with or without the prefix, since only some proxies strip it and no probe adds it."""

    def __init__(self, app: ASGIApp, prefix: str, routes: Iterable[str]) -> None:
        self._app, self._prefix = app, prefix
        # Under a prefix such as /models the two cannot be told apart, so the proxy has to strip it.
        self._is_ambiguous = prefix.split("/")[1] in {route.split("/")[1] for route in routes}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            path = scope["path"].removeprefix(scope.get("root_path", ""))
            if self._is_ambiguous or not f"{path}/".startswith(f"{self._prefix}/"):
                path = self._prefix + path
            scope["root_path"], scope["path"] = self._prefix, path
        await self._app(scope, receive, send)
