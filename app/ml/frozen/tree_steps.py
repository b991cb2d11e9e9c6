"""The compiled loops that send the states of some `Steps` down trees, and visit the path that they share once."""

import numpy as np

from app.compiled import compiled_for, compiled_inline
from app.ml.arrays import Array
from app.ml.frozen.steps import accumulate
from app.ml.frozen.tree_walks import LEAF, NodeArrays, child

_Rows = tuple[Array, Array, Array]
"""`start`, `end` and `step_of`."""


@compiled_inline
def _add_leaf(leaves: Array, leaf: int, sign: float, sums: Array, row: int, state: int, tree: int) -> None:
    score = tree % sums.shape[2] if leaves.shape[1] == 1 and sums.shape[2] > 1 else 0
    for value in range(leaves.shape[1]):
        sums[np.uintp(row), np.uintp(state), np.uintp(score + value)] += sign * leaves[np.uintp(leaf), value]


@compiled_inline
def _follow_cumulative(
    rows: _Rows, row: int, root: int, nodes: NodeArrays, leaves: Array, tree: int, stack: Array, sums: Array
) -> None:
    """Sends all states of a row down a tree as one range, which divides where the start and the end part ways."""
    (start, end, step_of), (columns, _, left, _, _, _) = rows, nodes
    node, first, last, n_waiting = np.uint32(root), 0, sums.shape[1] - 1, 0
    while True:
        while columns[node] != LEAF:
            step = step_of[np.uintp(row), np.uint32(columns[node])]
            before, after = child(start, row, node, nodes), child(end, row, node, nodes)
            # Written without a branch: the entry counts only if the range divides.
            divides = (before != after) & (first <= step) & (step < last)
            stack[n_waiting, 0], stack[n_waiting, 1] = after, last
            n_waiting += divides
            last = step if divides else last
            node = after if step < first else before
        _add_leaf(leaves, left[node], 1.0, sums, row, first, tree)
        if n_waiting == 0:
            return
        n_waiting, first = n_waiting - 1, last + 1
        _add_leaf(leaves, left[node], -1.0, sums, row, first, tree)
        node, last = np.uint32(stack[n_waiting, 0]), stack[n_waiting, 1]


@compiled_inline
def _follow_each(
    rows: _Rows, row: int, root: int, nodes: NodeArrays, leaves: Array, tree: int, stack: Array, sums: Array
) -> None:
    """Sends a row down a tree, and then each state that leaves its path."""
    (start, end, step_of), (columns, _, left, _, _, _) = rows, nodes
    node, n_waiting = np.uint32(root), 0
    while columns[node] != LEAF:
        step = step_of[np.uintp(row), np.uint32(columns[node])]
        before, after = child(start, row, node, nodes), child(end, row, node, nodes)
        parts = before != after
        for earlier in range(n_waiting):
            parts &= stack[earlier, 1] != step
        stack[n_waiting, 0], stack[n_waiting, 1] = after, step
        n_waiting += parts
        node = before
    own_leaf = left[node]
    _add_leaf(leaves, own_leaf, 1.0, sums, row, 0, tree)
    for waiting in range(n_waiting):
        node, step = np.uint32(stack[waiting, 0]), stack[waiting, 1]
        while columns[node] != LEAF:
            is_changed = step_of[np.uintp(row), np.uint32(columns[node])] == step
            node = child(end, row, node, nodes) if is_changed else child(start, row, node, nodes)
        _add_leaf(leaves, left[node], 1.0, sums, row, step + 1, tree)
        _add_leaf(leaves, own_leaf, -1.0, sums, row, step + 1, tree)


@compiled_for(
    "void(Tuple((float64[:, ::1], float64[:, ::1], int32[:, ::1])), boolean, int32[::1], "
    "Tuple((int32[::1], float64[::1], int32[::1], int32[::1], int32[::1], uint64[::1])), "
    "float64[:, ::1], float64[:, :, ::1])"
)
def add_leaves_of_steps(
    rows: _Rows, is_cumulative: bool, roots: Array, nodes: NodeArrays, leaves: Array, sums: Array
) -> None:
    # Each step waits at most once.
    stack = np.zeros((sums.shape[1], 2), np.int64)
    for tree in range(len(roots)):
        for row in range(sums.shape[0]):
            if is_cumulative:
                _follow_cumulative(rows, row, roots[tree], nodes, leaves, tree, stack, sums)
            else:
                _follow_each(rows, row, roots[tree], nodes, leaves, tree, stack, sums)
    for row in range(sums.shape[0]):
        accumulate(sums, row, is_cumulative)
