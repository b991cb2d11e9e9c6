"""Profiles, picked rows, downloads and storage."""

import csv
import io
import statistics
from dataclasses import replace

import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.tables.output import to_csv, to_records
from app.tables.profile import profile
from app.tables.selection import select_rows
from app.tables.stored import table_from_bytes, table_to_bytes
from tests.tables.helpers import cells, read, refusal, table_of

TABLE = table_of(
    **{
        "^n$": [2.5, None, 1, 2.5],
        "*": ["男", "女", None, "女"],
        "at:utc": ["2024-01-02T03:04:05", None, "2024-01-01", None],
        "ok": [True, False, None, False],
        "bag": [["milk", "a:b"], [], None, ["milk"]],
        "row": [0, 1, 2, 3],
    }
)


def test_profiles():
    number, category, moment, _, bag, _ = (column.model_dump(exclude_none=True) for column in profile(TABLE))
    figures = {"min": 1, "max": 2.5, "mean": 2, "std": pytest.approx(statistics.stdev([2.5, 1, 2.5]))}
    assert number == {"name": "^n$", "type": "number", "missing": 1, "distinct": 2, **figures}
    assert category["top"] == [{"value": "女", "count": 2}, {"value": "男", "count": 1}]
    assert (moment["min"], moment["max"]) == ("2024-01-01", "2024-01-02T03:04:05")
    assert (bag["distinct"], bag["top"][0]) == (2, {"value": "milk", "count": 2})
    assert profile(table_of(x=[1.5e308, 1.7e308]))[0].mean == pytest.approx(1.6e308)


@pytest.mark.parametrize(
    ("sort", "where", "rows"),
    [
        ("^n$", [], [2, 0, 3, 1]),
        ("-^n$", [], [0, 3, 2, 1]),
        ("-row", ["*:女"], [3, 1]),
        (None, ["^n$:2.50", "ok:false"], [3]),
        (None, ["^n$:"], [1]),
        (None, ["^n$:null"], [1]),
        (None, ["*:null"], [2]),
        (None, ["row:0.5"], []),
        (None, ["at:utc:2024-01-02T03:04:05"], [0]),
        (None, ["bag:milk"], [0, 3]),
        (None, ["bag:a:b"], [0]),
        ("bag", ["row:9", "bag:milk"], []),
    ],
)
def test_picking_rows(sort, where, rows):
    assert select_rows(TABLE.frame, sort, where)["row"].to_list() == rows


@pytest.mark.parametrize(
    ("sort", "where", "cause"),
    [("-rows", [], "'row'"), (None, ["bags:x"], "'bag'"), (None, ["ok"], "field:value"), (None, ["row:x"], "numbers")],
)
def test_picking_refusals(sort, where, cause):
    assert cause in refusal(select_rows, TABLE.frame, sort, where)


def test_records_hold_only_finite_numbers():
    frame = pl.DataFrame({"x": [float("nan")], "xs": [[0.5, float("inf")]]})
    assert to_records(frame) == [{"x": None, "xs": [0.5, None]}]


def test_a_download_holds_no_formulas():
    frame = pl.DataFrame(
        {"=name": ["=1+1", "@x", "-2", "-2+3"], "n": [-1, 2, 3, 4], "bag": [["+a", "b"], ["c"], [], None]}
    )
    assert list(csv.reader(io.StringIO(to_csv(frame).decode()))) == [
        ["'=name", "n", "bag"],
        ["'=1+1", "-1", "'+a; b"],
        ["'@x", "2", "c"],
        ["-2", "3", ""],
        ["'-2+3", "4", ""],
    ]


def test_chinese_gets_the_mark_that_excel_needs_and_pandas_skips():
    download = to_csv(pl.DataFrame({"名": ["甲"]}))
    assert download.startswith(b"\xef\xbb\xbf")
    assert pd.read_csv(io.BytesIO(download)).to_dict("list") == {"名": ["甲"]}


WORDS = st.text("=+-@'\",;\t\n中 a", max_size=5).map(lambda text: f"{text}z")


@given(st.lists(st.tuples(st.none() | st.floats(-1e300, 1e300), st.none() | WORDS), max_size=6))
def test_a_download_uploaded_again_is_the_same_table(rows):
    numbers, words = zip((0.5, "z"), *rows, strict=True)
    table = table_of(**{"-n": numbers, "word": words})
    assert cells(read(to_csv(table.frame))) == cells(table)


def test_storage_keeps_everything():
    table = replace(TABLE, label="*", quoted=frozenset({"row"}), day_first={"at:utc": True})
    loaded = table_from_bytes(table_to_bytes(table))
    assert (loaded.frame.schema, cells(loaded)) == (table.frame.schema, cells(table))
    assert (loaded.types, loaded.label, loaded.quoted, loaded.day_first) == (
        table.types,
        "*",
        {"row"},
        {"at:utc": True},
    )
