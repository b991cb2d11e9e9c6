"""Kernel ridge and logistic regression on a sample of centres (Nyström's method), with a learned scale per column."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from pydantic import Field

from app.libraries import Deferred
from app.ml.algorithms._compact import Compact, ForClasses, ForNumbers, link_of
from app.ml.algorithms._penalised import logs_of, solutions
from app.ml.arrays import Array, Matrix, dense
from app.ml.frozen.radial import Radial, closeness
from app.ml.geometry.products import Products
from app.ml.supervised.algorithm import Examples, Fitted, Shape
from app.ml.supervised.basis import Basis, fit_basis
from app.ml.supervised.effects import scores_of
from app.ml.training.algorithm import Positive
from app.schema import Input

linalg = Deferred("scipy.linalg")

_PENALTIES = (3.0, 1.0, 0.3, 0.1, 0.03, 0.01, 0.001, 0.0001)
_MOST_CELLS = 15_000_000
_MOST_COORDINATES = 48
_ROWS_FOR_SCALES = 2_000
_PENALTY_FOR_SCALES = 0.2
_JITTER = 1e-6
_AUTO_ROWS = range(30, 20_001)
_AUTO_COLUMNS, _AUTO_CLASSES = 600, 30


class _RadialParams(Input):
    n_centres: int = Field(300, ge=1, le=2_000)
    """The training rows, drawn at random, that a row is compared with."""
    width: float = Field(1.2, ge=0.01, le=100)
    """How far a centre's influence reaches, in standard deviations of the rows."""
    alpha: Positive = 0.1
    """The strength of the penalty."""


class RadialClassifierParams(ForClasses, _RadialParams):
    pass


class RadialRegressorParams(ForNumbers, _RadialParams):
    pass


Params = TypeVar("Params", bound=_RadialParams)


@dataclass(frozen=True)
class _Centres:
    """Turns points into features under which a ridge penalty is the kernel's own."""

    points: Array
    whitening: Array

    @classmethod
    def of(cls, points: Array) -> "_Centres":
        kernel = closeness(Products(points).distances(points)) + _JITTER * np.eye(len(points))
        return cls(points, linalg.lapack.dtrtri(linalg.cholesky(kernel))[0])

    def distances(self, points: Array) -> Array:
        return Products(self.points).distances(points)

    def features(self, points: Array) -> Array:
        return np.asarray(closeness(self.distances(points)) @ self.whitening)


@dataclass(frozen=True)
class _Space:
    basis: Basis
    projection: Array
    origin: Array
    centres: _Centres

    def features(self, x: Matrix) -> Array:
        return self.centres.features(self.basis.transform(x) @ self.projection - self.origin)


class _RadialBasis(Compact[Params]):
    """A smooth surface over the features that matter most. It finds gentle interactions that trees miss."""

    name = "radial_basis"

    def fit(self, params: Params, examples: Examples) -> Fitted:
        space, x, y = _fit_space(params, examples)
        linear = next(solutions(space.features(x), y, [params.alpha], params, examples))
        frozen = Radial(
            coordinates=space.basis.frozen(space.projection, -space.origin),
            centres=space.centres.points,
            linear=linear.model_copy(update={"weights": space.centres.whitening @ linear.weights}),
        )
        return Fitted(frozen, params, lambda x: linear.predict(space.features(x)))

    def path(self, params: Params, examples: Examples, x: Matrix) -> Iterator[tuple[Params, Array]]:
        space, train, y = _fit_space(params, examples)
        features, found = space.features(x), solutions(space.features(train), y, _PENALTIES, params, examples)
        for alpha, linear in zip(_PENALTIES, found, strict=True):
            yield params.model_copy(update={"alpha": alpha}), linear.predict(features)

    def auto_trials(self, shape: Shape) -> list[dict[str, Any]]:
        is_small = shape.n_rows in _AUTO_ROWS and shape.cells <= _AUTO_COLUMNS * shape.n_rows
        if shape.effort == "quick" or not is_small or shape.n_classes > _AUTO_CLASSES or shape.is_only_text:
            return []
        logs = [{"log_target": True}] if shape.is_positive and shape.is_skewed else []
        if shape.effort == "standard":
            return logs or [shape.bound]
        return [each | {"n_centres": 600} for each in (shape.bound, *logs)]


def _fit_space(params: _RadialParams, examples: Examples) -> tuple[_Space, Array, Array]:
    """Returns the space, and the rows and targets to fit in it: all, or a sample of a large table."""
    width = examples.encoder.width + int(examples.encoder.n_codes.sum())
    rows = examples.sample(_MOST_CELLS // max(params.n_centres, width))
    x, y = examples.x[rows], examples.y[rows]
    basis = fit_basis(examples.encoder, x)
    design = dense(basis.transform(x[: max(_ROWS_FOR_SCALES, params.n_centres)]))
    mean = design.mean(axis=0)
    design -= mean
    is_log = link_of(params, examples) == "exp"
    scores = (logs_of(y)[:, None] if is_log else scores_of(examples)[rows])[: len(design)]
    scales = _relevance(design * _unit(design, params.width), scores - scores.mean(axis=0), params.n_centres)
    scaled = design * scales
    projection = scales[:, None] * np.linalg.eigh(scaled.T @ scaled)[1][:, -_MOST_COORDINATES:]
    projection *= _unit(design @ projection, params.width)
    return _Space(basis, projection, mean @ projection, _Centres.of(design[: params.n_centres] @ projection)), x, y


def _unit(centred: Array, width: float) -> float:
    """Returns the factor that gives points the spread 1 / `width`."""
    return float(np.sqrt(len(centred)) / (np.linalg.norm(centred) or 1) / width)


def _relevance(points: Array, scores: Array, n_centres: int) -> Array:
    """Fits the scores with all columns alike, and returns how steep that fit is along each."""
    centres = _Centres.of(points[:n_centres])
    apart = centres.distances(points)
    features = closeness(apart) @ centres.whitening
    features -= features.mean(axis=0)
    gram = features.T @ features + _PENALTY_FOR_SCALES * np.eye(len(centres.points))
    weights, slopes = centres.whitening @ np.linalg.solve(gram, features.T @ scores), np.exp(-apart)
    gradients = ((slopes @ each)[:, None] * points - slopes @ (each[:, None] * centres.points) for each in weights.T)
    steepness = np.sqrt(sum((each**2).mean(axis=0) for each in gradients))
    return np.asarray(steepness / (steepness.max() or 1))


class RadialClassifier(_RadialBasis[RadialClassifierParams]):
    family = "classifier"
    params = RadialClassifierParams


class RadialRegressor(_RadialBasis[RadialRegressorParams]):
    family = "regressor"
    params = RadialRegressorParams
