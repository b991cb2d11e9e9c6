"""Clusterers."""

from typing import Self

from fastapi import Response
from pydantic import ConfigDict, model_validator

from app.api.http.replies import Json
from app.api.http.routing import ServicesDep
from app.api.routes.families import family_router
from app.api.routes.model_schemas import Answer, ExplainedAnswer
from app.messages import tr
from app.ml.training.algorithm import Count, NonNegative
from app.ml.unsupervised.models import Clusterer
from app.schema import Input


class Clustering(ExplainedAnswer):
    predictions: list[int | None]
    """Each row's cluster. Null is noise."""


class CutRequest(Input):
    """Either `n_clusters` or `distance_threshold`."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"n_clusters": 4}, {"distance_threshold": 2.5}]})

    n_clusters: Count | None = None
    distance_threshold: NonNegative | None = None

    @model_validator(mode="after")
    def _has_one_height(self) -> Self:
        if (self.n_clusters is None) == (self.distance_threshold is None):
            raise ValueError(tr("give either `n_clusters` or `distance_threshold`"))
        return self


class Cut(Answer):
    labels: list[int]
    """A cluster for each training row."""
    n_clusters: int
    sizes: list[int]


_IRIS = {"name": "kinds", "dataset": "iris"}

router = family_router(
    "clusterer",
    examples=[
        _IRIS,
        _IRIS | {"algorithm": "hierarchical", "params": {"n_clusters": 3, "linkage": "average"}},
        _IRIS | {"algorithm": "dbscan", "params": {"eps": 0.5}},
    ],
    reply=Clustering,
)


@router.post("/{model}/cut", response_model=Cut)
def cut_tree(model: str, body: CutRequest, services: ServicesDep) -> Response:
    """Cuts a hierarchical model's tree at another height. The model stays as it is."""
    entry = services.models.ready(model, "clusterer")
    clusterer = services.models.frozen(entry.id)
    assert isinstance(clusterer, Clusterer)
    return Json({"model": entry.id, **clusterer.cut(body.n_clusters, body.distance_threshold), "warnings": []})
