"""Who may use the service: whoever has the key or, without one, a direct client on this machine."""

import ipaddress
import secrets
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlsplit

from starlette.types import Scope

from app.errors import ForbiddenError, UnauthorizedError

_PUBLIC_PATHS = {"/", "/health", "/ready", "/v2/health/live", "/v2/health/ready", "/docs", "/openapi.json"}
_PUBLIC_FOLDERS = ("/static/", "/static-offline-docs/")
_PROXY_HEADERS = frozenset(
    [b"forwarded", b"via", b"x-forwarded-for", b"x-forwarded-host", b"x-forwarded-proto", b"x-real-ip"]
)
_REMEDY = "Set WEALD_API_KEY to serve others."


def is_public(path: str) -> bool:
    """Whether the path shows nothing of anyone's data."""
    return path in _PUBLIC_PATHS or path.startswith(_PUBLIC_FOLDERS)


def check_access(key: bytes | None, scope: Scope, path: str, headers: dict[bytes, bytes]) -> None:
    if key is None:
        _require_direct_loopback(scope, headers)
    if is_public(path):
        return
    if key is None:
        _refuse_other_sites(headers)
    else:
        _require_key(key, headers)


def _require_key(key: bytes, headers: dict[bytes, bytes]) -> None:
    scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
    if scheme.lower() != b"bearer" or not secrets.compare_digest(token.strip(), key):
        raise UnauthorizedError("Send the API key in the header 'Authorization: Bearer KEY'.")


def _require_direct_loopback(scope: Scope, headers: dict[bytes, bytes]) -> None:
    client = scope.get("client")
    if not client or not is_loopback(client[0]) or not _PROXY_HEADERS.isdisjoint(headers):
        raise ForbiddenError(f"Without an API key, only direct clients on this machine are served. {_REMEDY}")
    # A site can point its own name at 127.0.0.1, but the browser then sends that name as the Host.
    if not _names_loopback(headers.get(b"host", b"localhost")):
        raise ForbiddenError(f"Without an API key, the Host must be localhost or 127.0.0.1. {_REMEDY}")


def _refuse_other_sites(headers: dict[bytes, bytes]) -> None:
    origin = headers.get(b"origin")
    foreign_origin = origin is not None and origin.partition(b"://")[2] != headers.get(b"host")
    if foreign_origin or headers.get(b"sec-fetch-site") in (b"cross-site", b"same-site"):
        raise ForbiddenError(f"Without an API key, pages of other sites are not served. {_REMEDY}")


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return host == "localhost"


@lru_cache(maxsize=64)
def _names_loopback(host_header: bytes) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host_header.decode()}").hostname or "")
    except ValueError:
        return False


def kept_key(file: Path) -> str:
    """The key in `file`, which is made on first use, for its owner's eyes only."""
    file.touch(mode=0o600)
    key = file.read_text().strip()
    if not key:
        key = secrets.token_urlsafe(32)
        file.write_text(f"{key}\n")
    return key
