"""Frozen trees give a library's answers, however the rows and trees fall into blocks."""

import numpy as np
import pytest
from pytest import approx
from sklearn.tree import DecisionTreeRegressor

from app.ml.frozen.trees import Nodes, Trees


@pytest.mark.parametrize("n_rows", [0, 1, 7, 300, 513, 1100])
@pytest.mark.parametrize(("n_values", "n_scores"), [(1, 1), (1, 3), (3, 3)])
def test_trees_of_any_depth_are_summed(n_rows, n_values, n_scores):
    random = np.random.default_rng(0)
    x = random.integers(0, 20, (1100, 3)).astype(float)
    # A tree on one row is a single leaf.
    fitted = [DecisionTreeRegressor(random_state=0).fit(x[:n], random.normal(size=(n, n_values))) for n in range(1, 91)]
    nodes = [
        Nodes(
            tree.children_left < 0,
            tree.feature,
            tree.threshold,
            tree.children_left,
            tree.children_right,
            tree.value[:, :, 0],
        )
        for tree in (each.tree_ for each in fitted)
    ]
    outputs = np.column_stack([each.predict(x) for each in fitted])
    expected = outputs.reshape(len(x), -1, n_scores).sum(axis=1)
    assert Trees.of(nodes, bias=np.zeros(n_scores)).predict(x[:n_rows]) == approx(expected[:n_rows])
