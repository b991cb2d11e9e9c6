"""Least squares: plain, ridge and lasso."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from app.libraries import Deferred
from app.messages import tr
from app.ml.algorithms._penalised import logs_of, penalised
from app.ml.algorithms._time_column import time_position, times_at
from app.ml.arrays import Array, Matrix, dense
from app.ml.features.dates import longest_cycle
from app.ml.frozen.base import Link, linked
from app.ml.frozen.linear import Linear
from app.ml.supervised.algorithm import Examples, Fitted, Shape, Supervised
from app.ml.training.algorithm import Count, NonNegative, Positive, convergence_warnings
from app.schema import Input, Notice

linear_model = Deferred("sklearn.linear_model")

_UNEVEN_SPREADS = 1e4
_HALF_LIVES = (1 / 8, 1 / 32)
"""What `auto` tries on a series, as shares of its span."""
_LEAST_WEIGHT = 1e-9
_PENALTIES = (1000.0, 300.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.1, 0.01)


class LinearParams(Input):
    fit_intercept: bool = True
    """Whether to fit an intercept."""
    positive: bool = False
    """Allow no negative coefficient."""
    log_target: bool = False
    """Learn the logarithm of a target above 0, so that effects multiply and a trend grows by a steady percentage."""
    non_negative: bool = False
    """Predict 0 instead of a negative number."""
    time_column: str | None = None
    """The feature, of dates or numbers, along which `half_life` is measured."""
    half_life: Positive | None = None
    """A row's weight halves for each such distance before the latest row: in days, or in the column's own units."""

    @model_validator(mode="after")
    def _has_a_time_column(self) -> Self:
        if self.half_life is not None and self.time_column is None:
            raise ValueError(tr("`half_life` needs a `time_column`"))
        return self


class RidgeParams(LinearParams):
    alpha: NonNegative = 1.0
    """The strength of the penalty."""


class LassoParams(RidgeParams):
    max_iter: Count = 1000
    """The most iterations."""
    tol: Positive = 1e-4
    """The tolerance at which the fit counts as converged."""


def _arguments(params: LinearParams) -> dict[str, Any]:
    return params.model_dump(exclude={"log_target", "non_negative", "time_column", "half_life"})


def _fit(estimator: Any, x: Matrix, params: LinearParams, examples: Examples) -> Any:
    return estimator.fit(x, _target(params, examples), sample_weight=_weights(params, examples))


def _target(params: LinearParams, examples: Examples) -> Array:
    return logs_of(examples.y) if params.log_target else examples.y


def _link(params: LinearParams) -> Link:
    return "exp" if params.log_target else "non_negative" if params.non_negative else "identity"


def _weights(params: LinearParams, examples: Examples) -> Array | None:
    """Returns weights with a mean of 1 that favour the latest rows."""
    if params.half_life is None:
        return None
    times = times_at(time_position(params.time_column, examples), examples)
    weights = np.maximum(0.5 ** ((times.max() - times) / params.half_life), _LEAST_WEIGHT)
    return np.asarray(weights / weights.mean())


def _trials(shape: Shape) -> list[dict[str, Any]]:
    """Returns trials on the target's own scale and, for a series or a skewed target, on the log scale."""
    trials = [{}, *_recent(shape)]
    has_logs = shape.is_positive and (shape.is_skewed or shape.time is not None)
    return [trial | shape.bound for trial in trials] + [trial | {"log_target": True} for trial in trials if has_logs]


def _recent(shape: Shape) -> list[dict[str, Any]]:
    """Returns trials for a series, whose trend may bend."""
    if shape.time is None or shape.time.span is None or not (span := shape.time.span[1] - shape.time.span[0]):
        return []
    # Telling the trend from the season takes rows from the cycle before.
    lives = dict.fromkeys(float(f"{max(span * share, longest_cycle(shape.time) / 2):.2g}") for share in _HALF_LIVES)
    return [{"time_column": shape.time.name, "half_life": life} for life in lives]


