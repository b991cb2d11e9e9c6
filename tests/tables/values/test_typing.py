"""What type a column gets, what its values become, and what is said about it."""

from datetime import date, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.tables.values.cells import clean_cells
from app.tables.values.convert import clean_text, convert
from tests.tables.helpers import cells, read, refusal, warned


def column(*values, name="x", **options):
    return read(
        f"{name}\tn\n" + "".join(f"{value}\t{row}\n" for row, value in enumerate(values)), header=True, **options
    )


@pytest.mark.parametrize(
    ("written", "kind", "right"),
    [
        (["1", "2.0", " 3 ", "1e2"], "number", [1, 2, 3, 100]),
        (["1.5", "NA", "?", "null", "-", "无", ""], "number", [1.5, *[None] * 6]),
        (["1,234.5", "12", "1,000,000", "1,23,456"], "number", [1234.5, 12, 1e6, 123456]),
        (["1.234,5", "1\xa0234,5", "2.000"], "number", [1234.5, 1234.5, 2000]),
        (["１２．５", "−3", "+4", ".5"], "number", [12.5, -3, 4, 0.5]),
        (["1.2万", "8000", "3亿"], "number", [12_000, 8_000, 3e8]),
        (["192.168.100.200", "192.168.100.201"], "category", ["192.168.100.200", "192.168.100.201"]),
        (["TRUE", "false", "NA"], "boolean", [True, False, None]),
        (["yes", "no"], "category", ["yes", "no"]),
        (["007", "12", "NA"], "category", ["007", "12", None]),
        (["110101199003074518", "12"], "category", ["110101199003074518", "12"]),
        (["US", "NA", "FR"], "category", ["US", "NA", "FR"]),
        (["YES", "NA", "NO"], "category", ["YES", None, "NO"]),
        (["None", "Some", "Marked", "?"], "category", ["None", "Some", "Marked", None]),
        (["+", "-", "+"], "category", ["+", "-", "+"]),
        (["Na", "Cl", "N/A"], "category", ["Na", "Cl", None]),
        (["Zoe\u0308", "Zoë\u3000", "a\xa0b"], "category", ["Zoë", "Zoë", "a b"]),
        (["1.2.10", "1.3.11"], "category", ["1.2.10", "1.3.11"]),
        (["2024年3月5日", "2024/3/6", "2024.03.07"], "datetime", ["2024-03-05", "2024-03-06", "2024-03-07"]),
        (["5 Mar 2024", "March 6th, 2024", "07-MAR-2024"], "datetime", ["2024-03-05", "2024-03-06", "2024-03-07"]),
        (["01/02/2024", "13/02/2024", "2024-02-14"], "datetime", ["2024-02-01", "2024-02-13", "2024-02-14"]),
        (["1/2/2024 1:05 PM", "1/13/2024"], "datetime", ["2024-01-02T13:05:00", "2024-01-13T00:00:00"]),
        (["2024-03-05 08:30", "2024-03-05T08:30:15"], "datetime", ["2024-03-05T08:30:00", "2024-03-05T08:30:15"]),
        (
            ["2024-03-05T08:30:00+08:00", "2024-03-05T01:00:00.5Z"],
            "datetime",
            ["2024-03-05T08:30:00+08:00", "2024-03-05T09:00:00.500+08:00"],
        ),
        (
            ["2024年3月5日 下午3点20分", "2024年3月5日8时05分09秒"],
            "datetime",
            ["2024-03-05T15:20:00", "2024-03-05T08:05:09"],
        ),
    ],
)
def test_read_without_a_warning(written, kind, right):
    reading = column(*written)
    assert (reading.table.types["x"], cells(reading)["x"], reading.warnings) == (kind, right, [])


