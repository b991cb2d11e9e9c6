"""Why a row got its cluster, its place or its score."""

from typing import Any

import numpy as np

from app.errors import OverLimit
from app.ml.arrays import Array, Matrix, dense
from app.ml.explain import contributions
from app.ml.features.encoder import Encoder
from app.ml.features.reader import FeatureValues
from app.ml.frozen.base import FrozenEstimator
from app.ml.frozen.centres import Centres
from app.ml.frozen.density import CorePoints, LocalDensity
from app.ml.frozen.linear import Linear
from app.ml.frozen.neighbors import Neighbors

Explanation = dict[str, Any]

_MOST_ROWS = 10_000
_MOST_NUMBERS = 1_000_000
_MOST_COST = 5e10


def explanations_of(
    form: FrozenEstimator, encoder: Encoder, average: Array, inputs: FeatureValues
) -> list[Explanation]:
    found = form.neighbors if isinstance(form, CorePoints | LocalDensity) else form
    n_numbers, n_runs = _effort(found, len(encoder.features))
    affordable = min(_MOST_NUMBERS / n_numbers, _MOST_COST / (n_runs * (form.cost + 30 * encoder.width)))
    if len(inputs) > (most := int(np.clip(affordable, 1, _MOST_ROWS))):
        raise OverLimit(f"This model explains {most:,} rows at a time, not {len(inputs):,}.", pointer="/explain")
    if found is None or not len(inputs):
        return [{"neighbors": []} for _ in range(len(inputs))]
    x = encoder.transform(inputs)
    if isinstance(found, Neighbors):
        return [_neighbors(found, *each) for each in zip(*found.index.query(x), strict=True)]
    if isinstance(found, Centres):
        return [_margin(found, encoder, x[row : row + 1]) for row in range(len(inputs))]
    if isinstance(found, Linear):
        return [_loadings(found, encoder, dense(x[row : row + 1])[0] - average) for row in range(len(inputs))]
    return contributions(found.predict, encoder, average, x, np.zeros(len(inputs), np.intp))


def _effort(form: FrozenEstimator | None, n_features: int) -> tuple[int, int]:
    """The numbers in one explanation, and how often the form is run for it."""
    if isinstance(form, Neighbors):
        return 2 * form.k, 1
    if isinstance(form, Centres):
        return n_features + len(form.centres), 1
    if isinstance(form, Linear):
        return n_features * len(form.bias), 1
    return n_features, 4 * n_features


def _neighbors(form: Neighbors, distances: Array, places: Array) -> Explanation:
    pairs = zip(form.rows[places].tolist(), distances.tolist(), strict=True)
    return {"neighbors": [{"row": row, "distance": distance} for row, distance in pairs]}


def _margin(form: Centres, encoder: Encoder, row: Matrix) -> Explanation:
    """The contributions add up to how much nearer the row's centre is than the next, in squared distance."""
    squares = form.squared_distances(row)[0]
    nearest = np.argsort(squares, kind="stable")[:2]
    gaps = (dense(row) - form.centres[nearest]) ** 2
    gains = np.bincount(encoder.owners, gaps[-1] - gaps[0], len(encoder.features))
    return {
        "distances": np.sqrt(squares).tolist(),
        "runner_up": int(nearest[1]) if len(nearest) > 1 else None,
        "contributions": {encoder.features[at].name: float(gains[at]) for at in np.argsort(-abs(gains), kind="stable")},
    }


def _loadings(form: Linear, encoder: Encoder, from_average: Array) -> Explanation:
    """Each feature's part in each coordinate."""
    parts = np.zeros((len(encoder.features), len(form.bias)))
    np.add.at(parts, encoder.owners, from_average[:, None] * form.weights)
    order = np.argsort(-abs(parts).sum(axis=1), kind="stable")
    return {"contributions": {encoder.features[at].name: parts[at].tolist() for at in order}}
