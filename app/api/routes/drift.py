"""Whether a model's rows still look like those that it was trained on."""

from typing import Annotated

from fastapi import Query, Response

from app.api.http.replies import Json
from app.api.http.routing import ServicesDep, new_router
from app.api.predicting.drift import CompareRows
from app.api.predicting.fast_path import add_direct_route
from app.api.routes.families import endpoint_of
from app.ml.drift.report import DriftReport
from app.schema import Notice
from app.services.drift import DEFAULT_DAYS, KEPT_DAYS

router = new_router("/v1/models", "models")


class Drift(DriftReport):
    model: str
    warnings: list[Notice]
    """From reading the rows that were sent."""


@router.get("/{model}/drift", response_model=Drift)
def get_drift(
    model: str,
    services: ServicesDep,
    days: Annotated[int, Query(ge=1, le=KEPT_DAYS, description="Whole days in UTC, besides today.")] = DEFAULT_DAYS,
) -> Response:
    """Compares the rows that the model predicted in the last `days` with its training rows, from counts alone."""
    return Json(services.drift.report(model, days))


add_direct_route(
    router,
    "/{model}/drift",
    endpoint_of(None, CompareRows()),
    name="measure_drift",
    description=CompareRows.description,
    openapi_extra=CompareRows.openapi_extra,
    response_model=Drift,
)
