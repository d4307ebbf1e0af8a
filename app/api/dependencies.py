"""What a route can ask for by naming a type."""

from typing import Annotated

from fastapi import Depends, Path, Request

from app.api import examples
from app.api.schemas import REFERENCE_HELP
from app.http.request import SCOPE_KEY, RawRequest
from app.store.registry import Stored

Reference = Annotated[
    str, Path(description=REFERENCE_HELP, openapi_examples={"penguins": {"value": examples.MODEL}})
]


async def _raw(request: Request) -> RawRequest:
    raw: RawRequest = request.scope[SCOPE_KEY]
    return raw


CurrentRequest = Annotated[RawRequest, Depends(_raw)]


async def _stored_model(model: Reference, raw: CurrentRequest) -> Stored:
    return await raw.model(model)


StoredModel = Annotated[Stored, Depends(_stored_model)]
