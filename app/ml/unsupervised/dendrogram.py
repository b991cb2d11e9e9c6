"""A tree of merges, in the rows of SciPy's `linkage`: two nodes, their distance, and the rows they hold."""

import numpy as np
from scipy import sparse

from app.libraries import Deferred
from app.ml.arrays import Array

csgraph = Deferred("scipy.sparse.csgraph")

_ROUNDING = 1e-13


def is_tree(merges: Array, n_rows: int) -> bool:
    """Each node is merged once, and after it was made."""
    if merges.shape != (n_rows - 1, 4):
        return False
    nodes = merges[:, :2]
    is_in_order = (nodes.max(axis=1) < n_rows + np.arange(n_rows - 1)).all()
    return bool(is_in_order and np.array_equal(np.sort(nodes, axis=None), np.arange(2 * n_rows - 2)))


def count_leaves_apart(merges: Array) -> int:
    """The most clusters that a cut can give without parting identical rows."""
    return int((merges[:, 2] > _ROUNDING * merges[:, 2].max()).sum()) + 1


def clusters_below(merges: Array, distance_threshold: float) -> int:
    """As in scikit-learn, a merge at exactly the threshold is not made. Identical rows always merge."""
    return min(int((merges[:, 2] >= distance_threshold).sum()) + 1, count_leaves_apart(merges))


def cut(merges: Array, n_clusters: int) -> Array:
    """Each row's cluster. They are numbered in the order of their first rows."""
    n_rows = len(merges) + 1
    children = merges[: n_rows - n_clusters, :2].astype(np.int32).ravel()
    parents = n_rows + np.arange(len(children), dtype=np.int32) // 2
    links = sparse.csr_array((np.ones(len(children)), (children, parents)), shape=(2 * n_rows, 2 * n_rows))
    return np.asarray(csgraph.connected_components(links, directed=False)[1][:n_rows])
