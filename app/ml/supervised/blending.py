"""Builds a blend inside a supervised algorithm's `fit`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.ml.arrays import Array
from app.ml.features.encoder import Encoder
from app.ml.features.reader import FeatureValues
from app.ml.frozen.blend import Blend, Member
from app.ml.supervised.algorithm import Examples, Fitted, Supervised
from app.ml.training.algorithm import Params
from app.schema import Input


@dataclass(frozen=True)
class FittedMember:
    encoder: Encoder
    fitted: Fitted

    def reference(self, feature_values: FeatureValues) -> Array:
        return self.fitted.reference(self.fitted.frozen.encode(self.encoder, feature_values))


def fit_member(algorithm: Supervised[Params], params: Params, examples: Examples) -> FittedMember:
    """Fits an algorithm on the examples, with the encoding that it would have on its own."""
    encoded = examples.encoded_for(algorithm, params)
    return FittedMember(encoded.encoder, algorithm.fit(params, encoded))


def blended(members: Sequence[FittedMember], weights: Sequence[float], params: Input) -> Fitted:
    """Combines members that were fitted on the same classes. `weights` are positive, and need not add up to 1."""
    stored = [
        Member(weight=weight / sum(weights), encoder=member.encoder, estimator=member.fitted.frozen)
        for member, weight in zip(members, weights, strict=True)
    ]

    def reference(feature_values: FeatureValues) -> Array:
        return np.asarray(np.average([each.reference(feature_values) for each in members], axis=0, weights=weights))

    warnings = [warning for member in members for warning in member.fitted.warnings]
    return Fitted(Blend(members=stored), params, reference, warnings=warnings)
