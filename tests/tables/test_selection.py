"""A value to filter by is read as a cell of its column would be."""

from datetime import UTC, date, datetime

import polars as pl
import pytest

from app.errors import InvalidInput
from app.tables.selection import matching

DAYS = pl.Series([date(2024, 1, 31), date(2024, 2, 1), date(2024, 1, 2), None])
MOMENTS = pl.Series([datetime(2024, 1, 31, hour, tzinfo=UTC) for hour in (0, 8, 16)]).dt.convert_time_zone("Asia/Tokyo")


@pytest.mark.parametrize(
    ("values", "wanted", "day_first", "rows"),
    [
        (DAYS, ["2024年1月31日", "2024-01-02T00:00:00", None], None, [0, 2, 3]),
        (DAYS, ["01/02/2024"], True, [1]),
        (DAYS, ["01/02/2024"], False, [2]),
        (DAYS, ["2024-02", "20240102"], None, [1, 2]),
        (MOMENTS, ["2024-01-31T00:00Z", "2024-01-31 12:30-03:30"], None, [0, 2]),
        (MOMENTS, ["2024-01-31 17:00", "2024-01-31 09:00:00.25"], None, [1]),
        (pl.Series([datetime.max, datetime(2024, 2, 1)]), ["9999-12-31T23:59:59.9999999"], None, [0]),
        (pl.Series([1234.5, 0.05, -3.0, 7.0]), ["1,234.5", "5%", "(3)"], None, [0, 1, 2]),
        (pl.Series([2**53, 2**53 + 1, 2]), [2**53 + 1, "2.0"], None, [1, 2]),
    ],
)
def test_each_value_is_read_by_itself(values, wanted, day_first, rows):
    assert matching("c", values, wanted, day_first).arg_true().to_list() == rows


@pytest.mark.parametrize("unclear", ["01/02/2024", "2024-02-31"])
def test_other_values_do_not_settle_a_date(unclear):
    with pytest.raises(InvalidInput, match=unclear):
        matching("c", DAYS, ["31/01/2024", unclear])
