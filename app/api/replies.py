"""Headers that several routes read or write."""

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


def preferred(accept: str, offers: tuple[str, ...]) -> str:
    """The offer that the Accept header ranks highest, or the first if it names none."""
    ranked = sorted(
        (entry.split(";") for entry in accept.lower().replace(" ", "").split(",")), key=_quality, reverse=True
    )
    return next((entry[0] for entry in ranked if entry[0] in offers and _quality(entry) > 0), offers[0])


def _quality(entry: list[str]) -> float:
    try:
        return next((float(parameter[2:]) for parameter in entry[1:] if parameter.startswith("q=")), 1)
    except ValueError:
        return 0
