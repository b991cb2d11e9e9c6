"""One algorithm with its preprocessing, fitted on some of the rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from app.ml.arrays import Array
from app.ml.features.encoder import Encoder
from app.ml.features.feature import Feature
from app.ml.features.fit import Recipe, Scale, fit_encoder
from app.ml.features.reader import FeatureValues
from app.ml.frozen.linear import Linear
from app.ml.model import raw_scores
from app.ml.supervised.algorithm import Examples, Fitted, Supervised
from app.ml.supervised.request import SupervisedRequest
from app.ml.supervised.splits import Splitter
from app.ml.supervised.targets import UNLABELLED, Target, spread
from app.ml.training.pieces import by_pieces
from app.schema import Input


@dataclass(frozen=True)
class Candidate:
    algorithm: Supervised[Any]
    params: Input


@dataclass(frozen=True)
class Pipeline:
    encoder: Encoder
    fitted: Fitted
    scale: Scale
    present: Array
    """The classes that were among its rows."""
    average: Array
    """The mean row of its matrix."""


@dataclass(frozen=True)
class Task:
    """The data and options that all fits of one training share."""

    request: SupervisedRequest
    features: Sequence[Feature]
    feature_values: FeatureValues
    target: Target
    max_bytes: int
    splitter: Splitter

    def fit(self, candidate: Candidate, rows: Array, threads: int) -> Pipeline:
        examples, present = self.examples(candidate, rows, threads)
        if len(present) == 1:
            certain = Linear(weights=np.zeros((examples.encoder.width, 1)), bias=np.ones(1))
            fitted = Fitted(certain, candidate.params, certain.predict)
        else:
            fitted = candidate.algorithm.fit(candidate.params, examples)
        return Pipeline(
            examples.encoder, fitted, self.recipe(candidate).scale, present, np.asarray(examples.x.mean(axis=0))
        )

    def recipe(self, candidate: Candidate) -> Recipe:
        return candidate.algorithm.recipe(candidate.params, self.request.preprocess.scale, self.max_bytes)

    def examples(self, candidate: Candidate, rows: Array, threads: int) -> tuple[Examples, Array]:
        """Encodes the rows for a candidate. Also returns the classes that are among them."""
        algorithm, target = candidate.algorithm, self.target
        present = np.unique(target.y[rows]) if target.classes else np.zeros(0, np.intp)
        if algorithm.learns_from_unlabelled:
            rows = np.sort(np.concatenate([rows, np.flatnonzero(target.y == UNLABELLED)]))
        y = target.y[rows]
        if target.classes:
            y = np.where(y == UNLABELLED, UNLABELLED, np.searchsorted(present, y))
        feature_values = self.feature_values.take(rows)
        encoder = fit_encoder(self.features, feature_values, self.recipe(candidate))
        examples = Examples(
            x=encoder.transform(feature_values),
            y=y,
            classes=[target.classes[index] for index in present.tolist()],
            all_classes=target.classes,
            rows=rows,
            feature_values=feature_values,
            encoder=encoder,
            scale=self.request.preprocess.scale,
            seed=self.request.seed,
            threads=threads,
            max_bytes=self.max_bytes,
            splitter=self.splitter,
        )
        return examples if len(present) == 1 else algorithm.prepared(examples), present

    def raw_scores(self, pipeline: Pipeline, rows: Array, threads: int = 1) -> Array:
        encoder, estimator = pipeline.encoder, pipeline.fitted.frozen

        def of_piece(piece: slice) -> Array:
            return raw_scores(encoder, estimator, self.feature_values.take(rows[piece]))

        outputs = by_pieces(of_piece, len(rows), estimator.cost_with(encoder), threads)
        return spread(outputs, pipeline.present, len(self.target.classes))
