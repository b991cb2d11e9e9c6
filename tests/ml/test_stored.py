"""A model file is data: a damaged or forged one is refused before compiled code reads it."""

import json

import numpy as np
import pytest
import safetensors.numpy

from app.errors import InvalidInput
from app.ml import stored
from app.ml.families import load_model
from tests.support.training import NO_VALIDATION, ask, saved, table_of
from tests.system.fuzz.forging import forged

RANDOM = np.random.default_rng(0)
TABLE = table_of({"x": RANDOM.normal(size=30), "kind": list("abc") * 10, "y": RANDOM.integers(3, size=30)})


@pytest.fixture(scope="module")
def tree():
    return saved("classifier", TABLE, "decision_tree", validation=NO_VALIDATION)


def test_any_changed_or_missing_byte_is_noticed(tree):
    for place in RANDOM.integers(len(tree), size=300).tolist():
        for data in (tree[:place], tree[:place] + bytes([tree[place] ^ 0x55]) + tree[place + 1 :]):
            with pytest.raises(InvalidInput):
                load_model(data)


@pytest.mark.parametrize(
    ("array", "value"), [("left", 0), ("right", 10**6), ("columns", 99), ("columns", -7), ("roots", -1)]
)
def test_a_tree_that_loops_or_points_outside_is_refused(tree, array, value):
    def change(document, arrays):
        arrays[document["form"][array]][0] = value

    with pytest.raises(InvalidInput, match=r"out of range|does not fit"):
        load_model(forged(tree, change))


def test_a_newer_format_asks_for_an_upgrade(tree):
    with pytest.raises(InvalidInput, match="Upgrade"):
        load_model(forged(tree, lambda _, arrays: arrays["format"].fill(stored.FORMAT_VERSION + 1)))


@pytest.mark.parametrize("algorithm", ["random_forest", "knn", "svm", "logistic", "naive_bayes", "mlp"])
def test_with_any_array_cut_or_overwritten_a_model_is_refused_or_still_answers(algorithm):
    data = saved("classifier", TABLE, algorithm, validation=NO_VALIDATION)
    names = sorted(name for name in safetensors.numpy.load(data) if name.startswith("array"))
    refused = 0
    for name in names:
        for damage in (
            lambda a: a[:-1].copy(),
            lambda a: a[..., :1].copy(),
            lambda a: np.full_like(a, 10**6),
            np.zeros_like,
        ):
            try:
                model = load_model(forged(data, lambda _, arrays: arrays.update({name: damage(arrays[name])})))  # noqa: B023
            except InvalidInput:
                refused += 1
            else:
                assert ask(model, [[0.5, "a"]], explain=True)["probabilities"].shape == (1, 3)
    assert refused > len(names)


def test_a_document_that_no_reply_could_hold_is_refused(tree):
    deep = json.loads("[" * 300 + "]" * 300)
    with pytest.raises(InvalidInput, match="nested"):
        load_model(forged(tree, lambda document, _: document["summary"].update(tree=deep)))


def test_an_array_cannot_be_used_twice(tree):
    with pytest.raises(InvalidInput, match="missing"):
        load_model(forged(tree, lambda document, _: document["encoder"].update(offset=document["encoder"]["fill"])))


def test_a_date_beyond_the_calendar_is_refused(tree):
    def change(document, _):
        document["encoder"]["features"][0].update(type="datetime", span=[1e308, 1e308])

    with pytest.raises(InvalidInput, match="not a whole learnd model"):
        load_model(forged(tree, change))


def test_a_held_out_row_without_a_class_is_refused():
    file = saved("classifier", TABLE, "decision_tree")
    with pytest.raises(InvalidInput, match="no class"):
        load_model(forged(file, lambda document, arrays: arrays[document["result_actual"]].put(0, -1)))
