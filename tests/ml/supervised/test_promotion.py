"""When a retrained model may take the old one's name."""

import numpy as np
import pytest
from sklearn import datasets

from app.limits import Limits
from app.ml.families import load_model
from app.ml.job import Job, train
from tests.support.training import NO_VALIDATION, numbered, saved, table_of

DIGITS = datasets.load_digits(return_X_y=True)


def objection(family, old_table, new_table, algorithm, params=None, **fields):
    old = saved(family, old_table, algorithm, params, **fields)
    options = {"target": "y", "algorithm": algorithm, "params": params or {}, **fields}
    new = load_model(train(Job(family, options, new_table, None, [], Limits(), old), lambda progress: None))
    return next((warning.detail for warning in new.description.warnings if warning.code == "not_promoted"), None)


def digits(rows):
    order = np.random.default_rng(0).permutation(len(DIGITS[1]))[rows]
    return numbered(DIGITS[0][order, 18:46:2], DIGITS[1][order])


@pytest.mark.parametrize(
    ("rows", "is_kept"),
    [
        (slice(600, 1200), False),
        (slice(1200), False),
        (slice(640), False),
        (slice(600), False),
        (slice(600, 680), True),
    ],
    ids=["as many new rows", "old and new rows", "a few more rows", "the same rows", "far fewer rows"],
)
def test_only_a_clearly_worse_model_is_held_back(rows, is_kept):
    assert bool(objection("classifier", digits(slice(600)), digits(rows), "knn")) == is_kept


def plane(n_rows, seed, sign=1):
    x = np.random.default_rng(seed).normal(size=(n_rows, 3))
    return x[:, :2], sign * x[:, 0] + x[:, 1] + 0.1 * x[:, 2]


def test_a_worse_regressor_is_held_back_with_both_errors_and_a_changed_world_is_not():
    old = numbered(*plane(1000, 0))
    assert "On 40 rows new to the old model, its RMSE is 0." in objection(
        "regressor", old, numbered(*plane(40, 1)), "decision_tree"
    )
    assert objection("regressor", old, numbered(*plane(40, 1, sign=-1)), "decision_tree") is None


def test_no_skill_is_held_back_though_the_old_model_is_no_better():
    x, y = plane(300, 0)
    assert "baseline" in objection("regressor", numbered(x, y), numbered(x + 1, y[::-1]), "linear")


def test_without_validation_a_model_that_fits_its_own_rows_is_promoted():
    old, new = (numbered(*plane(50, seed)) for seed in (0, 1))
    assert objection("regressor", old, new, "linear", validation=NO_VALIDATION) is None


def test_a_series_with_one_more_period_is_not_judged_by_a_fit_that_stops_earlier():
    day = np.arange(330)
    columns = {"day": day, "is_open": day % 2, "y": day * 2.5 + day % 2 * 1000}
    old, new = (table_of({name: values[:end] for name, values in columns.items()}) for end in (300, 330))
    assert objection("regressor", old, new, "decision_tree", validation={"order_by": "day"}) is None


def test_knowing_the_same_people_does_not_win_for_the_old_model():
    random, person = np.random.default_rng(0), np.repeat(np.arange(60), 8)
    traits, own = random.normal(size=(60, 2)), random.normal(size=60)

    def year():
        x = traits[person] + random.normal(0, 0.01, (480, 2))
        return numbered(np.c_[x, person], 2 * x[:, 0] + own[person] + random.normal(0, 0.1, 480))

    assert objection("regressor", year(), year(), "knn", validation={"group_by": "x2"}) is None


def test_an_old_model_that_cannot_read_the_new_rows_is_replaced():
    x, y = plane(100, 0)
    new = table_of({"x0": np.where(x[:, 0] > 0, "high", "low"), "x1": x[:, 1], "y": y})
    assert objection("regressor", numbered(x, y), new, "linear") is None
