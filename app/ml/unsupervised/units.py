"""Converts rows of the matrix back to the number features, in the data's own units."""

import numpy as np
from scipy import sparse

from app.ml.arrays import Array, Matrix, dense
from app.ml.features.encoder import Encoder
from app.ml.features.logs import from_log


def number_columns(encoder: Encoder) -> list[int]:
    """Returns the indices of the number features' columns in the matrix."""
    owners = encoder.owners[: encoder.n_numeric].tolist()
    return [column for column, owner in enumerate(owners) if encoder.features[owner].type == "number"]


def number_names(encoder: Encoder) -> list[str]:
    return [feature.name for feature in encoder.features if feature.type == "number"]


def numbers_of(encoder: Encoder, x: Matrix) -> Array:
    """The number features of rows of the matrix."""
    columns = number_columns(encoder)
    numbers, units = dense(x[:, columns]) * encoder.scale[columns] + encoder.offset[columns], log_units(encoder)
    for at, name in enumerate(number_names(encoder)):
        if name in units:
            numbers[:, at] = from_log(numbers[:, at], units[name])
    return np.asarray(numbers)


def log_units(encoder: Encoder) -> dict[str, float]:
    """Returns the unit of each feature that is on a log scale, by its name."""
    pairs = zip(encoder.logs.features, encoder.logs.units.tolist(), strict=True) if encoder.logs else ()
    return {encoder.features[at].name: unit for at, unit in pairs}


def cluster_means(x: Matrix, labels: Array, n_clusters: int) -> Matrix:
    rows = np.flatnonzero(labels >= 0)
    weights = 1 / np.bincount(labels[rows], minlength=n_clusters)[labels[rows]]
    return sparse.csr_array((weights, (labels[rows], rows)), shape=(n_clusters, len(labels))) @ x
