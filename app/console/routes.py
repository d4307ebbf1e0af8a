"""The console and its files, a model's report, and the look at a table that comes before training."""

from functools import partial
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse
from starlette.staticfiles import StaticFiles

from app.api import examples
from app.api.dependencies import CurrentRequest, StoredModel
from app.api.openapi import table_body
from app.api.replies import inspected
from app.console.preview import Preview, PreviewFields, read_preview
from app.http.body import read_in_turn
from engine import render_report, report_policy

router = APIRouter()
_FOLDER = Path(__file__).parent
_PAGE = (_FOLDER / "console.html").read_text(encoding="utf-8")
_FILES = StaticFiles(directory=_FOLDER / "static", packages=[("engine.report", "static")])
_POLICY = (
    "default-src 'none'; base-uri 'none'; form-action 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; frame-ancestors 'none'"
)
_PREVIEW_EXAMPLES = {"Penguins": examples.EVALUATE["Labelled rows"]}


@router.get("/", include_in_schema=False)
async def get_console() -> HTMLResponse:
    return HTMLResponse(_PAGE, headers={"Content-Security-Policy": _POLICY})


@router.get("/static/{path:path}", include_in_schema=False)
async def get_static_file(request: Request) -> Response:
    response = await _FILES.get_response(request.path_params["path"], request.scope)
    response.headers["Cache-Control"] = "no-cache"  # so that an upgrade never mixes old and new scripts
    return response


@router.post("/preview", tags=["Train"], openapi_extra=table_body(PreviewFields, _PREVIEW_EXAMPLES, {}))
async def preview(raw: CurrentRequest) -> Preview:
    """Read a table as `/train` would, and show its columns and first cells. Nothing is kept."""
    return await read_in_turn(read_preview, raw, await raw.body())


@router.get("/models/{model}/report", tags=["Understand"], response_class=HTMLResponse)
async def get_report(stored: StoredModel, raw: CurrentRequest) -> HTMLResponse:
    """The model's scores and charts, as one HTML page that also opens from a saved file."""
    page = await inspected(raw, stored, partial(render_report, stored.version.id))
    return HTMLResponse(page, headers={"Content-Security-Policy": report_policy()})
