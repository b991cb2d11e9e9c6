"""The few training rows that stand for all of them when Shapley values are measured."""

from collections.abc import Callable
from typing import Self

import numpy as np
from pydantic import Field, model_validator
from scipy import sparse

from app.compiled import compiled_for
from app.ml.arrays import Array, Matrix, row_chunks
from app.ml.frozen.base import Part
from app.ml.stored import Floats, Points, Stored, require

_ROWS = (50, 200)
_CELLS = 20_000
"""Rows with many values make do with fewer than the most."""
_CANDIDATES = 1_600
_SWEEPS = 3
_BALANCED_COLUMNS, _BALANCED_OUTPUTS = 100, 10
_TAIL_DEVIATIONS = 3
_LEAST_TAIL_SHARE = 0.05

Encode = Callable[[Array], list[Matrix]]
"""Converts indices of training rows to a matrix for each of an estimator's parts."""


class Background(Stored):
    rows: list[Points] = Field(min_length=1)
    """The same rows as each of the estimator's parts encodes them. Any number of first rows is a fair sample."""
    weights: Floats
    """The share of the training rows that each stands for."""
    mean_outputs: Floats
    """Over all training rows."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        require(all(each.shape[0] == len(self.weights) <= _ROWS[1] for each in self.rows), "background rows differ")
        require((self.weights > 0).all() and np.isclose(self.weights.sum(), 1), "background weights do not add up")
        return self

    def fits(self, parts: list[Part]) -> bool:
        return [each.shape[1] for each in self.rows] == [part.encoder.width for part in parts]


def choose_background(encode: Encode, outputs: Array, mean_outputs: Array, seed: int) -> Background:
    """Takes every different row if there are few, and otherwise a sample that resembles all of them."""
    random = np.random.default_rng(seed)
    order = random.permutation(len(outputs))
    first = encode(order[: 2 * _ROWS[1]])
    n_values = (first[0] != 0).sum() / first[0].shape[0]
    most = int(np.clip(_CELLS / max(1, n_values), *_ROWS))
    rows, weights = _all_different(encode, order, first, most) or _sample(encode, order, outputs, mean_outputs, most)
    return Background(rows=list(map(_compact, encode(rows))), weights=weights, mean_outputs=mean_outputs)


def _all_different(encode: Encode, order: Array, first: list[Matrix], most: int) -> tuple[Array, Array] | None:
    """Returns one of each different row and its share of all rows, unless there are too many."""
    hashes = [_hashes(first)]
    if len(np.unique(hashes[0])) > most:
        return None
    others, width = order[len(hashes[0]) :], sum(x.shape[1] for x in first)
    hashes += [_hashes(encode(others[chunk])) for chunk in row_chunks(len(others), min(width, 256))]
    _, found, counts = np.unique(np.concatenate(hashes), return_index=True, return_counts=True)
    as_drawn = np.argsort(found)
    return (order[found[as_drawn]], counts[as_drawn] / len(order)) if len(found) <= most else None


def _hashes(matrices: list[Matrix]) -> Array:
    random, total = np.random.default_rng(0), np.zeros(matrices[0].shape[0], np.uint64)
    for x in matrices:
        factors = random.integers(0, 2**64, x.shape[1], np.uint64) | np.uint64(1)
        bits = np.ascontiguousarray(x if isinstance(x, np.ndarray) else x.data).view(np.uint64)
        # Round numbers differ only in their high bits, which a product would lose.
        bits = bits ^ (bits >> np.uint64(32))
        total += (
            bits if isinstance(x, np.ndarray) else sparse.csr_array((bits, x.indices, x.indptr), x.shape)
        ) @ factors
    return total


def _sample(encode: Encode, order: Array, outputs: Array, mean_outputs: Array, most: int) -> tuple[Array, Array]:
    """Samples rows with ordinary and with extreme outputs apart, since a few of the latter can carry the mean."""
    squares = ((outputs - mean_outputs) ** 2).sum(axis=1)
    in_tail = (squares > _TAIL_DEVIATIONS**2 * squares.mean())[order]
    n_tail = min(int(in_tail.sum()), round(most * max(_LEAST_TAIL_SHARE, in_tail.mean())))
    rows, weights, positions = [], [], []
    for stratum, size in ((order[~in_tail], most - n_tail), (order[in_tail], n_tail)):
        if size := min(size, len(stratum)):
            candidates = stratum[:_CANDIDATES]
            rows.append(candidates[_balanced(_traits(encode(candidates)[0], outputs[candidates]), size)])
            weights.append(np.full(size, len(stratum) / len(order) / size))
            positions.append((np.arange(size) + 0.5) / size)
    mingled = np.argsort(np.concatenate(positions), kind="stable")
    return np.concatenate(rows)[mingled], np.concatenate(weights)[mingled]


def _traits(x: Matrix, outputs: Array) -> Array:
    """Returns centred figures whose means a sample should keep. Those that go with the outputs count for more."""
    outputs = _standardised(outputs[:, np.argsort(-outputs.std(axis=0), kind="stable")[:_BALANCED_OUTPUTS]])
    commonest = np.argsort(-np.asarray((x != 0).sum(axis=0)), kind="stable")[:_BALANCED_COLUMNS]
    columns = _standardised(x if isinstance(x, np.ndarray) else x[:, commonest].toarray())
    relevance = abs(columns.T @ outputs).max(axis=1) / len(columns) + 0.1
    kept = np.argsort(-relevance, kind="stable")[:_BALANCED_COLUMNS]
    # A bounded curve and its distance from the middle, so that neither a long tail nor the mean alone decides.
    curves = np.tanh(columns[:, kept])
    traits = [_standardised(curves) * relevance[kept], _standardised(abs(curves)) * relevance[kept] / 2, outputs]
    return np.ascontiguousarray(np.hstack(traits))


def _standardised(x: Array) -> Array:
    centred = x - x.mean(axis=0)
    deviations = np.sqrt(np.einsum("rc,rc->c", centred, centred) / len(x))
    return np.asarray(centred / np.where(deviations > 1e-9 * abs(x[0]), deviations, np.inf))


def _balanced(traits: Array, size: int) -> Array:
    """Picks rows whose traits add up to nearly 0, by halving them again and again. The last to go come first."""
    rows, dropped = np.arange(len(traits)), []
    while len(rows) > 1:
        n_kept = max((len(rows) + 1) // 2, size if len(rows) > size else 0)
        pairs, single = rows[: 2 * (len(rows) - n_kept)].reshape(-1, 2), rows[2 * (len(rows) - n_kept) :]
        first, second = traits[pairs[:, 0]], traits[pairs[:, 1]]
        # Either row of a pair is as likely to stay. Picking the most fitting of all rows would favour typical ones.
        takes_first = _signs((first - second) / 2, (first + second).sum(axis=0) / 2 + traits[single].sum(axis=0)) > 0
        rows = np.concatenate([single, np.where(takes_first, *pairs.T)])
        dropped.append(np.where(takes_first, *pairs.T[::-1]))
    return np.concatenate([rows, *dropped[::-1]])[:size]


@compiled_for("float64[::1](float64[:, ::1], float64[::1])")
def _signs(vectors: Array, total: Array) -> Array:
    """Chooses 1 or -1 for each vector, so that adding them all to `total` leaves it short."""
    signs = np.zeros(len(vectors))
    for _ in range(_SWEEPS):
        for row in range(len(vectors)):
            product = 0.0
            for at in range(len(total)):
                total[at] -= signs[row] * vectors[row, at]
                product += total[at] * vectors[row, at]
            signs[row] = -1 if product > 0 else 1
            for at in range(len(total)):
                total[at] += signs[row] * vectors[row, at]
    return signs


def _compact(x: Matrix) -> Matrix:
    return sparse.csr_array(x) if 2 * (x != 0).sum() < np.prod(x.shape) else x
