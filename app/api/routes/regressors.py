"""Regressors."""

from app.api.routes.families import family_router
from app.api.routes.model_schemas import ExplainedAnswer, Scores
from app.ml.metrics import RegressionMetrics


class Regression(ExplainedAnswer):
    predictions: list[float]


class RegressorScores(RegressionMetrics, Scores):
    pass


_DIABETES = {"name": "progress", "dataset": "diabetes", "target": "target"}

router = family_router(
    "regressor",
    examples=[_DIABETES, _DIABETES | {"algorithm": "linear", "validation": {"method": "holdout", "test_size": 0.3}}],
    reply=Regression,
    scores=RegressorScores,
)
