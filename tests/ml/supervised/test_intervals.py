"""Prediction intervals hold their share of new rows, wherever the model errs more, and follow the validation."""

from datetime import date, timedelta

import numpy as np
import pytest
from pydantic import ValidationError

from app.errors import InvalidInput
from app.ml.supervised.intervals import ErrorModel
from tests.support.training import NO_VALIDATION, ask, numbered, table_of, trained


def prices(n_rows, seed):
    """The noise grows with the price, and is four times as large where the second column is over 0.5."""
    random = np.random.default_rng(seed)
    x = random.uniform(size=(n_rows, 2))
    mean = 10 + 100 * x[:, 0]
    return x, mean * (1 + random.normal(size=n_rows) * np.where(x[:, 1] > 0.5, 0.2, 0.05))


def holds(model, rows, y, level=0.9):
    low, high = ask(model, rows, interval=level)["intervals"].T
    return (low <= y) & (y <= high)


@pytest.fixture(scope="module")
def model():
    return trained("regressor", numbered(*prices(1500, 0)), "linear")


def test_they_hold_for_cheap_and_dear_and_for_calm_and_noisy_rows(model):
    x, y = prices(10_000, 1)
    inside = holds(model, x, y)
    parts = [*np.array_split(inside[np.argsort(x[:, 0])], 5), inside[x[:, 1] > 0.5], inside[x[:, 1] <= 0.5]]
    assert 0.87 < inside.mean() < 0.93
    assert all(0.83 < part.mean() < 0.97 for part in parts)
    assert holds(model, x, y, 0.5).mean() == pytest.approx(0.5, abs=0.05)


def test_a_larger_share_holds_a_smaller_one_and_the_prediction(model):
    rows = [*prices(200, 2)[0].tolist(), [None, None], [-50, 1e90], [1e99, 0]]
    replies = [ask(model, rows, interval=level) for level in (0.01, 0.8, 0.81, 0.99)]
    lows, highs = np.array([reply["intervals"] for reply in replies]).transpose(2, 0, 1)
    predictions = ask(model, rows)["predictions"]
    assert (np.diff([*lows[::-1], predictions, *highs], axis=0) >= 0).all()
    assert np.isfinite([lows, highs]).all()
    assert ask(model, [], interval=0.9)["intervals"].shape == (0, 2)


@pytest.mark.parametrize("unit", [1e-12, 1e60])
def test_the_unit_of_the_target_does_not_matter(unit):
    (x, y), (new_x, new_y) = prices(400, 0), prices(2000, 1)
    inside = holds(trained("regressor", numbered(x, y * unit), "linear"), new_x, new_y * unit)
    assert 0.85 < inside.mean() < 0.96


@pytest.mark.parametrize("n_rows", [20, 150])
def test_an_exact_model_has_no_width(n_rows):
    x = np.arange(n_rows)[:, None] % 2
    exact = trained("regressor", numbered(x, 5.0 * x[:, 0]), "decision_tree")
    assert ask(exact, [[0], [1]], interval=0.9)["intervals"].tolist() == [[0, 0], [5, 5]]


def test_only_a_target_that_was_never_negative_stops_at_zero():
    random = np.random.default_rng(0)
    x = random.uniform(size=(60, 1))
    y = (x[:, 0] + random.normal(size=60)).clip(0)
    never, once = (trained("regressor", numbered(x, each), "knn") for each in (y, np.r_[-0.01, y[1:]]))
    assert ask(never, x, interval=0.9)["intervals"].min() == 0
    assert ask(once, x, interval=0.9)["intervals"].min() < -0.1


def test_few_rows_give_the_order_statistic_or_say_how_many_it_takes():
    x = np.random.default_rng(0).normal(size=(19, 2))
    small = trained("regressor", numbered(x[:, :1], x[:, 1]), "linear")
    errors = np.sort(abs(small.results()["error"].to_numpy()))
    for level, rank in ((0.5, 10), (0.9, 18), (0.95, 19)):
        assert np.ptp(ask(small, [[0]], interval=level)["intervals"]) == pytest.approx(2 * errors[rank - 1])
    with pytest.raises(InvalidInput, match="errors of 99 held-out rows, and this model has 19"):
        ask(small, [[0]], interval=0.99)


def test_no_held_out_rows_and_no_regressor_are_refused():
    x, y = prices(30, 0)
    with pytest.raises(InvalidInput, match="not validated"):
        ask(trained("regressor", numbered(x, y), "linear", validation=NO_VALIDATION), x, interval=0.9)
    with pytest.raises(InvalidInput, match="for a regressor"):
        ask(trained("classifier", numbered(x, y > 60), "naive_bayes", validation=NO_VALIDATION), x, interval=0.9)


def test_they_hold_for_new_people():
    def visits(seed):
        random, person = np.random.default_rng(seed), np.repeat(np.arange(200), 4)
        x = random.normal(size=(200, 2))[person] + random.normal(0, 0.001, (800, 2))
        return x, x[:, 0] + random.normal(size=200)[person] + random.normal(0, 0.05, 800), person

    (x, y, person), (new_x, new_y, _) = visits(0), visits(1)
    table = table_of({"a": x[:, 0], "b": x[:, 1], "customer_id": person, "y": y})
    assert 0.82 < holds(trained("regressor", table, "knn", {"n_neighbors": 3}), new_x, new_y).mean() < 0.97


def test_a_series_gets_its_errors_on_later_rows_and_they_grow_with_it():
    days = [str(date(2020, 1, 1) + timedelta(day)) for day in range(900)]
    y = (10 + np.arange(900)) * (1 + np.random.default_rng(0).normal(0, 0.03, 900))
    table, later = table_of({"date": days[:600], "y": y[:600]}), [[day] for day in days[600:]]
    assert 0.8 < holds(trained("regressor", table, "linear"), later, y[600:]).mean() < 0.98
    # A tree lags behind a trend, which shuffled splits do not show.
    ordered, shuffled = (trained("regressor", table, "decision_tree", validation=each) for each in ({}, {"folds": 5}))
    assert holds(ordered, later[:60], y[600:660]).mean() > holds(shuffled, later[:60], y[600:660]).mean()


def test_a_series_that_strayed_to_one_side_may_stray_to_the_other():
    days, noise = [str(date(2020, 1, 1) + timedelta(day)) for day in range(500)], np.random.default_rng(0).normal
    y = 100 + np.repeat([0, 0, 0, 10, -5], 100) + noise(size=500)
    validation = {"method": "holdout", "order_by": "date", "refit": False}
    model = trained("regressor", table_of({"date": days[:400], "y": y[:400]}), "knn", validation=validation)
    assert holds(model, [[day] for day in days[400:]], y[400:]).mean() > 0.9


@pytest.mark.parametrize(
    "change", [{"scores": np.array([2.0, 1])}, {"scores": np.zeros(0)}, {"band_factors": np.ones(7)}]
)
def test_damaged_errors_are_refused(model, change):
    with pytest.raises(ValidationError):
        ErrorModel(**dict(model.errors) | change)


def test_one_wild_error_widens_no_interval():
    random = np.random.default_rng(0)
    x = random.normal(size=(800, 1))
    y = 10 * x[:, 0] + random.normal(0, 2, 800)
    y[0] += 800
    model = trained("regressor", numbered(x, y), "linear")
    # 90% of a bell curve lies within 1.645 standard deviations, and the wild row moves the line by about 1.
    assert np.ptp(ask(model, x, interval=0.9)["intervals"], axis=1).max() < 2 * (2 * 1.645 * 2)
