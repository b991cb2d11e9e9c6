"""Multi-layer perceptrons."""

from itertools import pairwise
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from app.errors import OverLimit
from app.libraries import Deferred
from app.messages import tr
from app.ml.algorithms._standard_target import StandardTarget
from app.ml.arrays import Array
from app.ml.frozen.base import link_for
from app.ml.frozen.layers import Activation, Layers
from app.ml.frozen.linear import Linear
from app.ml.supervised.algorithm import Examples, Fitted, Supervised
from app.ml.training.algorithm import Count, NonNegative, Positive, convergence_warnings
from app.schema import Input

neural_network = Deferred("sklearn.neural_network")

_BYTES_PER_WEIGHT = 64
"""The weight, its gradient, and what the solver keeps of both."""

Units = Annotated[int, Field(ge=1, le=10_000)]


def _as_list(sizes: Any) -> Any:
    return [sizes] if isinstance(sizes, int) else sizes


class MlpParams(Input):
    hidden_layer_sizes: Annotated[list[Units], Field(max_length=50), BeforeValidator(_as_list)] = Field([100])
    """The units in each hidden layer."""
    activation: Activation = "relu"
    """The activation function of the hidden layers."""
    solver: Literal["adam", "lbfgs", "sgd"] = "adam"
    """`lbfgs` often does better on small tables."""
    alpha: NonNegative = 1e-4
    """The strength of the penalty on large weights."""
    batch_size: Literal["auto"] | Count = "auto"
    """The rows in each batch."""
    learning_rate: Literal["constant", "invscaling", "adaptive"] = "constant"
    """The schedule of `sgd`."""
    learning_rate_init: Positive = 1e-3
    """The learning rate at the start."""
    max_iter: Count = 200
    """The most passes over the rows."""
    tol: Positive = 1e-4
    """The tolerance at which the fit counts as converged."""
    early_stopping: bool = False
    """Whether to stop once the score on held-out rows no longer improves."""


class _Mlp(Supervised[MlpParams]):
    name = "mlp"
    params = MlpParams
    most_terms = 2_000

    def _network(self, kind: Any, params: MlpParams, examples: Examples, y: Array) -> Any:
        sizes = [examples.encoder.width, *params.hidden_layer_sizes, len(examples.classes) or 1]
        n_weights, most = sum(a * b for a, b in pairwise(sizes)), examples.max_bytes // _BYTES_PER_WEIGHT
        if n_weights > most:
            detail = tr(
                "`hidden_layer_sizes` gives {n_weights:,} weights; max_training_bytes has room for {most:,}.",
                n_weights=n_weights,
                most=most,
            )
            raise OverLimit(detail, pointer="/params/hidden_layer_sizes")
        return kind(**params.model_dump(), random_state=examples.seed).fit(examples.x, y)

    def _fitted(self, network: Any, params: MlpParams, last: Linear, reference: Any) -> Fitted:
        hidden = [Linear(weights=w, bias=b) for w, b in zip(network.coefs_[:-1], network.intercepts_[:-1], strict=True)]
        return Fitted(
            Layers(layers=[*hidden, last], activation=params.activation),
            params,
            reference,
            lambda: {"n_iter": int(network.n_iter_), "loss_curve": list(getattr(network, "loss_curve_", []))},
            convergence_warnings(network.n_iter_, params.max_iter),
        )


class MlpClassifier(_Mlp):
    """A small neural network."""

    family = "classifier"

    def fit(self, params: MlpParams, examples: Examples) -> Fitted:
        network = self._network(neural_network.MLPClassifier, params, examples, examples.y)
        last = Linear(weights=network.coefs_[-1], bias=network.intercepts_[-1], link=link_for(len(examples.classes)))
        return self._fitted(network, params, last, network.predict_proba)


class MlpRegressor(_Mlp):
    """A small neural network, fitted to the standardised target."""

    family = "regressor"

    def fit(self, params: MlpParams, examples: Examples) -> Fitted:
        target = StandardTarget(examples.y)
        network = self._network(neural_network.MLPRegressor, params, examples, target.values)
        last = Linear(weights=network.coefs_[-1] * target.spread, bias=target.restored(network.intercepts_[-1]))
        return self._fitted(network, params, last, lambda x: target.restored(network.predict(x))[:, None])
