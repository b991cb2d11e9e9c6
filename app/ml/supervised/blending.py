"""An ensemble: how its weights are found from held-out outputs, and how it is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from app.ml.arrays import Array
from app.ml.features.encoder import Encoder
from app.ml.features.fit import Recipe, Scale
from app.ml.frozen.blend import Blend, Encoded, Member
from app.ml.supervised.algorithm import Examples, Fitted, Supervised
from app.ml.supervised.fitting import Candidate
from app.ml.supervised.request import AutoParams
from app.ml.training.algorithm import Params
from app.schema import Input

_PICKS = 25
_LEAST_PICKS = 2
"""A member with fewer adds more to the time of a prediction than to its accuracy."""
_SHARPNESSES = (1.0, 1.05, 0.95, 1.1, 0.9, 1.15, 0.85, 1.2, 0.8, 1.3)
_LEAST_PROBABILITY = 1e-15


@dataclass(frozen=True)
class FittedMember:
    encoder: Encoder | None
    """None if it was fitted on the ensemble's own matrix."""
    fitted: Fitted

    def reference(self, x: Encoded) -> Array:
        own = x.shared if self.encoder is None else self.fitted.frozen.encode(self.encoder, x.feature_values)
        return self.fitted.reference(own)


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

    def reference(x: Encoded) -> Array:
        return np.asarray(np.average([each.reference(x) for each in members], axis=0, weights=weights))

    warnings = [warning for member in members for warning in member.fitted.warnings]
    return Fitted(Blend(members=stored), params, reference, warnings=warnings)


class Ensemble(Supervised[AutoParams]):
    """The weighted mean of some candidates. Its own encoding is the compact one, if any of them takes that."""

    name = "ensemble"

    def __init__(self, members: Sequence[Candidate], weights: Sequence[float]) -> None:
        self._members, self._weights = members, weights
        self._lead = max(members, key=lambda each: each.algorithm.is_compact)

    def recipe(self, params: AutoParams, scale: Scale | Literal["auto"], max_bytes: int) -> Recipe:
        return self._lead.algorithm.recipe(self._lead.params, scale, max_bytes)

    def prepared(self, examples: Examples) -> Examples:
        return self._lead.algorithm.prepared(examples)

    def fit(self, params: AutoParams, examples: Examples) -> Fitted:
        members = [
            FittedMember(None, each.algorithm.fit(each.params, examples))
            if each.algorithm.is_compact or each is self._lead
            else fit_member(each.algorithm, each.params, examples)
            for each in self._members
        ]
        listed: list[dict[str, Any]] = [
            {"algorithm": each.algorithm.name, "params": member.fitted.params.model_dump(), "weight": weight}
            for each, member, weight in zip(self._members, members, self._weights, strict=True)
        ]
        return replace(blended(members, self._weights, params), summary=lambda: {"members": listed})


def row_losses(outputs: Array, y: Array) -> Array:
    """Returns each row's log loss, or with one output its squared error."""
    if outputs.shape[-1] == 1:
        return np.asarray((outputs[..., 0] - y) ** 2)
    return np.asarray(-np.log(np.maximum(outputs[..., np.arange(len(y)), y], _LEAST_PROBABILITY)))


def greedy_weights(outputs: Array, y: Array) -> Array:
    """Picks the member that helps the mean most, again and again (Caruana's ensemble selection). Returns the shares."""
    is_number = outputs.shape[-1] == 1
    # Only the error counts, or the probability of the true class.
    own = outputs[..., 0] - y if is_number else np.maximum(outputs[:, np.arange(len(y)), y], _LEAST_PROBABILITY)
    picks, total = np.zeros(len(own)), np.zeros(len(y))
    for _ in range(_PICKS):
        sums = total + own
        best = ((sums**2).sum(axis=1) if is_number else -np.log(sums).sum(axis=1)).argmin()
        picks[best], total = picks[best] + 1, sums[best]
    picks[picks < min(_LEAST_PICKS, picks.max())] = 0
    return np.asarray(picks / picks.sum())


def sharpened(probabilities: Array, sharpness: Array) -> Array:
    """Returns each member's probabilities as they are once its scores are multiplied by its sharpness."""
    powers = probabilities ** sharpness[:, None, None]
    return np.asarray(powers / powers.sum(axis=-1, keepdims=True))


def best_sharpness(probabilities: Array, weights: Array, can_sharpen: Array, y: Array) -> float:
    """Calibrates a blend by one factor on its members' scores, so that it stays a plain mean of them."""

    def loss(sharpness: float) -> float:
        members = sharpened(probabilities, np.where(can_sharpen, sharpness, 1.0))
        return float(row_losses(np.tensordot(weights, members, 1), y).mean())

    return min(_SHARPNESSES, key=loss)
