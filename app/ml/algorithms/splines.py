"""An additive model: a smooth curve for each number, and a weight for each level."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from pydantic import Field

from app.ml.algorithms._compact import Compact, ForClasses, ForNumbers
from app.ml.algorithms._penalised import solutions
from app.ml.arrays import Array, Matrix
from app.ml.frozen.linear import Linear
from app.ml.supervised.algorithm import Examples, Fitted, Shape
from app.ml.supervised.basis import Basis, fit_basis
from app.ml.training.algorithm import Positive
from app.schema import Input

_PENALTIES = (1000.0, 200.0, 50.0, 15.0, 5.0, 1.0, 0.1, 0.01)
_MOST_CELLS = 30_000_000
"""Of the design matrix. A larger table is sampled: by then each weight has rows to spare."""
_CURVES_UP_TO_FEATURES = 150


class _SplineParams(Input):
    n_knots: int = Field(8, ge=0, le=32)
    """The more, the more a curve can bend. With 0 it is a straight line that levels off far from the mean."""
    alpha: Positive = 5.0
    """The strength of the penalty, which prefers low and smooth curves."""


class SplineClassifierParams(ForClasses, _SplineParams):
    pass


class SplineRegressorParams(ForNumbers, _SplineParams):
    pass


Params = TypeVar("Params", bound=_SplineParams)


class _Splines(Compact[Params]):
    """Adds up a smooth curve for each feature. Strong on small and noisy tables, and steady on extreme values."""

    name = "splines"

    def fit(self, params: Params, examples: Examples) -> Fitted:
        basis, found = _solve(params, examples, [params.alpha])
        linear = next(found)
        frozen = basis.frozen(linear.weights, linear.bias, linear.link)
        return Fitted(frozen, params, lambda x: linear.predict(basis.transform(x)))

    def path(self, params: Params, examples: Examples, x: Matrix) -> Iterator[tuple[Params, Array]]:
        basis, found = _solve(params, examples, _PENALTIES)
        design = basis.transform(x)
        for alpha, linear in zip(_PENALTIES, found, strict=True):
            yield params.model_copy(update={"alpha": alpha}), linear.predict(design)

    def auto_trials(self, shape: Shape) -> list[dict[str, Any]]:
        if shape.suits_words_as_columns:
            return []
        knots = {"quick": [8], "standard": [0, 8], "best": [0, 4, 12]}[shape.effort]
        knots = knots if len(shape.features) <= _CURVES_UP_TO_FEATURES else [0]
        logs = [{"n_knots": knots[-1], "log_target": True}] if shape.is_positive and shape.is_skewed else []
        return [{"n_knots": each} | shape.bound for each in knots] + logs


def _solve(params: _SplineParams, examples: Examples, alphas: Sequence[float]) -> tuple[Basis, Iterator[Linear]]:
    x, y = examples.x, examples.y
    if len(y) > (most := _MOST_CELLS // (x.shape[1] * (2 + params.n_knots) + int(examples.encoder.n_codes.sum()))):
        rows = examples.sample(most)
        x, y = x[rows], y[rows]
    basis = fit_basis(examples.encoder, x, params.n_knots)
    return basis, solutions(basis.transform(x), y, alphas, params, examples)


class SplineClassifier(_Splines[SplineClassifierParams]):
    family = "classifier"
    params = SplineClassifierParams


class SplineRegressor(_Splines[SplineRegressorParams]):
    family = "regressor"
    params = SplineRegressorParams
