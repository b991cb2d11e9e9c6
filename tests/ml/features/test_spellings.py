"""A model reads the rows that it is asked about as its training file was read."""

import numpy as np
import pytest
from pytest import approx

from app.limits import Limits
from app.ml.features.rows import ArrayRows
from app.services.models import LoadedModel
from app.services.predictions import PredictionQuery, evaluate, predict
from app.services.sources import File, Sources
from app.tables.reading.options import ReadOptions
from app.tables.steps.columns import Rename
from app.tables.steps.derive import derive
from app.tables.steps.merge import merge
from app.tables.steps.rows import Filter
from app.tables.steps.values import Fill, Recode
from app.tables.stored import table_from_bytes, table_to_bytes
from tests.support.training import NO_VALIDATION, trained
from tests.tables.helpers import cells, read, refusal

SOURCES = Sources(Limits())


def linear(table):
    return trained("regressor", table, "linear", validation=NO_VALIDATION)


def lines(header, rows):
    return "\n".join([header, *rows]) + "\n"


def answer(model, rows, action=predict, **options):
    source = File(rows.encode(), ReadOptions(**options)) if isinstance(rows, str) else rows
    return action(LoadedModel("id", "name", model), PredictionQuery(source), SOURCES)


def predicted(model, rows, **options):
    return list(answer(model, rows, **options)["predictions"])


def derived(table, *steps):
    return derive(table, steps, Limits(), None).table


CODED = lines(
    "a,b,y", [*(f"{n},{n % 7},{2 * n + n % 7}" for n in range(41)), "-999.9,1,41", "-999.9,2,42", *["3,3,-999.9"] * 2]
)


@pytest.fixture(scope="module")
def coded():
    return linear(read(CODED).table)


def test_codes_are_missing_in_every_kind_of_rows(coded):
    right = predicted(coded, [[None, 1], [5, None]])
    assert right[0] == approx(41, abs=1)
    assert predicted(coded, [[-999.9, 1], {"a": 5, "b": -999.9}]) == right
    assert predicted(coded, [["-999.90", 1], [5, "-999.9"]]) == right
    assert predicted(coded, "a;b\n-999,9;1\n5;-999,9\n") == right
    assert predicted(coded, ArrayRows(np.array([[-999.9, 1], [5, -999.9]], np.float32), ["a", "b"])) == right


def test_a_file_can_name_other_codes(coded):
    assert predicted(coded, "a,b\n-999.9,1\n", missing="none")[0] < -1_900
    assert predicted(coded, "a,b\n-1,1\n", missing="-1") == predicted(coded, [[None, 1]])


def test_evaluate_leaves_out_a_coded_target_and_knows_its_training_rows(coded):
    scores = answer(coded, CODED, evaluate)
    assert (scores["n_rows"], scores["n_seen"], scores["r2"]) == (43, 43, approx(1, abs=0.01))


def test_codes_survive_storing_merging_and_deriving():
    table = table_from_bytes(table_to_bytes(read(CODED).table))
    table = merge([read("a,b,y\n1,1,3\n").table, table], "append", None, Limits()).table
    model = linear(
        derived(table, Rename(op="rename", names={"a": "z"}), Filter(op="filter", column="b", value=9, **{"is": "<"}))
    )
    assert predicted(model, [{"z": -999.9, "b": 1}]) == predicted(model, [{"z": None, "b": 1}])


def test_a_code_that_was_trained_on_as_a_value_stays_one():
    model = linear(derived(read(CODED).table, Fill(op="fill", column="a", value=-999.9)))
    assert model.source_spellings["a"].missing == []
    assert model.source_spellings["b"].missing == ["-999.9"]


@pytest.fixture(scope="module")
def european():
    rows = (f"{1 + n // 20}.{n % 20 * 50:03};{n % 7},5;{2 * (1000 + 50 * n) + 100 * (n % 7) + 50}" for n in range(40))
    return linear(table_from_bytes(table_to_bytes(read(lines("area;rate;y", rows)).table)))


