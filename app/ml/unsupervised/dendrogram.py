"""A tree of merges, in the rows of SciPy's `linkage`: two nodes, their distance, and the rows they hold."""

import numpy as np
from scipy import sparse

from app.libraries import Deferred
from app.ml.arrays import Array

csgraph = Deferred("scipy.sparse.csgraph")

_ROUNDING = 1e-13


def is_tree(merges: Array, n_rows: int) -> bool:
    """Returns whether each node is merged exactly once, and after it was made."""
    if merges.shape != (n_rows - 1, 4):
        return False
    nodes = merges[:, :2]
    is_in_order = (nodes.max(axis=1) < n_rows + np.arange(n_rows - 1)).all()
    return bool(is_in_order and np.array_equal(np.sort(nodes, axis=None), np.arange(2 * n_rows - 2)))


def count_leaves_apart(merges: Array) -> int:
    """Returns the most clusters that a cut can give without separating identical rows."""
    return int((merges[:, 2] > _ROUNDING * merges[:, 2].max()).sum()) + 1


def clusters_below(merges: Array, distance_threshold: float) -> int:
    """Counts the clusters at a threshold. As in scikit-learn, a merge at exactly that height is not made."""
    return min(int((merges[:, 2] >= distance_threshold).sum()) + 1, count_leaves_apart(merges))


def cut(merges: Array, n_clusters: int) -> Array:
    """Returns each row's cluster. Clusters are numbered in the order of their first rows."""
    n_rows = len(merges) + 1
    children = merges[: n_rows - n_clusters, :2].astype(np.int32).ravel()
    parents = n_rows + np.arange(len(children), dtype=np.int32) // 2
    links = sparse.csr_array((np.ones(len(children)), (children, parents)), shape=(2 * n_rows, 2 * n_rows))
    return np.asarray(csgraph.connected_components(links, directed=False)[1][:n_rows])
