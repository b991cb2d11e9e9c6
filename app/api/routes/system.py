"""The service itself: its health, its limits and its metrics."""

from typing import Literal

from fastapi.responses import PlainTextResponse

from app import __version__
from app.api.http.routing import ServicesDep, new_router
from app.api.middleware.prometheus import metrics_text
from app.limits import Limits
from app.schema import Output

router = new_router("", "service")


class Health(Output):
    status: Literal["ok"] = "ok"
    version: str = __version__


@router.get("/health")
async def get_health() -> Health:
    """Says that the service is up. It needs no key."""
    return Health()


@router.get("/v1/limits")
async def get_limits(services: ServicesDep) -> Limits:
    """Returns the limits that are in force."""
    return services.limits


@router.get("/metrics", response_class=PlainTextResponse)
async def get_prometheus_metrics(services: ServicesDep) -> PlainTextResponse:
    """Returns the service's metrics in Prometheus's text format."""
    await services.drift.refresh()
    return PlainTextResponse(metrics_text(services.stats()), media_type="text/plain; version=0.0.4")
