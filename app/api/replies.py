"""Headers that several routes read or write."""

from functools import lru_cache

import mimeparse  # type: ignore[import-untyped]
from fastapi import Response
from pydantic import BaseModel

from app.api.schemas import Card
from app.http.request import RawRequest
from app.store.registry import Stored


def pointing_at(
    raw: RawRequest, path: str, content: BaseModel, status: int, headers: dict[str, str] | None = None
) -> Response:
    location = {"Location": raw.scope.get("root_path", "") + path}
    return Response(content.model_dump_json(), status, location | (headers or {}), "application/json")


def created(raw: RawRequest, stored: Stored) -> Response:
    return pointing_at(raw, f"/models/{stored.version.id}", Card.of(stored), 201)


@lru_cache(maxsize=64)
def preferred(accept: str, offers: tuple[str, ...]) -> str:
    """The offer that the Accept header ranks highest, or the first if it names none."""
    try:
        return mimeparse.best_match(offers[::-1], accept.lower()) or offers[0]  # a tie goes to the last
    except mimeparse.MimeTypeParseException:
        return offers[0]
