"""Typing keeps what a cell says, and wastes no column. Each rule is tested from both sides."""

from datetime import date, time
from itertools import product

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.tables.profile import profile
from app.tables.selection import select_rows
from app.tables.values.convert import convert, converted
from app.tables.values.infer import ColumnTyper
from app.tables.values.numbers import DecimalMark
from app.tables.values.plain import plain_columns
from app.tables.values.times_of_day import hours_of
from tests.tables.helpers import cells, read, refusal, warned
from tests.tables.values.test_typing import column


@pytest.mark.parametrize(
    ("written", "kind"),
    [
        (["008.45", "250.00", "250.0", "401.9"], "category"),
        (["008,45", "250,00", "401,9"], "category"),
        (["2010-11", "2011-12"], "category"),
        ([f"2023-{week:02}" for week in range(1, 14)], "category"),
        (["4711-01", "4711-02"], "category"),
        (["08:15:00", "9:05", "23:59:59.5", "24:00"], "time"),
        (["8:15 AM", "12:00 p.m.", "下午3点20分"], "time"),
        (["18.00.00", "19.00.00"], "time"),
        (["3:2", "1:0"], "category"),
        (["12:30", "19:10", "21:00", "22:15", "45:10"], "category"),
        (["8:00-9:00", "9:00-10:00"], "category"),
    ],
)
def test_cells_stay_as_written(written, kind):
    reading = column(*written)
    assert (reading.table.types["x"], cells(reading)["x"]) == (kind, written)


@pytest.mark.parametrize(
    ("written", "right"),
    [
        (["1.5", "1.50", "0.99", "0", "10.05"], [1.5, 1.5, 0.99, 0, 10.05]),
        (["05.3", "-02.1", "11.0"], [5.3, -2.1, 11]),
        (["2023.1", "2023.10", "2023.50"], [2023.1, 2023.1, 2023.5]),
        (["2023.1", "2023.2", "2023.3", "2023.4"], [2023.1, 2023.2, 2023.3, 2023.4]),
        (["2023.1", "2023.10", "NA"], ["2023-01-01", "2023-10-01", None]),
        (["2023.01", "2023.02", "2023.03"], ["2023-01-01", "2023-02-01", "2023-03-01"]),
        *(
            ([first, second], ["1949-01-01", "1950-12-01"])
            for first, second in [
                ("1949-01", "1950-12"),
                ("1949/1", "1950/12"),
                ("01/1949", "12/1950"),
                ("Jan 1949", "December 1950"),
                ("1949 Jan", "1950 Dec"),
                ("1949M01", "1950M12"),
                ("1949年1月", "1950年12月份"),
            ]
        ),
    ],
)
def test_numbers_and_months(written, right):
    reading = column(*written)
    assert (cells(reading)["x"], reading.warnings) == (right, [])


def test_a_month_that_may_have_lost_its_zero_is_refused_as_a_date():
    assert convert(pl.Series([2023.2, 2023.11]), "datetime").to_list() == [date(2023, 2, 1), date(2023, 11, 1)]
    numbers = pl.Series([2023.2, None, 2023.1])
    assert "2023.1 in row 2 (counting from 0), which could be January or" in refusal(convert, numbers, "datetime")
    assert converted("x", numbers, "datetime", misfits_missing=True).values.to_list() == [date(2023, 2, 1), None, None]


@pytest.mark.parametrize(
    ("name", "written", "years"),
    [
        ("date_of_birth", ["31/12/65", "25/03/01"], [1965, 2001]),
        ("DOB", ["31-Dec-65 08:00", "31-Dec-2065 08:00"], [1965, 2065]),
        ("出生日期", ["65年12月31日"], [1965]),
        ("hired", ["31/12/65", "15/06/70", "25/03/01"], [1965, 1970, 2001]),
        ("matures", ["31/12/55", "15/06/19"], [2055, 2019]),
    ],
)
def test_the_century_of_two_digit_years(name, written, years):
    for options in ({}, {"types": f"{name}:datetime"}):
        assert column(*written, name=name, **options).table.values(name).dt.year().to_list() == years


