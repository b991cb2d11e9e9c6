"""Explains predictions and ranks features, in the user's own columns and units."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from app.errors import InvalidInput, OverLimit
from app.messages import tr
from app.ml.arrays import Array, Matrix, dense, row_chunks
from app.ml.features.encoder import Encoder
from app.ml.features.reader import FeatureReader, FeatureValues
from app.ml.features.rows import JsonRows
from app.ml.features.text import Bag
from app.ml.frozen.base import FrozenEstimator
from app.ml.frozen.explainer import ExplainContext, Explainer, Explanation

_MAX_ROWS = 10_000
_MAX_NUMBERS = 1_000_000
"""In the explanations of one request to an unsupervised model."""
_MAX_COST = 5e10
_ORDERS = 2

_Mixer = Callable[[Any, int, Array], Any]
"""Takes rows, the index of one, and masks over the features. Returns a row for each mask, which has that row's
values where the mask is true and the baseline's elsewhere."""


def explain(
    estimator: FrozenEstimator, context: ExplainContext, feature_values: FeatureValues, columns: Array | None = None
) -> list[Explanation]:
    """Explains each row as the estimator declares. `columns` picks each row's output; the default is the first."""
    n_rows = len(feature_values)
    explainer = estimator.explainer(context) or _shapley_explainer(estimator, context, columns)
    affordable = _MAX_COST / (explainer.n_predictions * estimator.cost_with(context.encoder))
    if context.output != "target":
        affordable = min(affordable, _MAX_NUMBERS / explainer.n_numbers)
    if n_rows > (most := int(np.clip(affordable, 1, _MAX_ROWS))):
        detail = tr("This model explains {most:,} rows at a time, not {n_rows:,}.", most=most, n_rows=n_rows)
        raise OverLimit(detail, pointer="/explain")
    return explainer.explain(estimator.encode(context.encoder, feature_values)) if n_rows else []


def _shapley_explainer(estimator: FrozenEstimator, context: ExplainContext, columns: Array | None) -> Explainer:
    """Estimates Shapley values over a few fixed orders of the features. They are exact for a linear model.

    Features move one by one from a baseline to the row's own values, so `base` plus the contributions is the output.
    """
    # A cluster's number is no quantity, and one of several coordinates says nothing of the others.
    if context.output not in ("target", "anomaly_score"):
        raise InvalidInput(tr("This model cannot explain its predictions: leave out `explain`."), pointer="/explain")
    encoder, n_features, random = context.encoder, len(context.encoder.features), np.random.default_rng(0)
    mix = _average_row_mixer(context) if estimator.takes_matrix else _typical_row_mixer(encoder)
    forward = [random.permutation(n_features) for _ in range(_ORDERS)]
    orders = np.array([*forward, *(n_features - 1 - each for each in forward)])
    steps = np.arange(n_features + 1)[:, None]

    def explain_row(x: Any, row: int) -> Explanation:
        gains, column = np.zeros(n_features), 0 if columns is None else columns[row]
        for order in orders:
            mixes = (mix(x, row, order < steps[part]) for part in row_chunks(len(steps), encoder.width))
            outputs = np.concatenate(list(map(estimator.predict, mixes)))[:, column]
            gains += np.diff(outputs)[order] / len(orders)
        return {"base": float(outputs[0]), "contributions": context.by_feature(gains)}

    return Explainer(
        lambda x: [explain_row(x, row) for row in range(x.shape[0] if estimator.takes_matrix else len(x))],
        n_numbers=n_features,
        n_predictions=len(orders) * n_features,
    )


def _average_row_mixer(context: ExplainContext) -> _Mixer:
    """Mixes encoded rows with the mean encoded row, which no feature values could give."""

    def mix(x: Matrix, row: int, masks: Array) -> Matrix:
        mixed = np.where(masks[:, context.encoder.owners], dense(x[row : row + 1])[0], context.average)
        return sparse.csr_array(mixed) if context.encoder.is_sparse else mixed

    return mix


def _typical_row_mixer(encoder: Encoder) -> _Mixer:
    """Mixes feature values with each feature's median or commonest value, and with empty text."""
    reader = FeatureReader(encoder.features)
    typical = reader.read(JsonRows([[feature.typical for feature in encoder.features]], reader.names))[0]

    def mix(feature_values: FeatureValues, row: int, masks: Array) -> FeatureValues:
        bags = {}
        for at, bag in feature_values.bags.items():
            empty_and_own = sparse.vstack([sparse.csr_array((1, len(bag.terms))), bag.counts[row : row + 1]], "csr")
            bags[at] = Bag(bag.terms, empty_and_own[masks[:, at].astype(np.intp)])
        return FeatureValues(np.where(masks, feature_values.values[row], typical.values), bags)

    return mix
