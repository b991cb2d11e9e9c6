"""Frozen clusterers, reducers and detectors."""

from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from pydantic import model_validator

from app.errors import InvalidInput
from app.messages import tr
from app.ml.arrays import Array, within
from app.ml.background import Background, choose_background
from app.ml.explain import explain
from app.ml.features.reader import FeatureValues
from app.ml.frozen.explainer import ExplainContext, OutputKind
from app.ml.geometry.pairs import too_many_clusters
from app.ml.model import PredictOptions, Reply, TableModel, refuse_threshold
from app.ml.stored import FloatRows, Floats, Indices, Points, require
from app.ml.unsupervised import dendrogram
from app.ml.unsupervised.algorithm import NOISE
from app.tables.table import ColumnType


class UnsupervisedModel(TableModel):
    average: Floats
    """The mean row of the matrix, from which contributions are measured."""
    sample_rows: Indices
    sample: Points
    """Those rows of the matrix, so that the model can be pictured after its dataset is gone."""

    output_kind: ClassVar[OutputKind]

    @model_validator(mode="after")
    def _sample_fits(self) -> Self:
        require(self.sample.shape == (len(self.sample_rows), self.encoder.width), "the sample differs")
        require(len(self.average) == self.encoder.width, "the average row differs")
        require(within(self.sample_rows, self.description.n_rows), "a sampled row is out of range")
        return self

    def _reply(self, feature_values: FeatureValues, options: PredictOptions, **fields: Any) -> Reply:
        refuse_threshold(options)
        if options.explain:
            context = ExplainContext(self.output_kind, self.encoder, self.average)
            fields["explanations"] = explain(self.form, context, feature_values, self._background)
        return fields

    @cached_property
    def _background(self) -> Background | None:
        return None

    def _require_results(self, values: Array) -> None:
        require(len(values) == self.description.n_rows, "results differ in length")

    def _with_rows(self, **columns: Any) -> pl.DataFrame:
        return pl.DataFrame({"row": np.arange(self.description.n_rows), **columns})


class Clusterer(UnsupervisedModel):
    labels: Indices
    merges: FloatRows | None = None

    output_kind: ClassVar[OutputKind] = "cluster"
    column_types: ClassVar[dict[str, ColumnType]] = {"prediction": "category"}

    @model_validator(mode="after")
    def _labels_agree(self) -> Self:
        self._require_results(self.labels)
        require(within(self.labels, len(self.labels), NOISE), "a cluster is out of range")
        require(self.merges is None or dendrogram.is_tree(self.merges, len(self.labels)), "the merges are no tree")
        return self

    def predict_values(self, feature_values: FeatureValues, options: PredictOptions) -> Reply:
        labels = self.raw_scores(feature_values)[:, 0].astype(np.int32).tolist()
        return self._reply(feature_values, options, predictions=[None if label == NOISE else label for label in labels])

    def as_columns(self, reply: Reply) -> pl.DataFrame:
        return pl.Series("prediction", reply["predictions"], pl.Int64).to_frame()

    def results(self) -> pl.DataFrame:
        return self._with_rows(cluster=pl.Series(self.labels, dtype=pl.Int64).replace(NOISE, None))

    def cut(self, n_clusters: int | None, distance_threshold: float | None) -> Reply:
        """Returns the training rows' clusters at another height of the same tree."""
        if self.merges is None:
            raise InvalidInput(
                tr(
                    "A {algorithm} model has no tree to cut. Train a hierarchical one.",
                    algorithm=self.description.algorithm,
                )
            )
        n_clusters = n_clusters or dendrogram.clusters_below(self.merges, distance_threshold or 0)
        if n_clusters > (most := dendrogram.count_leaves_apart(self.merges)):
            raise too_many_clusters(n_clusters, most, "/n_clusters")
        labels = dendrogram.cut(self.merges, n_clusters)
        return {"labels": labels, "n_clusters": n_clusters, "sizes": np.bincount(labels)}


class Reducer(UnsupervisedModel):
    coordinates: FloatRows

    output_kind: ClassVar[OutputKind] = "coordinates"

    @model_validator(mode="after")
    def _coordinates_agree(self) -> Self:
        self._require_results(self.coordinates)
        require(self.coordinates.shape[1] > 0, "there are no coordinates")
        return self

    def predict_values(self, feature_values: FeatureValues, options: PredictOptions) -> Reply:
        return self._reply(feature_values, options, coordinates=self.raw_scores(feature_values))

    def as_columns(self, reply: Reply) -> pl.DataFrame:
        return pl.DataFrame({f"coordinate_{n}": values for n, values in enumerate(reply["coordinates"].T, 1)})

    def results(self) -> pl.DataFrame:
        return self._with_rows(coordinates=pl.Series(self.coordinates).arr.to_list())

    def flattened(self, results: pl.DataFrame) -> pl.DataFrame:
        return results.drop("coordinates").hstack(self.as_columns({"coordinates": self.coordinates}))


class Detector(UnsupervisedModel):
    scores: Floats
    threshold: float

    output_kind: ClassVar[OutputKind] = "anomaly_score"

    @model_validator(mode="after")
    def _scores_agree(self) -> Self:
        self._require_results(self.scores)
        require(len(self.sample_rows) > 0, "the sample is empty")
        return self

    @cached_property
    def _background(self) -> Background | None:
        """Comes from the sample for pictures, so that the model stores no more rows."""
        if not self.form.takes_matrix:
            return None
        scores = self.scores[:, None]
        return choose_background(lambda rows: [self.sample[rows]], scores[self.sample_rows], scores.mean(axis=0), 0)

    def predict_values(self, feature_values: FeatureValues, options: PredictOptions) -> Reply:
        scores = self.raw_scores(feature_values)[:, 0]
        return self._reply(feature_values, options, predictions=scores > self.threshold, scores=scores)

    def as_columns(self, reply: Reply) -> pl.DataFrame:
        return pl.DataFrame({"prediction": reply["predictions"], "score": reply["scores"]})

    def results(self) -> pl.DataFrame:
        return self._with_rows(anomaly=self.scores > self.threshold, score=self.scores)
