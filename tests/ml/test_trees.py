"""Frozen trees give a library's answers, however the rows and trees fall into blocks."""

import numpy as np
import pytest
from pytest import approx
from sklearn.tree import DecisionTreeRegressor

from app.ml.features.encoder import MISSING_NUMBER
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


def random_tree(random, n_splits):
    """Columns 0 and 1 are numbers, and 2 holds codes."""
    size, waiting = 2 * n_splits + 1, [0]
    left = np.zeros(size, int)
    for split in range(n_splits):
        left[waiting.pop(random.integers(len(waiting)))] = 2 * split + 1
        waiting += [2 * split + 1, 2 * split + 2]
    columns = random.choice(3, size, p=[0.45, 0.45, 0.1])
    thresholds, values = random.integers(0, 6, size).astype(float), random.normal(size=(size, 1))
    flags = random.random(size) < 0.5, columns == 2, random.random((size, 6)) < 0.5
    return Nodes(left == 0, columns, thresholds, left, left + 1, values, *flags)


def leaf_value(tree, row):
    node = 0
    while not tree.is_leaf[node]:
        value = row[tree.columns[node]]
        if tree.is_categorical[node]:
            goes_right = tree.right_codes[node, int(value)]
        else:
            goes_right = tree.missing_goes_right[node] if value == MISSING_NUMBER else value > tree.thresholds[node]
        node = tree.right[node] if goes_right else tree.left[node]
    return tree.values[node, 0]


@pytest.mark.parametrize("seed", range(8))
def test_a_batch_gets_exactly_the_answers_of_its_single_rows(seed):
    random = np.random.default_rng(seed)
    nodes = [random_tree(random, n_splits) for n_splits in (0, 1, 5, 30, 31, 32, 90)]
    x = random.integers(0, 6, ((40, 100, 512, 530)[seed % 4], 3)).astype(float)
    x[:, :2][random.random((len(x), 2)) < 0.2] = MISSING_NUMBER
    trees = Trees.of(nodes, bias=np.zeros(1))
    expected = [[sum(leaf_value(tree, row) for tree in nodes)] for row in x]
    assert trees.predict(x).tolist() == [trees.predict(row[None])[0].tolist() for row in x]
    assert trees.predict(x) == approx(np.array(expected))
