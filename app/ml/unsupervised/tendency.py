"""Tests whether rows fall into groups at all, as the gap statistic does."""

from collections.abc import Callable
from functools import partial

import numpy as np

from app.libraries import Deferred
from app.ml.arrays import Array, Matrix, dense
from app.ml.unsupervised.algorithm import Examples

cluster = Deferred("sklearn.cluster")

_FEWEST_ROWS = 30
_SAMPLE_ROWS = 1_000
_FEW_LEVELS, _RARE_SHARE = 100, 0.01
_CLUSTER_COUNTS = (2, 3, 5, 8, 12)
_ROWS_PER_CLUSTER = 6
_N_REFERENCES = 10
_N_TO_CONFIRM = 40
"""Ten references can agree by luck, which would make a chance gap look certain."""
_FEW_VALUES = 10
_FEW_FOR_A_BELL = 3
_BEYOND_EVEN, _BEYOND_BELL = 3.5, 2.5
"""In standard deviations of the references. Even rows have more lucky splits, along their box's sides."""
_SMALLEST_GAP = 0.08


def lacks_structure(data: Examples) -> bool:
    """Returns whether k-means parts the rows no better, for any k, than even columns or than one bell-shaped cloud.

    It is False where that cannot be told: for a few rows, and for text.
    """
    if data.n_rows < _FEWEST_ROWS or data.encoder.vocabularies:
        return False
    x, random = data.x[data.sample(_SAMPLE_ROWS)], np.random.default_rng(data.seed)
    columns = _telling_columns(x, data.encoder.n_numeric)
    x = np.ascontiguousarray(dense(x[:, columns]))
    even, bell = (partial(draw, x, data.encoder.owners[columns], random) for draw in (_even, _bell))
    return _parts_no_better(x, even, _BEYOND_EVEN) or _parts_no_better(x, bell, _BEYOND_BELL)


def _telling_columns(x: Matrix, n_numeric: int) -> Array:
    """Returns all columns but those of rare levels, if there are many. Each is too small to be one of the clusters."""
    n_rows = np.asarray((x[:, n_numeric:] != 0).sum(axis=0))
    n_kept = max(_FEW_LEVELS, np.count_nonzero(n_rows >= _RARE_SHARE * x.shape[0]))
    levels = np.sort(np.argsort(-n_rows, kind="stable")[:n_kept])
    return np.concatenate([np.arange(n_numeric), n_numeric + levels])


def _parts_no_better(x: Array, draw: Callable[[], Array], deviations: float) -> bool:
    references = [draw() for _ in range(_N_REFERENCES)]
    n_distinct = min(len(np.unique(each, axis=0)) for each in (x, *references))
    counts = [k for k in _CLUSTER_COUNTS if k < n_distinct and k * _ROWS_PER_CLUSTER <= len(x)]
    for k in counts:
        own, usual = _separations(x, k), [_separations(each, k) for each in references]
        while (lead := _lead(own, np.array(usual), deviations)) > 1:
            if len(usual) >= _N_TO_CONFIRM or lead > 2:
                return False
            usual += [_separations(draw(), k) for _ in range(_N_REFERENCES)]
    return bool(counts)


def _lead(own: Array, usual: Array, deviations: float) -> float:
    """Returns the largest gap to the references, as a multiple of what chance could give."""
    margin = np.maximum(deviations * usual.std(axis=0, ddof=1), _SMALLEST_GAP)
    return float(((own - usual.mean(axis=0)) / margin).max())


def _even(x: Array, owners: Array, random: np.random.Generator) -> Array:
    """Draws independent features. Each quantity is uniform, with the spread that it has in `x`."""
    drawn, columns = _shuffled(x, owners, random), _quantities(x, owners, _FEW_VALUES)
    drawn[:, columns] = random.uniform(0, np.sqrt(12) * x[:, columns].std(axis=0), (len(x), len(columns)))
    return drawn


def _bell(x: Array, owners: Array, random: np.random.Generator) -> Array:
    """Draws the quantities from one normal distribution, with the covariances that they have in `x`.

    A uniform box along the principal axes parts so well that customers' segments would not beat it.
    """
    drawn, columns = _shuffled(x, owners, random), _quantities(x, owners, _FEW_FOR_A_BELL)
    root = np.linalg.qr(x[:, columns] - x[:, columns].mean(axis=0), mode="r")
    # Orthonormal draws give those covariances exactly. Chance differences in them would hide a small table's groups.
    normal = random.normal(size=(len(x), len(root)))
    drawn[:, columns] = np.linalg.qr(normal - normal.mean(axis=0))[0] @ root
    return drawn


def _shuffled(x: Array, owners: Array, random: np.random.Generator) -> Array:
    drawn = x.copy()
    for feature in np.unique(owners):
        drawn[:, owners == feature] = random.permutation(x[:, owners == feature])
    return drawn


def _quantities(x: Array, owners: Array, few: int) -> list[int]:
    """Returns the first column of each feature that has more than `few` values."""
    return [first for first in np.unique(owners, return_index=True)[1] if len(np.unique(x[:, first])) > few]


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
