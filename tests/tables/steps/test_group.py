"""The steps `group`, `log` and `date_part`, against pandas."""

import numpy as np
import pandas as pd
import pytest

from app.errors import InvalidInput, OverLimit
from app.limits import Limits
from app.tables.steps.derive import derive
from app.tables.steps.group import Group
from tests.tables.helpers import cells, table_of, warned
from tests.tables.steps.test_derive import run

NAMES_IN_PANDAS = {"distinct": "nunique"}


def group(by, table, **columns):
    specs = {name: {"as": kind, "of": of} for name, (kind, of) in columns.items()}
    return run({"op": "group", "by": by, "columns": specs}, table=table)


def column(reading, name):
    return cells(reading)[name]


def with_nulls(random, values):
    return [None if random.random() < 0.25 else value for value in values.tolist()]


def as_list(series):
    return [None if pd.isna(value) else value for value in series]


@pytest.mark.parametrize("keep_missing", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_groups_equal_those_of_pandas(seed, keep_missing):
    random, n_rows = np.random.default_rng(seed), 60
    columns = {
        "^a$": with_nulls(random, random.choice(["x", "y", "张三"], n_rows)),
        "*": with_nulls(random, random.integers(0, 9, n_rows)),
        "value": with_nulls(random, random.normal(size=n_rows).round(1)),
    }
    by, kinds = (
        ["^a$", "*"][: 1 + seed % 2],
        ["count", "distinct", "sum", "mean", "median", "min", "max", "first", "last"],
    )
    specs = {kind: {"as": kind, "of": "value"} for kind in kinds} | {"rows": {"as": "count"}}
    step = {"op": "group", "by": by, "columns": specs, "keep_missing": keep_missing}
    reading = run(step, table=table_of(**columns))
    groups = pd.DataFrame(columns).groupby(by, sort=False, dropna=not keep_missing)["value"]
    right = groups.agg(**{kind: NAMES_IN_PANDAS.get(kind, kind) for kind in kinds}, rows="size").reset_index()
    assert list(reading.table.types) == list(right.columns)
    for name in right:
        assert column(reading, name) == pytest.approx(as_list(right[name])), name
    assert ("rows_without_group" in warned(reading)) != keep_missing


def test_days_since_counts_to_the_last_date_of_the_whole_table():
    times = ["2025-01-01 23:00", "2025-01-03 09:00", None, "2025-01-02 10:00", "2025-01-10 09:30"]
    table = table_of(who=["a", "b", "c", "a", None], at=times)
    reading = group("who", table, recency=("days_since", "at"), since=("min", "at"))
    assert column(reading, "recency") == [7, 7, None]
    assert reading.table.types["since"] == "datetime"
    assert "1 row has no" in warned(reading)["rows_without_group"]


def test_items_are_distinct_and_in_order():
    table = table_of(who=["a", "b", "a", "a", "c"], sku=[7, 7, 3, 7, None], basket=[["x"], [], ["y", "x"], None, ["z"]])
    reading = group("who", table, skus=("items", "sku"), all=("items", "basket"), kinds=("distinct", "basket"))
    assert column(reading, "skus") == [["7", "3"], ["7"], []]
    assert column(reading, "all") == [["x", "y"], [], ["z"]]
    assert column(reading, "kinds") == [2, 0, 1]


def test_times_of_day_compare_by_the_clock_and_booleans_add_up():
    table = table_of(who=["a", "a", "a", "b"], at=["10:00", "9:30", "13:15", None], paid=[True, False, True, False])
    reading = group("who", table, early=("min", "at"), late=("max", "at"), n=("sum", "paid"), share=("mean", "paid"))
    assert [column(reading, name) for name in ("early", "late", "n")] == [["9:30", None], ["13:15", None], [2, 0]]
    assert column(reading, "share") == pytest.approx([2 / 3, 0])


def test_whole_sums_are_exact_and_never_wrap_around():
    table = table_of(who=["a"] * 3, large=[2**53, 1, 2], huge=[2**62] * 3)
    reading = group("who", table, large=("sum", "large"), huge=("sum", "huge"))
    assert (column(reading, "large"), column(reading, "huge")) == ([2**53 + 3], [3.0 * 2**62])


@pytest.mark.parametrize(
    ("by", "columns", "cause"),
    [
        ("who", {"total": ("sum", "who")}, "needs numbers"),
        ("who", {"age": ("days_since", "n")}, "needs dates"),
        ("who", {"who": ("count", None)}, "Two columns"),
        ("who", {"total": ("sum", "m")}, "no column"),
        ("who", {"least": ("min", "basket")}, "lists of items"),
        ("basket", {}, "lists of items"),
    ],
)
def test_a_group_that_makes_no_sense_is_refused(by, columns, cause):
    with pytest.raises(InvalidInput, match=cause):
        group(by, table_of(who=["a", "b"], n=[1, 2], basket=[["x"], ["y"]]), **columns)


def test_lists_of_items_count_against_the_limit_of_column():
    step = Group.model_validate({"op": "group", "by": "who", "columns": {n: {"as": "items", "of": "n"} for n in "abc"}})
    with pytest.raises(OverLimit, match="items"):
        derive(table_of(who=["a"] * 50, n=list(range(50))), [step], Limits(max_cells=120), None)


def test_log_is_natural_and_refuses_what_has_none():
    table = table_of(spend=[1, None, 20.5], days=[3, 0, 9])
    assert column(run({"op": "log", "columns": ["spend"]}, table=table), "spend") == pytest.approx(
        [0, None, np.log(20.5)]
    )
    plus_one = run({"op": "log", "columns": ["days"], "plus": 1}, table=table)
    assert column(plus_one, "days") == pytest.approx(np.log1p([3, 0, 9]))
    with pytest.raises(InvalidInput, match=r"row 1.*`plus`"):
        run({"op": "log", "columns": ["days"]}, table=table)


@pytest.mark.parametrize("zone", ["", "+08:00"])
@pytest.mark.parametrize(
    "part", ["year", "quarter", "month", "week", "day", "day_of_year", "weekday", "hour", "minute"]
)
def test_date_parts_equal_those_of_pandas(part, zone):
    written = [f"{time}{zone}" for time in ("2021-01-01T00:30", "1969-12-31T23:59", "2024-02-29T07:05")] + [None]
    times = pd.to_datetime(pd.Series(written)).dt
    right = times.isocalendar().week if part == "week" else getattr(times, part.replace("weekday", "day_of_week"))
    step = {"op": "date_part", "column": "part", "of": "at", "part": part}
    assert column(run(step, table=table_of(at=written)), "part") == as_list(right)


def test_a_month_is_a_date_and_a_time_of_day_has_an_hour():
    table = table_of(at=["2024-02-29T01:00+08:00", None], time=["8:20", "23:59"])
    parts = [("month", "at", "year_month"), ("day", "at", "date"), ("h", "time", "hour"), ("m", "time", "minute")]
    reading = run(*({"op": "date_part", "column": new, "of": of, "part": part} for new, of, part in parts), table=table)
    assert [column(reading, new) for new, _, _ in parts] == [
        ["2024-02-01", None],
        ["2024-02-29", None],
        [8, 23],
        [20, 59],
    ]
    with pytest.raises(InvalidInput, match="needs dates"):
        run({"op": "date_part", "column": "year", "of": "time", "part": "year"}, table=table)
