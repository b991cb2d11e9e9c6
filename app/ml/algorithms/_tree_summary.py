"""A decision tree for people: its nodes and its rules, in the data's own units."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np

from app.messages import Message, joined, tr, trn
from app.ml.arrays import Array, Matrix, dense
from app.ml.features.encoder import Encoder
from app.ml.frozen.trees import Nodes
from app.ml.metrics import label_text
from app.schema import Scalar

_MOST_LEAVES = 10_000
_MOST_TRANSLATABLE_RULES = 1_000
"""A translatable rule takes several times the room in the model's file."""
_AND = tr("and")

_Conditions = dict[tuple[int, bool], str]
"""By column and side. A later one on the same key is the narrower, and replaces the earlier."""


def shown_thresholds(nodes: Nodes, x: Matrix, encoder: Encoder) -> Array:
    """Rounds each threshold to the fewest digits that stay close: 2.45 for 2.4500000477, but 20180131.5 in full."""
    exact = np.where(nodes.is_leaf, 0, nodes.thresholds)
    leeway = abs(exact) * 3e-7
    for column in np.unique(nodes.columns[~nodes.is_leaf & (nodes.columns < encoder.n_numeric)]):
        splits = np.flatnonzero(nodes.columns == column)
        values = np.unique(dense(x[:, [column]]))
        above = np.searchsorted(values, exact[splits], side="right").clip(1, len(values) - 1)
        spacing = values[above] - values[above - 1]
        leeway[splits] = np.minimum(3e-7 * (abs(exact[splits]) + spacing), spacing / 10) * encoder.scale[column]
        exact[splits] = exact[splits] * encoder.scale[column] + encoder.offset[column]
    shown, unsettled = exact.copy(), np.flatnonzero(exact)
    for decimals in range(18):
        rounded = np.round(exact[unsettled], decimals)
        is_near = abs(rounded - exact[unsettled]) <= leeway[unsettled]
        shown[unsettled[is_near]] = rounded[is_near]
        unsettled = unsettled[~is_near]
    return shown + 0.0


def tree_summary(
    tree: Nodes, shown: Array, sizes: Array, impurities: Array, encoder: Encoder, classes: Sequence[Scalar]
) -> dict[str, Any]:
    """Lists nodes and rules level by level, so that a tree with too many leaves loses its deepest ones."""
    left, right, columns, values = tree.left.tolist(), tree.right.tolist(), tree.columns.tolist(), tree.values
    nodes: list[dict[str, Any]] = []
    rules: list[tuple[list[bool], Message]] = []
    waiting: deque[tuple[int, list[bool], _Conditions]] = deque([(0, [], {})])
    while waiting:
        at, turns, conditions = waiting.popleft()
        prediction = classes[int(values[at].argmax())] if classes else float(values[at, 0])
        node: dict[str, Any] = {
            "id": len(nodes),
            "depth": len(turns),
            "n_rows": int(sizes[at]),
            "impurity": float(impurities[at]),
        }
        node |= {"prediction": prediction} | ({"probabilities": values[at].tolist()} if classes else {})
        nodes.append(node)
        if left[at] < 0 or len(rules) + len(waiting) + 2 > _MOST_LEAVES:
            rules.append((turns, _rule(conditions, node, is_cut=left[at] >= 0)))
            continue
        column, first_child = encoder.columns[columns[at]], len(nodes) + len(waiting)
        by_side = {side: column.condition(shown[at], side) for side in (True, False)}
        node |= {"feature": column.name, "threshold": float(shown[at]), "condition": by_side[True]}
        node |= {"left": first_child, "right": first_child + 1}
        for child, side in ((left[at], True), (right[at], False)):
            waiting.append((child, [*turns, not side], conditions | {(columns[at], side): by_side[side]}))
    return {
        "rules": [rule if len(rules) <= _MOST_TRANSLATABLE_RULES else str(rule) for _, rule in sorted(rules)],
        "tree": nodes,
        "n_leaves": int(tree.is_leaf.sum()),
        "truncated": bool(tree.is_leaf.sum() > len(rules)),
    }


def _rule(conditions: _Conditions, node: dict[str, Any], is_cut: bool) -> Message:
    rows = trn("{n} row", "{n:,} rows", node["n_rows"])
    if is_cut:
        rows = tr("{rows}, with further splits", rows=rows)
    if "probabilities" in node:
        label, share = label_text(node["prediction"]), max(node["probabilities"])
        outcome = tr("{label} ({share:.0%} of {rows})", label=label, share=share, rows=rows)
    else:
        outcome = tr("{value:.6g} (from {rows})", value=node["prediction"], rows=rows)
    if not conditions:
        return tr("always {outcome}", outcome=outcome)
    words = [word for condition in conditions.values() for word in (_AND, condition)]
    return tr("if {conditions} then {outcome}", conditions=joined(words[1:]), outcome=outcome)