@given(st.lists(st.times(), min_size=1, max_size=4), st.sampled_from([1, 501]))
def test_times_become_hours_in_short_and_long_columns(times, copies):
    right = [each.hour + each.minute / 60 + each.second / 3_600 + each.microsecond / 3_600e6 for each in times]
    hours = hours_of(pl.Series([each.isoformat() for each in times] * copies + ["8:30 pm", None]))
    assert hours.to_list() == pytest.approx([*right * copies, 20.5, None], abs=1e-12)


def test_times_are_ordered_by_the_clock():
    table = column("10:00", "1:30 PM", "9:15", "").table
    assert select_rows(table.frame, "x", [])["x"].to_list() == ["9:15", "10:00", "1:30 PM", None]
    assert (profile(table)[0].min, profile(table)[0].max) == ("9:15", "1:30 PM")
    assert convert(pl.Series([time(8, 15)]), "time").to_list() == ["08:15:00"]
    assert "'noon' in row 1" in refusal(column, "9:15", "noon", types="x:time")


def every(*parts, separator=" "):
    return [separator.join(words) for words in product(*(part.split("|") for part in parts))]


COURSES = every("Advanced|Practical|Basic|Modern", "Guitar|Python|Excel|Drawing|Finance")
PEOPLE = every("Aino|Eero|Sanna|Ilkka|Tuuli", "Virtanen|Korhonen|Nieminen|Laine")


@pytest.mark.parametrize(
    ("kind", "name", "values"),
    [
        ("text", "title", COURSES),
        ("text", "course_name", COURSES),
        ("text", "c1", COURSES),
        ("text", "x", every("Red|Blue|Green", "Cotton|Wool|Silk", "Shirt|Scarf|Sock")),
        ("text", "name", every("Shirt|Scarf|Sock|Hat", "in", "Red|Blue|Green")),
        ("text", "x", every("高等|基础|应用|现代", "数学|物理|英语|化学", separator="")),
        ("category", "title", COURSES * 10),
        ("category", "title", [f"{chr(65 + n)}ab {chr(65 + n)}cd" for n in range(20)]),
        ("category", "x", PEOPLE),
        ("category", "book_author", every("Aino|Eero|Sanna", "Ilmari|Helmi", "Virtanen|Korhonen|Laine")),
        ("category", "x", every("Mary|John|Ann", "Lou|Ray", "Fox|Lee|Roe")),
        ("category", "x", every("North|South|Lake|Port", "Reading|Haven|Spring Field|Ealing")),
        ("category", "x", every("王|李|张|刘", "小明|建国|秀英|志强", separator="")),
        ("category", "x", every("东城|西山|南湖|北港", "新区|一村|老街", separator="")),
    ],
)
def test_phrases_are_text_and_names_are_not(kind, name, values):
    assert column(*values, name=name).table.types[name] == kind


NUMBERS = [str(number) for number in range(100, 300)]


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("ticket", [*NUMBERS[:20], "A/5 21171", "PC 17599", "STON/O2. 3101282", "C.A. 24579", "LINE"]),
        ("invoice", [*NUMBERS, "C536379", "C536383", "85123A"]),
        ("plot_id", [*NUMBERS, "15A"]),
        ("class", ["3rd", "1st", "3rd", "2nd", "3rd"]),
        ("address", [f"{number}{end}" for number in NUMBERS[:30] for end in ["-Elm"]] + ["100-ELM"]),
    ],
)
def test_codes_and_ordinals_draw_no_warning(name, written):
    reading = column(*written, name=name)
    assert (cells(reading)[name], reading.warnings) == (written, [])


@pytest.mark.parametrize("odd", [["O5"], ["12K", "5M", "3K"], ["<5", "<10", ">300"], ["5 kg", "7 kg", "9 kg"]])
def test_odd_cells_among_numbers_still_do(odd):
    assert "unreadable_values" in warned(column(*NUMBERS, *odd))


