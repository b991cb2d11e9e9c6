"""The layout of delimited text: encodings, delimiters, quotes, titles and headers."""

import csv
import gzip
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.errors import LearndError, OverLimit
from app.limits import Limits
from tests.tables.helpers import cells, read, refusal, warned

CLEAN = "姓名,性别,age,score\n张三,男,31,1.5\n李四,女,45,-2.25\n王五,男,27,30\n赵六,女,52,4.75\n"
RIGHT = {
    "姓名": ["张三", "李四", "王五", "赵六"],
    "性别": ["男", "女", "男", "女"],
    "age": [31, 45, 27, 52],
    "score": [1.5, -2.25, 30, 4.75],
}
SAVED = {
    "bom": CLEAN.encode("utf-8-sig"),
    "gbk": CLEAN.encode("gbk"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r", 2),
    "no last line end": CLEAN.rstrip(),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", "   "),
    "chinese commas": CLEAN.replace(",", "，"),
    "space after comma": CLEAN.replace(",", ", "),
    "quotes after spaces": "".join('"' + line.replace(",", '", "') + '"\n' for line in CLEAN.splitlines()),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in rows only": CLEAN.replace("\n", ",\n").replace("score,", "score"),
    "trailing separator in header only": CLEAN.replace("score", "score,"),
    "code fence": f"```csv\n{CLEAN}```\n",
}


@pytest.mark.parametrize("file", SAVED.values(), ids=SAVED)
def test_however_it_was_saved(file):
    reading = read(file)
    assert cells(reading) == RIGHT
    assert list(warned(reading)) == ["encoding_guessed"] * (file is SAVED["gbk"])


@pytest.mark.parametrize(
    ("above", "count"),
    [
        ("成绩表\n", 1),
        ("成绩表,,,\n,,,\n", 2),
        ("Scores, spring term\n\n", 2),
        ('"Report; final"\nExported:,2024-01-05\nRows:,4\n\n', 4),
        ("# made by a script\n# version 2\n", 2),
    ],
)
def test_titles_are_skipped_and_counted(above, count):
    reading = read(above + CLEAN)
    assert cells(reading) == RIGHT
    assert reading.read_as.skipped_rows == count
    assert f"{count} row" in warned(reading)["skipped_rows"]


def test_export_details_as_wide_as_the_table():
    assert cells(read("Source:,shop\nRows:,2\n\nitem,price\npen,2\nink,3\n")) == {
        "item": ["pen", "ink"],
        "price": [2, 3],
    }


@pytest.mark.parametrize("irregular", ["", "\r"])
def test_blank_and_short_rows_are_counted(irregular):
    reading = read(f"a,b,c\n1,2,3\n\n4,5\n , ,\n6,7,{irregular or chr(10)}8\n")
    assert cells(reading) == {"a": [1, 4, 6, 8], "b": [2, 5, 7, None], "c": [3, None, None, None]}
    assert "2 blank rows" in warned(reading)["blank_rows"]
    assert "2 short rows" in warned(reading)["short_rows"]


@pytest.mark.parametrize(
    ("file", "line"),
    [
        ("a,b\n1,2\n\n3,4,5\n", 4),
        ("a,b\n1,2,3\n4,5,6\n", 2),
        ('a,b\n1,"x\ny"\n3,z\n5,6,7\n', 5),
        ("sep=,\na,b\n1,2,3", 3),
    ],
)
def test_a_long_row_is_refused_by_line(file, line):
    assert f"Line {line} " in refusal(read, file)


@pytest.mark.parametrize(
    ("file", "right"),
    [
        ("1,2\n3,4\n", {"c1": [1, 3], "c2": [2, 4]}),
        ("1,,,\n2,3,4,5\n6,7,8,9\n", {"c1": [1, 2, 6], "c2": [None, 3, 7], "c3": [None, 4, 8], "c4": [None, 5, 9]}),
        ("1,2\n3,4,5\n6,7,8\n", {"c1": [1, 3, 6], "c2": [2, 4, 7], "c3": [None, 5, 8]}),
        ("?,x\n2,y\n3,x\n", {"c1": [None, 2, 3], "c2": ["x", "y", "x"]}),
        ("1,5;2,5\n3,5;4,25\n", {"c1": [1.5, 3.5], "c2": [2.5, 4.25]}),
        (",a\n0,1.5\n1,2.5\n", {"c1": [0, 1], "a": [1.5, 2.5]}),
        ("land,2019,2020\nChad,1.5,2\nPeru,3,4\n", {"land": ["Chad", "Peru"], "2019": [1.5, 3], "2020": [2, 4]}),
        (
            "x,2019,2020\ny,2001,2004\nx,1999,2003\n",
            {"c1": list("xyx"), "c2": [2019, 2001, 1999], "c3": [2020, 2004, 2003]},
        ),
        ("0,1\n0.5,1.5\n2.5,3.5\n", {"0": [0.5, 2.5], "1": [1.5, 3.5]}),
        ("店,1月,2月\n甲,3,4\n乙,5,6\n", {"店": ["甲", "乙"], "1月": [3, 5], "2月": [4, 6]}),
        (
            "sky,play\nsun,no\nsun,no\nrain,yes\nrain,no\n",
            {"sky": ["sun", "sun", "rain", "rain"], "play": ["no", "no", "yes", "no"]},
        ),
        ("sun,no\nsun,yes\nrain,no\n", {"c1": ["sun", "sun", "rain"], "c2": ["no", "yes", "no"]}),
        ("a,a,,a_2\n1,2,3,4\n", {"a": [1], "a_3": [2], "c3": [3], "a_2": [4]}),
        ('"net\nweight",b\n1,2\n', {"net weight": [1], "b": [2]}),
        ("*,^a$,a.b\n1,x,2024-01-02\n", {"*": [1], "^a$": ["x"], "a.b": ["2024-01-02"]}),
        ("[id],[name]\n1,x\n", {"[id]": [1], "[name]": ["x"]}),
        ("price\n1,5\n2,25\n", {"price": [1.5, 2.25]}),
        (",k,n\n0,a,absent\n1,b,3\n", {"c1": [0, 1], "k": ["a", "b"], "n": ["absent", "3"]}),
        ("Ann,?\nBo,1\nCy,2\n", {"c1": ["Ann", "Bo", "Cy"], "c2": [None, 1, 2]}),
        ("Sales, 2024\na,b\n1,2\n3,4\n", {"a": [1, 3], "b": [2, 4]}),
        ("Sales\n\nprice\n1\n2\n", {"price": [1, 2]}),
        ("Sales\nBo,1,2\nCy,3,4\n", {"c1": ["Bo", "Cy"], "c2": [1, 3], "c3": [2, 4]}),
        ('zip,n\n="007",1\n', {"zip": ["007"], "n": [1]}),
        ("5\n6\n", {"c1": [5, 6]}),
        ("full name\nAnn Lee\nBo Chen\nCy Roe\nDi Fox\n", {"full name": ["Ann Lee", "Bo Chen", "Cy Roe", "Di Fox"]}),
        ("review\nGood, but very slow\nBad, and too dear\n", {"review": ["Good, but very slow", "Bad, and too dear"]}),
        ('1.5  2 3\t"a b"\n2.5  ? 4\t"c d"\n', {"c1": [1.5, 2.5], "c2": [2, None], "c3": [3, 4], "c4": ["a b", "c d"]}),
        ("n,tags\n1,a;b;c\n2,d;e;f\n", {"n": [1, 2], "tags": ["a;b;c", "d;e;f"]}),
    ],
)
def test_headers_and_delimiters(file, right):
    assert cells(read(file)) == right


def test_a_guess_at_the_header_is_said_and_can_be_overruled():
    file = "Ann,Paris\nBo,Rome\nCy,Oslo\n"
    assert "header=false" in warned(read(file))["header_guessed"]
    assert cells(read(file, header=False))["c1"] == ["Ann", "Bo", "Cy"]
    assert cells(read(file, columns="name,city"))["name"] == ["Ann", "Bo", "Cy"]
    assert cells(read("a,b\n1,2\n", columns="x,y")) == {"x": [1], "y": [2]}
    assert "3 names" in refusal(read, file, columns="a,b,c")


def test_a_guess_at_the_delimiter_is_said():
    assert "delimiter=none" in warned(read("product name\nPixel 7\nPixel 8\n"))["delimiter_guessed"]
    assert "delimiter=comma" in warned(read("price\n1,5\n2,5\n"))["delimiter_guessed"]


@pytest.mark.parametrize("mark", ["\t", ","])
def test_stray_quotes_merge_no_rows(mark):
    texts = ["fine", '"Hello', "plain", 'bye"', '"Hi" she said', 'a 5" disk', '"open']
    file = "".join(f"ham{mark}{text}\n" for text in texts)
    assert cells(read(file))["c2"] == texts


def test_a_cell_may_hold_lines_and_delimiters():
    file = 'id,note\n1,"Dear Sir,\nthanks, and ""goodbye"""\n2,x\n'
    assert cells(read(file))["note"] == ['Dear Sir,\nthanks, and "goodbye"', "x"]


WORDS = st.text('ab ,;"\n中', min_size=1, max_size=8).map(lambda text: f"<{text}>")


@given(
    st.lists(st.tuples(st.integers(-999, 999), WORDS, WORDS), min_size=1, max_size=8),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_whatever_the_csv_module_writes_is_read_back(rows, delimiter, quoting, line_end):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter, quoting=quoting, lineterminator=line_end).writerows([("n", "x", "y"), *rows])
    assert read(file.getvalue()).table.frame.rows() == rows


@given(st.text('a1,;\t"\r\n .-/[{}]:\0', max_size=40) | st.binary(max_size=40), st.sampled_from(["table", "baskets"]))
def test_any_bytes_give_a_table_or_a_refusal(file, layout):
    try:
        assert read(file, layout=layout).table.frame.height
    except LearndError as error:
        assert error.detail  # noqa: PT017


@pytest.mark.parametrize("mark", [",", " ", ", ", "\t", "、"])
def test_baskets(mark):
    reading = read("milk,eggs,milk\n\nbeer\n007,tea,\n".replace(",", mark), layout="baskets")
    assert cells(reading) == {"items": [["milk", "eggs"], ["beer"], ["007", "tea"]]}
    assert reading.table.types == {"items": "items"}


@pytest.mark.parametrize(
    ("file", "options", "cause"),
    [
        (b"", {}, "empty"),
        (" \n\n", {}, "empty"),
        ("a,b\n", {}, "no data rows"),
        (b"\x89PNG\r\n\x1a\n", {}, "PNG"),
        (bytes(range(256)), {}, "not text"),
        ("<html><table></table></html>", {}, "HTML"),
        (b"PK\x03\x04 and no more", {}, "damaged"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), {}, "damaged"),
        ("a\n中\n".encode("gbk"), {"encoding": "utf-8"}, "Line 2"),
        ("a\n1\n", {"encoding": "klingon"}, "klingon"),
        ("a\n1\n", {"encoding": "hex"}, "hex"),
        ("a\n1\n", {"delimiter": "ab"}, "delimiter"),
        ("a\n1\n", {"types": "a:float"}, "number"),
        ("zip\n1\n", {"types": "zipp:category"}, "'zip'"),
    ],
)
def test_refusals_name_the_cause(file, options, cause):
    assert cause in refusal(read, file, **options)


