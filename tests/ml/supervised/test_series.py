"""Series in time: how they are found, validated and learned."""

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from pytest import approx
from sklearn.linear_model import Lasso, LinearRegression, Ridge

from app.errors import InvalidInput
from app.ml.features.dates import Cycle
from app.ml.supervised.structure import find_structure
from tests.support.training import NO_VALIDATION, ask, codes, table_of, trained

RANDOM = np.random.default_rng(0)
N = 300
NOISE = RANDOM.normal(size=N)
WALK = RANDOM.normal(size=N).cumsum()
UNEVEN = np.sort(RANDOM.choice(9_000, N, replace=False))
DENSE = RANDOM.integers(0, 40, N)
ROW = np.arange(N)


def days(offsets):
    return (np.datetime64("1990-01-01") + np.asarray(offsets)).astype(str).tolist()


def every(step, n=N):
    return pd.date_range("2001-01-01", periods=n, freq=step).astype(str).tolist()


def found(columns, order):
    is_class = columns["y"].dtype == bool
    table = table_of(
        {name: [list(values)[row] for row in order] for name, values in columns.items()} | {"y": columns["y"][order]}
    )
    structure = find_structure(table, "y", columns["y"][order].astype(int if is_class else float), is_class)
    return structure.series.column if structure.series else structure.entity


