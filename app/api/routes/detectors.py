"""Anomaly detectors."""

from app.api.routes.families import add_answer_route, family_router
from app.api.routes.model_schemas import ExplainedAnswer


class Detection(ExplainedAnswer):
    predictions: list[bool]
    """True for an anomaly: a score above the `threshold` in the model's summary."""
    scores: list[float]
    """Higher is stranger."""


_IRIS = {"name": "oddities", "dataset": "iris"}

router = family_router("detector", examples=[_IRIS, _IRIS | {"algorithm": "lof", "params": {"contamination": 0.02}}])
add_answer_route(router, "detector", "predict", Detection)
