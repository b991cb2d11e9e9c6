"""Deriving, merging and generating."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter
from sklearn import datasets
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from app.limits import Limits
from app.tables.builtin import BUILTIN_NAMES, builtin_table
from app.tables.generate import Recipe, generate
from app.tables.steps.derive import Step, derive
from app.tables.steps.merge import merge
from app.tables.stored import table_from_bytes, table_to_bytes
from tests.tables.helpers import cells, read, refusal, table_of, warned

# The names are ones that Polars would take for patterns.
N, K, DAY = "^n$", "*", "a.b"
TABLE = table_of(
    **{N: [3, 1, None, 3], K: ["b", "a", "b", None], DAY: ["2024-01-03", "2024-01-01", None, "2024-01-04"]}
)


def run(*steps, table=TABLE, score=None):
    return derive(table, TypeAdapter(list[Step]).validate_python(list(steps)), Limits(), score)


@pytest.mark.parametrize(
    ("step", "name", "right"),
    [
        ({"op": "filter", "column": N, "is": ">", "value": 1.5}, K, ["b", None]),
        ({"op": "filter", "column": N, "is": "=", "value": "1"}, K, ["a"]),
        ({"op": "filter", "column": N, "is": "=", "value": None}, K, ["b"]),
        ({"op": "filter", "column": K, "is": "!=", "value": "b"}, K, ["a", None]),
        ({"op": "filter", "column": N, "is": "in", "value": [1, 2.5, None]}, N, [1, None]),
        ({"op": "filter", "column": DAY, "is": "<=", "value": "2024-01-03T12:00"}, N, [3, 1]),
        ({"op": "drop_rows", "rows": [2, 0, 2]}, K, ["a", None]),
        ({"op": "drop_missing"}, N, [3, 1]),
        ({"op": "drop_missing", "columns": [N]}, N, [3, 1, 3]),
        ({"op": "drop_duplicates", "columns": [K]}, N, [3, 1, 3]),
        ({"op": "sort", "by": f"-{N}"}, K, ["b", None, "a", "b"]),
        ({"op": "sort", "by": [K, N]}, N, [1, 3, None, 3]),
        ({"op": "rename", "names": {N: K, K: N}}, K, [3, 1, None, 3]),
        ({"op": "recode", "column": K, "values": {"a": "x"}}, K, ["b", "x", "b", None]),
        ({"op": "recode", "column": K, "values": {"a": 1}, "default": 0}, K, [0, 1, 0, None]),
        ({"op": "recode", "column": K, "values": {"a": True, "b": False}}, K, [False, True, False, None]),
        ({"op": "recode", "column": K, "values": {"a": "b", "b": "a", "": "c"}}, K, ["a", "b", "a", "c"]),
        ({"op": "recode", "column": N, "values": {"3": None}}, N, [None, 1, None, None]),
        ({"op": "recode", "column": N, "values": {"3.0": 0.5}}, N, [0.5, 1, None, 0.5]),
        ({"op": "recode", "column": N, "values": {"3": "many"}}, N, ["many", "1", None, "many"]),
        (
            {"op": "recode", "column": DAY, "values": {"2024-01-01": "2023-01-01"}},
            DAY,
            ["2024-01-03", "2023-01-01", None, "2024-01-04"],
        ),
        ({"op": "fill", "column": N, "value": 0.5}, N, [3, 1, 0.5, 3]),
        ({"op": "fill", "column": K, "value": 0}, K, ["b", "a", "b", "0"]),
        (
            {"op": "fill", "column": DAY, "value": "2024-01-02"},
            DAY,
            ["2024-01-03", "2024-01-01", "2024-01-02", "2024-01-04"],
        ),
        ({"op": "cast", "column": N, "type": "text"}, N, ["3", "1", None, "3"]),
        ({"op": "cast", "column": K, "type": "number", "misfits": "missing"}, K, [None] * 4),
        ({"op": "compute", "column": "y", "left": 6, "operator": "/", "right": N}, "y", [2, 6, None, 2]),
        ({"op": "compute", "column": N, "left": N, "operator": "*", "right": N}, N, [9, 1, None, 9]),
        ({"op": "compute", "column": "y", "left": N, "operator": "/", "right": 0}, "y", [None] * 4),
        ({"op": "bin", "column": N, "edges": [1, 2, 3], "labels": ["low", "high"]}, N, ["high", "low", None, "high"]),
        ({"op": "bin", "column": N, "edges": [1], "labels": ["low", "high"]}, N, ["high", "low", None, "high"]),
        ({"op": "bin", "column": N, "edges": [0, 2.5]}, N, [None, "[0, 2.5]", None, None]),
    ],
)
def test_step(step, name, right):
    assert cells(run(step))[name] == right


def test_select_and_drop():
    assert list(cells(run({"op": "select", "columns": [K, N]}))) == [K, N]
    assert list(cells(run({"op": "drop", "columns": [K]}))) == [N, DAY]


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ({"op": "select", "columns": ["a.c"]}, "Did you mean 'a.b'"),
        ({"op": "drop", "columns": [N, K, DAY]}, "No column"),
        ({"op": "rename", "names": {N: K}}, "Two columns"),
        ({"op": "filter", "column": N, "is": ">", "value": 9}, "No row"),
        ({"op": "filter", "column": N, "is": ">", "value": "big"}, "'big'"),
        ({"op": "filter", "column": K, "is": ">", "value": "a"}, "category"),
        ({"op": "filter", "column": K, "is": "in", "value": "a"}, "list"),
        ({"op": "fill", "column": N, "value": "none of it"}, "numbers"),
        ({"op": "sample", "n_rows": 5}, "only 4"),
        ({"op": "split", "part": "test", "test_size": 0.9}, "none to train"),
        ({"op": "standardize", "columns": [K]}, "needs numbers"),
        ({"op": "bin", "column": N, "edges": [2, 1]}, "rise"),
        ({"op": "bin", "column": N, "edges": [1, 2], "labels": ["a", "b"]}, "labels"),
        ({"op": "cast", "column": K, "type": "number"}, "'b' in row 0"),
    ],
)
def test_a_refusal_names_the_step_and_the_cause(step, cause):
    detail = refusal(run, {"op": "drop_duplicates"}, step)
    assert detail.startswith(f"Step 2 ({step['op']})")
    assert cause in detail


def test_steps_warn_of_values_that_they_lose_or_miss():
    assert "'c'" in warned(run({"op": "recode", "column": K, "values": {"c": "d"}}))["unused_values"]
    assert "3 in row 0" in warned(run({"op": "bin", "column": N, "edges": [0, 2]}))["outside_edges"]
    division = {"op": "compute", "column": "y", "left": N, "operator": "/", "right": 0}
    assert "3 rows" in warned(run(division))["undefined_values"]


def test_split_sample_and_standardize_match_the_libraries():
    numbers = list(range(50))
    table = table_of(x=numbers)
    parts = [cells(run({"op": "split", "part": part, "seed": 7}, table=table))["x"] for part in ("train", "test")]
    assert parts == train_test_split(numbers, random_state=7)
    sample = cells(run({"op": "sample", "n_rows": 9, "seed": 3}, table=table))["x"]
    assert sample == pd.Series(numbers).sample(9, random_state=3).tolist()
    scaled = StandardScaler().fit_transform(np.c_[numbers]).ravel()
    assert cells(run({"op": "standardize"}, table=table))["x"] == pytest.approx(scaled)


def test_apply_adds_answers_without_overwriting():
    def score(model, table, interval):
        answers = table_of(prediction=[model] * 4)
        return replace(answers, frame=answers.frame.head(table.frame.height)), []

    reading = run({"op": "apply", "model": "old"}, {"op": "apply", "model": "new"}, score=score)
    assert cells(reading) == cells(TABLE) | {"prediction": ["old"] * 4, "prediction_2": ["new"] * 4}
    assert "'prediction_2'" in warned(reading)["duplicate_names"]


def test_what_is_known_of_a_column_follows_it():
    dated = read("d,k\n13/01/2024,a\n").table
    assert run({"op": "rename", "names": {"d": "day"}}, table=dated).table.day_first == {"day": True}
    assert merge([dated, dated], "append", None, Limits()).table.day_first == {"d": True}
    assert run({"op": "rename", "names": {"species": "y"}}, table=builtin_table("iris")).table.label == "y"


def test_append_matches_by_name_and_widens_types():
    first = table_of(x=[1], code=[12], gaps=[None], **{K: ["a"]})
    reading = merge([first, table_of(code=["007"], x=[2.5], gaps=[4])], "append", None, Limits())
    assert cells(reading) == {"x": [1, 2.5], "code": ["12", "007"], "gaps": [None, 4], K: ["a", None]}
    assert warned(reading).keys() == {"mixed_types", "unmatched_columns"}


@pytest.mark.parametrize(
    ("later", "right"), [("01/02/2024", "2024-02-01"), ("Mar-05", "Mar-05"), (20240201, "2024-02-01"), (7, "7")]
)
def test_append_reads_a_short_file_as_the_dates_before_it(later, right):
    reading = merge([table_of(x=["13/01/2024"]), table_of(x=[later])], "append", None, Limits())
    assert cells(reading)["x"] == ["2024-01-13", right]
    assert (reading.table.types["x"], bool(reading.warnings)) == (
        ("category", True) if right != "2024-02-01" else ("datetime", False)
    )


def test_append_adds_a_month_to_months():
    months = merge([table_of(x=["Nov-23", "Dec-23", "Jan-24"]), table_of(x=["Feb-24"])], "append", None, Limits())
    assert cells(months)["x"][-2:] == ["2024-01-01", "2024-02-01"]


def test_dates_join_digits_that_a_placeholder_kept_as_numbers():
    tables = [table_of(date=[20240101, 20240102]), table_of(date=[20240102, 0, 20240101], n=[2, 0, 1])]
    assert cells(merge(tables, "left", ["date"], Limits()))["n"] == [1, 2]


KEYS = st.lists(st.sampled_from([1, 2, 2.5, None]), max_size=6).map(lambda keys: [*keys, 1])


@given(KEYS, KEYS, st.sampled_from(["inner", "left"]))
def test_a_join_pairs_equal_keys_in_order(left, right, how):
    tables = [table_of(**{N: keys, "row": list(range(len(keys)))}) for keys in (left, right)]
    pairs = []
    for row, key in enumerate(left):
        matches = [match for match, other in enumerate(right) if key is not None and key == other]
        pairs += [(key, row, match) for match in matches or [None] * (how == "left")]
    joined = merge(tables, how, [N], Limits()).table.frame
    assert (joined.columns, joined.rows()) == ([N, "row", "row_2"], pairs)


def test_a_join_is_counted_before_it_is_made():
    same = table_of(k=[1] * 100_000)
    assert "10,000,000,000 rows" in refusal(merge, [same, same], "inner", ["k"], Limits())
    assert "'k'" in refusal(merge, [same, same], "left", None, Limits())


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("blobs", {"centers": 4, "n_features": 3, "cluster_std": 0.5}),
        ("blobs", {"centers": [[0.0], [5.0]], "cluster_std": [1.0, 2.0]}),
        ("moons", {"noise": 0.1}),
        ("circles", {}),
    ],
)
def test_generated_points_are_scikit_learns(kind, settings):
    points, labels = getattr(datasets, f"make_{kind}")(30, random_state=4, **settings)
    table = generate(Recipe(kind=kind, n_rows=30, seed=4, **settings), Limits())
    assert np.array_equal(table.frame.to_numpy(), np.c_[points, labels])
    assert table.label == "label"


def test_generate_refuses():
    assert "max_rows" in refusal(generate, Recipe(kind="uniform", n_rows=10**11), Limits())
    assert "noise" in refusal(generate, Recipe(kind="blobs", noise=0.1), Limits())
    assert "centers" in refusal(generate, Recipe(kind="blobs", centers=[[1.0], [1.0, 2.0]]), Limits())


@pytest.mark.parametrize("name", BUILTIN_NAMES)
def test_builtin_tables_are_scikit_learns(name):
    table = builtin_table(name)
    assert np.array_equal(table.frame[:, :-1].to_numpy(), getattr(datasets, f"load_{name}")().data)
    assert table.label == table.frame.columns[-1] == ("species" if name == "iris" else "target")


@pytest.mark.parametrize(("others", "codes"), [(["EU", "AS"], ["lone_gap_word"]), (["red", "green"], [])])
def test_a_region_that_was_read_as_a_gap_is_pointed_out_in_a_merge(others, codes):
    tables = [table_of(region=["NA", "NA"]), table_of(region=others)]
    assert list(warned(merge(tables, "append", None, Limits()))) == codes


def test_a_row_that_is_not_there_cannot_be_dropped():
    assert "no row 4" in refusal(run, {"op": "drop_rows", "rows": [0, 4]})


@pytest.mark.parametrize("copies", [1, 20_000], ids=["typed from text", "parsed from bytes"])
@pytest.mark.parametrize("pair", [("1.1", "1.10"), ("2", "2.0")])
def test_a_cast_never_merges_cells_that_differed(copies, pair):
    lines = ["1.2,0.25", "NA,1.5", "3.75,1.0"] * copies + [f"{cell},1.5" for cell in pair]
    table = table_from_bytes(table_to_bytes(read("\n".join(["version,dose", *lines])).table))
    detail = refusal(run, {"op": "cast", "column": "version", "type": "category"}, table=table)
    assert f"both '{pair[0]}' and '{pair[1]}'" in detail
    doses = run({"op": "cast", "column": "dose", "type": "category"}, table=table).table.column("dose")
    assert set(doses) == {"0.25", "1.5", "1"}


def test_a_cast_to_numbers_and_back_merges_nothing():
    table = table_of({"version": "category"}, version=["1.1", "1.10"])
    steps = [{"op": "cast", "column": "version", "type": kind} for kind in ("number", "text")]
    assert "Step 2" in refusal(run, *steps, table=table)
