"""The registry: versions, their files and their aliases."""

import os
from functools import partial
from io import BytesIO
from typing import Annotated, BinaryIO, Literal

from fastapi import APIRouter, Path, Query, Response

import engine
from app.api import examples
from app.api.dependencies import CurrentRequest, Reference, StoredModel
from app.api.openapi import FILE, file_body, json_body
from app.api.replies import created, inspected
from app.api.schemas import (
    NAME_HELP,
    NAME_PATTERN,
    REFERENCE_HELP,
    AliasHistory,
    Card,
    ListedModel,
    ModelList,
    Promoted,
    Promotion,
)
from app.http.body import decompressed, open_body, read_document, unwrap_file
from app.http.request import RawRequest
from app.http.streaming import file_pieces, streamed
from app.services import model_files, promotion
from app.services.threads import in_thread
from app.store.registry import Stored
from app.store.versions import ALIAS
from engine.limits import Limits

router = APIRouter(tags=["Models"])
_COPIES_TO_EXPORT, _MOST_LAYERS = 6, 8  # ONNX takes a copy of the trees for each class that a leaf votes for
Name = Annotated[str, Path(pattern=NAME_PATTERN, openapi_examples={"penguins": {"value": examples.MODEL}})]
AliasName = Annotated[
    str,
    Path(
        pattern=f"^{ALIAS}$",
        description="Starts with a letter.",
        openapi_examples={"production": {"value": "production"}},
    ),
]


@router.get("/models")
async def list_models(
    raw: CurrentRequest,
    name: Annotated[str | None, Query(description="Only the versions of this name.")] = None,
    search: Annotated[
        str,
        Query(
            alias="q",
            max_length=200,
            pattern=r"^[^\x00]*$",
            description="Words that must each be in the name, an alias, the target, the description "
            "or a tag, which reads `key=value`. Case is ignored.",
        ),
    ] = "",
    limit: Annotated[int, Query(ge=0, le=10_000)] = 1_000,
    offset: Annotated[int, Query(ge=0, lt=2**63)] = 0,
) -> ModelList:
    """An outline of each version, by name and then by number."""
    versions, total = await in_thread(raw.service.registry.catalogue.page, name, search, limit, offset)
    return ModelList(models=[ListedModel.of(version) for version in versions], total=total)


@router.get("/models/{model}")
async def get_card(stored: StoredModel) -> Card:
    """What the model was trained on, and how good it is."""
    return Card.of(stored)


@router.get(
    "/models/{model}/file",
    response_class=Response,
    responses={200: {"content": {"application/octet-stream": {"schema": FILE}}}},
)
async def download_model(
    model: Reference,
    raw: CurrentRequest,
    form: Annotated[Literal["safetensors", "onnx"], Query(alias="format")] = "safetensors",
    inspection: Annotated[
        bool, Query(description="Add permutation importance and dependence, so that an upload keeps them.")
    ] = False,
) -> Response:
    """The model's file, which `POST /models` takes, or its ONNX export. Neither holds training rows."""
    version = await model_files.find(raw.service, model)
    if form == "onnx" or inspection:
        file = await _write_anew(raw, await raw.model(version.id), form)
    else:
        file = await model_files.open_checked(raw.service, raw.claim, version)
    headers = {
        "Content-Disposition": f'attachment; filename="{version.name}-{version.number}.{form}"',
        "Content-Length": str(file.seek(0, os.SEEK_END)),
    }
    file.seek(0)
    return streamed(file_pieces(file), "application/octet-stream", headers)


@router.post(
    "/models",
    status_code=201,
    response_model=Card,
    openapi_extra=file_body("A file from `GET /models/{model}/file`."),
)
async def upload_model(
    raw: CurrentRequest,
    name: Annotated[
        str | None,
        Query(
            pattern=NAME_PATTERN, description=NAME_HELP, openapi_examples={"copy": {"value": "swagger-copy"}}
        ),
    ] = None,
) -> Response:
    """Add a model from its file, which is checked in full first."""
    service, largest = raw.service, model_files.largest_file(raw.service)
    unwrap = partial(unwrap_file, raw, Limits(max_body_bytes=largest))
    with await model_files.spool_upload(service, raw.chunks("max_memory_bytes", largest)) as spool:
        size = largest if b"content-encoding" in raw.headers else spool.tell()
        return created(raw, await model_files.restore(service, raw.claim, name, spool, unwrap, size))


@router.put("/models/{name}/aliases/{alias}", openapi_extra=json_body(Promotion, examples.PROMOTE))
async def set_alias(name: Name, alias: AliasName, raw: CurrentRequest) -> Promoted:
    """Promote a version, or roll back to one. Every worker follows on its next request."""
    asked = await open_body(_read_promotion, raw, await raw.body())
    changes = await promotion.promote(raw.service, raw.claim, name, alias, asked.version, asked.force)
    return Promoted(
        name=name, alias=alias, version=asked.version, model=f"{name}@{asked.version}", **changes._asdict()
    )


@router.get("/models/{name}/aliases/{alias}")
async def get_alias(name: Name, alias: AliasName, raw: CurrentRequest) -> AliasHistory:
    """The version that the alias means, and those that it has meant."""
    moves = await in_thread(raw.service.registry.catalogue.alias_history, name, alias)
    number = moves[0].version
    return AliasHistory(name=name, alias=alias, version=number, model=f"{name}@{number}", history=moves)


@router.delete("/models/{name}/aliases/{alias}", status_code=204)
async def delete_alias(name: Name, alias: AliasName, raw: CurrentRequest) -> None:
    """Remove the alias. The version stays."""
    await in_thread(raw.service.registry.catalogue.remove_alias, name, alias)


@router.delete("/models/{model}", status_code=204)
async def delete_model(
    model: Annotated[
        str, Path(description=REFERENCE_HELP, openapi_examples={"first": {"value": f"{examples.MODEL}@1"}})
    ],
    raw: CurrentRequest,
    every_version: Annotated[bool, Query(alias="all", description="Delete every version of a name.")] = False,
) -> None:
    """Delete a version for good. Refused while an alias points at it."""
    await in_thread(raw.service.registry.delete, model, every_version)


async def _write_anew(raw: RawRequest, stored: Stored, form: str) -> BinaryIO:
    def write(model: engine.Model, sample: engine.Sample | None) -> bytes:
        if form == "onnx":
            return engine.dump_onnx(model)
        return engine.dump_model(model, engine.inspect_model(model, sample))

    copies = _COPIES_TO_EXPORT * min(len(stored.model.classes or [0]), _MOST_LAYERS) if form == "onnx" else 2
    await raw.claim.hold("answer", min(copies * stored.model.nbytes, raw.claim.most("answer") // 2))
    return BytesIO(await inspected(raw, stored, write))


def _read_promotion(raw: RawRequest, body: bytes) -> Promotion:
    return read_document(raw, decompressed(raw, body), Promotion)
