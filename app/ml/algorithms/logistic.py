"""Logistic regression."""

from collections.abc import Iterator
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from app.errors import InvalidInput, listed
from app.libraries import Deferred
from app.messages import tr
from app.ml.algorithms._penalised import penalised
from app.ml.arrays import Array, Matrix
from app.ml.frozen.base import link_for
from app.ml.frozen.linear import Linear
from app.ml.supervised.algorithm import ClassWeight, Examples, Fitted, Shape, Supervised
from app.ml.training.algorithm import Count, Positive, convergence_warnings
from app.schema import Input

linear_model = Deferred("sklearn.linear_model")

_SOLVERS = {
    "l2": ("lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga"),
    "l1": ("saga", "liblinear"),
    "elasticnet": ("saga",),
    "none": ("lbfgs", "newton-cg", "newton-cholesky", "sag", "saga"),
}
_EXTENDED_MAX_ITER = 1_000
_INVERSE_PENALTIES = (0.01, 0.05, 0.2, 1.0, 5.0, 20.0, 100.0)


class LogisticParams(Input):
    penalty: Literal["l2", "l1", "elasticnet", "none"] | None = "l2"
    """The kind of penalty on the coefficients."""
    C: Positive = 1.0
    """Smaller means a stronger penalty."""
    l1_ratio: float | None = Field(None, ge=0, le=1)
    """The share of l1 in `elasticnet`; 0.5 if left out."""
    solver: Literal["lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga"] | None = None
    """If left out, one that fits the penalty."""
    max_iter: Count = 100
    """The most iterations. If left out, up to 1,000 where 100 do not converge."""
    tol: Positive = 1e-4
    """The tolerance at which the fit counts as converged."""
    fit_intercept: bool = True
    """Whether to fit an intercept."""
    class_weight: ClassWeight = None

    @model_validator(mode="after")
    def _fit_the_penalty(self) -> Self:
        solvers = _SOLVERS[self.penalty or "none"]
        if self.solver not in (None, *solvers):
            raise ValueError(
                tr(
                    "the solver '{solver}' lacks the penalty '{penalty}'; use {solvers}",
                    solver=self.solver,
                    penalty=self.penalty,
                    solvers=listed(solvers),
                )
            )
        if self.l1_ratio is not None and self.penalty != "elasticnet":
            raise ValueError(tr("`l1_ratio` belongs to the penalty 'elasticnet'"))
        return self


class Logistic(Supervised[LogisticParams]):
    """A weighted sum of the features, turned into probabilities. Quick, readable, and strong on text."""

    family = "classifier"
    name = "logistic"
    params = LogisticParams
    seasons = "levels"

    def fit(self, params: LogisticParams, examples: Examples) -> Fitted:
        penalty = params.penalty or "none"
        solver = params.solver or _SOLVERS[penalty][0]
        if solver == "liblinear" and len(examples.all_classes) > 2:
            detail = tr(
                "The solver 'liblinear' takes two classes, not {n_classes}. Leave `solver` out.",
                n_classes=len(examples.all_classes),
            )
            raise InvalidInput(detail, pointer="/params/solver")
        inverse_strength = np.inf if penalty == "none" else params.C
        mix = {"l1": 1.0, "elasticnet": 0.5}.get(penalty, 0.0) if params.l1_ratio is None else params.l1_ratio
        max_iter = params.max_iter if "max_iter" in params.model_fields_set else _EXTENDED_MAX_ITER
        arguments = examples.arguments(params, without=["penalty", "C"])
        # scikit-learn 1.10 takes the penalty's strength as alpha, which is 1 / C.
        takes_alpha = "alpha" in linear_model.LogisticRegression().get_params()
        arguments |= {"alpha": 1 / inverse_strength} if takes_alpha else {"C": inverse_strength}
        arguments |= {"solver": solver, "l1_ratio": mix, "max_iter": max_iter, "random_state": examples.seed}
        estimator = linear_model.LogisticRegression(**arguments).fit(examples.x, examples.y)
        bias, n_iter = np.broadcast_to(estimator.intercept_, len(estimator.coef_)), int(estimator.n_iter_.max())

        def summary() -> dict[str, Any]:
            coefficients, intercepts = zip(*map(examples.encoder.coefficients, estimator.coef_, bias), strict=True)
            return {"coefficients": list(coefficients), "intercept": list(intercepts), "n_iter": n_iter}

        used = {"solver": solver, "max_iter": params.max_iter if n_iter < params.max_iter else max_iter}
        frozen = Linear(weights=estimator.coef_.T, bias=bias, link=link_for(len(examples.classes)))
        warnings = convergence_warnings(n_iter, max_iter)
        return Fitted(frozen, params.model_copy(update=used), estimator.predict_proba, summary, warnings)

    def auto_trials(self, shape: Shape) -> list[dict[str, Any]]:
        return [{}]

    def path(self, params: LogisticParams, examples: Examples, x: Matrix) -> Iterator[tuple[LogisticParams, Array]]:
        found = penalised(examples.x, examples.y, len(examples.classes), [1 / each for each in _INVERSE_PENALTIES])
        for inverse, linear in zip(_INVERSE_PENALTIES, found, strict=True):
            yield params.model_copy(update={"C": inverse}), linear.predict(x)
