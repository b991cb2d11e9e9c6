"""A series is judged against its last known value too, and what merely follows time is no leak."""

from datetime import date, timedelta

import numpy as np
import pytest

from app.limits import Limits
from app.ml.families import load_model
from app.ml.job import Job, train
from tests.support.training import codes, numbered, saved, table_of, trained


def days(n_days):
    return [str(date(2023, 1, 1) + timedelta(day)) for day in range(n_days)]


def normal(*shape):
    return np.random.default_rng(3).normal(size=shape)


WALK = 100 + (normal(400) + 0.1).cumsum()
HOLDOUT = {"order_by": "date", "method": "holdout", "test_size": 0.25}


def test_a_walk_that_beats_only_the_mean_has_no_skill():
    table = table_of({"date": days(400), "y": WALK})
    described = trained("regressor", table, "decision_tree", {"max_depth": 2}, validation=HOLDOUT).description
    evaluation = described.evaluation
    assert evaluation.test.rmse < evaluation.baseline.rmse / 2
    assert (codes(described.warnings), evaluation.diagnosis != "good_fit") == (["no_skill"], True)
    rmse = np.sqrt(np.mean((WALK[300:] - WALK[299]) ** 2))
    assert f"last known value has an RMSE of {rmse:.3g}," in evaluation.advice


def test_each_of_several_series_has_its_own_last_value():
    walks = normal(60, 4).cumsum(axis=0) + np.array([0, 100, 200, 300])
    table = table_of({"date": np.repeat(days(60), 4), "shop": list("abcd") * 60, "y": walks.ravel()})
    described = trained("regressor", table, "linear", features=["shop"], validation=HOLDOUT).description
    rmse = np.sqrt(np.mean((walks[45:] - walks[44]) ** 2))
    assert codes(described.warnings) == ["no_skill"]  # The shop says nearly all, and is no leak.
    assert f"last known value has an RMSE of {rmse:.3g}," in described.warnings[0].detail


def test_a_trend_with_noise_has_skill():
    table = table_of({"date": days(200), "y": np.arange(200) / 10 + 3 * normal(200)})
    assert trained("regressor", table, "linear").description.warnings == []


def test_a_model_that_loses_to_the_last_value_is_not_promoted():
    old = saved("regressor", table_of({"date": days(100), "y": WALK[:100]}), "decision_tree")
    options = {"target": "y", "algorithm": "decision_tree", "params": {"max_depth": 2}, "validation": HOLDOUT}
    job = Job("regressor", options, table_of({"date": days(400), "y": WALK}), None, [], Limits(), old)
    warnings = load_model(train(job, lambda progress: None)).description.warnings
    assert codes(warnings) == ["no_skill", "not_promoted"]
    assert "last known value" in warnings[1].detail


@pytest.mark.parametrize(
    ("column", "is_leak"),
    [(np.arange(400) * 1.5, False), (np.r_[100, WALK[:-1]], False), (WALK * 1.2, True)],
    ids=["population", "the day before", "with tax"],
)
def test_only_what_says_more_than_the_date_is_a_leak(column, is_leak):
    described = trained("regressor", table_of({"date": days(400), "x": column, "y": WALK}), "linear").description
    assert ("target_leak" in codes(described.warnings)) == is_leak


def test_a_weak_effect_that_a_t_test_shows_clearly_is_skill():
    for x in normal(5, 300, 3):
        y = 0.3 * x[:, 0] + x[:, 2]
        assert np.corrcoef(x[:, 0], y)[0, 1] * np.sqrt(300) > 4
        assert trained("regressor", numbered(x[:, :2], y), "linear").description.warnings == []