@pytest.mark.parametrize(
    ("written", "right", "code", "words"),
    [
        (["1", "2", "about 3", "4", "5"], [1, 2, None, 4, 5], "unreadable_values", "'about 3' in row 2"),
        (["kg", "1", "2", "3", "4"], [None, 1, 2, 3, 4], "unreadable_values", "'kg' in row 0"),
        (["1", "inf", "3", "4", "5"], [1, None, 3, 4, 5], "unreadable_values", "'inf' in row 1"),
        (["1", "#DIV/0!"], [1, None], "unreadable_values", "'#DIV/0!' in row 1"),
        (["1", "2", "many"], ["1", "2", "many"], "mixed_values", "'many' in row 2"),
        ([*"12345", *["unseen"] * 9], [*"12345", *["unseen"] * 9], "mixed_values", "'unseen' in row 5"),
        (["$1", "€2"], ["$1", "€2"], "mixed_values", "'€'"),
        (["1,234", "12"], [1234, 12], "ambiguous_numbers", "decimal=,"),
        (["$1,200.50", "-$3"], [1200.5, -3], "numbers_with_units", "'$'"),
        (["12.3%", "7%"], [0.123, 0.07], "numbers_with_units", "0.12"),
        (["12 kg", "7 kg"], ["12 kg", "7 kg"], "numbers_with_units", "'kg'"),
        (["(12)", "3-", "4"], [-12, -3, 4], "accounting_negatives", "negative"),
        (["01/02/2024", "03/04/2024"], ["01/02/2024", "03/04/2024"], "ambiguous_dates", "day_first"),
        (["13/01/2024", "01/13/2024"], ["13/01/2024", "01/13/2024"], "ambiguous_dates", "one order"),
        (["24/03/05", "24/03/06"], ["2005-03-24", "2006-03-24"], "two_digit_years", "four digits"),
        (["Rome", "ROME", "Rome"], ["Rome", "ROME", "Rome"], "similar_categories", "'ROME' in row 1"),
        (["a", "b", "c", "Sum"], ["a", "b", "c", "Sum"], "totals_row", "'Sum' in row 3"),
    ],
)
def test_read_with_a_warning(written, right, code, words):
    reading = column(*written)
    assert cells(reading)["x"] == right
    assert words in warned(reading)[code]


def test_a_totals_row_without_a_label():
    assert "sums" in warned(read("k,x\na,1\nb,2\nc,3\nd,5\ne,11\n"))["totals_row"]


def test_a_row_of_nothing_but_gaps_is_kept_and_named():
    reading = read("k,x\n-,-\na,1\n")
    assert cells(reading) == {"k": [None, "a"], "x": [None, 1]}
    assert "row 0" in warned(reading)["rows_of_gaps"]


def test_one_odd_cell_far_down_is_found():
    numbers = [str(number) for number in range(30_000)]
    assert "'oops' in row 30000" in warned(column(*numbers, "oops"))["unreadable_values"]
    assert cells(column(*numbers, "007"))["x"][-1] == "007"
    assert cells(column(*[" a"] * 30_000, "", "b "))["x"][-3:] == ["a", None, "b"]


def test_options_settle_what_is_ambiguous():
    for day_first, right in ((True, "2024-02-01"), (False, "2024-01-02")):
        reading = column("01/02/2024", day_first=day_first)
        assert (cells(reading)["x"], reading.table.day_first) == ([right], {"x": day_first})
    assert cells(column("1,234", decimal=","))["x"] == [1.234]
    assert not column("1,234", decimal=".").warnings
    assert "decimal=," in warned(read("a;b\nx;1.234\ny;2.500\n"))["ambiguous_numbers"]


