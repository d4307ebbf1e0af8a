"""The routes of the Open Inference Protocol."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Response
from fastapi.types import DecoratedCallable

from app import __version__, examples, prediction
from app.dependencies import CurrentRequest, CurrentService, Reference
from app.incoming import Incoming
from app.inference.messages import describe, encode_inputs, inference_response, read_inference
from app.inference.schemas import (
    InferenceRequest,
    InferenceResponse,
    Live,
    ModelMetadata,
    ModelReady,
    Ready,
    ServerMetadata,
)
from app.openapi import FILE, json_body
from app.prediction import Question
from app.store.registry import Stored
from app.submissions import is_small_json, open_body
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
async def server_ready(service: CurrentService) -> Ready:
    service.require_ready()
    return Ready()


@_model_route("GET", "")
async def model_metadata(incoming: CurrentRequest) -> ModelMetadata:
    stored = await _named_model(incoming)
    return describe(stored, incoming.service.registry.catalogue.numbers(stored.version.name))


@_model_route("GET", "/ready")
async def model_ready(incoming: CurrentRequest) -> ModelReady:
    stored = await _named_model(incoming)
    incoming.service.require_ready()
    return ModelReady(name=stored.version.name)


@_model_route(
    "POST",
    "/infer",
    response_model=InferenceResponse,
    responses={200: {"content": {"application/octet-stream": {"schema": FILE}}}},
    openapi_extra=json_body(InferenceRequest, examples.INFER),
)
async def infer(incoming: CurrentRequest) -> Response:
    """Predict from tensors, in JSON or in binary."""
    service, body = incoming.service, await incoming.body()
    stored = await _named_model(incoming)
    request, binary = await open_body(read_inference, incoming, body)
    encode = partial(encode_inputs, stored.model.encoder, request, binary)
    question = Question(stored.model, _OPTIONS, encode, partial(inference_response, stored, request))
    return await prediction.predict(service, question, is_small_json(incoming, body))


async def _named_model(incoming: Incoming) -> Stored:
    return await incoming.service.model("@".join(incoming.scope["path_params"].values()))
