"""The service itself: its health and its limits."""

from typing import Literal

from app import __version__
from app.api.routing import ServicesDep, new_router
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
