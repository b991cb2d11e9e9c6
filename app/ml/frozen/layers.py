"""Dense layers of a neural network."""

from collections.abc import Callable
from itertools import pairwise
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from app.libraries import Deferred
from app.ml.arrays import Array, Matrix
from app.ml.frozen.base import FrozenEstimator
from app.ml.frozen.linear import Linear
from app.ml.frozen.steps import Steps
from app.ml.stored import require

special = Deferred("scipy.special")

Activation = Literal["relu", "tanh", "logistic", "identity"]

_ACTIVATIONS: dict[Activation, Callable[[Array], Array]] = {
    "relu": lambda scores: np.maximum(scores, 0),
    "tanh": np.tanh,
    "logistic": lambda scores: special.expit(scores),
    "identity": lambda scores: scores,
}


class Layers(FrozenEstimator):
    kind: Literal["layers"] = "layers"
    layers: list[Linear] = Field(min_length=1)
    activation: Activation

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        require(all(after.accepts(len(before.bias)) for before, after in pairwise(self.layers)), "layers differ")
        return self

    def predict(self, x: Matrix) -> Array:
        return self._after_first_layer(self.layers[0].predict(x))

    def predict_steps(self, steps: Steps) -> Array:
        def predict(chunk: Steps) -> Array:
            scores = self.layers[0].predict_steps(chunk)
            return self._after_first_layer(scores.reshape(-1, scores.shape[2]))

        chunks = steps.chunks(max(len(layer.bias) for layer in self.layers))
        return np.concatenate(list(map(predict, chunks))).reshape(*steps.shape, -1)

    def cost_of_steps(self, n_steps: int, n_columns: int) -> int:
        n_units = sum(len(layer.bias) for layer in self.layers)
        later = sum(layer.cost for layer in self.layers[1:])
        return n_columns * len(self.layers[0].bias) + (n_steps + 1) * (10 * n_units + later)

    def _after_first_layer(self, scores: Array) -> Array:
        for layer in self.layers[1:]:
            scores = layer.predict(_ACTIVATIONS[self.activation](scores))
        return scores

    def accepts(self, width: int) -> bool:
        return self.layers[0].accepts(width)

    @property
    def cost(self) -> int:
        return sum(layer.cost for layer in self.layers)
