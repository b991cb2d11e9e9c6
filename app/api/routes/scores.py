"""Scores and distances on their own, with no model. The routes run in a thread."""

from typing import Annotated, Any, Self

import numpy as np
from fastapi import Response
from pydantic import ConfigDict, Field, model_validator

from app.api.http.replies import Json
from app.api.http.routing import ServicesDep, new_router
from app.errors import OverLimit
from app.messages import tr
from app.ml.metrics import ClassificationMetrics, RegressionMetrics, label_metrics, regression_metrics
from app.ml.training.algorithm import DistanceParams
from app.schema import Input, Output, Scalar

router = new_router("/v1/metrics", "metrics")

_USUAL_COORDINATES = 100

Points = Annotated[list[Annotated[list[float], Field(min_length=1)]], Field(min_length=1)]


def _example(**example: Any) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [example]})


class _Pairs(Input):
    y_true: list[Any]
    y_pred: list[Any]

    @model_validator(mode="after")
    def _are_pairs(self) -> Self:
        if not 0 < len(self.y_true) == len(self.y_pred):
            raise ValueError(
                tr(
                    "`y_true` and `y_pred` need the same number of values, at least one; they have {n_y_true} and "
                    "{n_y_pred}",
                    n_y_true=len(self.y_true),
                    n_y_pred=len(self.y_pred),
                )
            )
        return self


class LabelPairs(_Pairs):
    model_config = _example(y_true=[0, 1, 1, 0], y_pred=[0, 1, 0, 0])

    y_true: list[Scalar]
    y_pred: list[Scalar]
    positive: Scalar | None = None
    """Of two classes, the one that precision, recall and F1 refer to: 1, true or yes, else the rarer in `y_true`."""


class NumberPairs(_Pairs):
    model_config = _example(y_true=[1, 2, 3], y_pred=[1, 4, 2])

    y_true: list[float]
    y_pred: list[float]


class PointSets(DistanceParams):
    model_config = _example(a=[[3, 4]], b=[[0, 0], [3, 0]], metric="manhattan")

    a: Points
    b: Points

    @model_validator(mode="after")
    def _share_a_space(self) -> Self:
        for name, points in (("a", self.a), ("b", self.b)):
            for position, point in enumerate(points):
                if len(point) != len(self.a[0]):
                    raise ValueError(
                        tr(
                            "{name}[{position}] has {n_point} coordinates, and a[0] has {n_a}",
                            name=name,
                            position=position,
                            n_point=len(point),
                            n_a=len(self.a[0]),
                        )
                    )
        return self


class Distances(Output):
    distances: list[list[float | None]]
    """A row per point of `a`."""


@router.post("/classification")
def score_classification(body: LabelPairs, services: ServicesDep) -> ClassificationMetrics:
    """Computes accuracy, precision, recall, F1 and the confusion matrix."""
    return label_metrics(body.y_true, body.y_pred, body.positive, services.limits.max_classes)


@router.post("/regression")
def score_regression(body: NumberPairs) -> RegressionMetrics:
    """Computes the mean squared and absolute error, and R²."""
    return regression_metrics(np.array(body.y_true), np.array(body.y_pred))


@router.post("/distances", response_model=Distances)
def measure_distances(body: PointSets, services: ServicesDep) -> Response:
    """Computes the distance from each point of `a` to each point of `b`."""
    most = services.limits.max_distances * _USUAL_COORDINATES // max(_USUAL_COORDINATES, len(body.a[0]))
    if (count := len(body.a) * len(body.b)) > most:
        raise OverLimit(
            tr(
                "`a` and `b` give {count:,} distances, and max_distances allows {most:,} of such points.",
                count=count,
                most=most,
            )
        )
    return Json({"distances": body.space.pairwise(np.array(body.a), np.array(body.b))})
