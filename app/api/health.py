"""What orchestrators and monitors ask."""

from typing import Literal

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel

from app.api.dependencies import CurrentRequest
from app.services.threads import in_thread
from engine import __version__

router = APIRouter(tags=["Health"])


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    version: str = __version__


@router.get("/health")
async def health() -> Health:
    """The process lives."""
    return Health()


@router.get("/ready")
async def ready(raw: CurrentRequest) -> Health:
    """200 once the kernels are compiled, and 503 until then."""
    raw.service.require_ready()
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(raw: CurrentRequest) -> PlainTextResponse:
    """Prometheus metrics, over all workers."""
    raw.service.requests.flush()
    return PlainTextResponse(await in_thread(raw.service.metrics.render), media_type=CONTENT_TYPE_LATEST)
