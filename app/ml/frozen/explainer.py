"""The types in which a frozen estimator declares how it is explained. `app.ml.explain` runs the result."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from app.ml.arrays import Array
from app.ml.features.encoder import Encoder

Explanation = dict[str, Any]
OutputKind = Literal["target", "cluster", "coordinates", "anomaly_score"]
"""What an estimator's outputs mean in a family of models."""


@dataclass(frozen=True)
class ExplainContext:
    """What an explanation needs from the model that holds the estimator."""

    output: OutputKind
    encoder: Encoder
    average: Array
    """The mean row of the encoded training rows."""
    targets_of: Callable[[Array], Array] | None = None
    """In a supervised model, converts rows of outputs to values of the target."""

    def by_feature(self, contributions: Array) -> dict[str, Any]:
        """Names a number, or a row of numbers, for each feature. The largest in absolute value come first."""
        sizes = abs(contributions).reshape(len(contributions), -1).sum(axis=1)
        return {self.encoder.features[at].name: contributions[at].tolist() for at in np.argsort(-sizes, kind="stable")}


@dataclass(frozen=True)
class Explainer:
    explain: Callable[[Any], list[Explanation]]
    """Explains each row of what the estimator's `predict` takes."""
    n_numbers: int = 1
    """The size of one explanation."""