def _is_narrow(shape: Shape) -> bool:
    return not shape.has_text and shape.cells <= shape.n_rows**2 / 2


def _fitted(estimator: Any, params: LinearParams, examples: Examples, warnings: list[Notice]) -> Fitted:
    weights, intercept = np.ravel(estimator.coef_), float(np.ravel(estimator.intercept_)[0])

    def summary() -> dict[str, Any]:
        coefficients, constant = examples.encoder.coefficients(weights, intercept)
        return {"coefficients": coefficients, "intercept": constant}

    frozen = Linear(weights=weights[:, None], bias=np.array([intercept]), link=_link(params))
    scores = examples.reference(estimator)
    return Fitted(frozen, params, lambda x: linked(scores(x), frozen.link), summary, warnings)


class LinearRegressor(Supervised[LinearParams]):
    """Ordinary least squares: a coefficient per feature, in the data's own units."""

    family = "regressor"
    name = "linear"
    params = LinearParams
    needs_scaling = False
    seasons = "levels"

    def fit(self, params: LinearParams, examples: Examples) -> Fitted:
        units = _units(examples)
        x = examples.x * (1 / units)
        x = dense(x) if params.positive or isinstance(x, np.ndarray) else x.tocsr()
        estimator = _fit(linear_model.LinearRegression(**_arguments(params), tol=1e-10), x, params, examples)
        estimator.coef_ /= units
        return _fitted(estimator, params, examples, [])

    def auto_trials(self, shape: Shape) -> list[dict[str, Any]]:
        return _trials(shape) if _is_narrow(shape) else []


def _units(examples: Examples) -> Array:
    """Returns a divisor for each column. The solver would drop a column that is tiny beside the largest."""
    units = np.ones(examples.encoder.width)
    spreads = dense(examples.x[:, : examples.encoder.n_numeric]).std(axis=0)
    varying = np.flatnonzero(np.ptp(dense(examples.x[:, : len(spreads)]), axis=0) > 0)
    compared = np.append(spreads[varying], units[len(spreads) :][:1])
    if len(compared) and (examples.encoder.is_sparse or compared.max() > _UNEVEN_SPREADS * compared.min()):
        units[varying] = spreads[varying]
    return units


class RidgeRegressor(Supervised[RidgeParams]):
    """Least squares with a penalty on large coefficients: steady with many or related features, and with text."""

    family = "regressor"
    name = "ridge"
    params = RidgeParams
    seasons = "levels"

    def fit(self, params: RidgeParams, examples: Examples) -> Fitted:
        estimator = linear_model.Ridge(**_arguments(params), random_state=examples.seed)
        return _fitted(_fit(estimator, examples.x, params, examples), params, examples, [])

    def auto_trials(self, shape: Shape) -> list[dict[str, Any]]:
        return _trials(replace(shape, time=None) if _is_narrow(shape) else shape)

    def path(self, params: RidgeParams, examples: Examples, x: Matrix) -> Iterator[tuple[RidgeParams, Array]]:
        if params.half_life is not None:
            for alpha in _PENALTIES:
                yield from super().path(params.model_copy(update={"alpha": alpha}), examples, x)
            return
        found = penalised(examples.x, _target(params, examples), 0, _PENALTIES)
        for alpha, linear in zip(_PENALTIES, found, strict=True):
            yield params.model_copy(update={"alpha": alpha}), linked(linear.predict(x), _link(params))


class LassoRegressor(Supervised[LassoParams]):
    """Least squares with a penalty that sets the coefficients of unhelpful features to zero."""

    family = "regressor"
    name = "lasso"
    params = LassoParams
    seasons = "levels"

    def fit(self, params: LassoParams, examples: Examples) -> Fitted:
        estimator = linear_model.Lasso(**_arguments(params), random_state=examples.seed)
        _fit(estimator, examples.x, params, examples)
        return _fitted(estimator, params, examples, convergence_warnings(estimator.n_iter_, params.max_iter))