CHOICES = ["1,2", "1,3", "2", "2,4", "-3"] * 2


def beside(other, written, **options):
    return read("x\tother\n" + "".join(f"{cell}\t{other}\n" for cell in written), header=True, **options)


@pytest.mark.parametrize("other", ["a", "0.25", "1,234"])
@pytest.mark.parametrize(
    "written",
    [CHOICES, ["1", "2", "1，2"] * 3, ["3,1", "2", "1,2"] * 30 + ["2,1,3"], ["1,12", "(跳过)", "3,4", "7"] * 2],
)
def test_multiple_choices_stay_as_written(written, other):
    reading = beside(other, written)
    assert cells(reading)["x"] == written
    assert "keep the digits" in warned(reading)["mixed_values"]
    assert cells(reading)["other"][0] == {"a": "a", "0.25": 0.25, "1,234": 1234}[other]


@pytest.mark.parametrize(
    ("other", "written", "options"),
    [
        ("0,25", CHOICES, {}),
        ("a", CHOICES, {"decimal": ","}),
        ("a", CHOICES, {"types": "x:number"}),
        ("a", ["1,2", "2,4"], {}),
        ("a", ["1", "1,5", "2", "2,5", "4,5"] * 2, {}),
        *(("a", [*CHOICES, odd], {}) for odd in ["2,0", "3,3", "4,1", "0,5", "1,25", "-1,2", "250"]),
    ],
)
def test_decimal_commas_are_no_choices(other, written, options):
    assert cells(beside(other, written, **options))["x"] == [float(cell.replace(",", ".")) for cell in written]


def test_a_column_with_the_other_decimal_mark_draws_a_warning():
    reading = beside("0.25", ["2,1", "3,75"])
    assert cells(reading)["x"] == [2.1, 3.75]
    assert "'x' was read with ','" in warned(reading)["decimal_mark"]


@pytest.mark.parametrize(
    ("name", "written", "warnings"),
    [
        ("x", ["24E101", "23E205"], ["mixed_values"]),
        ("x", [*NUMBERS, "2310009E13"], ["mixed_values"]),
        ("x", ["1E05", "2E11"], ["mixed_values"]),
        ("货号", ["24E101", "23E999"], []),
        ("room_no", ["3E1", "4E2", "101"], []),
    ],
)
def test_codes_with_an_e_stay_as_written(name, written, warnings):
    reading = column(*written, name=name)
    assert (cells(reading)[name], list(warned(reading))) == (written, warnings)


@pytest.mark.parametrize("written", [["1E5", "25e3", "1e300"], ["12E3", "1.5E3"], ["10E3", "10E-3"], ["1E+05", "7"]])
def test_exponents_are_numbers(written):
    reading = column(*written)
    assert (cells(reading)["x"], reading.warnings) == (list(map(float, written)), [])


@pytest.mark.parametrize(
    ("others", "right"),
    [
        *(
            (others, "-")
            for others in [["1+", "2+"], ["阳性"], ["弱阳性", "未查"], ["trace", "3＋"], ["Positive"], ["++++"]]
        ),
        *(
            (others, None)
            for others in [["阳性", "阴性"], ["neg", "1+"], ["1-2", "3+"], ["65+"], ["沈阳", "大连"], ["A+"]]
        ),
    ],
)
def test_a_dash_among_positive_results_is_the_negative_one(others, right):
    for options in ({}, {"types": "x:category"}):
        assert cells(column("-", "NA", *others, **options))["x"] == [right, None, *others]


@pytest.mark.parametrize("separator", "┋;；|｜,，、")
def test_items_are_split_at_each_separator(separator):
    assert convert(pl.Series([f"牛奶{separator}面包", "可乐"]), "items").to_list() == [["牛奶", "面包"], ["可乐"]]


def test_an_item_may_hold_a_weaker_separator():
    assert convert(pl.Series(["a;b┋c、d", "c、d"]), "items").to_list() == [["a;b", "c、d"], ["c、d"]]


