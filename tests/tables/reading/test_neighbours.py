"""A table beside other tables, details and titles that are just as wide. All values are made up."""

import pytest

from tests.tables.helpers import cells, read, warned

SCORES = "".join(f"n{letter},{at * 7 % 11 + 1},{at * 5 % 13 + 20}\n" for at, letter in enumerate("abcdefgh"))
PAYMENTS = "".join(f"2025-03-{at + 13},Shop {at},-{at + 1}.5\n" for at in range(8))
READINGS = "".join(f"{at + 400},0.{at + 11}\n" for at in range(8))


def found(file, **options):
    table = read(file, **options).table
    return ",".join(table.types), table.frame.height


@pytest.mark.parametrize(
    "other",
    [
        "region,total,share\nN,4,0.5\nS,4,0.5\n",
        "Teams\nteam,won,lost\nred,4,1\n",
        "k,u,v\nred,4,1\n",
        "when,who,n\n2025-03-13,Ann,1\n",
        "班级,人数,平均分\n一班,4,80.5\n",
    ],
)
def test_another_table_of_the_same_width_is_left_out(other):
    below = f"k,x,y\n{SCORES}Source: me\n\n{other}"
    assert found(below) == ("k,x,y", 8)
    assert any("line 12 " in notice.detail for notice in read(below).warnings)
    assert found(below, keep_all_rows=True) == ("k,x,y", 9 + other.count("\n"))
    assert found(f"{other}\nname,age,y\n{SCORES}") == ("name,age,y", 8)


def test_another_table_after_a_long_one():
    assert found("k,x,y\n" + SCORES * 130 + "\nregion,total,share\nN,4,0.5\n") == ("k,x,y", 1_040)


def test_header_line_chooses_among_tables():
    file = f"region,total,share\nN,4,0.5\n\nname,age,y\n{SCORES}"
    assert found(file, header_line=1) == ("region,total,share", 1)


def test_a_row_that_may_start_another_table_is_kept_with_a_warning():
    reading = read(f"k,x,y\n{SCORES}\nZoe,away,late\nYan,4,1\n")
    assert cells(reading)["k"][-2:] == ["Zoe", "Yan"]
    assert "last_line=10" in warned(reading)["header_guessed"]


def test_the_same_header_again_continues_the_table():
    assert found(f"k,x,y\nZoe,absent,\n{SCORES}\nk,x,y\n{SCORES}") == ("k,x,y", 17)


@pytest.mark.parametrize(
    ("details", "body"),
    [
        ("Account,12345678\n", PAYMENTS),
        ("Name,Ann Lee\nSort code,12-34-56\n", PAYMENTS),
        ("Account holder,Ann Lee,\nAccount number,12345678,\nCurrency,EUR,\n", PAYMENTS),
        ("户名,张三,账号,62170012345\n", PAYMENTS.replace("\n", ",4\n")),
        ("Operator,Lee\nMode,Fast\n", READINGS),
        ("Title,Price index\nUnit,%\nNext release,14 February 2024\nImportant notes,\n", READINGS),
    ],
)
def test_details_are_not_the_header_of_a_table_without_one(details, body):
    reading = read(details + body)
    assert (reading.read_as.header, reading.table.frame.height) == (False, 8)


@pytest.mark.parametrize("names", ["Class,Pupils", "Source,Target", "Account,Balance"])
def test_names_that_could_label_details_are_a_header(names):
    assert found(f"{names}\n{READINGS}") == (names, 8)


@pytest.mark.parametrize(
    "title", ["Acme Ltd, Oslo, Norway", "成绩单,成绩单,成绩单", "Survey,Spring,North", "Sales report,Q1 2024,North"]
)
def test_a_title_as_wide_as_the_table_is_not_its_header(title):
    assert found(f"{title}\nk,x,y\n{SCORES}") == ("k,x,y", 8)


def test_a_row_of_words_that_may_be_the_header_is_kept_with_a_warning():
    reading = read(f"dose,effect\ncontrol,none seen\n{READINGS}")
    assert (list(reading.table.types), reading.table.frame.height) == (["dose", "effect"], 9)
    assert "header_line=2" in warned(reading)["header_guessed"]
