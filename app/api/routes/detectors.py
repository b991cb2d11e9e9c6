"""Anomaly detectors."""

from app.api.routes.families import family_router
from app.api.routes.model_schemas import ExplainedAnswer


class Detection(ExplainedAnswer):
    predictions: list[bool]
    """True for an anomaly: a score above the `threshold` in the model's summary."""
    scores: list[float]
    """The anomaly score of each row. Higher is more unusual."""


_IRIS = {"name": "oddities", "dataset": "iris"}

router = family_router(
    "detector", examples=[_IRIS, _IRIS | {"algorithm": "lof", "params": {"contamination": 0.02}}], reply=Detection
)
