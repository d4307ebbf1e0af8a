"""Looking into a model: its trees, and what drives it."""

from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query, Response
from fastapi.responses import PlainTextResponse

import engine
from app.api.dependencies import CurrentRequest, StoredModel
from app.api.replies import inspected, preferred
from app.errors import NotFoundError
from app.http.responses import VARY
from engine.limits import Limits
from engine.results import Dependence, Importance, TreeView

router = APIRouter(tags=["Understand"])
_TREE_FORMATS = {"json": "application/json", "text": "text/plain", "svg": "image/svg+xml"}
_PICTURE_DEPTH = 4
_BYTES_PER_NODE, _BYTES_PER_SHOWN_NODE = 100, 3_000
_NO_SCRIPTS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'",
    "X-Content-Type-Options": "nosniff",
}
_TEXT = {"schema": {"type": "string"}}
TreeIndex = Annotated[int, Path(ge=0, description="Counts from 0.", openapi_examples={"first": {"value": 0}})]
Depth = Annotated[
    int | None,
    Query(ge=0, lt=2**31, description=f"Where to cut. A picture is cut at {_PICTURE_DEPTH} by default."),
]


@router.get(
    "/models/{model}/trees/{index}",
    response_model=TreeView,
    responses={200: {"content": {"text/plain": _TEXT, "image/svg+xml": _TEXT}}},
)
async def get_tree(
    stored: StoredModel,
    raw: CurrentRequest,
    index: TreeIndex,
    # A generated client would offer it, and then read the text as JSON.
    form: Annotated[
        Literal["json", "text", "svg"] | None, Query(alias="format", include_in_schema=False)
    ] = None,
    depth: Depth = None,
) -> Response:
    """One tree, as nodes. The Accept header, or `?format=`, may ask for `text` or `svg` instead."""
    offers = tuple(_TREE_FORMATS.values())
    media_type = _TREE_FORMATS[form] if form else preferred(raw.listed(b"accept"), offers)
    if depth is None and media_type == _TREE_FORMATS["svg"]:
        depth = _PICTURE_DEPTH
    model, claim = stored.model, raw.claim
    await claim.hold("answer", min(_tree_bytes(model, index, depth), claim.most("answer")))
    content = await raw.service.turns.run(
        claim, _show_tree, model, index, depth, media_type, raw.service.settings
    )
    return Response(content, headers=_NO_SCRIPTS | VARY, media_type=media_type)


@router.get(
    "/models/{model}/trees/{index}/{format}",
    response_class=PlainTextResponse,
    responses={200: {"content": {"image/svg+xml": _TEXT}}},
)
async def draw_tree(
    stored: StoredModel,
    raw: CurrentRequest,
    index: TreeIndex,
    form: Annotated[
        Literal["text", "svg"], Path(alias="format", openapi_examples={"rules": {"value": "text"}})
    ],
    depth: Depth = None,
) -> Response:
    """One tree, as if/else rules or as a picture."""
    return await get_tree(stored, raw, index, form, depth)


@router.get("/models/{model}/importance")
async def get_importance(stored: StoredModel, raw: CurrentRequest) -> Importance:
    """Each column's impurity importance, and its out-of-bag permutation importance."""
    return await inspected(raw, stored, engine.importance)


@router.get("/models/{model}/dependence/{column:path}")
async def get_dependence(
    stored: StoredModel,
    raw: CurrentRequest,
    column: Annotated[str, Path(openapi_examples={"a number": {"value": "flipper_length_mm"}})],
) -> Dependence:
    """Partial dependence: the mean prediction as one column runs through its values."""
    return await inspected(raw, stored, lambda model, sample: engine.dependence(model, sample, column))


def _tree_bytes(model: engine.Model, index: int, depth: int | None) -> int:
    """At most. A tree too large to show is refused by max_answer_cells, which suggests a depth."""
    if not isinstance(model, engine.Forest) or index >= model.trees.n_trees:
        return 0
    n_nodes = int(model.trees.roots[index + 1] - model.trees.roots[index])
    n_shown = n_nodes if depth is None else min(n_nodes, 2 << min(depth, 31))
    return n_nodes * _BYTES_PER_NODE + n_shown * _BYTES_PER_SHOWN_NODE


def _show_tree(model: engine.Model, index: int, depth: int | None, media_type: str, limits: Limits) -> str:
    try:
        view = engine.view_tree(model, index, depth, limits)
    except IndexError:
        raise NotFoundError(f"The model has no tree {index}. Trees count from 0.") from None
    if media_type == _TREE_FORMATS["svg"]:
        return engine.tree_svg(view)
    return engine.tree_rules(view) if media_type == _TREE_FORMATS["text"] else view.model_dump_json()
