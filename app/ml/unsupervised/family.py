"""Clusterers, reducers and detectors."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, ClassVar, TypeVar

import numpy as np

from app.errors import InvalidInput
from app.limits import Limits
from app.messages import tr
from app.ml.description import Description, FeatureName, Progress, SearchReport
from app.ml.features.feature import Feature
from app.ml.features.reader import FeatureReader, FeatureValues
from app.ml.features.rows import TableRows
from app.ml.features.spellings import spellings_of
from app.ml.model import raw_scores
from app.ml.training.family import Family, Trained, how_trained, require_agreement
from app.ml.training.grid import combinations
from app.ml.training.pool import FitPool
from app.ml.training.request import TableRequest
from app.ml.unsupervised.algorithm import Examples, Fitted, Unsupervised, space_of
from app.ml.unsupervised.globe import rows_without_position
from app.ml.unsupervised.models import Clusterer, Detector, Reducer, UnsupervisedModel
from app.ml.unsupervised.preparation import features_of, prepared
from app.ml.unsupervised.request import ClustererRequest
from app.ml.unsupervised.search import choose
from app.ml.unsupervised.summary import cluster_summary
from app.schema import Input, Notice
from app.tables.table import Table

Request = TypeVar("Request", bound=TableRequest)

_CHECKED_ROWS = 100
_PICTURED_ROWS = (200, 5_000)
_PICTURED_CELLS = 200_000


class _Unsupervised(Family[Request]):
    allows_predict_key = True
    model: ClassVar[type[UnsupervisedModel]]
    algorithms: Mapping[str, Unsupervised[Any]]
    reads_topics: ClassVar[bool] = True
    """Whether text is learned from by the words that carry its topic, rather than by all."""

    @abstractmethod
    def _results(self, fitted: Fitted) -> dict[str, Any]:
        """Returns the fields that only this family's models have."""

    def _summary(self, fitted: Fitted, data: Examples, table: Table, warnings: list[Notice]) -> dict[str, Any]:
        return fitted.summary

    def _grid(self, request: Request, limits: Limits) -> list[Input]:
        return []

    def plan(self, request: Request, table: Table, limits: Limits) -> Description:
        return self._plan(request, table, limits)[0]

    def train(self, request: Request, table: Table, limits: Limits, report: Callable[[Progress], None]) -> Trained:
        pool = FitPool(report, table.frame.height * table.frame.width, limits.max_training_bytes)
        pool.expect(1)
        pool.begin(tr("preparing"))
        algorithm, (description, features) = self.algorithms[request.algorithm], self._plan(request, table, limits)
        feature_values = FeatureReader(features).read(TableRows.of(table))[0]
        encoder, preprocess = prepared(
            algorithm, request, features, feature_values, limits.max_training_bytes, self.reads_topics
        )
        data = Examples(encoder.transform(feature_values), encoder, request.seed, limits)
        warnings: list[Notice] = []
        if space_of(request.params).metric == "haversine":
            without_position, warnings = rows_without_position(feature_values.values)
            data = replace(data, without_position=without_position)
        params, search, of_choice = self._chosen(request, data, pool)
        (fitted,) = pool.each(
            tr("fitting"), lambda each, cores: algorithm.fit(each, replace(data, threads=cores)), [params]
        )

        pool.begin(tr("summarising"))
        warnings += of_choice + fitted.warnings
        summary = self._summary(fitted, data, table, warnings)
        outcome = {"params": fitted.params.model_dump(), "preprocess": preprocess, "search": search}
        pictured = data.sample(int(np.clip(_PICTURED_CELLS // encoder.width, *_PICTURED_ROWS)))
        model = self.model(
            description=description.model_copy(update=outcome | {"progress": pool.finished(), "warnings": warnings}),
            summary=summary,
            request=how_trained(request),
            encoder=encoder,
            form=fitted.frozen,
            source_columns=table.types,
            source_spellings=spellings_of(table),
            average=np.asarray(data.x.mean(axis=0)),
            sample_rows=pictured,
            sample=data.x[pictured],
            **self._results(fitted),
        )
        probes = _with_shuffled_cells(feature_values.take(data.sample(_CHECKED_ROWS)), request.seed)

        def verify(loaded: UnsupervisedModel) -> None:
            spread = float(fitted.values.std()) if fitted.values.ndim == 2 else 1.0
            expected = fitted.reference(fitted.frozen.encode(encoder, probes))
            require_agreement(raw_scores(loaded.encoder, loaded.form, probes), expected, spread)

        return Trained(model, verify)

    def _plan(self, request: Request, table: Table, limits: Limits) -> tuple[Description, list[Feature]]:
        features, ignored = features_of(request, table)
        for params in self._grid(request, limits) or [request.params]:
            self.algorithms[request.algorithm].check(params, table.frame.height, limits)
        description = Description(
            family=self.name,
            algorithm=request.algorithm,
            params=request.params.model_dump(),
            n_rows=table.frame.height,
            features=[FeatureName(name=feature.name, type=feature.type) for feature in features],
            ignored=ignored,
            preprocess=request.preprocess.model_dump(),
            seed=request.seed,
        )
        return description, features

    def _chosen(
        self, request: Request, data: Examples, pool: FitPool
    ) -> tuple[Input, SearchReport | None, list[Notice]]:
        algorithm, grid = self.algorithms[request.algorithm], self._grid(request, data.limits)
        trials = [each for params in grid or [request.params] for each in algorithm.default_trials(params, data)]
        params, search = choose(algorithm, trials or grid, data, pool) if trials or grid else (request.params, None)
        return params, search, algorithm.choice_warnings(params, data) if trials else []


def _with_shuffled_cells(feature_values: FeatureValues, seed: int) -> FeatureValues:
    """Gives every second row cells from other rows, so that the final check also covers new rows."""
    values = feature_values.values.copy()
    values[::2] = np.random.default_rng(seed).permuted(values, axis=0)[::2]
    return FeatureValues(values, feature_values.bags)


class Clusterers(_Unsupervised[ClustererRequest]):
    name = "clusterer"
    purpose = tr("Find groups")
    pictures = ("clusters", "search")
    default_algorithm = "kmeans"
    model = Clusterer
    request = ClustererRequest

    def _grid(self, request: ClustererRequest, limits: Limits) -> list[Input]:
        if request.search is None:
            return []
        if request.search.grid.keys() & {"metric", "p"}:
            detail = tr("Silhouettes under different metrics cannot be compared: put `metric` and `p` in `params`.")
            raise InvalidInput(detail, pointer="/search/grid")
        return combinations(request.params, request.search.grid, limits.max_search_trials)

    def _summary(self, fitted: Fitted, data: Examples, table: Table, warnings: list[Notice]) -> dict[str, Any]:
        return cluster_summary(fitted, data, table, warnings) | fitted.summary

    def _results(self, fitted: Fitted) -> dict[str, Any]:
        return {"labels": fitted.values, "merges": fitted.merges}


class Reducers(_Unsupervised[TableRequest]):
    name = "reducer"
    purpose = tr("Map the rows")
    verb = "transform"
    pictures = ("coordinates",)
    default_algorithm = "pca"
    model = Reducer
    request = TableRequest

    def _results(self, fitted: Fitted) -> dict[str, Any]:
        return {"coordinates": fitted.values}


class Detectors(_Unsupervised[TableRequest]):
    name = "detector"
    purpose = tr("Spot odd rows")
    pictures = ("anomalies",)
    default_algorithm = "auto"
    model = Detector
    request = TableRequest
    # Rare words are just what makes a text strange.
    reads_topics = False

    def _results(self, fitted: Fitted) -> dict[str, Any]:
        return {"scores": fitted.values, "threshold": fitted.summary["threshold"]}
