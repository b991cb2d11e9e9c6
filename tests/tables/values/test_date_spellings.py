"""Dates in digits alone, Unix times, and quarters, weeks and years, are the dates that they stand for."""

import io
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from app.ml.features.rows import TableRows
from app.ml.model import PredictOptions
from app.tables.values.convert import written_times
from app.tables.values.periods import parse_quarter, parse_week
from tests.support.training import ask, trained
from tests.tables.helpers import cells, read, refusal, table_of, warned
from tests.tables.values.test_typing import column


@pytest.mark.parametrize(
    ("name", "written", "right"),
    [
        ("交易日期", ["20240229", "", "20241231"], ["2024-02-29", None, "2024-12-31"]),
        ("OrderDate", ["20240305"], ["2024-03-05"]),
        ("ds", ["19991231", "20000101"], ["1999-12-31", "2000-01-01"]),
        ("年月", ["202401", "202402"], ["2024-01-01", "2024-02-01"]),
        ("period", ["202312", "202401"], ["2023-12-01", "2024-01-01"]),
        ("date", ["20240305.0", ""], ["2024-03-05", None]),
        ("x", ["Nov-49", "Dec-49", "Jan-50"], ["1949-11-01", "1949-12-01", "1950-01-01"]),
        ("交易时间", ["20240305083015", "20240305235959"], ["2024-03-05T08:30:15", "2024-03-05T23:59:59"]),
        ("created_at", ["202403050830"], ["2024-03-05T08:30:00"]),
        ("timestamp", ["1700000000", "", "999999999"], ["2023-11-14T22:13:20Z", None, "2001-09-09T01:46:39Z"]),
        ("upload_time", ["1700000000"], ["2023-11-14T22:13:20Z"]),
        ("createdAt", ["1700000000250"], ["2023-11-14T22:13:20.250Z"]),
        ("时间戳", ["1700000000.1", "1700000001"], ["2023-11-14T22:13:20.100Z", "2023-11-14T22:13:21Z"]),
        ("x", ["20240305 08:30:15", "20240306 8:05"], ["2024-03-05T08:30:15", "2024-03-06T08:05:00"]),
        ("x", ["20240305 083015", "20240305T0831"], ["2024-03-05T08:30:15", "2024-03-05T08:31:00"]),
        ("x", ["20240305T083015+0800"], ["2024-03-05T08:30:15+08:00"]),
        ("x", ["2024-03-05", "2024-03-06", "20240307"], ["2024-03-05", "2024-03-06", "2024-03-07"]),
        ("Quarter", ["2023Q4", "2024-q1", "Q2 2024"], ["2023-10-01", "2024-01-01", "2024-04-01"]),
        ("季度", ["2024年第1季度", "2024年三季度", "2024年Q4"], ["2024-01-01", "2024-07-01", "2024-10-01"]),
        ("周", ["2020-W53", "2021W01", "2021年第2周"], ["2020-12-28", "2021-01-04", "2021-01-11"]),
        ("x", ["Nov-23", "Dec-23", "Jan-24"], ["2023-11-01", "2023-12-01", "2024-01-01"]),
        ("x", ["23年7月", "23年10月", "24年1月"], ["2023-07-01", "2023-10-01", "2024-01-01"]),
        ("x", ["11/1/2023", "12/1/2023", "1/1/2024"], ["2023-11-01", "2023-12-01", "2024-01-01"]),
        ("x", ["01/11/2023", "01/12/2023", "01/01/2024"], ["2023-11-01", "2023-12-01", "2024-01-01"]),
        ("年份", ["2023年", "2024年度"], ["2023-01-01", "2024-01-01"]),
    ],
)
def test_read_as_dates(name, written, right):
    reading = column(*written, name=name)
    assert (reading.table.types[name], cells(reading)[name], reading.warnings) == ("datetime", right, [])


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("学号", [20230101, 20230102]),
        ("date_id", [20230101, 20230102]),
        ("date", [20230228, 20230229]),
        ("date", [202301, 20230102]),
        ("monthly_pay", [200001, 200500]),
        ("学期", [202301, 202302, 202401]),
        ("price", [200001, 200005]),
        ("日成交额", [1_700_000_000, 1_800_000_000]),
        ("sales_to_date", [1_700_000_000, 1_800_000_000]),
        ("time", [1_700_000_000, 50_000_000_000, 1_700_000_000_000]),
        ("time", [2024030508, 2024030509]),
        ("time", [201501, 201545]),
        ("x", ["20240305 0001", "20240305 0002"]),
        ("week", ["2022-W51", "2022-W52", "2022-W53", "2023-W01", "2023-W02"]),
        ("x", ["Q1", "Q2"]),
        ("年级", ["2020年", "2021年", "2022年"]),
        ("年份", ["2019年以前", "2020年", "2021年", "2022年", "2023年", "2024年"]),
        ("period", [202401, 202408]),
        ("monthly_income", [200010]),
        ("elapsed_time", [1_712_345_678, 1_812_345_678]),
        ("time", [812_345_678, 1_912_345_678]),
        ("time", [2403050830]),
        ("order_id", ["20240305T0001", "20240305T0002"]),
        ("x", ["Mar-11", "Mar-12", "Mar-13"]),
        ("x", ["10年2月", "12年5月", "11年1月"]),
    ],
)
def test_left_as_written(name, written):
    reading = column(*written, name=name)
    assert cells(reading)[name] == written
    assert warned(reading).keys() <= {"numbers_with_units"}


