"""Looking into a model: its trees, its scores on new rows, and what drives it."""

from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query, Response

import engine
from app.api import examples
from app.api.dependencies import CurrentRequest, StoredModel
from app.api.openapi import table_body
from app.api.replies import preferred
from app.api.schemas import EvaluateFields
from app.errors import NotFoundError
from app.http.body import read_submission
from app.http.request import RawRequest
from engine.limits import Limits
from engine.results import Dependence, Importance, Metrics, TreeView

router = APIRouter(tags=["Understand"])
_TREE_FORMATS = {"json": "application/json", "text": "text/plain", "svg": "image/svg+xml"}
_PICTURE_DEPTH = 4
_NO_SCRIPTS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'",
    "X-Content-Type-Options": "nosniff",
}
_TEXT = {"schema": {"type": "string"}}


@router.post("/models/{model}/evaluate", openapi_extra=table_body(EvaluateFields, examples.EVALUATE, {}))
async def evaluate(stored: StoredModel, raw: CurrentRequest) -> Metrics:
    """Score the model on rows whose labels are known."""
    return await raw.service.compute(_evaluate, stored.model, raw, await raw.body())


@router.get(
    "/models/{model}/trees/{index}",
    response_model=TreeView,
    responses={200: {"content": {"text/plain": _TEXT, "image/svg+xml": _TEXT}}},
)
async def get_tree(
    stored: StoredModel,
    raw: CurrentRequest,
    index: Annotated[int, Path(ge=0, description="Counts from 0.", openapi_examples={"first": {"value": 0}})],
    form: Annotated[
        Literal["json", "text", "svg"] | None,
        Query(alias="format", description="In place of an Accept header."),
    ] = None,
    depth: Annotated[
        int | None,
        Query(ge=0, lt=2**31, description=f"Where to cut. A picture is cut at {_PICTURE_DEPTH} by default."),
    ] = None,
) -> Response:
    """One tree: as nodes, as if/else rules, or as a picture."""
    offers = tuple(_TREE_FORMATS.values())
    media_type = _TREE_FORMATS[form] if form else preferred(raw.header(b"accept"), offers)
    content = await raw.service.compute(
        _show_tree, stored.model, index, depth, media_type, raw.service.settings
    )
    return Response(content, headers=_NO_SCRIPTS, media_type=media_type)


@router.get("/models/{model}/importance")
async def get_importance(stored: StoredModel, raw: CurrentRequest) -> Importance:
    """Each column's impurity importance, and its out-of-bag permutation importance."""
    return await raw.service.compute(
        lambda: engine.importance(stored.model, raw.service.registry.sample(stored))
    )


@router.get("/models/{model}/dependence/{column:path}")
async def get_dependence(
    stored: StoredModel,
    raw: CurrentRequest,
    column: Annotated[str, Path(openapi_examples={"a number": {"value": "flipper_length_mm"}})],
) -> Dependence:
    """Partial dependence: the mean prediction as one column runs through its values."""
    return await raw.service.compute(
        lambda: engine.dependence(stored.model, raw.service.registry.sample(stored), column)
    )


def _evaluate(model: engine.Model, raw: RawRequest, body: bytes) -> Metrics:
    submission = read_submission(raw, body, EvaluateFields)
    table = submission.upload.table(submission.fields, [column.name for column in model.schema.columns])
    return model.evaluate(
        model.encoder.encode_labelled(table, submission.fields.labels), raw.service.settings
    )


def _show_tree(model: engine.Model, index: int, depth: int | None, media_type: str, limits: Limits) -> str:
    is_picture = media_type == _TREE_FORMATS["svg"]
    try:
        view = engine.view_tree(
            model, index, _PICTURE_DEPTH if is_picture and depth is None else depth, limits
        )
    except IndexError:
        raise NotFoundError(f"The model has no tree {index}. Trees count from 0.") from None
    if is_picture:
        return engine.tree_svg(view)
    return engine.tree_rules(view) if media_type == _TREE_FORMATS["text"] else view.model_dump_json()
