"""Trees split on sets of levels and send missing numbers either way, as scikit-learn's boosting does."""

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from pytest import approx
from sklearn import ensemble
from sklearn.preprocessing import OrdinalEncoder

from app.ml.features.encoder import MISSING_NUMBER
from app.ml.frozen.trees import Nodes, Trees
from tests.support.training import NO_VALIDATION, ask, table_of, trained


def shops(n_rows, n_shops, seed):
    random = np.random.default_rng(seed)
    shop = random.integers(0, n_shops, n_rows)
    frame = pd.DataFrame(
        {
            "size": random.normal(size=n_rows).round(3),
            "shop": [f"s{each:03}" for each in shop],
            "age": random.normal(size=n_rows).round(3),
            "kind": random.choice(["flat", "house"], n_rows),
        }
    ).astype({"shop": object, "kind": object})
    signal = frame["size"] + 2 * np.sin(shop * 7.0) * (frame["kind"] == "flat") + random.normal(0, 0.3, n_rows)
    frame["shop"] = frame["shop"].where(random.random(n_rows) > 0.1, None)
    return frame, signal.to_numpy()


def boosted(family, frame, y, **params):
    table = table_of(frame.to_dict("list") | {"y": y}, shop="category")
    return trained(family, table, "gradient_boosting", params, validation=NO_VALIDATION)


@pytest.mark.parametrize(
    ("edges", "params"), [(None, {}), (None, {"early_stopping": True, "max_features": 0.5}), ([0], {}), ([-1, 1], {})]
)
def test_answers_are_scikit_learns_with_missing_and_unseen_levels(edges, params):
    (old, y), (new, _), params = shops(800, 40, 0), shops(200, 45, 1), params | {"max_iter": 10}
    y = y if edges is None else np.digitize(y, edges)
    kind = ensemble.HistGradientBoostingClassifier if edges else ensemble.HistGradientBoostingRegressor
    levels = {"shop": "category", "kind": "category"}
    reference = kind(**params, random_state=0).fit(old.astype(levels), y)
    reply = ask(boosted("classifier" if edges else "regressor", old, y, **params), new.to_dict("records"))
    expected = (reference.predict_proba if edges else reference.predict)(new.astype(levels))
    assert reply["probabilities" if edges else "predictions"] == approx(expected, abs=1e-9)


def test_the_rarest_levels_share_the_last_bin():
    counts = {"a": 60, "b": 50, "c": 40, "d": 30, "e": 20}
    frame = pd.DataFrame({"shop": np.repeat(list(counts), list(counts.values()))})
    y = np.repeat([5.0, 1, 4, 2, 9], list(counts.values()))
    codes = OrdinalEncoder(max_categories=4).fit_transform(frame)
    expected = ensemble.HistGradientBoostingRegressor(max_bins=4, max_iter=9, categorical_features=[0]).fit(codes, y)
    model = boosted("regressor", frame, y, max_bins=4, max_iter=9)
    assert ask(model, frame.to_dict("records"))["predictions"] == approx(expected.predict(codes))


def test_more_levels_than_scikit_learn_takes_stay_one_column():
    model = boosted("regressor", *shops(3000, 400, 0), max_iter=3)
    assert model.encoder.n_codes.tolist() == [0, 0, 256, 3]


def test_gains_and_importances_name_the_right_feature():
    frame, _ = shops(400, 8, 0)
    model = boosted("regressor", frame, 10.0 * frame["shop"].isin(["s001", "s006"]), max_iter=10)
    assert model.summary["split_gains"]["shop"] == approx(1)
    assert model.summary["importances"]["shop"] == approx(1)


def test_a_small_table_learns_from_levels_with_few_rows():
    frame = pd.DataFrame({"shop": list("aaaaabbbbbccccc")})
    model = boosted("classifier", frame, frame["shop"] == "b")
    assert ask(model, [["a"], ["b"], ["c"]])["predictions"] == [False, True, False]


def stump(value, **split):
    is_leaf, values = np.array([False, True, True]), np.array([[0.0], [0], [value]])
    return Nodes(is_leaf, np.zeros(3), np.full(3, 2.5), np.ones(3), np.full(3, 2), values, **split)


def stumps():
    first, codes = np.array([True, False, False]), np.tile(np.isin(np.arange(256), [0, 3, 255]), (3, 1))
    trees = [stump(1), stump(10, missing_goes_right=first), stump(100, is_categorical=first, right_codes=codes)]
    return Trees.of(trees, bias=np.zeros(1))


def test_each_kind_of_split_by_hand():
    assert stumps().predict(np.array([[0.0], [1], [3], [4], [255]]))[:, 0].tolist() == [100, 0, 111, 11, 111]
    two_sides = Trees.of([stump(1), stump(10, missing_goes_right=np.ones(3, bool))], bias=np.zeros(1))
    assert two_sides.predict(np.array([[MISSING_NUMBER], [-1e100], [1e100]]))[:, 0].tolist() == [10, 0, 11]


@pytest.mark.parametrize(
    "change",
    [
        {"set_bits": None},
        {"set_bits": np.zeros(5, np.uint64)},
        {"set_starts": np.full(9, -1)},
        {"set_starts": np.zeros(8)},
    ],
)
def test_a_set_outside_its_bits_is_refused(change):
    with pytest.raises(ValidationError):
        Trees(**dict(stumps()) | change)
