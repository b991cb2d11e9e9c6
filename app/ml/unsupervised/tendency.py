"""Tests whether rows fall into groups at all, as the gap statistic does."""

import numpy as np

from app.libraries import Deferred
from app.ml.arrays import Array, dense
from app.ml.unsupervised.algorithm import Examples

cluster = Deferred("sklearn.cluster")

_FEWEST_ROWS = 30
_SAMPLE_ROWS = 1_000
_CLUSTER_COUNTS = (2, 3, 5, 8, 12)
_ROWS_PER_CLUSTER = 6
_N_REFERENCES = 10
_FEW_VALUES = 10
_BEYOND_CHANCE = 3.5
"""In standard deviations of the references."""
_SMALLEST_GAP = 0.08


def lacks_structure(data: Examples) -> bool:
    """Returns whether k-means parts the rows no better, for any k, than rows with independent and even columns.

    It is False where that cannot be told: for a few rows, and for text.
    """
    if data.n_rows < _FEWEST_ROWS or data.encoder.vocabularies:
        return False
    x, random = dense(data.x[data.sample(_SAMPLE_ROWS)]), np.random.default_rng(data.seed)
    references = [_reference(x, data, random) for _ in range(_N_REFERENCES)]
    n_distinct = min(len(np.unique(each, axis=0)) for each in (x, *references))
    counts = [k for k in _CLUSTER_COUNTS if k < n_distinct and k * _ROWS_PER_CLUSTER <= len(x)]
    for k in counts:
        usual = np.array([_separations(each, k) for each in references])
        gaps = _separations(x, k) - usual.mean(axis=0)
        if (gaps > np.maximum(_BEYOND_CHANCE * usual.std(axis=0, ddof=1), _SMALLEST_GAP)).any():
            return False
    return bool(counts)


def _reference(x: Array, data: Examples, random: np.random.Generator) -> Array:
    """Shuffles each feature by itself, and replaces each quantity with a uniform one of the same spread."""
    drawn, owners = x.copy(), data.encoder.owners
    for feature in np.unique(owners):
        columns = np.flatnonzero(owners == feature)
        drawn[:, columns] = random.permutation(x[:, columns])
        if len(np.unique(first := x[:, columns[0]])) > _FEW_VALUES:
            drawn[:, columns[0]] = random.uniform(0, np.sqrt(12) * first.std(), len(x))
    return drawn


def _separations(x: Array, k: int) -> Array:
    """Returns the log of the ratio of the variance between k clusters to that within them.

    For two clusters, it also returns that ratio along the line between them, which columns of noise do not dilute.
    """
    fitted = cluster.KMeans(k, n_init=2, max_iter=50, random_state=0).fit(x)
    own_centres = fitted.cluster_centers_[fitted.labels_]
    parts = [(own_centres - x.mean(axis=0), x - own_centres)]
    if k == 2:
        line = fitted.cluster_centers_[1] - fitted.cluster_centers_[0]
        parts.append((parts[0][0] @ line, parts[0][1] @ line))
    between, within = np.array([[(each**2).sum() for each in pair] for pair in parts]).T
    return np.asarray(np.log(between / np.maximum(within, 1e-12 * between)))