@pytest.mark.parametrize(
    ("rows", "options", "area", "rate"),
    [
        ("area;rate\n1.250;3\n", {}, 1250, 3),
        ("area;rate\n1.250;3,125\n", {}, 1250, 3.125),
        ("area,rate\n1250,3.125\n", {}, 1250, 3.125),
        ("area,rate\n1.250,3.5\n", {}, 1.25, 3.5),
        ("area;rate\n1.250;3\n", {"decimal": "."}, 1.25, 3),
        ([["1.250", "3,5"]], {}, 1250, 3.5),
        ([["1250.5", "3.125"]], {}, 1250.5, 3.125),
        ([[1.125, 3], ["1300", 3]], {}, 1.125, 3),
    ],
)
def test_the_decimal_mark_is_the_models_unless_the_rows_show_their_own(european, rows, options, area, rate):
    reply = answer(european, rows, **options)
    assert reply["predictions"][0] == approx(2 * area + 100 * rate)
    assert "ambiguous_numbers" not in [warning.code for warning in reply["warnings"]]


def test_a_model_of_a_point_reads_a_comma_as_thousands():
    model = linear(read(lines("a,b,y", (f"{n}.5,{n % 3},{2 * n + 1}" for n in range(30)))).table)
    assert predicted(model, "a;b\n1,250;1\n") == approx([2500])


def test_a_two_digit_year_is_read_as_in_training():
    rows = (f"25/01/{year % 100:02},{year}" for year in range(1960, 2001))
    assert predicted(linear(read(lines("hired,y", rows)).table), [["25/01/65"], ["25/01/05"]]) == approx(
        [1965, 2005], abs=0.1
    )


def test_months_are_asked_about_as_they_were_written():
    model = linear(read(lines("month,y", (f"1949-{month:02},{month}" for month in range(1, 13)))).table)
    assert predicted(model, [["1950-01"], ["Jan 1950"], ["1950-01-01"]]) == approx([13] * 3, abs=0.1)


TIMES = lines("start,y", (f"{minute // 60}:{minute % 60:02},{minute}" for minute in range(0, 1440, 18)))


def test_a_time_of_day_is_a_quantity():
    model = linear(table_from_bytes(table_to_bytes(read(TIMES).table)))
    assert (
        predicted(model, [["08:15:30"], ["8:15 PM"]])
        == predicted(model, "start\n08:15:30\n20:15\n")
        == approx([495.5, 1215])
    )
    schema = model.row_schema()
    assert (schema["properties"]["start"]["x-range"], schema["examples"]) == (
        ["00:00:00", "23:42:00"],
        [{"start": "12:00:00"}],
    )
    assert "time of day" in refusal(predicted, model, [[8.25]])


def test_a_linear_model_learns_the_peaks_of_a_day():
    rows = (f"{hour:02}:{minute}:00,{100 * (hour in (8, 17))}" for hour in range(24) for minute in range(10, 60, 10))
    model = linear(read(lines("start,y", rows)).table)
    assert predicted(model, [["08:05"], ["12:00"], ["5:45 PM"]]) == approx([100, 0, 100], abs=1e-6)


def test_steps_keep_a_time_of_day():
    early = Filter(op="filter", column="start", value="00:30:00", **{"is": "<"})
    table = derived(read(TIMES).table, early, Recode(op="recode", column="start", values={"0:18": "0:20"}))
    assert (table.types["start"], cells(table)["start"]) == ("time", ["0:00", "0:20"])
    assert "time of day" in refusal(derived, table, Fill(op="fill", column="start", value="soon"))


def test_rows_may_be_nested_as_the_training_file_was():
    model = linear(read("[" + ",".join(f'{{"user": {{"age": {n}}}, "y": {2 * n}}}' for n in range(21)) + "]").table)
    assert predicted(model, [{"user": {"age": 4}}, {"user.age": 5}, {"user": None}]) == approx([8, 10, 20])
    assert "'user.age'" in refusal(predicted, model, [{"user": {"years": 4}}])
