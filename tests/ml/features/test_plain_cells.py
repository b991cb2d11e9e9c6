"""JSON cells that are read without Polars give what the same column gives in a table."""

from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.errors import InvalidInput
from app.ml.features.feature import Feature
from app.ml.features.reader import FeatureReader
from app.ml.features.rows import JsonRows, TableRows
from app.tables.reading.inline import series_from_json

DAYS = st.dates(date(900, 1, 1), date(3100, 1, 1)).map(str) | st.sampled_from(["2023-02-29", "2024-03-04"])
COLUMNS = [
    (Feature(name="x", type="number"), st.integers(-(2**53), 2**53) | st.floats(-1e9, 1e9) | st.just("2.5")),
    (Feature(name="x", type="number"), st.booleans() | st.just(1.0)),
    (Feature(name="x", type="datetime", day_first=True, span=(0, 9000)), DAYS),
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
