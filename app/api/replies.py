"""What several routes do alike."""

from collections.abc import Callable
from functools import lru_cache

import mimeparse  # type: ignore[import-untyped]
from fastapi import Response
from pydantic import BaseModel

from app.api.schemas import Card
from app.http.request import RawRequest
from app.services.budget import Claim
from app.services.prediction import PredictionRequest
from app.services.service import Service
from app.services.threads import LONG
from app.store.registry import Stored
from engine import Model, Sample

_MOST_SAMPLED_ROWS, _BYTES_PER_SAMPLED_CELL = 2_000, 64  # the sample, and its shuffled or varied copies


def pointing_at(
    raw: RawRequest, path: str, content: BaseModel, status: int, headers: dict[str, str] | None = None
) -> Response:
    location = {"Location": raw.scope.get("root_path", "") + path}
    return Response(content.model_dump_json(), status, location | (headers or {}), "application/json")


def created(raw: RawRequest, stored: Stored) -> Response:
    return pointing_at(raw, f"/models/{stored.version.id}", Card.of(stored), 201)


async def answered(raw: RawRequest, ask: Callable[[], PredictionRequest[Response]]) -> Response:
    """`ask` encodes the rows of a body that `open_body` has opened."""
    if raw.reading is None:
        asked = ask()
    else:
        outcome = await raw.reading.run(_ask_and_answer_if_small, ask, raw.service, raw.claim)
        if isinstance(outcome, Response):
            return outcome
        asked = outcome
        await raw.reading.finish(asked.rows.matrix)
    return (
        asked.answer(raw.service) if asked.is_quick() else await asked.answer_in_turn(raw.service, raw.claim)
    )


def _ask_and_answer_if_small(
    ask: Callable[[], PredictionRequest[Response]], service: Service, claim: Claim
) -> Response | PredictionRequest[Response]:
    """A second hop to a thread would add much to a small batch's time."""
    asked = ask()
    return asked.answer(service) if asked.try_claim_as_small(claim) else asked


async def inspected[T](raw: RawRequest, stored: Stored, inspect: Callable[[Model, Sample | None], T]) -> T:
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
