"""Better answers than the router's own to a request that matches no route."""

from urllib.parse import quote

from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response
from starlette.routing import Match
from starlette.types import Scope

from app.http.problems import error_response

_METHODS = ("GET", "HEAD", "POST", "PUT", "DELETE")


def answer_unrouted(error: HTTPException, scope: Scope) -> Response:
    path = scope["path"]
    if error.status_code == 405:  # the router names the methods of only the first route with this path
        error.headers = {"Allow": ", ".join(_methods_at(path, scope))}
    elif path == scope.get("root_path"):  # the console's links are relative
        return RedirectResponse(f"{path}/")
    elif path.endswith("/") and _methods_at(path.rstrip("/"), scope):
        # Only a path, since behind a proxy the scheme and the host that the client used are unknown.
        query = scope["query_string"].decode("latin-1")
        return RedirectResponse(quote(path.rstrip("/"), "/@") + (query and f"?{query}"))
    return error_response(error, scope)


def _methods_at(path: str, scope: Scope) -> list[str]:
    def is_served(method: str) -> bool:
        asked = {"type": "http", "method": method, "path": path, "root_path": scope.get("root_path", "")}
        return any(route.matches(asked)[0] is Match.FULL for route in scope["app"].routes)

    return list(filter(is_served, _METHODS))
