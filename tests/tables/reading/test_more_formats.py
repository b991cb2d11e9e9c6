"""ZIP, ARFF, nested JSON, Parquet as other programs write it, and the formats that are refused by name.

The files in `samples` were written by PyArrow, since Polars cannot write INT96, UUIDs or a zone like +05:30.
"""

import gzip
import json
import zipfile
from io import BytesIO
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import arff

from app.errors import OverLimit
from app.limits import Limits
from tests.tables.files import saved, xlsx, zipped
from tests.tables.helpers import cells, read, refusal, table_of, warned

SAMPLES = Path(__file__).parent / "samples"
CSV, TABLE = "a,b\n1,x\n2,y\n", {"a": [1, 2], "b": ["x", "y"]}
ARFF = r"""% A comment, with a comma
@RELATION 'a shop'

@ATTRIBUTE 'unit price' REAL
@attribute	grade	{0, 1}
@attribute note string
@attribute day date "yyyy-MM-dd"
@DATA
1.5,0,NA,2024-01-31
% Another
?, 1, 'it\'s 5%, "off"', ? % and one more
{0 2.5, 2 "a, b}"}
{1 1}
"""


@pytest.mark.parametrize(
    "file",
    [
        zipped({"t.csv": CSV}),
        zipped({"data/": "", "data/t.csv": CSV, "__MACOSX/data/._t.csv": "\0", "data/.DS_Store": "\0"}),
        zipped({"t.xlsx": xlsx(data=[["a", "b"], [1, "x"], [2, "y"]])}),
        zipped({"metadata.json": json.dumps(TABLE)}),
        gzip.compress(zipped({"t.csv": CSV})),
    ],
    ids=["csv", "from a Mac", "workbook", "a lone file of any name", "in gzip"],
)
def test_a_zip_of_one_table(file):
    reading = read(file)
    assert (cells(reading), reading.warnings) == (TABLE, [])


def test_documentation_in_a_zip_is_skipped_and_named():
    reading = read(zipped({"README.txt": "c,d\n1,2\n", "t.data": CSV, "t.names": "About a and b"}))
    assert cells(reading) == TABLE
    assert "'README.txt', 't.names'" in warned(reading)["other_files"]


def test_a_zip_that_is_not_one_table_is_refused():
    assert "'train.csv', 'test.csv'" in refusal(read, zipped({"train.csv": CSV, "test.csv": CSV}))
    assert "no file" in refusal(read, zipped({}))
    assert "cut short" in refusal(read, zipped({"t.csv": CSV})[:-30])
    locked = bytearray(zipped({"t.csv": CSV}))
    locked[locked.index(b"PK\x01\x02") + 8] |= 1
    assert "password" in refusal(read, bytes(locked))
    with zipfile.ZipFile(file := BytesIO(), "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("t.csv", CSV)
    assert "Deflate" in refusal(read, file.getvalue())


def test_arff():
    reading = read(ARFF)
    assert cells(reading) == {
        "unit price": [1.5, None, 2.5, 0],
        "grade": ["0", "1", "0", "1"],
        "note": ["NA", 'it\'s 5%, "off"', "a, b}", None],
        "day": ["2024-01-31", None, None, None],
    }
    assert (reading.read_as.format, reading.warnings, reading.table.quoted) == ("arff", [], frozenset())
    assert read(ARFF.replace("\n", "\r\n"), columns="a,b,c,d").table.types["b"] == "category"


@pytest.mark.parametrize("name", ["iris", "missing", "quoted_nominal", "quoted_nominal_spaces", "test4"])
def test_arff_is_read_as_scipy_reads_it(name):
    path = Path(arff.__file__).parent / "tests" / "data" / f"{name}.arff"
    if not path.exists():
        pytest.skip("this SciPy comes without its samples")
    rows, _ = arff.loadarff(path)
    for column, values in cells(read(path.read_bytes())).items():
        right = [each.decode().strip() if isinstance(each, bytes) else each for each in rows[column].tolist()]
        assert values == [None if each != each else each for each in right]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("1.5,0,NA,2024-01-31", "1.5,0", "Line 9"),
        ("1.5,0,NA,2024-01-31", "1,0,a,?,b,c", "Line 9"),
        ("{1 1}", "{4 1}", "indices below 4"),
        ("{1 1}", "{1 1, x}", "Line 13"),
        ("note string", "note relational", "Line 6"),
        (ARFF[ARFF.index("@DATA") :], "", "no @data"),
    ],
)
def test_arff_refusals(old, new, cause):
    assert cause in refusal(read, ARFF.replace(old, new))


@pytest.mark.parametrize(
    ("file", "limit"),
    [
        (zipped({"t.csv": "a\n" + "1\n" * 20_000}), "max_unpacked_bytes"),
        (f"@relation r\n@attribute a {{{'x' * 1_000}}}\n@data\n" + "{}\n" * 30, "max_unpacked_bytes"),
        ("@relation r\n" + "@attribute a real\n" * 50 + "@data\n" + "{}\n" * 50, "max_cells"),
        (json.dumps([{"k" * 1_000: {str(key): 1 for key in range(30)}}]), "max_unpacked_bytes"),
        (json.dumps([{"a": {str(key): {}}} for key in range(50)]), "max_cells"),
    ],
    ids=["zip", "sparse text", "sparse cells", "nested names", "nested cells"],
)
def test_a_small_file_cannot_unpack_beyond_the_limits(file, limit):
    with pytest.raises(OverLimit, match=limit):
        read(file, limits=Limits(max_unpacked_bytes=25_000, max_cells=2_000))


