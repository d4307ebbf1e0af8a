"""What several routes do alike."""

from collections.abc import Callable
from functools import lru_cache

import mimeparse  # type: ignore[import-untyped]
from fastapi import Response
from pydantic import BaseModel

from app.api.schemas import Card
from app.http.request import RawRequest
from app.services.prediction import PredictionRequest
from app.services.threads import LONG, T, Ts
from app.store.registry import Stored
from engine import Encoded, Model, Sample

_MOST_SAMPLED_ROWS, _BYTES_PER_SAMPLED_CELL = 2_000, 64  # the sample, and its shuffled or varied copies


def pointing_at(
    raw: RawRequest, path: str, content: BaseModel, status: int, headers: dict[str, str] | None = None
) -> Response:
    location = {"Location": raw.scope.get("root_path", "") + path}
    return Response(content.model_dump_json(), status, location | (headers or {}), "application/json")


def created(raw: RawRequest, stored: Stored) -> Response:
    return pointing_at(raw, f"/models/{stored.version.id}", Card.of(stored), 201)


async def encoded(raw: RawRequest, encode: Callable[[*Ts], Encoded], *arguments: *Ts) -> Encoded:
    """The rows of a body that `open_body` has opened."""
    if raw.reading is None:
        return encode(*arguments)
    rows = await raw.reading.run(encode, *arguments)
    await raw.reading.finish(rows.matrix)
    return rows


async def answered(raw: RawRequest, asked: PredictionRequest[Response]) -> Response:
    return (
        asked.answer(raw.service) if asked.is_quick() else await asked.answer_in_turn(raw.service, raw.claim)
    )


async def inspected(raw: RawRequest, stored: Stored, inspect: Callable[[Model, Sample | None], T]) -> T:
    """Work on a model's sampled training rows."""
    model, claim = stored.model, raw.claim
    width = len(model.schema.features) + len(model.classes or ())
    await claim.hold(
        "sample", min(model.summary.n_rows, _MOST_SAMPLED_ROWS) * width * _BYTES_PER_SAMPLED_CELL
    )
    return await raw.service.turns.run(
        claim, lambda: inspect(model, raw.service.registry.sample(stored)), effort=LONG
    )


@lru_cache(maxsize=64)
def preferred(accept: str, offers: tuple[str, ...]) -> str:
    """The offer that the Accept header ranks highest, or the first if it names none."""
    try:
        return mimeparse.best_match(offers[::-1], accept.lower()) or offers[0]  # a tie goes to the last
    except mimeparse.MimeTypeParseException:
        return offers[0]
