"""Least squares: plain, ridge and lasso."""

from typing import Any

import numpy as np

from app.libraries import Deferred
from app.ml.arrays import Array, dense
from app.ml.frozen.linear import Linear
from app.ml.supervised.algorithm import Examples, Fitted, Shape, Supervised
from app.ml.training.algorithm import Count, NonNegative, Positive, convergence_warnings
from app.schema import Input, Notice

linear_model = Deferred("sklearn.linear_model")

_UNEVEN_SPREADS = 1e4


class LinearParams(Input):
    fit_intercept: bool = True
    positive: bool = False
    """Allow no negative coefficient."""


class RidgeParams(LinearParams):
    alpha: NonNegative = 1.0
    """The strength of the penalty."""


class LassoParams(RidgeParams):
    max_iter: Count = 1000
    tol: Positive = 1e-4


def _fitted(estimator: Any, params: Input, examples: Examples, warnings: list[Notice]) -> Fitted:
    weights, intercept = np.ravel(estimator.coef_), float(np.ravel(estimator.intercept_)[0])

    def summary() -> dict[str, Any]:
        coefficients, constant = examples.encoder.coefficients(weights, intercept)
        return {"coefficients": coefficients, "intercept": constant}

    frozen = Linear(weights=weights[:, None], bias=np.array([intercept]))
    return Fitted(frozen, params, examples.reference(estimator), summary, warnings)


class LinearRegressor(Supervised[LinearParams]):
    """Ordinary least squares: a coefficient per feature, in the data's own units."""

    family = "regressor"
    name = "linear"
    params = LinearParams
    needs_scaling = False
    complexity = 0

    def fit(self, params: LinearParams, examples: Examples) -> Fitted:
        units = _units(examples)
        x = examples.x * (1 / units)
        x = dense(x) if params.positive or isinstance(x, np.ndarray) else x.tocsr()
        estimator = linear_model.LinearRegression(**params.model_dump(), tol=1e-10).fit(x, examples.y)
        estimator.coef_ /= units
        return _fitted(estimator, params, examples, [])

    def auto_trials(self, shape: Shape) -> list[dict[str, Any]]:
        return [{}] if not shape.has_text and shape.cells <= shape.n_rows**2 / 2 else []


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
    complexity = 1

    def fit(self, params: RidgeParams, examples: Examples) -> Fitted:
        estimator = linear_model.Ridge(**params.model_dump(), random_state=examples.seed)
        return _fitted(estimator.fit(examples.x, examples.y), params, examples, [])

    def auto_trials(self, shape: Shape) -> list[dict[str, Any]]:
        return [{}, {"alpha": 10.0}]


class LassoRegressor(Supervised[LassoParams]):
    """Least squares with a penalty that sets the coefficients of unhelpful features to zero."""

    family = "regressor"
    name = "lasso"
    params = LassoParams

    def fit(self, params: LassoParams, examples: Examples) -> Fitted:
        estimator = linear_model.Lasso(**params.model_dump(), random_state=examples.seed).fit(examples.x, examples.y)
        return _fitted(estimator, params, examples, convergence_warnings(estimator.n_iter_, params.max_iter))
