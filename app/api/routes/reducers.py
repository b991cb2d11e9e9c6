"""Reducers."""

from app.api.routes.families import family_router
from app.api.routes.model_schemas import ExplainedAnswer


class Reduction(ExplainedAnswer):
    coordinates: list[list[float]]


_IRIS = {"name": "map", "dataset": "iris"}

router = family_router(
    "reducer",
    examples=[_IRIS, _IRIS | {"params": {"n_components": 0.95}}, _IRIS | {"algorithm": "tsne"}],
    reply=Reduction,
)
