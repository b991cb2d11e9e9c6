"""A weighted mean of estimators, which share the model's encoding or have their own."""

import math
from functools import cached_property
from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from app.ml.arrays import Array, Matrix
from app.ml.features.encoder import Encoder
from app.ml.features.reader import FeatureValues
from app.ml.frozen import AnyEstimator
from app.ml.frozen.base import FrozenEstimator, Part
from app.ml.stored import Stored, require

_MAX_MEMBERS = 100
_MAX_DEPTH = 3


class Member(Stored):
    weight: float = Field(gt=0, le=1)
    encoder: Encoder | None = None
    """None if it takes the model's own matrix."""
    estimator: AnyEstimator

    @model_validator(mode="after")
    def _estimator_fits_encoder(self) -> Self:
        require(
            self.estimator.fits(self.encoder) if self.encoder else self.estimator.takes_matrix,
            "a member does not fit its features",
        )
        return self

    def predict(self, x: "Encoded") -> Array:
        if self.encoder is None:
            return self.estimator.predict(x.shared)
        return self.estimator.predict_values(self.encoder, x.feature_values)


class Encoded(NamedTuple):
    feature_values: FeatureValues
    shared: Matrix
    """By the model's encoder, or None if no member takes that."""


class Blend(FrozenEstimator):
    kind: Literal["blend"] = "blend"
    members: list[Member] = Field(min_length=1, max_length=_MAX_MEMBERS)

    takes_matrix: ClassVar[bool] = False

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        require(math.isclose(sum(member.weight for member in self.members), 1), "weights do not add up")
        require(self.depth <= _MAX_DEPTH, "blends are nested too deeply")
        return self

    @cached_property
    def depth(self) -> int:
        return 1 + max(each.estimator.depth if isinstance(each.estimator, Blend) else 0 for each in self.members)

    @cached_property
    def _shares_a_matrix(self) -> bool:
        return any(member.encoder is None for member in self.members)

    def encode(self, encoder: Encoder, feature_values: FeatureValues) -> Encoded:
        return Encoded(feature_values, encoder.transform(feature_values) if self._shares_a_matrix else None)

    def predict(self, x: Encoded) -> Array:
        first, *others = self.members
        total, weight = first.weight * first.predict(x), first.weight
        for member in others:
            outputs = member.predict(x)
            require(outputs.shape == total.shape, "members differ in their outputs")
            total += member.weight * outputs
            weight += member.weight
        # Rounding can carry the sum of the weights past 1, and a probability with it.
        return np.asarray(total / weight)

    def parts(self, encoder: Encoder) -> list[Part]:
        return [
            part._replace(weight=member.weight * part.weight)
            for member in self.members
            for part in member.estimator.parts(member.encoder or encoder)
        ]

    def accepts(self, width: int) -> bool:
        return False

    def fits(self, encoder: Encoder) -> bool:
        return all(
            each.encoder.features == encoder.features if each.encoder else each.estimator.fits(encoder)
            for each in self.members
        )

    @cached_property
    def cost(self) -> int:
        return sum(
            each.estimator.cost_with(each.encoder) if each.encoder else each.estimator.cost for each in self.members
        )