def test_a_stated_encoding():
    assert cells(read("город,n\nМосква,1\n".encode("cp1251"), encoding="cp1251")) == {"город": ["Москва"], "n": [1]}


@pytest.mark.parametrize("line_end", ["\n", "\r"])
@pytest.mark.parametrize(("limit", "size"), [("max_rows", 5), ("max_columns", 3), ("max_cells", 15)])
def test_limits_are_exact(line_end, limit, size):
    file = ("a,b,c\n" + "1,2,3\n\n" * 5).replace("\n", line_end)
    assert read(file, limits=Limits(**{limit: size})).table.frame.shape == (5, 3)
    with pytest.raises(OverLimit, match=limit):
        read(file, limits=Limits(**{limit: size - 1}))


@pytest.mark.parametrize(
    ("file", "expected", "right"),
    [
        ("x,code\n1, NA \n,007\n", {"code": "category", "x": "number"}, {"x": ["1", None], "code": ["NA", "007"]}),
        ("Title\nx,code\n", {"code": "category", "x": "number"}, {"x": [], "code": []}),
        ("2019,2020\n2019,7\n", {"2019": "number", "2020": "number"}, {"2019": ["2019"], "2020": ["7"]}),
        ("note\nyes, sure\nno, never\n", {"note": "text"}, {"note": ["yes, sure", "no, never"]}),
        ("red,big\n", {"c1": "category", "c2": "category"}, {"c1": ["red"], "c2": ["big"]}),
        ("1,\n2,\n", {"c1": "number", "c2": "number"}, {"c1": ["1", "2"], "c2": [None, None]}),
    ],
)
def test_a_file_for_prediction_is_left_untyped(file, expected, right):
    assert cells(read(file, expected)) == right


