"""The compiled loops that send rows down trees."""

from typing import Any

import numpy as np

from app.compiled import compiled, compiled_inline
from app.ml.arrays import Array
from app.ml.features.encoder import MISSING_NUMBER, MOST_CODES

LEAF = -1
MISSING_CODE = MOST_CODES
SET_OF_MISSING = 1
"""The start of the set that holds a missing number alone. From 0, the set is empty."""
_MOST_WALKS = 512
"""A walk is one row's way down one tree. So many go side by side, and stay in the cache."""
_MOST_SWEPT_SPLITS, _LEAST_SWEPT_ROWS = 31, 32

NodeArrays = tuple[Array, Array, Array, Array, Array, Array]
"""`columns`, `thresholds`, `left`, `right`, `set_starts` and `set_bits`."""


@compiled_inline
def child(x: Array, row: int, node: Any, nodes: NodeArrays) -> Any:
    """Returns the child of a split that a row goes to. It has no branch, which the processor would often mispredict.

    Unsigned indices spare numba a test for negative ones.
    """
    columns, thresholds, left, right, set_starts, set_bits = nodes
    value = x[np.uintp(row), np.uint32(columns[node])]
    goes_right = value > thresholds[node]
    if len(set_starts):
        code = MISSING_CODE if value == MISSING_NUMBER else np.int64(value) & (MOST_CODES - 1)
        bit = np.uint64(set_starts[node] + code)
        goes_right |= bool(set_bits[bit >> np.uint64(6)] >> (bit & np.uint64(63)) & np.uint64(1))
    return np.uint32(left[node] + ((right[node] - left[node]) & -np.int32(goes_right)))


@compiled_inline
def _transpose(x: Array, by_column: Array) -> None:
    for column in range(len(by_column)):
        for row in range(len(x)):
            by_column[column, row] = x[row, column]


@compiled_inline
def _sweep_top(by_column: Array, root: int, nodes: NodeArrays, reached: Array, queue: Array) -> bool:
    """Moves rows through a tree's first splits, and returns whether those were all. `queue` is room for their children.

    Each split tests every row. That is more work than walking, but it is vectorised, and so a third of the time.
    """
    columns, thresholds, left, right, set_starts, _ = nodes
    queue[0], n_queued, at, is_done = root, 1, 0, True
    while at < n_queued:
        node, at = queue[at], at + 1
        if columns[node] == LEAF:
            continue
        set_start = set_starts[node] if len(set_starts) else 0
        if n_queued + 2 > len(queue) or set_start > SET_OF_MISSING:
            is_done = False
            continue
        values, threshold = by_column[columns[node]], thresholds[node]
        also_right = MISSING_NUMBER if set_start == SET_OF_MISSING else np.nan
        low, high = np.uint32(left[node]), np.uint32(right[node])
        for row in range(len(reached)):
            value, now = values[row], reached[row]
            chosen = high if (value > threshold) | (value == also_right) else low
            reached[row] = chosen if now == node else now
        queue[n_queued], queue[n_queued + 1] = low, high
        n_queued += 2
    return is_done


@compiled_inline
def _walk_to_leaves(x: Array, nodes: NodeArrays, rows: Array, reached: Array, going: Array) -> None:
    """Moves each of `reached` down to the leaf for its one of `rows`. `going` is room for as many indices.

    All walks take a step before any takes the next, so that no step waits for the one before.
    """
    columns, n_going = nodes[0], len(reached)
    for at in range(n_going):
        going[at] = at
    while n_going:
        walks, n_going = going[:n_going], 0
        for walk in walks:
            going[np.uintp(n_going)] = walk
            n_going += columns[reached[walk]] != LEAF
        for walk in going[:n_going]:
            reached[walk] = child(x, rows[walk], reached[walk], nodes)


@compiled
def add_leaves(
    x: Array,
    roots: Array,
    columns: Array,
    thresholds: Array,
    left: Array,
    right: Array,
    set_starts: Array,
    set_bits: Array,
    leaves: Array,
    divisor: float,
    bias: Array,
    sums: Array,
) -> None:
    n_values, nodes = leaves.shape[1], (columns, thresholds, left, right, set_starts, set_bits)
    # Not unpacked: numba would forget that each is contiguous, and vectorise nothing.
    room = np.empty((4, _MOST_WALKS), np.uint32)
    rows, reached, going, queue = room[0], room[1], room[2], room[3, : 2 * _MOST_SWEPT_SPLITS + 1]
    # Copying a row's cells must cost less than the sweeps save.
    sweeps = len(x) >= _LEAST_SWEPT_ROWS and x.shape[1] <= 4 * len(roots)
    by_column = np.empty((x.shape[1] * sweeps, min(len(x), _MOST_WALKS)))
    for start in range(0, len(x), _MOST_WALKS):
        n_rows = min(_MOST_WALKS, len(x) - start)
        _transpose(x[start : start + n_rows], by_column)
        n_trees = min(_MOST_WALKS // n_rows, len(roots))
        for walk in range(n_trees * n_rows):
            rows[walk] = start + walk % n_rows
        for first in range(0, len(roots), n_trees):
            trees = range(first, min(first + n_trees, len(roots)))
            are_at_leaves = True
            for tree in trees:
                own = reached[(tree - first) * n_rows :][:n_rows]
                own[:] = roots[tree]
                are_at_leaves &= sweeps and _sweep_top(by_column, roots[tree], nodes, own, queue)
            if not are_at_leaves:
                _walk_to_leaves(x, nodes, rows, reached[: len(trees) * n_rows], going)
            for tree in trees:
                own = reached[(tree - first) * n_rows :]
                score = tree % sums.shape[1] if n_values == 1 and sums.shape[1] > 1 else 0
                for value in range(n_values):
                    for row in range(n_rows):
                        leaf = np.uint32(left[own[row]])
                        sums[np.uintp(start + row), np.uintp(score + value)] += leaves[leaf, value]
    for row in range(sums.shape[0]):
        for score in range(sums.shape[1]):
            sums[row, score] = sums[row, score] / divisor + bias[score]