@given(st.lists(st.tuples(st.integers(0, 9), st.sampled_from("xyz"), st.booleans()), min_size=1, max_size=5))
def test_nested_json_has_the_columns_that_pandas_gives_it(values):
    rows = [{"n": n, "user": {"city": city, "plan": {"paid": paid}}} for n, city, paid in values]
    assert cells(read(json.dumps(rows))) == pd.json_normalize(rows).to_dict("list")


ROWS = [{"a": 1, "b": "x"}, {"a": 2, "b": "y"}]


@pytest.mark.parametrize(
    ("document", "right"),
    [
        ([{"u": {"a": 1}}, {"u": None}, {}], {"u.a": [1, None, None]}),
        ([{"u": {"a": 1}}, {"u": "guest"}], {"u": [None, "guest"], "u.a": [1, None]}),
        ({"ok": True, "result": {"fields": [{"id": "a"}], "records": ROWS}}, TABLE),
        ({"schema": {"fields": [{"name": "a"}]}, "data": ROWS}, TABLE),
        ({"latitude": 52, "hourly": TABLE}, TABLE),
        ({"p": ROWS[0], "q": ROWS[1]}, {"c1": ["p", "q"]} | TABLE),
        ({"a": {"p": 1, "q": 2}, "b": {"p": "x", "q": "y"}}, {"c1": ["p", "q"]} | TABLE),
        ({"n": 1, "user": {"city": "Oslo"}}, {"n": [1], "user.city": ["Oslo"]}),
    ],
)
def test_nested_json(document, right):
    assert cells(read(json.dumps(document))) == right


def test_json_that_reads_two_ways_is_refused():
    assert "rows or its columns" in refusal(read, '{"a": {"p": 1, "q": 2}, "b": {"p": 3, "q": 4}}')
    assert "'train', 'test'" in refusal(read, json.dumps({"train": ROWS, "test": ROWS}))


def test_lists_of_objects_stay_json_text():
    reading = read('[{"n": 1, "lines": [{"sku": 7}]}, {"n": 2, "lines": []}]')
    assert cells(reading)["lines"] == ['[{"sku":7}]', "[]"]
    assert "'lines'" in warned(reading)["nested_values"]


def test_nan_in_a_json_file_is_missing():
    rows = [{"x": float("nan"), "s": 'a "NaN'}, {"x": 1.5, "s": "NaN"}]
    for file in (json.dumps(rows), "\n".join(map(json.dumps, rows))):
        assert (cells(read(file)), read(file).warnings) == ({"x": [None, 1.5], "s": ['a "NaN', "NaN"]}, [])
    reading = read('[{"x": -Infinity, "n": 1}, {"x": 2, "n": 2}]')
    assert cells(reading)["x"] == [None, 2]
    assert "1 Infinity" in warned(reading)["unreadable_values"]


def test_the_strings_of_a_typed_file_are_values():
    frame = pl.DataFrame({"surname": ["Berg", "Null", "N/A", None], "n": ["1", "NA", "3", "4"]})
    for file in (saved(frame.write_parquet), frame.write_json()):
        for options in ({}, {"types": "surname:text"}):
            assert cells(read(file, **options)) == {"surname": ["Berg", "Null", "N/A", None], "n": [1, None, 3, 4]}
    assert cells(read(frame.write_csv()))["surname"] == ["Berg", None, None, None]
    assert cells(table_of(kind=["a", "?"]))["kind"] == ["a", None]


def test_int96_reaches_the_year_9999():
    at = cells(read((SAMPLES / "int96.parquet").read_bytes()))["at"]
    assert at == ["9999-12-31T23:59:59", "0001-01-01T00:00:00", None, "2024-03-05T08:00:00.123456"]


def test_parquet_zones_of_half_an_hour_and_uuids():
    columns = cells(read((SAMPLES / "zones_and_uuids.parquet").read_bytes()))
    assert {name: values[0] for name, values in columns.items()} == {
        "india": "2024-03-05T08:30:00+05:30",
        "newfoundland": "2024-03-04T23:30:00-03:30",
        "utc": "2024-03-05T03:00:00Z",
        "took": 90,
        "id": "3f2a9c1e-77b0-4c1d-9e55-0a1b2c3d4e5f",
        "n": 1,
    }


def test_parquet_structs_and_the_index_of_pandas():
    frame = pl.DataFrame(
        {"user": [{"city": "Oslo", "plan": {"paid": True}}, None], "n": 1, "__index_level_0__": [7, 3]}
    )
    reading = read(saved(frame.write_parquet))
    assert cells(reading) == {"user.city": ["Oslo", None], "user.plan.paid": [True, None], "n": [1, 1]}
    assert not reading.warnings
    labelled = saved(frame.with_columns(__index_level_0__=pl.Series(["a", "b"])).write_parquet)
    assert "reset_index" in warned(read(labelled))["index_left_out"]


@pytest.mark.parametrize(
    ("file", "name"),
    [
        (b"$FL2@(#) SPSS DATA FILE" + bytes(200), "SPSS"),
        (b"0" * 40 + b"ASCII SPSS PORT FILE" + b" " * 20, "SPSS"),
        *((saved(lambda file, v=v: pd.DataFrame(TABLE).to_stata(file, version=v)), "Stata") for v in (114, 118)),
        (bytes(12) + b"\xc2\xea\x81\x60\xb3\x14\x11\xcf" + bytes(200), "SAS"),
        (b"HEADER RECORD*******LIBRARY HEADER RECORD!!!!!!!", "SAS"),
        (gzip.compress(b"RDX3\nX\n"), "R data"),
    ],
    ids=["sav", "por", "dta 114", "dta 118", "sas7bdat", "xpt", "RData"],
)
def test_the_files_of_statistics_programs_are_refused_by_name(file, name):
    assert name in refusal(read, file)