def test_digits_that_could_be_dates_are_named_if_the_column_does_not_say():
    reading = column(20230101, 20230102, name="candidate")
    assert cells(reading)["candidate"] == [20230101, 20230102]
    assert "20230101" in warned(reading)["ambiguous_dates"]


def test_amounts_are_no_months():
    assert cells(column("$200,105", "$199,912", name="per_month"))["per_month"] == [200_105, 199_912]


def test_many_quarters_are_dates_under_any_name():
    assert column(*pd.period_range("2020Q1", periods=13, freq="Q")).table.types["x"] == "datetime"


@pytest.mark.parametrize("written", ["20240305.0", "1709596800000.0", "2024-03-05"])
def test_a_model_reads_the_cells_that_gave_dates(written):
    assert written_times(pl.Series([written])).clocks.cast(pl.Date).to_list() == [date(2024, 3, 5)]


def test_a_label_is_known_after_another_upload_made_it_a_date():
    years = ["2019年以前", "2020年", "2021年"]
    model = trained("regressor", table_of(年份=years * 5, y=[1, 2, 3] * 5), "linear")
    later = table_of(年份=years[1:])
    assert later.types == {"年份": "datetime"}
    assert model.predict(TableRows.of(later), PredictOptions())["predictions"] == approx([2, 3])


def test_grades_in_a_file_with_semicolons_have_a_decimal_comma():
    grades = ["1,3", "1,7", "2,3", "2,7", "1", "2", "3,7", "1,3"]
    assert cells(read("a;b\n" + "".join(f"{each};x\n" for each in grades)))["a"] == [1.3, 1.7, 2.3, 2.7, 1, 2, 3.7, 1.3]


def test_the_firsts_of_one_year_could_be_days_of_january():
    assert "ambiguous_dates" in warned(column("1/1/2024", "2/1/2024", "3/1/2024"))


def test_a_year_among_months_is_not_taken_for_january():
    reading = column("2023年11月", "2023年12月", "2023年", "2024年1月", "2024年2月")
    assert cells(reading)["x"][1:4] == ["2023-12-01", None, "2024-01-01"]
    assert "2023年" in warned(reading)["unreadable_values"]


def test_a_declared_type_decides():
    assert cells(column(20240305, name="date", types="date:number"))["date"] == [20240305]
    assert cells(column(202403, types="x:datetime"))["x"] == ["2024-03-01"]
    assert cells(column(20240305, 0, name="date", missing="0"))["date"] == ["2024-03-05", None]


def test_a_date_with_an_hour_is_not_taken_for_a_unix_time():
    assert "Unix times" in refusal(column, 2024030508, types="x:datetime")


def test_unix_times_among_other_spellings_keep_their_zone():
    written = column(1700000000, "2023-11-15T08:00:00+08:00", "2023-11-15 09:00", types="x:datetime")
    assert cells(written)["x"] == [f"2023-11-15T{clock}+08:00" for clock in ("06:13:20", "08:00:00", "09:00:00")]


@given(st.lists(st.integers(960_000_000_000, 1_899_999_999_999), min_size=1, max_size=4))
def test_unix_times_are_those_of_pandas(milliseconds):
    expected = pd.to_datetime(milliseconds, unit="ms", utc=True).to_list()
    for written in (milliseconds, [f"{each // 1_000}.{each % 1_000:03}" for each in milliseconds]):
        assert column(*written, name="ts").table.values("ts").to_list() == expected


def test_every_format_reads_digits_alike():
    frame, parquet = pl.DataFrame({"date": [20240305, 20240306], "n": [1, 2]}), io.BytesIO()
    frame.write_parquet(parquet)
    tables = [read(frame.write_csv()), read(frame.write_json()), read(parquet.getvalue())]
    tables += [table_of(date=["20240305", "20240306"], n=[1, 2])]
    assert [cells(each)["date"] for each in tables] == [["2024-03-05", "2024-03-06"]] * 4


@given(
    st.lists(st.datetimes(datetime(1900, 1, 1), datetime(2099, 12, 31)), min_size=1, max_size=4),
    st.sampled_from([("", ""), ("%H%M", "T%H:%M"), ("%H%M%S", "T%H:%M:%S"), (" %H:%M:%S", "T%H:%M:%S")]),
)
def test_digits_are_read_as_the_same_dates_with_separators(moments, clocks):
    compact, iso = (
        cells(column(*(each.strftime(day + clock) for each in moments), name="date"))
        for day, clock in zip(("%Y%m%d", "%Y-%m-%d"), clocks, strict=True)
    )
    assert compact == iso


@given(st.dates(date(1700, 1, 1), date(2150, 1, 1)))
def test_a_period_starts_as_in_pandas(day):
    quarter = pd.Period(day, "Q")
    assert parse_quarter(str(quarter)) == quarter.start_time.date()
    assert parse_week(day.strftime("%G-W%V")) == day - timedelta(day.weekday())


def test_a_model_learns_the_week_from_dates_in_digits():
    days = pd.date_range("2024-01-01", periods=140)
    digits = days.strftime("%Y%m%d").astype(int).tolist()
    model = trained("regressor", table_of(交易日期=digits, y=np.where(days.day_of_week < 5, 10, 50).tolist()), "linear")
    assert model.description.evaluation.order_by == "交易日期"
    # A Friday and two Saturdays.
    rows = [{"交易日期": day} for day in (20240524, "20240525", "2024-05-25")]
    assert ask(model, rows)["predictions"] == approx([10, 50, 50])
