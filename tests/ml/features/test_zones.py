"""Time zones, from a file through stored datasets, merges and steps to a model."""

from datetime import UTC, datetime, timedelta
from io import BytesIO
from zoneinfo import ZoneInfo

import orjson
import polars as pl
import pytest
from pydantic import TypeAdapter, ValidationError

from app.limits import Limits
from app.ml.features.feature import Feature, describe_feature, moment_text
from app.ml.features.reader import FeatureReader
from app.ml.features.rows import JsonRows, TableRows
from app.tables.output import to_records
from app.tables.profile import profile
from app.tables.steps.derive import Step, derive
from app.tables.steps.merge import merge
from app.tables.stored import table_from_bytes, table_to_bytes
from tests.support.training import NO_VALIDATION, ask, codes, table_of, trained

BEIJING = ["2025-03-01T00:00:00+08:00", "2025-03-02T12:00:00+08:00"]
BERLIN = ["2025-01-10T12:00:00+01:00", "2025-07-10T12:00:00+02:00"]
SEVERAL = ["2025-01-10T12:00:00+08:00", "2025-01-10T12:00:00-05:00"]
PLAIN = ["2025-01-10T12:00:00", "2025-01-11T13:00:00"]
IN_UTC = ["2025-01-10T12:00:00Z", "2025-01-11T13:00:00Z"]


def times(values):
    return table_of({"at": values})


def written(table):
    return [row["at"] for row in to_records(table.frame)]


def clock(feature, rows):
    return moment_text(FeatureReader([feature]).read(rows)[0].values[0, 0])


@pytest.mark.parametrize(
    ("training", "asked", "read_as"),
    [
        (BEIJING, "2025-03-05T12:00:00", "2025-03-05T12:00:00"),
        (BEIJING, "2025-03-05T12:00:00+08:00", "2025-03-05T12:00:00"),
        (BEIJING, "2025-03-05T04:00:00Z", "2025-03-05T12:00:00"),
        (BEIJING, "2025-03-05T00:00:00Z", "2025-03-05T08:00:00"),
        (BEIJING, "2025-03-04T23:00:00-05:00", "2025-03-05T12:00:00"),
        (BERLIN, "2026-01-05T11:00:00Z", "2026-01-05T12:00:00"),
        (BERLIN, "2026-08-05T10:00:00Z", "2026-08-05T12:00:00"),
        (BERLIN[:1], "2025-08-05T12:00:00+02:00", "2025-08-05T12:00:00"),
        (BERLIN[:1], "2025-01-05T11:00:00Z", "2025-01-05T12:00:00"),
        (["2025-03-01T10:00:00+05:30"], "2025-03-05T06:30:00Z", "2025-03-05T12:00:00"),
        (SEVERAL, "2025-03-05T12:00:00+03:00", "2025-03-05T12:00:00"),
        (PLAIN, "2025-03-05T12:00:00+08:00", "2025-03-05T12:00:00"),
        (IN_UTC, "2025-03-05T12:00:00+01:00", "2025-03-05T11:00:00"),
    ],
)
def test_a_model_reads_a_time_on_the_clock_of_its_training_rows(training, asked, read_as):
    feature = describe_feature(table_from_bytes(table_to_bytes(times(training))), "at")
    assert clock(feature, JsonRows([[asked]], ["at"])) == read_as
    assert clock(feature, TableRows.of(times([asked]))) == read_as


@pytest.mark.parametrize("zone", ["America/New_York", "Europe/London", "Australia/Adelaide", "Asia/Shanghai", "UTC"])
def test_a_year_of_times_is_written_back_as_it_came(zone):
    instants = (datetime(2024, 1, 1, tzinfo=UTC) + timedelta(hours=hour) for hour in range(0, 9000, 7))
    values = [instant.astimezone(ZoneInfo(zone)).isoformat() for instant in instants]
    values = [value.replace("+00:00", "Z") for value in values] if zone == "UTC" else values
    table = table_from_bytes(table_to_bytes(times(values)))
    assert written(table) == values
    assert (profile(table)[0].min, profile(table)[0].max) == (values[0], values[-1])


