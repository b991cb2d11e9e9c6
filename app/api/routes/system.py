"""The service itself: its health, its limits and its metrics."""

from typing import Literal

from fastapi import Request
from fastapi.responses import PlainTextResponse

from app import __version__
from app.api.http.routing import ServicesDep, new_router
from app.limits import Limits
from app.schema import Output

router = new_router("", "service")


class Health(Output):
    status: Literal["ok"] = "ok"
    version: str = __version__


@router.get("/health")
async def get_health() -> Health:
    return Health()


@router.get("/v1/limits")
async def get_limits(services: ServicesDep) -> Limits:
    return services.limits


@router.get("/metrics", response_class=PlainTextResponse)
async def get_prometheus_metrics(request: Request, services: ServicesDep) -> PlainTextResponse:
    """In Prometheus's text format."""
    return PlainTextResponse(request.state.monitor.text(services.stats()), media_type="text/plain; version=0.0.4")
