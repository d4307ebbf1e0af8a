"""Puts the routes, the gateway and a worker's service together as one ASGI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from app import __version__, pages
from app.gateway import Gateway, Shortcut
from app.logs import configure_logging
from app.openapi import complete_document
from app.problems import error_response
from app.routes import health, inference, insight, jobs, models, predict, train
from app.service import Service
from app.settings import Settings

_DESCRIPTION = """Send a table, get a random forest behind an HTTP API.

Start with the first example of **POST /train**: the other examples use the model `penguins` that it makes."""
_SHORTCUTS = [
    Shortcut(predict.PATH, predict.predict),
    *(Shortcut(path, inference.infer) for path in inference.INFER_PATHS),
]


def create_app(settings: Settings) -> Gateway:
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
        telemetry={"tracing": False, "metrics": False, "logs": False},  # the gateway keeps ours
        redoc_url=None,  # its page links a CDN
        swagger_ui_parameters={"validatorUrl": None, "defaultModelsExpandDepth": 0},
        exception_handlers=dict.fromkeys([Exception, HTTPException, RequestValidationError], _answer_error),
    )
    for routes in (train, predict, insight, pages, jobs, inference, models, health):
        api.include_router(routes.router)
    complete_document(api, needs_key=settings.api_key is not None)
    return Gateway(api, settings, _SHORTCUTS)


async def _answer_error(request: Request, error: Exception) -> Response:
    return error_response(error, request.scope)