def test_the_hour_that_a_model_learns_is_the_local_one_in_summer_and_winter():
    start = datetime(2025, 3, 20, tzinfo=UTC)
    local = [(start + timedelta(hours=hour)).astimezone(ZoneInfo("Europe/Paris")) for hour in range(480)]
    table = table_of({"at": [each.isoformat() for each in local], "y": [int(each.hour == 9) for each in local]})
    model = trained("classifier", table, "decision_tree", validation=NO_VALIDATION)
    asked = ["2025-03-25T09:00:00", "2025-04-05T09:00:00", "2025-04-05T07:00:00Z", "2025-03-25T07:00:00Z"]
    assert ask(model, [[each] for each in asked])["predictions"] == [1, 1, 1, 0]
    assert model.seen.holds(JsonRows(to_records(table.frame), ["at", "y"])).all()


@pytest.mark.parametrize(
    ("parts", "expected", "warnings"),
    [
        ([BERLIN[:1], BERLIN[1:]], BERLIN, []),
        ([BEIJING[:1], ["2025-03-02T04:00:00Z"]], BEIJING, []),
        ([["2025-03-01"], BEIJING[1:]], BEIJING, []),
        ([BERLIN, ["2025-03-30T02:30:00"]], [*BERLIN, "2025-03-30T03:30:00+02:00"], []),
        ([SEVERAL[:1], SEVERAL[1:]], ["2025-01-10T12:00:00"] * 2, ["mixed_zones"]),
    ],
)
def test_appending_keeps_the_clock(parts, expected, warnings):
    merged = merge([times(part) for part in parts], "append", None, Limits())
    assert (written(merged.table), codes(merged.warnings)) == (expected, warnings)


def test_a_join_matches_the_same_instant_in_another_zone():
    right = table_of({"at": ["2025-03-01T23:00:00-05:00"], "n": [1]})
    assert written(merge([times(BEIJING), right], "inner", ["at"], Limits()).table) == BEIJING[1:]


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ({"op": "filter", "is": "=", "value": "2025-03-02T12:00:00"}, BEIJING[1:]),
        ({"op": "filter", "is": ">=", "value": "2025-03-02T04:00:00Z"}, BEIJING[1:]),
        ({"op": "filter", "is": "<", "value": "2025-03-02"}, BEIJING[:1]),
        ({"op": "fill", "value": "2025-03-01"}, [*BEIJING, BEIJING[0]]),
        ({"op": "recode", "values": {"2025-03-01": "2025-03-02T04:00:00Z"}}, [BEIJING[1], BEIJING[1], None]),
        ({"op": "cast", "type": "category"}, [*BEIJING, None]),
    ],
)
def test_steps_read_their_values_in_the_zone_of_the_column(step, expected):
    table = table_of({"at": [*BEIJING, None], "n": [1, 2, 3]})
    steps = [TypeAdapter(Step).validate_python(step | {"column": "at"})]
    assert written(derive(table, steps, Limits(), None).table) == expected


def test_what_format_1_stored_is_in_utc():
    metadata = {"format": 1, "types": {"at": "datetime"}, "label": None, "quoted": [], "day_first": {}}
    file = BytesIO()
    frame = pl.DataFrame({"0": [datetime(2025, 3, 5, 4)]})
    frame.write_parquet(file, metadata={"learnd": orjson.dumps(metadata).decode()})
    table = table_from_bytes(file.getvalue())
    assert written(table) == ["2025-03-05T04:00:00"]
    for feature in (Feature(name="at", type="datetime", span=(0, 1e5)), describe_feature(table, "at")):
        assert clock(feature, JsonRows([["2025-03-05T05:00:00+01:00"]], ["at"])) == "2025-03-05T04:00:00"
        assert clock(feature, TableRows.of(times(["2025-03-05T12:00:00+08:00"]))) == "2025-03-05T04:00:00"


@pytest.mark.parametrize("zone", ["Mars/Olympus", ""])
def test_an_imported_model_with_an_unknown_zone_is_refused(zone):
    with pytest.raises(ValidationError):
        Feature(name="at", type="datetime", zone=zone)