CASES = {
    "months": ({"at": every("MS"), "y": NOISE}, "at"),
    "ends of quarters": ({"at": every("QE"), "y": NOISE}, "at"),
    "working days": ({"at": every("B"), "y": NOISE}, "at"),
    "hours": ({"at": every("h"), "y": NOISE > 0}, "at"),
    "some dates missing": (
        {"at": [None if row % 11 == 0 else at for row, at in enumerate(every("D"))], "y": NOISE},
        "at",
    ),
    "a walk at uneven steps": ({"checked": days(UNEVEN), "y": WALK}, "checked"),
    "classes in runs": ({"checked": days(UNEVEN), "y": ROW // 15 % 2 == 0}, "checked"),
    "sales with a trend": ({"sale_date": days(UNEVEN), "y": UNEVEN / 1_000 + NOISE}, "sale_date"),
    "a panel": ({"at": days(ROW // 10 * 7), "y": NOISE}, "at"),
    "a staggered panel": ({"at": days(ROW % 5 * 30 + ROW // 5), "user_id": (ROW // 5).tolist(), "y": NOISE}, "at"),
    "signups per day": ({"signup_date": every("D"), "y": WALK}, "signup_date"),
    "years as numbers": ({"year": (1700 + ROW).tolist(), "y": NOISE}, "year"),
    "years and months": ({"年份": (1990 + ROW // 12).tolist(), "月": (ROW % 12 + 1).tolist(), "y": NOISE}, "年份"),
    "months in digits": ({"month": (199001 + ROW // 12 * 100 + ROW % 12).tolist(), "y": NOISE}, "month"),
    "weeks as numbers": ({"week": (201901 + ROW // 52 * 100 + ROW % 52).tolist(), "y": NOISE}, "week"),
    "years and months of many ids": (
        {
            "年": (2020 + ROW % 5 // 3).tolist(),
            "月": ((9 + ROW % 5) % 12 + 1).tolist(),
            "门店编号": ROW // 5,
            "y": NOISE,
        },
        "年",
    ),
    "one label per person": ({"at": days(ROW % 5 * 7), "id": (ROW // 5).tolist(), "y": NOISE[ROW // 5] > 0}, "id"),
    "lines of daily orders": ({"at": days(ROW // 2), "order_id": (ROW // 2).tolist(), "y": WALK[ROW // 2]}, "at"),
    "one event per leaver": ({"at": days(ROW % 5 * 7), "id": (ROW // 5).tolist(), "y": ROW % 25 == 4}, "at"),
    "stores of many sizes": ({"at": days(ROW % 5 * 7), "id": (ROW // 5).tolist(), "y": ROW // 5 * 10 + NOISE}, "at"),
    "a date beside its parts": (
        {"year": (2001 + ROW // 12).tolist(), "month": (ROW % 12 + 1).tolist(), "at": every("MS"), "y": NOISE},
        "at",
    ),
    "a birth beside a date": ({"dob": days(UNEVEN[::-1]), "at": every("D"), "y": WALK}, "at"),
    "unrelated events": ({"date": days(UNEVEN), "y": NOISE}, None),
    "events on every day": ({"date": days(DENSE), "shop": [f"s{row % 7}" for row in ROW], "y": NOISE}, None),
    "age by birth": ({"出生日期": days(UNEVEN), "y": UNEVEN > 4_000}, None),
    "evenly spaced births": ({"birthDate": every("D"), "y": ROW / 10}, None),
    "pay by hiring": ({"hire_date": days(UNEVEN), "y": UNEVEN / 1_000 + NOISE}, None),
    "a smooth attribute": ({"certified": days(UNEVEN), "y": np.sqrt(UNEVEN) / 10 + NOISE}, None),
    "a year as an attribute": ({"year": (1970 + DENSE).tolist(), "y": DENSE + NOISE}, None),
    "a date that few have": ({"at": [at if row < 90 else None for row, at in enumerate(every("D"))], "y": WALK}, None),
    "a date per person": ({"at": days(UNEVEN[ROW // 5 * 5]), "id": (ROW // 5).tolist(), "y": NOISE[ROW // 5]}, "id"),
    "waves of a survey": ({"year": (2001 + ROW % 5).tolist(), "id": (ROW // 5).tolist(), "y": NOISE}, "id"),
}


@pytest.mark.parametrize(("columns", "expected"), CASES.values(), ids=CASES)
def test_a_series_is_found_in_any_order_of_rows(columns, expected):
    assert found(columns, ROW) == found(columns, np.random.default_rng(1).permutation(N)) == expected


def test_months_that_stayed_numbers_are_a_series():
    table = table_of({"month": 199001 + ROW // 12 * 100 + ROW % 12, "y": NOISE}, month="number")
    assert find_structure(table, "y", NOISE, False).series.column == "month"


@pytest.mark.parametrize(
    "spellings", [{"year": "%Y", "month": "%-m"}, {"年份": "%Y年", "月份": "%-m月"}, {"Year": "%Y", "Month": "%b"}]
)
def test_a_year_and_a_month_in_two_columns_order_the_rows_together(spellings):
    months = pd.date_range("2021-01-01", periods=40, freq="MS")[::-1]
    table = table_of({name: list(months.strftime(each)) for name, each in spellings.items()} | {"y": WALK[:40]})
    model = trained("regressor", table, "decision_tree", {"min_samples_split": 1_000})
    tested = model.results().filter(split="test").sort("row", descending=True)
    assert tested["row"].to_list() == list(range(19, -1, -1))
    # Five blocks of four months, each after the mean of all earlier ones.
    assert tested["prediction"][::4].to_list() == approx([WALK[start:40].mean() for start in (20, 16, 12, 8, 4)])


def test_the_months_of_one_year_are_its_trend():
    model = trained("regressor", table_of({"year": [2023] * 10, "month": ROW[1:11], "y": 10 * ROW[1:11]}))
    assert ask(model, [{"year": 2023, "month": 11}])["predictions"] == approx([110], rel=0.01)


def test_a_series_is_tested_on_its_later_half_after_learning_what_came_before():
    table = table_of({"at": [*every("D", 100)[::-1], None], "y": np.r_[WALK[:100][::-1], 0]})
    model = trained("regressor", table, "decision_tree", {"min_samples_split": 1_000})
    tested = model.results().filter(split="test").sort("row", descending=True)
    assert (model.description.evaluation.order_by, tested["row"].to_list()) == ("at", list(range(50, -1, -1)))
    means = [WALK[:start].sum() / (start + 1) for start in (49, 59, 69, 79, 89)]
    assert tested["prediction"].unique(maintain_order=True).to_list() == approx(means)
    assert "shuffled_series" not in codes(model.description.warnings)


def test_an_explicit_validation_shuffles_a_series_and_warns():
    table = table_of({"at": every("D"), "y": WALK})
    shuffled, ordered = (
        trained("regressor", table, "decision_tree", validation=each).description for each in ({"folds": 5}, {})
    )
    assert shuffled.evaluation.order_by is None
    assert "shuffled_series" in codes(shuffled.warnings)
    assert "target_leak" not in codes(shuffled.warnings + ordered.warnings)
    assert ordered.evaluation.test.mae > 2 * shuffled.evaluation.test.mae


@pytest.mark.parametrize("validation", [{}, NO_VALIDATION])
def test_a_search_chooses_on_later_rows(validation):
    table = table_of({"year": 1700 + ROW, "y": ROW * 1.0})
    model = trained("regressor", table, "decision_tree", search={"grid": {"max_depth": [None]}}, validation=validation)
    # A tree stays at its last value, so it is off by 1 to 30 in each block of 30 years.
    assert model.description.search.trials[0].score == approx(np.mean(np.arange(1, 31) ** 2))


def test_two_years_of_days_are_tested_only_once_the_season_can_be_known():
    months = pd.date_range("2001-01-01", periods=730).month
    model = trained("regressor", table_of({"at": every("D", 730), "y": NOISE[months]}), "linear")
    assert model.description.evaluation.test.mae == approx(0, abs=1e-6)


def test_in_a_panel_time_wins_and_the_id_is_a_category():
    table = table_of({"at": days(ROW // 60 * 7), "store_id": ROW % 60, "y": NOISE[ROW % 60] + NOISE / 100})
    description = trained("regressor", table, "linear").description
    assert (description.evaluation.order_by, description.evaluation.group_by) == ("at", None)
    assert description.features[1].type == "category"
    assert description.evaluation.test.r2 == approx(1, abs=0.001)


@pytest.mark.parametrize(("n_stores", "method"), [(70, "cv"), (1, "holdout")])
def test_a_search_on_few_dates_chooses_with_the_latest_of_them(n_stores, method):
    row = np.arange(2_100)
    table = table_of({"at": days(row // n_stores), "store_id": row % n_stores, "y": np.resize(NOISE, len(row))})
    model = trained("regressor", table, "ridge", search={"grid": {"alpha": [1, 10]}})
    assert model.description.evaluation.method == method


def test_a_linear_model_learns_any_season():
    moments = pd.date_range("2021-01-01", periods=1_500, freq="11h")
    y = NOISE[moments.month] + NOISE[20 + moments.day_of_week] + NOISE[40 + moments.hour]
    table = table_of({"at": moments[:1_400].astype(str).tolist(), "y": y[:1_400]})
    model = trained("regressor", table, "linear", validation=NO_VALIDATION)
    assert ask(model, [[str(at)] for at in moments[1_400:]])["predictions"] == approx(y[1_400:])
    weights = model.summary["coefficients"]
    assert weights["at.month=7"] - weights["at.month=1"] == approx(NOISE[7] - NOISE[1])
    assert ask(model, [[None]])["predictions"][0] == approx(y.mean(), abs=0.1)


@pytest.mark.parametrize(
    ("algorithm", "parts"),
    [
        ("decision_tree", ["month"]),
        ("knn", ["month.sin", "month.cos"]),
        ("ridge", ["month=1", "month=4", "month=7", "month=10"]),
    ],
)
def test_each_kind_of_algorithm_gets_its_own_columns(algorithm, parts):
    model = trained(
        "regressor", table_of({"at": every("QS", 12), "y": NOISE[:12]}), algorithm, validation=NO_VALIDATION
    )
    assert [column.name for column in model.encoder.columns] == ["at", *(f"at.{part}" for part in parts)]


def test_on_a_circle_the_last_hour_is_next_to_the_first():
    late, midnight, early = Cycle(feature=0, part="hour", levels=[]).transform(np.array([[23], [24], [25]]) / 24)
    assert np.linalg.norm(late - midnight) == approx(np.linalg.norm(early - midnight)) == 2 * np.sin(np.pi / 24)
    with pytest.raises(ValidationError):
        Cycle(feature=0, part="month", levels=[13])


def test_auto_forecasts_a_growing_season():
    y = 100 * 1.02 ** np.arange(48) * np.exp(NOISE[np.arange(48) % 12] / 4 + NOISE[100:148] / 100)
    months = every("MS", 48)
    model = trained("regressor", table_of({"at": months[:36], "y": y[:36]}), validation=NO_VALIDATION)
    assert ask(model, [[at] for at in months[36:]])["predictions"] == approx(y[36:], rel=0.05)


@pytest.mark.parametrize("moved_on", [200, 248, 260])
def test_auto_forecasts_from_a_new_level_with_the_old_season(moved_on):
    y = 100 + 30 * (moved_on < ROW) + 10 * (ROW % 7 > 4) + NOISE
    model = trained("regressor", table_of({"at": days(ROW[:280]), "y": y[:280]}), validation=NO_VALIDATION)
    assert ask(model, [[at] for at in days(ROW[280:])])["predictions"] == approx(y[280:] - NOISE[280:], abs=5)


@pytest.mark.parametrize(("algorithm", "reference"), [("linear", LinearRegression), ("ridge", Ridge), ("lasso", Lasso)])
def test_the_log_and_the_half_life_are_scikit_learns_fit_with_weights(algorithm, reference):
    x, y = ROW[:, None] * 1.0, np.exp(WALK / 10)
    params = {"log_target": True, "time_column": "t", "half_life": 50}
    model = trained("regressor", table_of({"t": ROW, "y": y}), algorithm, params, preprocess={"scale": "none"})
    weights = 0.5 ** (ROW[::-1] / 50)
    expected = reference().fit(x, np.log(y), sample_weight=weights / weights.mean()).predict(x)
    assert ask(model, x)["predictions"] == approx(np.exp(expected))


@pytest.mark.parametrize("params", [{"log_target": True}, {"time_column": "other", "half_life": 5}])
def test_what_does_not_fit_the_table_is_refused(params):
    with pytest.raises(InvalidInput) as caught:
        trained("regressor", table_of({"t": ROW, "y": NOISE}), "linear", params)
    assert caught.value.pointer == f"/params/{next(iter(params))}"
