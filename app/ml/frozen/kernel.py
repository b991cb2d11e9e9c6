"""Support vector machines."""

from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from app.compiled import compiled_for
from app.ml.arrays import CHUNK_CELLS, Array, Matrix, dense, row_chunks, within
from app.ml.frozen.base import FrozenEstimator, softmax
from app.ml.frozen.steps import Steps
from app.ml.geometry.distances import squared_norms
from app.ml.geometry.products import Products, to_squared_distances
from app.ml.stored import FloatRows, Floats, Indices, Points, require

Kernel = Literal["rbf", "linear", "poly", "sigmoid"]

_DIRECT_UP_TO_COLUMNS = 32
"""With more, a matrix product gives RBF distances sooner. A model measures one row and a batch the same way."""


class KernelMachine(FrozenEstimator):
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
        require(self.class_starts is None or within(self.class_starts, len(self.duals) + 1), "a class is out of range")
        return self

    def predict(self, x: Matrix) -> Array:
        return self._outputs(self.decisions(x))

    def predict_steps(self, steps: Steps) -> Array:
        if steps.encoder.is_sparse or not isinstance(self.vectors, np.ndarray) or not self.vectors.size:
            return super().predict_steps(steps)
        origin = np.zeros(len(steps.columns)) if self._centre is None else self._centre[0]
        weights = np.ascontiguousarray((self.vectors - origin).T)
        decisions = [
            self._decide(self._of_products(chunk.dot(weights, origin), chunk.squared_distances(origin)))
            for chunk in steps.chunks(len(self.duals))
        ]
        return self._outputs(np.concatenate(decisions)).reshape(*steps.shape, -1)

    def cost_of_steps(self, n_steps: int, n_columns: int) -> int:
        if not isinstance(self.vectors, np.ndarray):
            return super().cost_of_steps(n_steps, n_columns)
        return 2 * self.vectors.size + (n_steps + 1) * (18 * len(self.duals) + 2 * self.duals.size + 100)

    def decisions(self, x: Matrix) -> Array:
        """Returns the predicted value, or a score per class."""
        if x.shape[0] * len(self.duals) <= CHUNK_CELLS:
            return self._decide(self._similarities(x))
        chunks = row_chunks(x.shape[0], len(self.duals))
        return np.concatenate([self._decide(self._similarities(x[rows])) for rows in chunks])

    def accepts(self, width: int) -> bool:
        return bool(self.vectors.shape[1] == width)

    @cached_property
    def cost(self) -> int:
        return int(self.vectors.size + 30 * self.vectors.shape[0] + self.duals.size + 10 * len(self.intercepts))

    def _outputs(self, decisions: Array) -> Array:
        if self.sharpness is not None:
            softmax(decisions, self.sharpness)
        return decisions

    def _decide(self, similarities: Array) -> Array:
        if self.class_starts is None:
            duals, intercepts = self._signed
            return np.asarray(similarities.dot(duals) + intercepts)
        scores = np.zeros((len(similarities), len(self.class_starts) - 1))
        _vote(similarities, self.duals, self.intercepts, self.class_starts, scores)
        return scores

    def _similarities(self, x: Matrix) -> Array:
        if self._by_column is not None:
            exponents = np.empty((x.shape[0], len(self.duals)))
            _rbf_exponents_directly(np.ascontiguousarray(dense(x)), self._by_column, self.gamma, exponents)
            return np.exp(exponents, out=exponents)
        x = x if self._centre is None else x - self._centre
        return self._of_products(self._products.of(x), squared_norms(x))

    def _of_products(self, products: Array, own_norms: Array) -> Array:
        """Converts rows' dot products with the vectors to similarities."""
        if self.kernel == "linear":
            return products
        if self.kernel == "rbf":
            to_squared_distances(products, own_norms, self._products.squared_norms, -self.gamma)
            return np.exp(products, out=products)
        scores = self.gamma * products + self.coef0
        return np.asarray(scores**self.degree if self.kernel == "poly" else np.tanh(scores))

    @cached_property
    def _signed(self) -> tuple[Array, Array]:
        """The duals and intercepts. With two classes they get a negated copy, so that each class has a score."""
        signs = np.array([[1.0] if self.sharpness is None else [-1.0, 1.0]])
        return self.duals * signs, self.intercepts * signs

    @cached_property
    def _by_column(self) -> Array | None:
        """The transposed vectors, if distances to them are measured directly."""
        is_direct = self.kernel == "rbf" and self.vectors.shape[1] <= _DIRECT_UP_TO_COLUMNS
        return np.ascontiguousarray(dense(self.vectors).T) if is_direct else None

    @cached_property
    def _centre(self) -> Array | None:
        """Dense RBF vectors are centred, as products lose digits far from zero."""
        is_centred = self.kernel == "rbf" and isinstance(self.vectors, np.ndarray) and len(self.vectors)
        return self.vectors.mean(axis=0, keepdims=True) if is_centred else None

    @cached_property
    def _products(self) -> Products:
        return Products(self.vectors if self._centre is None else self.vectors - self._centre)


@compiled_for("void(float64[:, ::1], float64[:, ::1], float64, float64[:, ::1])")
def _rbf_exponents_directly(x: Array, by_column: Array, gamma: float, exponents: Array) -> None:
    for row in range(x.shape[0]):
        own = exponents[row]
        own[:] = 0
        for column in range(by_column.shape[0]):
            value = x[row, column]
            for vector in range(by_column.shape[1]):
                own[vector] += (value - by_column[column, vector]) ** 2
        own *= -gamma


@compiled_for("void(float64[:, :], float64[:, ::1], float64[::1], int32[::1], float64[:, ::1])")
def _vote(similarities: Array, duals: Array, intercepts: Array, class_starts: Array, scores: Array) -> None:
    """Scores classes by one-against-one votes. The summed margins break ties."""
    n_classes = scores.shape[1]
    against, margins = np.empty((n_classes, n_classes - 1)), np.empty(n_classes)
    for row in range(scores.shape[0]):
        against[:], margins[:], pair = 0, 0, 0
        for own in range(n_classes):
            for vector in range(class_starts[own], class_starts[own + 1]):
                for other in range(n_classes - 1):
                    against[own, other] += similarities[row, vector] * duals[vector, other]
        for first in range(n_classes):
            for second in range(first + 1, n_classes):
                margin = against[first, second - 1] + against[second, first] + intercepts[pair]
                scores[row, first if margin >= 0 else second] += 1
                margins[first] += margin
                margins[second] -= margin
                pair += 1
        for own in range(n_classes):
            scores[row, own] += margins[own] / (3 * (abs(margins[own]) + 1))
