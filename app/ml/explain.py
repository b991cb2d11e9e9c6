"""Why a model answers as it does, in the user's own columns and units."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from app.ml.arrays import Array, Matrix, dense, row_chunks
from app.ml.features.encoder import Column, Encoder
from app.ml.features.feature import moment_text
from app.ml.frozen.base import FrozenEstimator
from app.ml.frozen.trees import Trees

_IMPORTANCE_ROWS = (10, 500)
_IMPORTANCE_COST = 2e9
_ORDERS = 2


def condition(column: Column, threshold: float, goes_left: bool) -> str:
    if column.kind == "level":
        return f"{column.name.removesuffix('=' + column.value)} {'!=' if goes_left else '='} {column.value}"
    sign = "<=" if goes_left else ">"
    if column.kind == "date":
        return f"{column.name} {sign} {moment_text(threshold)}"
    return f"{column.name} {sign} {np.format_float_positional(threshold, trim='-')}"


def tree_paths(tree: Trees, shown: Array, encoder: Encoder, x: Matrix) -> list[dict[str, Any]]:
    def steps(row: Array) -> list[str]:
        return [condition(encoder.columns[tree.columns[node]], shown[node], left) for node, left in tree.path(row)]

    return [{"path": steps(dense(x[row : row + 1])[0])} for row in range(x.shape[0])]


def contributions(
    answer: Callable[[Matrix], Array], encoder: Encoder, average: Array, x: Matrix, outputs: Array
) -> list[dict[str, Any]]:
    """Shapley values of each row's entry in `outputs`, over a few fixed orders; exact for a linear model.

    Features move one by one from the average row to the row's own values, so `base` plus the contributions is
    the answer.
    """
    n_features, random = len(encoder.features), np.random.default_rng(0)
    forward = [random.permutation(n_features) for _ in range(_ORDERS)]
    turns = np.array([*forward, *(n_features - 1 - each for each in forward)])
    explanations = []
    for row, output in enumerate(outputs.tolist()):
        own, gains = dense(x[row : row + 1])[0], np.zeros(n_features)
        for turn in turns:
            stages = np.arange(n_features + 1)[:, None]
            mixes = (
                np.where(turn[encoder.owners] < stages[part], own, average)
                for part in row_chunks(len(stages), len(own))
            )
            values = np.concatenate([answer(sparse.csr_array(mix) if encoder.is_sparse else mix) for mix in mixes])[
                :, output
            ]
            gains += np.diff(values)[turn] / len(turns)
        shares = {encoder.features[at].name: float(gains[at]) for at in np.argsort(-abs(gains), kind="stable")}
        explanations.append({"base": float(values[0]), "contributions": shares})
    return explanations


def shares_by_feature(encoder: Encoder, by_column: Array) -> dict[str, float]:
    return _shares(encoder, np.bincount(encoder.owners, by_column, len(encoder.features)))


def shuffled_importances(form: FrozenEstimator, encoder: Encoder, sample: Matrix, seed: int) -> dict[str, float]:
    """How far the answers move when one feature's values are dealt to other rows."""
    n_features = len(encoder.features)
    affordable = _IMPORTANCE_COST / (n_features * (form.cost + 20 * encoder.width))
    x = dense(sample[: int(np.clip(affordable, *_IMPORTANCE_ROWS))]).copy()
    donors = np.random.default_rng(seed).permutation(len(x))
    before, moves = form.predict(sample[: len(x)]), np.zeros(n_features)
    for feature in range(n_features):
        columns = np.flatnonzero(encoder.owners == feature)
        own = x[:, columns]
        x[:, columns] = own[donors]
        moves[feature] = ((form.predict(sparse.csr_array(x) if encoder.is_sparse else x) - before) ** 2).sum()
        x[:, columns] = own
    return _shares(encoder, np.nan_to_num(moves))


def _shares(encoder: Encoder, weights: Array) -> dict[str, float]:
    shares = weights / (weights.sum() or 1)
    return {encoder.features[at].name: float(shares[at]) for at in np.argsort(-shares, kind="stable")}