def test_a_file_for_prediction_takes_its_decimal_mark_from_the_number_columns():
    assert read("x;version\n1,5;1.2\n", {"x": "number", "version": "category"}).read_as.decimal == ","


@pytest.mark.parametrize("name", ["重量", "价格", "年龄", "收入", "成绩", "啤酒", "尿布"])
def test_a_single_chinese_word_in_utf8(name):
    assert list(cells(read(f"id,{name}\n1,2.5\n2,3.5\n"))) == ["id", name]


@pytest.mark.parametrize("text", ["°C µg/m³ ±½", "€ £ § ¶", "ÅÄÖ ÉÈÊ àéîõü"])
def test_valid_utf8_is_never_read_as_anything_else(text):
    assert cells(read(f"n,x\n1,{text}\n"))["x"] == [text]


def test_a_gbk_column_of_two_characters():
    file = "id,g\n" + "".join(f"{row},{'男女'[row % 2]}\n" for row in range(40))
    assert set(cells(read(file.encode("gbk")))["g"]) == {"男", "女"}


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("名前,都市\n田中,東京\nさとう,なごや\n", "shift_jis"),
        ("n,売上\n1,2\n", "shift_jis"),
        ("n,姓名\n1,2\n", "gbk"),
        ("n,city\n1,北京\n2,Oslo\n", "gbk"),
        ("姓名,年齡,城市\n王小明,23,臺北市\n", "big5"),
        ("이름,나이\n김철수,3\n", "cp949"),
        ("n,цена\n1,2\n", "cp1251"),
        ("n,city\n1,Łódź\n", "cp1250"),
    ],
)
def test_a_guess_at_a_code_page_is_never_silent(text, encoding):
    assert "encoding=" in warned(read(text.encode(encoding)))["encoding_guessed"]
    stated = read(text.encode(encoding), encoding=encoding)
    assert cells(stated) == cells(read(text))
    assert "encoding_guessed" not in warned(stated)


