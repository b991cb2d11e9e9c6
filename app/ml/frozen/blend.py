"""A weighted mean of estimators, each with its own encoding."""

import math
from functools import cached_property
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from app.ml.arrays import Array
from app.ml.features.encoder import Encoder
from app.ml.features.reader import FeatureValues
from app.ml.frozen import AnyEstimator
from app.ml.frozen.base import FrozenEstimator, Part
from app.ml.stored import Stored, require

_MAX_MEMBERS = 100
_MAX_DEPTH = 3


class Member(Stored):
    weight: float = Field(gt=0, le=1)
    encoder: Encoder
    estimator: AnyEstimator

    @model_validator(mode="after")
    def _estimator_fits_encoder(self) -> Self:
        require(self.estimator.fits(self.encoder), "a member does not fit its features")
        return self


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

    def predict(self, x: FeatureValues) -> Array:
        first, *others = self.members
        total, weight = first.weight * first.estimator.predict_values(first.encoder, x), first.weight
        for member in others:
            outputs = member.estimator.predict_values(member.encoder, x)
            require(outputs.shape == total.shape, "members differ in their outputs")
            total += member.weight * outputs
            weight += member.weight
        # Rounding can carry the sum of the weights past 1, and a probability with it.
        return np.asarray(total / weight)

    def parts(self, encoder: Encoder) -> list[Part]:
        return [
            part._replace(weight=member.weight * part.weight)
            for member in self.members
            for part in member.estimator.parts(member.encoder)
        ]

    def accepts(self, width: int) -> bool:
        return False

    def fits(self, encoder: Encoder) -> bool:
        return all(member.encoder.features == encoder.features for member in self.members)

    @cached_property
    def cost(self) -> int:
        return sum(member.estimator.cost_with(member.encoder) for member in self.members)
