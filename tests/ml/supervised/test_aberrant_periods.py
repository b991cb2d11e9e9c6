"""A forecast ignores a period that is out of line, and follows a change that lasts."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from app.ml.algorithms.local_level import _inverse_diagonal
from tests.support.training import NO_VALIDATION, ask, table_of, trained

NOISE = np.random.default_rng(0).normal(size=400)
MONTH, DAY = np.arange(42), np.arange(214)
SALES = 1_000 + 10 * MONTH + 100 * np.sin(MONTH * np.pi / 6)
VISITS = 500.0 + 150 * (DAY % 7 > 4)


def dates(step, n):
    return pd.date_range("2021-01-01", periods=n, freq=step).astype(str).tolist()


def forecast(y, step, n_ahead, algorithm="local_level", params=None):
    at = dates(step, len(y) + n_ahead)
    model = trained("regressor", table_of({"at": at[: len(y)], "y": y}), algorithm, params, validation=NO_VALIDATION)
    return np.array(ask(model, [[each] for each in at[len(y) :]])["predictions"])


@pytest.mark.parametrize("log_target", [False, True])
@pytest.mark.parametrize(
    "factors", [{}, {35: 0.7}, {35: 0.1}, {35: 2}, {34: 2}, {0: 0.5, 35: 0.5}, {17: 10, 35: 0.7}], ids=str
)
def test_months_that_are_out_of_line_do_not_move_the_forecast(factors, log_target):
    y = SALES[:36] + 15 * NOISE[:36]
    y[list(factors)] *= list(factors.values())
    assert forecast(y, "MS", 6, params={"log_target": log_target}) == approx(SALES[36:], rel=0.06)


@pytest.mark.parametrize(("share", "n_warnings"), [(0.7, 1), (1, 0)])
@pytest.mark.parametrize("noise", [15, 0])
def test_a_month_that_is_ignored_is_named(share, n_warnings, noise):
    y = (SALES[:36] + noise * NOISE[:36]) * np.where(MONTH[:36] == 35, share, 1)
    model = trained("regressor", table_of({"at": dates("MS", 36), "y": y}), "local_level", validation=NO_VALIDATION)
    details = [each.detail for each in model.description.warnings if each.code == "aberrant_periods"]
    assert ["ignores '2023-12-01':" in each for each in details] == [True] * n_warnings


def test_a_peak_in_a_month_seen_once_is_its_season():
    y = 100 + 3 * NOISE[:23] + 100 * (MONTH[:23] == 11)
    assert forecast(y, "MS", 2) == approx([200, 100], rel=0.1)


def test_two_years_are_enough_for_a_smooth_season():
    assert forecast(SALES[:24] + 15 * NOISE[:24], "MS", 6) == approx(SALES[24:30], rel=0.04)


def test_auto_ignores_a_last_month_that_is_incomplete_in_all_stores():
    y = np.outer(SALES, np.arange(1, 11))
    seen = y[:36] * (1 + NOISE[:360].reshape(36, 10) / 50) * np.where(MONTH[:36, None] == 35, 0.7, 1)
    at, stores = np.repeat(dates("MS", 42), 10).tolist(), list("abcdefghij") * 42
    table = table_of({"at": at[:360], "store": stores[:360], "y": seen.ravel()})
    model = trained("regressor", table, validation=NO_VALIDATION)
    later = [list(row) for row in zip(at[360:], stores[360:], strict=True)]
    assert ask(model, later)["predictions"] == approx(y[36:].ravel(), rel=0.08)


@pytest.mark.parametrize(("n_zeros", "share"), [(1, 1), (7, 1), (21, 1), (40, 0)])
def test_a_shop_opens_again_unless_it_has_long_been_shut(n_zeros, share):
    y = (VISITS + 15 * NOISE[:214])[:200] * (DAY[:200] < 200 - n_zeros)
    assert forecast(y, "D", 14).mean() == approx(share * VISITS[200:].mean(), abs=50)


def test_a_shop_that_shuts_every_week_stays_shut_on_those_days():
    expected = 500.0 * (DAY % 7 < 5)
    assert forecast((expected * (1 + NOISE[:214] / 50))[:203], "D", 11) == approx(expected[203:], abs=15)


@pytest.mark.parametrize("shift", [-20, 20])
@pytest.mark.parametrize("n_since", [2, 3, 6])
def test_a_shift_that_has_lasted_is_followed(shift, n_since):
    y = 100 + NOISE[:60] + shift * (np.arange(60) >= 60 - n_since)
    assert forecast(y, "YS", 1) == approx(100 + shift, abs=3)


def test_a_walk_that_often_leaps_is_forecast_from_its_last_leap():
    steps = NOISE[:100].copy()
    steps[9::10] = [20, -20] * 5
    y = 500 + steps.cumsum()
    assert forecast(y, "YS", 1, params={"trend": 0}) == approx(y[-1], abs=3)


def test_spikes_that_keep_coming_count_in_the_mean():
    y = 10 + NOISE / 10
    y[np.random.default_rng(1).choice(400, 12, replace=False)] += 100
    assert forecast(y, "D", 7, params={"trend": 0}).mean() == approx(13, abs=1.5)


@pytest.mark.parametrize("last", [5.0, 0.0])
def test_a_series_without_noise_is_forecast_exactly(last):
    assert forecast(np.append(np.full(20, 5.0), last), "YS", 2) == approx(5)


def test_the_diagonal_of_the_inverse_is_numpys():
    beside, main = NOISE[:5], 4 + NOISE[5:11] ** 2
    inverse = np.linalg.inv(np.diag(main) + np.diag(beside, 1) + np.diag(beside, -1))
    assert _inverse_diagonal(np.array([np.append(0, beside), main])) == approx(inverse.diagonal())
