"""The routes of the Open Inference Protocol."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Response
from fastapi.types import DecoratedCallable

from app.api import examples
from app.api.dependencies import CurrentRequest, Reference
from app.api.openapi import FILE, json_body
from app.api.replies import answered
from app.api.v2.messages import describe, encode_inputs, inference_response, read_inference, tensor_bytes
from app.api.v2.schemas import (
    InferenceRequest,
    InferenceResponse,
    Live,
    ModelMetadata,
    ModelReady,
    Ready,
    ServerMetadata,
)
from app.http.body import open_body
from app.http.request import RawRequest
from app.services.prediction import PredictionRequest
from app.services.threads import in_thread
from app.store.registry import Stored
from engine import __version__
from engine.options import PredictOptions

router = APIRouter(tags=["Open Inference Protocol"])
_MODEL, _VERSION = "/v2/models/{model}", "/v2/models/{model}/versions/{version}"
INFER_PATHS = (f"{_MODEL}/infer", f"{_VERSION}/infer")
_OPTIONS = PredictOptions()


async def _names_model(model: Reference) -> None:
    """Documents the path of the routes that serve both forms of it."""


async def _names_version(
    model: Reference,
    version: Annotated[
        str, Path(description="A number or an alias.", openapi_examples={"first": {"value": "1"}})
    ],
) -> None:
    """The same, with a version."""


def _model_route(
    method: str, suffix: str, **description: Any
) -> Callable[[DecoratedCallable], DecoratedCallable]:
    """Serve a route both for a model and for one of its versions."""

    def add(endpoint: DecoratedCallable) -> DecoratedCallable:
        for prefix, names in ((_MODEL, _names_model), (_VERSION, _names_version)):
            router.add_api_route(
                prefix + suffix, endpoint, methods=[method], dependencies=[Depends(names)], **description
            )
        return endpoint

    return add


@router.get("/v2")
async def server_metadata() -> ServerMetadata:
    return ServerMetadata(version=__version__)


@router.get("/v2/health/live")
async def server_live() -> Live:
    return Live()


@router.get("/v2/health/ready")
async def server_ready(raw: CurrentRequest) -> Ready:
    raw.service.require_ready()
    return Ready()


@_model_route("GET", "")
async def model_metadata(raw: CurrentRequest) -> ModelMetadata:
    stored = await _named_model(raw)
    versions, _ = await in_thread(raw.service.registry.catalogue.page, stored.version.name)
    return describe(stored, [version.number for version in versions])


@_model_route("GET", "/ready")
async def model_ready(raw: CurrentRequest) -> ModelReady:
    stored = await _named_model(raw)
    raw.service.require_ready()
    return ModelReady(name=stored.version.name)


@_model_route(
    "POST",
    "/infer",
    response_model=InferenceResponse,
    responses={200: {"content": {"application/octet-stream": {"schema": FILE}}}},
    openapi_extra=json_body(InferenceRequest, examples.INFER),
)
async def infer(raw: CurrentRequest) -> Response:
    """Predict from tensors, in JSON or in binary."""
    body = await raw.body()
    stored = await _named_model(raw)
    request, binary = await open_body(read_inference, raw, body)
    if raw.reading:
        await raw.claim.hold("tensors", tensor_bytes(request, len(binary)))
    encode = partial(encode_inputs, stored.model.encoder, request, binary)
    write = partial(inference_response, stored, request)
    return await answered(raw, lambda: PredictionRequest(stored, _OPTIONS, encode(), write))


async def _named_model(raw: RawRequest) -> Stored:
    return await raw.model("@".join(raw.scope["path_params"].values()))
