"""Support vector machines."""

from functools import cached_property
from itertools import pairwise
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from app.ml.distances import squared_norms
from app.ml.frozen.base import Form, linked
from app.ml.stored import Array, FloatRows, Floats, Indices, Matrix, Points, dense, require, row_chunks

Kernel = Literal["rbf", "linear", "poly", "sigmoid"]


class KernelMachine(Form):
    kind: Literal["kernel_machine"] = "kernel_machine"
    kernel: Kernel
    gamma: float
    degree: int = Field(ge=0, le=100)
    coef0: float
    vectors: Points
    duals: FloatRows
    """A row per vector. One column, or with three or more classes one for each other class, as in libsvm."""
    intercepts: Floats
    """One, or one per pair of classes."""
    class_starts: Indices | None = None
    """With three or more classes, where each one's vectors begin, and at last their number."""
    sharpness: float | None = None
    """The inverse temperature that turns decisions into probabilities. None for regression."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        n_classes = 2 if self.class_starts is None else len(self.class_starts) - 1
        require(n_classes >= 2 and self.duals.shape == (self.vectors.shape[0], n_classes - 1), "duals differ")
        require(len(self.intercepts) == n_classes * (n_classes - 1) // 2, "intercepts differ")
        return self

    def answer(self, x: Matrix) -> Array:
        decisions = self.decisions(x)
        return decisions if self.sharpness is None else linked(self.sharpness * decisions, "softmax")

    def decisions(self, x: Matrix) -> Array:
        """The predicted value, or a score per class."""
        cells = self.vectors.shape[0] + 4 * len(self.intercepts)
        return np.concatenate([self._decide(self._similarities(x[rows])) for rows in row_chunks(x.shape[0], cells)])

    def accepts(self, width: int) -> bool:
        return bool(self.vectors.shape[1] == width)

    @property
    def cost(self) -> int:
        return int(self.vectors.size + 30 * self.vectors.shape[0])

    def _decide(self, similarities: Array) -> Array:
        if self.class_starts is None:
            values: Array = similarities @ self.duals + self.intercepts
            return values if self.sharpness is None else values * np.array([-1.0, 1.0])
        blocks = [slice(start, stop) for start, stop in pairwise(self.class_starts.tolist())]
        against = np.stack([similarities[:, block] @ self.duals[block] for block in blocks], axis=1)
        first, second = self._pairs
        duels = against[:, first, second - 1] + against[:, second, first] + self.intercepts
        margins = np.zeros((len(duels), len(blocks), len(blocks)))
        wins = margins.copy()
        margins[:, first, second], margins[:, second, first] = duels, -duels
        wins[:, first, second], wins[:, second, first] = duels >= 0, duels < 0
        # Votes decide, and the summed margins break their ties.
        confidence = margins.sum(axis=2)
        return np.asarray(wins.sum(axis=2) + confidence / (3 * (abs(confidence) + 1)))

    def _similarities(self, x: Matrix) -> Array:
        centre, transposed, norms = self._prepared
        x = x if centre is None else x - centre
        products = dense(x @ transposed)
        if self.kernel == "linear":
            return products
        if self.kernel == "rbf":
            return np.asarray(np.exp(self.gamma * np.minimum(2 * products - norms - squared_norms(x)[:, None], 0)))
        scores = self.gamma * products + self.coef0
        return np.asarray(scores**self.degree if self.kernel == "poly" else np.tanh(scores))

    @cached_property
    def _prepared(self) -> tuple[Array | None, Matrix, Array]:
        """Far from the origin, a distance computed from products loses its digits, so RBF vectors are centred."""
        if not isinstance(self.vectors, np.ndarray):
            return None, self.vectors.T.tocsr(), squared_norms(self.vectors)
        centre = self.vectors.mean(axis=0) if self.kernel == "rbf" and len(self.vectors) else None
        vectors = self.vectors if centre is None else self.vectors - centre
        return centre, vectors.T, squared_norms(vectors)

    @cached_property
    def _pairs(self) -> tuple[Array, ...]:
        return np.triu_indices(self.duals.shape[1] + 1, 1)
