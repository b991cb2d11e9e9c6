"""Rows at either end of a table that only look like a header, a total or a footer. All values are made up."""

import pytest

from tests.tables.helpers import cells, read, warned

BODY = "".join(f"n{letter},{at * 7 % 11 + 1},{at * 5 % 13 + 20}\n" for at, letter in enumerate("abcdefgh"))
NUMBERED = "".join(f"{at + 20},{at % 3},{at * 5 % 13}\n" for at in range(8))
WORDS = "".join(f"Li {letter},Paris,cook\n" for letter in "abcdefgh")


def count_rows(file):
    """Returns the names and the number of rows, which an upload and a prediction must agree on."""
    table = read(file).table
    assert read(file, table.types).table.frame.height == table.frame.height
    return list(table.types), table.frame.height


@pytest.mark.parametrize(
    ("rows", "n_rows"),
    [
        ("张三,缺考,免修\n" + BODY.replace("n", "李"), 9),
        ("张三,北京,教师\n" + WORDS, 9),
        ("Time Warner,late,lost\n" + BODY, 9),
        ("control,ND,BDL\n" + NUMBERED, 9),
        (BODY + "\nZoe,absent,\nYan,4,\n", 10),
        (BODY + "Total,4,\n", 9),
        ("Crest,1,1\nOral,2,2\nColgate Total,3,9\nAim,7,1\nZest,2,1\n", 5),
        ("".join(f"n{at},{20 + at % 2 * 10},{at % 2 * 2 + 1}\n" for at in range(10)) + "Max,25,2\n", 11),
        (BODY + "Alien: Romulus,7,\n", 9),
        (BODY + "Dune: Part Three,TBA,TBA\n", 9),
        (NUMBERED + "85 and over,4,\n", 9),
        (NUMBERED + "Not stated,,\n", 9),
        ("control,low,high\n" + NUMBERED, 9),
        ("".join(f"{at},A{letter},{at % 3}\n" for at, letter in enumerate("KLRZSBCD")) + ",SD,3\n", 9),
        ("".join(f"2025-03-1{at},Shop,{at}\n" for at in range(8)) + "Pending,Cafe,4\n", 9),
        (BODY + "\nnb,away,late\n", 9),
        (("\nAnn,away,late\n" + BODY).replace("\n", "\n\n"), 9),
        (BODY + "Count,5,\n", 9),
        (NUMBERED + "K1,XL,none given\n", 9),
        (BODY.replace(",2", ",Oslo").replace("na,1", "na,") + "\nZoe,,Oslo0\n", 9),
    ],
)
def test_an_odd_row_is_data(rows, n_rows):
    assert count_rows("k,x,y\n" + rows) == (["k", "x", "y"], n_rows)


@pytest.mark.parametrize("first", ["Ann,away,sick,late", "Blank,ND,<LOD,BDL", "张三,缺考,作弊,免修"])
def test_a_first_row_of_words_is_not_joined_into_the_names(first):
    names = ["样品", "甲", "乙", "丙"] if first[0] == "张" else ["k", "x", "y", "z"]
    assert count_rows(f"{','.join(names)}\n{first}\n" + BODY.replace("\n", ",5\n")) == (names, 9)


@pytest.mark.parametrize("rows", [BODY + "Count,8,\n", NUMBERED + "Count,7,\n", BODY + "Mean,6.25,26.1\nSD,3.6,3.9\n"])
def test_statistics_below_the_data_are_left_out(rows):
    reading = read("k,x,y\n" + rows)
    assert reading.table.frame.height == 8
    assert "line 10 " in warned(reading)["totals_row"]


def test_a_title_with_a_colon_gets_its_prediction():
    file = "k,x,y\n" + BODY + "Alien: Romulus,,\n"
    assert read(file, {"k": "category", "x": "number", "y": "number"}).table.frame.height == 9


@pytest.mark.parametrize("details", ["Account,Savings,Currency,EUR", "户名,张三,币种,人民币"])
def test_details_as_wide_as_the_table_are_no_names(details):
    file = f"{details}\nPayee,Amount,Fee,Balance\n" + BODY.replace("\n", ",5\n")
    assert count_rows(file) == (["Payee", "Amount", "Fee", "Balance"], 8)


@pytest.mark.parametrize("second", ["Summary\nregion,sum\nN,4\nS,5\n", "a,b,c,d\nN,4,5,6\n"])
def test_a_second_table_of_another_width_is_left_out(second):
    reading = read(f"k,x,y\n{BODY}\n{second}")
    assert len(cells(reading)["k"]) == 8
    assert "line 11 " in warned(reading)["footer_rows"]


def test_headings_of_sections_draw_a_warning():
    assert "'North'" in warned(read(f"k,x,y\nNorth,,\n{BODY}South,,\n{BODY}"))["rows_of_gaps"]
    assert not read(f"k,x,y\n{BODY}Ann,,\nBo,,\n").warnings


def test_many_titles_with_commas_do_not_decide_the_delimiter():
    assert cells(read("Report, part one\n" * 50 + "a;b\n1;2\n3;4\n")) == {"a": [1, 3], "b": [2, 4]}


@pytest.mark.parametrize("key", ["", "Class", "name"])
def test_words_that_stand_for_values_may_be_names(key):
    file = f"Register\nClass,May,,June,\n{key},present,absent,present,absent\n" + BODY.replace("\n", ",5,6\n")
    assert count_rows(file)[0][1:] == ["May present", "May absent", "June present", "June absent"]
    file = f"Term,2,Year,2024\n\n{key},present,absent,excused\n" + BODY.replace("\n", ",5\n")
    assert count_rows(file) == ([key or "c1", "present", "absent", "excused"], 8)
