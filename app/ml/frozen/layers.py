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
        for layer in self.layers[:-1]:
            x = _ACTIVATIONS[self.activation](layer.predict(x))
        return self.layers[-1].predict(x)

    def accepts(self, width: int) -> bool:
        return self.layers[0].accepts(width)

    @property
    def cost(self) -> int:
        return sum(layer.cost for layer in self.layers)
