"""Classifiers."""

from app.api.routes.families import family_router
from app.api.routes.model_schemas import ExplainedAnswer, Scores
from app.ml.metrics import ClassificationMetrics
from app.schema import Scalar


class Classification(ExplainedAnswer):
    predictions: list[Scalar]
    classes: list[Scalar]
    """Empty for the predict key, if the classes could identify someone."""
    probabilities: list[list[float]]
    """Per row, in the order of `classes`."""


class ClassifierScores(ClassificationMetrics, Scores):
    pass


_IRIS = {"name": "species", "dataset": "iris", "target": "species"}

router = family_router(
    "classifier",
    examples=[
        _IRIS,
        _IRIS | {"algorithm": "decision_tree", "params": {"max_depth": 3}},
        _IRIS | {"algorithm": "knn", "search": {"grid": {"n_neighbors": [1, 3, 5]}}},
    ],
    reply=Classification,
    scores=ClassifierScores,
)
