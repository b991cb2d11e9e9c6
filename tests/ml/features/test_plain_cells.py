"""JSON cells that are read without Polars give what the same column gives in a table."""

from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.errors import InvalidInput
from app.ml.features.cells import read_cell
from app.ml.features.dates import date_part
from app.ml.features.feature import Feature
from app.ml.features.reader import FeatureReader
from app.ml.features.rows import JsonRows, TableRows
from app.tables.reading.inline import series_from_json
from app.tables.values.dates import parse_moment

DAYS = st.dates(date(900, 1, 1), date(3100, 1, 1)).map(str) | st.sampled_from(["2023-02-29", "2024-03-04"])
FORMATS = ["%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S.%f", "%Y/%m/%d %H:%M", "%d/%m/%Y %I:%M %p", "%d.%m.%y", "%d %b %Y"]
FORMATS += ["%Y年%m月%d日 %H:%M", "%Y%m%d", "%Y-%m", "%Y%m", "%Y%m%d%H%M%S", "%YQ2", "%Y-W%V", "%Y年", "%b-%y"]
# Daylight saving began in Berlin on 31 March 2024.
CLOCKS = st.datetimes(datetime(2024, 3, 29), datetime(2024, 4, 2)) | st.datetimes(
    datetime(1960, 1, 1), datetime(2080, 1, 1)
)
OFFSETS = st.sampled_from(["", "Z", "+01:00", "+0200", "-05:30", " UTC"])
MOMENTS = st.builds(
    lambda clock, spelling, offset: clock.strftime(spelling) + offset, CLOCKS, st.sampled_from(FORMATS), OFFSETS
)
UNIX_TIMES = st.integers(5 * 10**8, 5 * 10**9) | st.integers(10**12, 2 * 10**12) | st.floats(1e9, 2e9) | st.just(2023.1)
ODD = st.sampled_from(["", " ", "n/a", "-", "x", "1,5", "1,234", " 7 ", "007", "1e3", "5%", "１２", "1."])
COLUMNS = [
    (Feature(name="x", type="number"), st.decimals(-(10**9), 10**9, places=3).map(str) | st.integers().map(str) | ODD),
    (Feature(name="x", type="time"), st.times().map(str) | st.sampled_from(["8:15 PM", "下午3点20分", "25:00"]) | ODD),
    *(
        (Feature(name="x", type="datetime", zone=zone, day_first=order, span=(0, 9000)), MOMENTS | ODD)
        for zone, order in [("local", None), ("UTC", False), ("Etc/GMT-1", True), ("Europe/Berlin", True)]
    ),
    (Feature(name="x", type="category", levels=["a", "true", "é"]), st.sampled_from([" a", "e\u0301", "A", " ", "z "])),
    (Feature(name="x", type="category", levels=["a", "true"]), st.booleans() | st.just("a")),
    (Feature(name="x", type="number"), st.integers(-(2**53), 2**53) | st.floats(-1e9, 1e9) | st.just("2.5")),
    (Feature(name="x", type="number"), st.booleans() | st.just(1.0)),
    (Feature(name="x", type="datetime", day_first=True, span=(0, 9000)), DAYS),
    (
        Feature(name="x", type="datetime", span=(0, 9000)),
        st.integers(202_400, 202_413) | st.integers(20240225, 20240302),
    ),
    *(
        (Feature(name="x", type="datetime", zone=zone, span=(0, 9000)), UNIX_TIMES | MOMENTS)
        for zone in ("local", "UTC", "Europe/Berlin")
    ),
    (Feature(name="x", type="boolean", levels=["false", "true"]), st.booleans()),
    (Feature(name="x", type="boolean", levels=["true"]), st.booleans()),
    (Feature(name="x", type="category", levels=["-1", "0", "007", "02", "2", "3.0"]), st.integers(-2, 8)),
    (Feature(name="x", type="category", levels=["NA", "a", "b"]), st.sampled_from(["a", "B", "NA", "", "c"])),
]


def outcome(feature, rows):
    try:
        inputs, warnings = FeatureReader([feature]).read(rows)
    except InvalidInput as error:
        return error.detail
    return np.nan_to_num(inputs.values, nan=0.123).tolist(), warnings


@pytest.mark.parametrize(("feature", "cells"), COLUMNS)
@given(data=st.data())
def test_plain_cells_are_read_as_a_column_is(feature, cells, data):
    column = data.draw(st.lists(cells | st.none(), min_size=1, max_size=3))
    as_table = TableRows(series_from_json("x", column).to_frame())
    assert outcome(feature, JsonRows([[cell] for cell in column], ["x"])) == outcome(feature, as_table)


@settings(max_examples=300)
@given(
    day=DAYS | st.sampled_from(["0000-01-01", "0001-01-01", "2024-13-01"]),
    clock=st.from_regex(r"T[0-2][0-9]:[0-6][09](:[0-6][09](\.[0-9]{1,7})?)?(Z|[-+][0-2][05]:?[036]0)?", fullmatch=True),
)
def test_an_iso_timestamp_is_read_as_any_other_spelling_is(day, clock):
    # A comma before the clock is no part of ISO 8601.
    assert parse_moment(day + clock, None) == parse_moment(f"{day}, {clock[1:]}", None)


def test_a_timestamp_is_read_on_the_clock_of_the_training_rows():
    feature = Feature(name="x", type="datetime", zone="Europe/Berlin")
    assert read_cell(feature, "1970-01-02T11:00:00Z") == 1.5
    assert read_cell(feature, "2024-07-01T10:00:00Z") == (date(2024, 7, 1) - date(1970, 1, 1)).days + 0.5


def test_date_parts_are_those_of_pandas():
    seconds = np.random.default_rng(0).integers(-9 * 10**9, 9 * 10**9, 20_000)
    moments, days = pd.to_datetime(seconds, unit="s"), np.append(seconds / 86_400, np.nan)
    expected = {"month": moments.month, "day": moments.day, "weekday": moments.day_of_week + 1, "hour": moments.hour}
    for part, values in expected.items():
        np.testing.assert_array_equal(date_part(days, part), [*values, np.nan])
