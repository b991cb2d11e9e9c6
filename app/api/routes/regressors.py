"""Regressors."""

from pydantic import Field

from app.api.routes.families import family_router
from app.api.routes.model_schemas import ExplainedAnswer, Scores
from app.ml.metrics import RegressionMetrics


class Regression(ExplainedAnswer):
    predictions: list[float]
    intervals: list[tuple[float, float]] | None = None
    """With `interval`, each row's low and high end."""


class RegressorScores(RegressionMetrics, Scores):
    coverage: float | None = Field(None, exclude_if=lambda share: share is None)
    """With `interval`, the share of the rows that lie within theirs."""
    mean_width: float | None = Field(None, exclude_if=lambda width: width is None)


_DIABETES = {"name": "progress", "dataset": "diabetes", "target": "target"}

router = family_router(
    "regressor",
    examples=[_DIABETES, _DIABETES | {"algorithm": "linear", "validation": {"method": "holdout", "test_size": 0.3}}],
    reply=Regression,
    scores=RegressorScores,
)
