"""Who may use the service: whoever has the key or, without one, its own user and root on this machine."""

import ipaddress
import secrets
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock
from starlette.types import Scope

from app.errors import ForbiddenError, UnauthorizedError
from app.http.peers import Address, is_own_or_root
from app.settings import Settings

_PUBLIC_PATHS = {"/", "/health", "/ready", "/v2/health/live", "/v2/health/ready", "/docs", "/openapi.json"}
_PUBLIC_FOLDERS = ("/docs/", "/static/", "/static-offline-docs/")
_PROXY_HEADERS = frozenset(
    [b"forwarded", b"via", b"x-forwarded-for", b"x-forwarded-host", b"x-forwarded-proto", b"x-real-ip"]
)
_TELLING_HEADERS = _PROXY_HEADERS | {b"origin", b"sec-fetch-site"}
_MOST_CONNECTIONS_REMEMBERED = 4_096
_REMEDY = "Set WEALD_API_KEY to serve others."


def is_public(path: str) -> bool:
    """Whether the path shows nothing of anyone's data."""
    return path in _PUBLIC_PATHS or path.startswith(_PUBLIC_FOLDERS)


class Access:
    def __init__(self, settings: Settings) -> None:
        self._key = settings.api_key.get_secret_value().encode() if settings.api_key else None
        self._origins = {origin.encode() for origin in settings.cors_origins}
        # The server makes one address object for each connection. Its value may come back as another's.
        self._trusted: dict[int, tuple[Address, bytes | None]] = {}  # by its id, with the Host that it sent

    def check(self, scope: Scope, path: str, headers: dict[bytes, bytes]) -> None:
        if self._key is not None:
            if not is_public(path):
                _require_key(self._key, headers)
            return
        known = self._trusted.get(id(scope.get("client")))
        if known and known[1] == headers.get(b"host") and _TELLING_HEADERS.isdisjoint(headers):
            return
        _require_direct_loopback(scope, headers)
        if not is_public(path):
            if headers.get(b"origin") not in self._origins:
                _refuse_other_sites(headers)
            if not known:
                _require_own_user(scope["client"], scope["server"])
                self._remember(scope["client"], headers.get(b"host"))

    def _remember(self, client: Address, host: bytes | None) -> None:
        if len(self._trusted) >= _MOST_CONNECTIONS_REMEMBERED:
            self._trusted.clear()
        self._trusted[id(client)] = client, host  # kept alive, so that no other object gets its id


def _require_own_user(client: Address, server: Address) -> None:
    has_socket = server[0] != "localhost"  # a test client in this process gives a name, not an address
    if has_socket and not is_own_or_root(client, server):
        raise ForbiddenError(
            f"Without an API key, only the service's own user and root are served. {_REMEDY}"
        )


def _require_key(key: bytes, headers: dict[bytes, bytes]) -> None:
    scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
    if scheme.lower() != b"bearer" or not secrets.compare_digest(token.strip(), key):
        raise UnauthorizedError("Send the API key in the header 'Authorization: Bearer KEY'.")


def _require_direct_loopback(scope: Scope, headers: dict[bytes, bytes]) -> None:
    client = scope.get("client")
    # A stock nginx adds no header of its own, but it says "close" in HTTP/1.0, which implies that.
    is_like_nginx = scope["http_version"] == "1.0" and headers.get(b"connection") == b"close"
    if not client or not is_loopback(client[0]) or is_like_nginx or not _PROXY_HEADERS.isdisjoint(headers):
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
    with FileLock(file.with_suffix(".lock")):  # replicas that share the folder start together
        file.touch(mode=0o600)
        key = file.read_text().strip()
        if not key:
            key = secrets.token_urlsafe(32)
            file.write_text(f"{key}\n")
    return key