def table(**columns):
    return pl.DataFrame(columns, strict=False).write_csv()


READINGS = [round(-4 + 0.7 * step, 1) for step in range(40)]
COUNTS = [700 + 31 * step for step in range(40)]
EXPENSES = [-3.5 - step for step in range(40)]


@pytest.mark.parametrize(
    ("columns", "n_missing"),
    [
        ({"a": [-9999, -9999, *READINGS]}, [2]),
        ({"a": [-99.9, -99.9, *READINGS]}, [2]),
        ({"a": [-9, -9, *[1, 2, 3, 4, 5] * 8]}, [2]),
        ({"a": [-99, -99, *[0, 5000] * 20]}, [2]),
        ({"a": [-9999, -9999, -99, -99, *READINGS]}, [4]),
        ({"a": [-200, -200, *READINGS], "b": [-200, -200, *COUNTS], "c": [-200, 1, *COUNTS]}, [2, 2, 1]),
        ({"a": [-99, -99, *COUNTS], "profit": [-99, -400, *COUNTS]}, [2, 0]),
        ({"once": [-9999, *READINGS]}, [0]),
        ({"cold": [-9, -9, *READINGS]}, [0]),
        ({"spread": [-999, -999, -450, *range(0, 9000, 200)]}, [0]),
        ({"rent": [-1200, -1200, *EXPENSES]}, [0]),
        ({"rent": [-1200, -1200, *EXPENSES], "net": [-1200, -1200, *EXPENSES]}, [0, 0]),
        ({"a": [-1, 1] * 20, "b": [-1, -1, 1, 1] * 10}, [0, 0]),
        ({"floor": [-23.03, -23.03, *READINGS], "other": [-23.03, -23.03, *COUNTS]}, [0, 0]),
        ({"high": [9999, 9999, *READINGS]}, [0]),
    ],
)
def test_missing_codes(columns, n_missing):
    file = table(**columns, row=range(len(next(iter(columns.values())))))
    reading = read(file)
    assert list(reading.table.frame.null_count().row(0)) == [*n_missing, 0]
    assert ("missing_code" in warned(reading)) == any(n_missing)
    assert not any(read(file, missing="none").table.frame.null_count().row(0))


def test_the_warning_counts_the_codes_and_names_their_columns():
    detail = warned(read(table(a=[-200, -200, *READINGS], b=[-200, -200, *COUNTS], c=[1, 2, *COUNTS])))["missing_code"]
    assert "-200 as a missing value in 4 cells of 'a', 'b'." in detail


def test_named_codes_replace_the_inferred_ones():
    file = "n;kind;day\n-1,0;x;2024-01-31\n9999;-1;9999-12-31\n-99;y;tbd\n-99;tbd;2024-02-01\n2,5;x;2024-02-02\n"
    reading = read(file, missing="-1, 9999,9999-12-31,tbd")
    assert cells(reading) == {
        "n": [None, None, -99, -99, 2.5],
        "kind": ["x", None, "y", None, "x"],
        "day": ["2024-01-31", None, None, "2024-02-01", "2024-02-02"],
    }
    assert "missing_code" not in warned(reading)


CELLS = [
    "1",
    "-2",
    "0",
    "2.5",
    "3.0",
    "1e2",
    "24E1",
    "007",
    "00.5",
    "NA",
    "",
    "nan",
    "inf",
    "x",
    "2023.10",
    "9" * 17,
    " 4",
]


@given(st.lists(st.lists(st.sampled_from(CELLS), min_size=3, max_size=3), min_size=1, max_size=4))
def test_columns_parsed_together_are_as_each_is_typed_alone(columns):
    series = {
        str(index): pl.Series([cell or None for cell in each], dtype=pl.String) for index, each in enumerate(columns)
    }
    for name, values in plain_columns(series, DecimalMark()).items():
        alone = ColumnTyper(name, DecimalMark(), None)
        right = alone.inferred(series[name]).values
        assert (values.to_list(), values.dtype, alone.notices) == (right.to_list(), right.dtype, [])