def test_japanese_and_plenty_of_chinese_need_no_option():
    assert cells(read("名前,都市\n田中,東京\nさとう,なごや\n".encode("shift_jis")))["都市"] == ["東京", "なごや"]
    prose = "这是我们在一个大学生中有了的不为人和国家上到说时要就出会也他对可以地来\n"
    assert "'评论'" in warned(read(("评论\n" + prose * 30).encode("gbk")))["encoding_guessed"]


def test_a_stray_byte_in_utf8_is_pointed_out():
    latin, chinese = (f"name,n\n{name},1\n".encode() + b"Ren\xe9,2\n" for name in ("José", "张三"))
    assert "encoding=utf-8" in warned(read(latin))["encoding_guessed"]
    assert "Line 3" in refusal(read, latin, encoding="utf-8")
    assert "Line 3" in refusal(read, chinese, encoding="utf-8")


def test_gzip():
    packed = gzip.compress(CLEAN.encode())
    assert cells(read(packed)) == RIGHT
    assert cells(read(packed + gzip.compress("孙七,男,1,2\n".encode())))["age"] == [31, 45, 27, 52, 1]
    assert "cut short" in refusal(read, packed[:-9])
    assert "twice" in refusal(read, gzip.compress(packed))
    size = len(CLEAN.encode())
    assert cells(read(packed, limits=Limits(max_unpacked_bytes=size))) == RIGHT
    assert "max_unpacked_bytes" in refusal(read, packed, limits=Limits(max_unpacked_bytes=size - 1))


def test_line_breaks_within_quotes_do_not_count_as_rows():
    assert cells(read('a,b\n"x\ny\nz",1\n"p\nq",2\n', limits=Limits(max_rows=2)))["a"] == ["x\ny\nz", "p\nq"]
