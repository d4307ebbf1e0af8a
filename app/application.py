"""Puts the routes, the middleware and a worker's service together as one ASGI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp

from app.api import examples, health, inspection, jobs, models, monitoring, predict, train
from app.api.openapi import SWAGGER_DOCUMENT, complete_document
from app.api.v2 import routes as v2
from app.console import routes as console
from app.http.middleware import Middleware, Shortcut
from app.http.prefix import UnderPrefix
from app.http.problems import error_response
from app.http.routing import answer_unrouted
from app.services.service import Service
from app.settings import Settings
from app.telemetry.logs import configure_logging
from engine import __version__

_DESCRIPTION = f"""Send a table, get a random forest behind an HTTP API.

Start with the first example of **POST /train**: the other examples use the model that it makes,
`{examples.MODEL}`."""
_READABLE_HEADERS = [
    *("Content-Disposition", "Location", "Preference-Applied", "Retry-After", "X-Request-ID"),
    *("Inference-Header-Content-Length", "Weald-Model", "Weald-Warnings"),
]
_SHORTCUTS = [
    Shortcut(predict.PATH, predict.predict),
    *(Shortcut(path, v2.infer) for path in v2.INFER_PATHS),
]


def create_app(settings: Settings) -> ASGIApp:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Service]]:
        configure_logging(settings.log_level)
        service = Service(settings)
        async with service.running():
            yield {"service": service}

    api = FastAPIOffline(
        title="Weald",
        version=__version__,
        description=_DESCRIPTION,
        lifespan=lifespan,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # the middleware keeps ours
        redirect_slashes=False,  # to a whole address, whose scheme it can only guess
        redoc_url=None,  # its page links a CDN
        swagger_ui_parameters={"url": SWAGGER_DOCUMENT, "validatorUrl": None, "defaultModelsExpandDepth": 0},
        exception_handlers=dict.fromkeys([Exception, HTTPException, RequestValidationError], _answer_error),
    )
    for routes in (train, predict, monitoring, inspection, console, jobs, v2, models, health):
        api.include_router(routes.router)
    complete_document(api, needs_key=settings.api_key is not None)
    app: ASGIApp = Middleware(api, settings, _SHORTCUTS)
    if settings.root_path:
        app = UnderPrefix(app, settings.root_path, [*api.openapi()["paths"], "/docs", "/static"])
    if not settings.cors_origins:
        return app
    return CORSMiddleware(app, settings.cors_origins, ["*"], ["*"], expose_headers=_READABLE_HEADERS)


async def _answer_error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return answer_unrouted(error, request.scope)
    return error_response(error, request.scope)