def test_declared_types():
    assert cells(column("10115", "1.50", "NA", types="x:category"))["x"] == ["10115", "1.50", None]
    assert cells(column("007", "12", types="x:number"))["x"] == [7, 12]
    assert cells(column("12 kg", "7.5kg", types="x:number"))["x"] == [12, 7.5]
    assert cells(column("20240305", types="x:datetime"))["x"] == ["2024-03-05"]
    assert cells(column("a; b; a", "", types="x:items"))["x"] == [["a", "b"], None]
    assert column("1", name="a:b, c", types="a:b, c:text,n:category").table.types == {"a:b, c": "text", "n": "category"}
    assert "'1.2k'" in refusal(column, "1.2k", "3k", "800", types="x:number")
    assert "'x' has 'two' in row 1" in refusal(column, "1", "two", types="x:number")


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("text", ["The food was cold", "Arrived late again", "Would order once more", "Lovely crisp chips"]),
        ("text", ["love it", "not good", "too slow", "great value", "very tasty"]),
        ("text", ["央行宣布降准", "国足一比零小胜", "新款手机今日发布", "股市午后大涨", "暴雨袭击南方"]),
        ("text", ["很好吃", "送得太慢了", "味道不错", "分量少"]),
        ("text", ["I really love this little shop", "It was not what I ordered"] * 20),
        ("category", ["Bank transfer (automatic)", "Credit card (automatic)", "Mailed check"] * 5),
        ("category", ["Strongly agree", "Neither agree nor disagree", "Not at all"] * 5),
        ("category", ["非常不满意", "不满意", "很满意"] * 5),
        ("category", ["北京市", "内蒙古自治区", "上海市", "广东省"]),
        ("category", ["Smith, Mr. John Henry", "Lee, Mrs. Ann (Ann Marie Fox)", "Roe, Miss. Di"]),
        ("category", ["3f2a9c1e-77b0-4c1d-9e55-0a1b2c3d4e5f", "ann.lee@example.com", "https://example.com/a/b/c"]),
    ],
)
def test_prose_is_text_and_labels_are_categories(kind, values):
    assert column(*values).table.types["x"] == kind


@given(
    st.lists(st.floats(-1e12, 1e12).map(lambda x: round(x, 2)), min_size=1, max_size=9),
    st.sampled_from([",.", ".,", " ,"]),
)
def test_grouped_numbers_keep_their_value(numbers, marks):
    written = [f"{number:,.2f}".translate(str.maketrans(",.", marks)) for number in numbers]
    assert cells(column(*written))["x"] == numbers


@given(
    st.lists(st.dates(date(1900, 1, 1), date(2100, 1, 1)), min_size=1, max_size=5),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%A, %B %d, %Y", "%Y年%m月%d日"]),
)
def test_dates_are_right_or_left_as_written(days, spelling):
    written = [day.strftime(spelling) for day in days]
    reading = column(*written)
    assert cells(reading)["x"] == (written if "ambiguous_dates" in warned(reading) else list(map(str, days)))


@given(st.text(st.characters(codec="utf-8", max_codepoint=0x3100) | st.sampled_from(" \xa0\u3000\u0301e")))
def test_one_value_is_cleaned_as_a_column_is(text):
    assert clean_cells(pl.Series([text] * 1_000))[0] == (clean_text(text) or None)


@pytest.mark.parametrize(
    ("values", "to", "right"),
    [
        ([4.0, 2.5, None, float("nan")], "category", ["4", "2.5", None, None]),
        ([True, False], "text", ["true", "false"]),
        ([" NA ", ""], "category", ["NA", None]),
        (["3.5", "NA", " "], "number", [3.5, None, None]),
        ([str(2**62 + 1), "NA"], "number", [2**62 + 1, None]),
        ([1, 0], "boolean", [True, False]),
        ([None, None], "datetime", [None, None]),
        ([], "number", []),
        ([], "items", []),
        ([datetime(2024, 1, 2, 3)], "category", ["2024-01-02T03:00:00"]),
        ([[1, 2, 1], [], None], "items", [["1", "2"], [], None]),
    ],
)
def test_convert(values, to, right):
    result = convert(pl.Series("^x$", values), to)
    assert (result.name, result.to_list()) == ("^x$", right)


@pytest.mark.parametrize(
    ("values", "to", "words"),
    [
        (["1", "12abc"], "number", "'12abc' in row 1"),
        (["10²"], "number", "'10²'"),
        ([1.0, float("inf")], "number", "inf in row 1"),
        ([True], "number", "'true'"),
        (["maybe"], "boolean", "'maybe'"),
        (["2024-02-30"], "datetime", "'2024-02-30'"),
        (["2024-02-03 25:00"], "datetime", "25:00"),
        (["01/02/2024"], "datetime", "day_first"),
        ([["a"]], "category", "single value"),
    ],
)
def test_convert_names_what_does_not_fit(values, to, words):
    detail = refusal(convert, pl.Series("size", values), to)
    assert "'size'" in detail
    assert words in detail
