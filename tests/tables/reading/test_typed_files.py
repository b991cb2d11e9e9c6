"""Workbooks, Parquet and JSON."""

import json
from datetime import UTC, date, datetime, time
from decimal import Decimal

import openpyxl
import pandas as pd
import polars as pl
import pytest

from app.errors import OverLimit
from app.limits import Limits
from tests.tables.files import saved, xls, xlsx
from tests.tables.helpers import cells, read, refusal, table_of, warned


def test_a_sheet_with_a_title_and_every_kind_of_cell():
    rows = [
        [],
        [None, "销售表"],
        [None, "n", "code", "day", "ok", "at", "x"],
        [None, 1, "007", date(2024, 3, 5), True, time(8, 30), 1.234],
        [None, 2, 12, datetime(2024, 3, 6, 9), False, time(9), "2,5"],
    ]
    reading = read(xlsx(data=rows))
    assert cells(reading) == {
        "n": [1, 2],
        "code": ["007", "12"],
        "day": ["2024-03-05T00:00:00", "2024-03-06T09:00:00"],
        "ok": [True, False],
        "at": ["08:30:00", "09:00:00"],
        "x": [1.234, 2.5],
    }
    assert (reading.read_as.format, reading.read_as.skipped_rows) == ("xlsx", 2)


def test_a_cell_merged_downwards_fills_its_rows():
    file = xlsx(["A2:A3"], data=[["class", "n"], ["one", 1], [None, 2], [None, 3]])
    assert cells(read(file))["class"] == ["one", "one", None]


def test_sheets():
    file = xlsx(notes=[["Read me"]], first=[["a", "b"], [1, 2]], second=[["c", "d"], [3, 4], [5, 6]])
    assert cells(read(file)) == {"a": [1], "b": [2]}
    assert "'second'" in warned(read(file))["other_sheets"]
    assert cells(read(file, sheet="second")) == cells(read(file, sheet="3")) == {"c": [3, 5], "d": [4, 6]}
    assert "'second'" in refusal(read, file, sheet="secnd")
    assert "empty" in refusal(read, xlsx(blank=[]))


def test_the_old_excel_format():
    assert cells(read(xls([["名", "n"], ["甲", 1], ["乙", 2.5]]))) == {"名": ["甲", "乙"], "n": [1, 2.5]}


def test_a_far_off_cell_is_refused_before_it_takes_the_memory():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["ZZ1000000"] = 1
    assert "max_cells" in refusal(read, saved(book.save))


@pytest.mark.parametrize(
    "file",
    [xlsx(data=[["a"], ["x" * 30_000]]), saved(pl.DataFrame({"a": ["x" * 30_000]}).write_parquet)],
    ids=["xlsx", "parquet"],
)
def test_the_unpacked_size_is_limited(file):
    with pytest.raises(OverLimit, match="max_unpacked_bytes"):
        read(file, limits=Limits(max_unpacked_bytes=25_000))


PARQUET = saved(
    pl.DataFrame(
        {
            "^small$": pl.Series([0.1, float("nan")], dtype=pl.Float32),
            "*": pl.Series([2**64 - 1, 1], dtype=pl.UInt64),
            "money": [Decimal("1.50"), None],
            "kind": pl.Series(["a", " "], dtype=pl.Categorical),
            "at": [datetime(2024, 1, 2, 3, tzinfo=UTC), None],
            "bag": [[1, 2, 2], []],
            "huge": [1.0, float("inf")],
        }
    ).write_parquet
)


def test_parquet():
    reading = read(PARQUET)
    assert cells(reading) == {
        "^small$": [0.1, None],
        "*": ["18446744073709551615", "1"],
        "money": [1.5, None],
        "kind": ["a", None],
        "at": ["2024-01-02T03:00:00Z", None],
        "bag": [["1", "2"], []],
        "huge": [1, None],
    }
    assert "inf in row 1" in warned(reading)["unreadable_values"]
    assert "'s'" in refusal(read, saved(pl.DataFrame({"s": [[{"a": 1}]]}).write_parquet))


FRAME = {"名": ["甲", "乙"], "n": [1.5, None]}


@pytest.mark.parametrize(
    "file",
    [
        *(pd.DataFrame(FRAME).to_json(orient=orient) for orient in ("records", "split", "columns", "index")),
        pd.DataFrame(FRAME).to_json(orient="records", lines=True, force_ascii=False).encode("gbk"),
        json.dumps(FRAME, indent=2).encode("utf-8-sig"),
        json.dumps({"count": 2, "results": [{"名": "甲", "n": 1.5}, {"名": "乙"}]}),
    ],
)
def test_json_files(file):
    assert cells(read(file)) == FRAME


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        ('{"a": 1}\n{"a": }\n', "line 2"),
        ('[\n{"a": 1},\n]', "JSON at line"),
        ('{"a": [[1, 2]], "b": 1}', "'a' has the nested value [[1, 2]] in row 0"),
        ('[{"a": 1}, [2]]', "Row 1"),
        ("[[1, 2], [3]]", "Row 1"),
        ("[]", "no cells"),
        pytest.param("[" * 1_020 + "]" * 1_020, "nested", id="deep"),
    ],
)
def test_json_refusals(file, cause):
    assert cause in refusal(read, file)


def test_a_decimal_comma_in_json_text_does_not_change_the_numbers_beside_it():
    file = '[{"x": 1.234}, {"x": "2,5"}]'
    assert "decimal=," in warned(read(file))["decimal_mark"]
    assert cells(read(file, decimal=",")) == {"x": [1.234, 2.5]}


def test_json_cells():
    table = table_of({"zip": "category"}, zip=[10115, 80331], mixed=[1, "a"], quoted=["1", "2"], big=[2**63 - 1, 1])
    assert cells(table) == {"zip": [10115, 80331], "mixed": ["1", "a"], "quoted": [1, 2], "big": [2**63 - 1, 1]}
    assert table.types == {"zip": "category", "mixed": "category", "quoted": "number", "big": "number"}
    assert table.quoted == {"quoted"}


@pytest.mark.parametrize("first", [2**64, -(2**63) - 1, 10**20, 10**400])
def test_json_integers_beyond_64_bits_keep_their_digits(first):
    rows = [{"id": first, "x": 1e20, "note": f'"{2**70}'}, {"id": abs(first) + 1, "x": 0.5, "note": "\\"}]
    right = {"id": [str(first), str(abs(first) + 1)], "x": [1e20, 0.5], "note": [f'"{2**70}', "\\"]}
    assert cells(read(json.dumps(rows))) == cells(read("\n".join(map(json.dumps, rows)))) == right


def test_a_large_float_as_javascript_writes_it_is_a_number():
    assert cells(read('[{"x": 100000000000000000000}, {"x": 3}]')) == {"x": [1e20, 3]}


def test_json_limits_are_exact_and_ignore_strings():
    file = '[{"a": "[[[,,,\\"[["}, {"a": [1, 2]}]'
    assert read(file, limits=Limits(max_json_depth=3, max_json_values=6)).table.frame.height == 2
    assert "max_json_depth" in refusal(read, file, limits=Limits(max_json_depth=2))
    assert "max_json_values" in refusal(read, file, limits=Limits(max_json_values=5))
