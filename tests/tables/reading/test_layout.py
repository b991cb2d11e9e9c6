"""Finding the table among titles, details, totals and footnotes. All values are made up."""

import csv
import io
import random

import pytest

from tests.tables.files import xlsx
from tests.tables.helpers import cells, read, refusal, warned


def text(*parts):
    return "".join(line + "\n" for part in parts for line in ([part] if isinstance(part, str) else part))


def rows(template, count=12):
    return [template.format(i=i, d=i + 13, x=i * 7 % 11 + 1, y=i * 5 % 13 + 20) for i in range(count)]


PAYMENTS = rows("2025-03-{d},Shop {i},-{x}.50,1{y}.25")
REGIONS = rows("第{i}区,1{x}.5,9{y}.2,{y}")
PUBLISHED = {
    "statistics bureau": (
        text(
            "数据库：分省年度数据",
            "指标：产值(亿元)",
            "地区,2023年,2022年,2021年",
            REGIONS,
            "注：1.按当年价格计算。",
            "2.不含港澳台。",
            "数据来源：示例",
        ),
        ["地区", "2023年", "2022年", "2021年"],
    ),
    "yearbook": (
        text(
            "3-1 地区生产总值,,,", ",,,单位：亿元", "地区,产值,,人口", ",本年,上年,", REGIONS, "本表按当年价格计算。,,,"
        ),
        ["地区", "产值 本年", "产值 上年", "人口"],
    ),
    "names in two languages": (text("name,a,b,c", "地区,产值,收入,人口", REGIONS), ["name", "a", "b", "c"]),
    "payment app": (
        text(
            "支付账单明细,,,",
            "昵称：[示例],,,",
            "起始时间：[2025-03-01 00:00:00] 终止时间：[2025-03-31 23:59:59],,,",
            ",,,",
            "共12笔记录,,,",
            "收入：0笔 0.00元,,,",
            "----------账单明细列表----------,,,",
            "交易时间,交易单号,金额(元),状态",
            rows("2025-03-{d} 08:30:00,4200{d}{y}\t,¥{x}.00,支付成功"),
            "------------------------",
            "导出时间:[2025-04-01]    用户:示例",
        ),
        ["交易时间", "交易单号", "金额(元)", "状态"],
    ),
    "bank with details and balances": (
        text(
            "Account,Currency,Opening,Closing",
            "12345678,EUR,100.00,200.00",
            "",
            "Date,Payee,Amount,Balance",
            PAYMENTS,
            "",
            "Closing balance,,,120.25",
            "Overdraft limit,500",
        ),
        ["Date", "Payee", "Amount", "Balance"],
    ),
    "german bank": (
        text(
            '"Kontonummer:";"DE00 1234";',
            '"Von:";"01.03.2025";',
            '"Kontostand:";"1.234,56 EUR";',
            "",
            '"Tag";"Text";"Betrag";',
            rows('"{d}.03.2025";"Miete, Strom";"-{x},50";'),
            '"Anfangssaldo";;"1.000,00";',
        ),
        ["Tag", "Text", "Betrag"],
    ),
    "titles with commas over semicolons": (
        text("Prices, by shop", "Spring, 2024", "shop;price", rows("s{i};{x},5"), "Source: survey, 2024", "Note: a, b"),
        ["shop", "price"],
    ),
    "a tab after a closing quote": (
        text("Date,Amount,Currency,Balance", rows('{d}/03/2025,"-{x}.00"\t,HKD,"3,6{y}.17"\t')),
        ["Date", "Amount", "Currency", "Balance"],
    ),
    "world bank": (
        text(
            '"Data Source","Indicators",',
            "",
            '"Last Updated","2024-06-28",',
            "",
            '"Country","Code","1960","1961","1962",',
            rows('"Land {i}","L{i}","","{x}.5","{y}.5",'),
        ),
        ["Country", "Code", "1960", "1961", "1962"],
    ),
    "years under groups": (
        text("Country,People,,Output,", ",2020,2021,2020,2021", rows("Land {i},{x},{y},{x}.5,{y}.5")),
        ["Country", "People 2020", "People 2021", "Output 2020", "Output 2021"],
    ),
    "three header rows": (
        text("Shop,2023,,,", ",H1,,H2,", ",Q1,Q2,Q3,Q4", rows("s{i},{x},{y},{x},{y}")),
        ["Shop", "2023 H1 Q1", "2023 H1 Q2", "2023 H2 Q3", "2023 H2 Q4"],
    ),
    "names broken over two rows": (
        text("Net,Unit,Total", "weight,price,cost", rows("{x},{y},{i}")),
        ["Net weight", "Unit price", "Total cost"],
    ),
    "many comments": (
        text(rows("# note {i}, on this file, in words", 400), "year,level", rows("19{d},3{y}.5")),
        ["year", "level"],
    ),
    "comments over spaces": (
        text(rows("# note {i}, on this file", 60), "# year mean unc", rows("  19{d}   3{y}.5   0.12")),
        ["year", "mean", "unc"],
    ),
    "prose over spaces": (
        text(
            "Valley station",
            "Location: 450900E 207200N, 63 metres",
            "Estimated data is marked.",
            "yyyy mm tmax rain",
            "- - degC mm",
            rows("19{d} {x} {y}.5 {x}.1"),
        ),
        ["yyyy", "mm", "tmax", "rain"],
    ),
    "buoy": (text("#YY MM WDIR WSPD", "#yr mo degT m/s", rows("2024 {x} 1{y} {x}.5")), ["#YY", "MM", "WDIR", "WSPD"]),
    "river gauge": (
        text("# Survey", "#", "agency\tdate\tflow", "5s\t20d\t14n", rows("GS\t2025-03-{d}\t{y}")),
        ["agency", "date", "flow"],
    ),
    "data logger": (
        text(
            '"TOA5","Hill","CR1000","1234"',
            '"TIMESTAMP","RECORD","Batt","Temp"',
            '"TS","RN","Volts","Deg C"',
            '"","","Min","Avg"',
            rows('"2025-03-{d} 00:00:00",{i},12.{x},{y}.5'),
        ),
        ["TIMESTAMP", "RECORD", "Batt", "Temp"],
    ),
    "spectrometer": (
        text(
            "Instrument,UV-1800",
            "Operator,Lee",
            "Scans,4",
            "Slit,2",
            "Mode,Fast",
            "Wavelength,Absorbance",
            rows("4{d},0.{y}"),
            "END OF DATA",
        ),
        ["Wavelength", "Absorbance"],
    ),
    "units": (text("site,depth,temp", ",(m),°C", rows("s{i},{x},{y}.5")), ["site", "depth", "temp"]),
    "chinese units": (text("地区,产值,收入,人口", "单位,亿元,元,万人", REGIONS), ["地区", "产值", "收入", "人口"]),
    "database client": (
        text("id|name|qty", "--|----|---", rows("{i}|n{x}|{y}"), "", "(12 rows affected)"),
        ["id", "name", "qty"],
    ),
    "words only": (
        text("Staff list", "", "name,team,site", rows("n{i},red,Oslo"), "", "Source: payroll"),
        ["name", "team", "site"],
    ),
    "write.table": (text('"kind" "note"', rows('"r{i}" "a b" "c"')), ["c1", "kind", "note"]),
    "write.table without quotes": (text("a\tb", rows("gene{i}\t{x}\t{y}")), ["c1", "a", "b"]),
    "details with colons": (
        text("卡号:6217001,,户名:张三,", "日期,摘要,金额,余额", PAYMENTS, "合计,,-70.5,", "借方笔数,12,贷方笔数,0"),
        ["日期", "摘要", "金额", "余额"],
    ),
    "pandas": (text(",a,a", ",mean,std", "key,,", rows("k{i},{x}.5,{y}.5")), ["key", "a mean", "a std"]),
    "statistics below": (text("id,x,y", rows("{i},{x},{y}"), "Mean,6.1,25.5", "SD,3.2,3.9"), ["id", "x", "y"]),
    "formula quotes": (text('="code"\t="qty"', rows('="00{d}"\t{x}')), ["code", "qty"]),
}


@pytest.mark.parametrize(("file", "names"), PUBLISHED.values(), ids=PUBLISHED)
def test_a_published_layout(file, names):
    reading = read(file)
    assert (list(reading.table.types), reading.table.frame.height) == (names, 12)
    assert not {"mixed_values", "unreadable_values", "header_guessed", "short_rows"} & set(warned(reading))
    stated = read(file, header_line=reading.read_as.header_line, last_line=reading.read_as.last_line)
    assert cells(stated) == cells(reading)


def test_a_sheet_with_details_merged_names_and_a_total():
    above = [["Account", "5500112233", "Type", "Debit"], ["Shop", "2023", None, "2024"], [None, *["In", "Out"] * 2]]
    body = [["North", 1, 2, 3, 4], ["South", 5, 6, 7, 8], ["Total", 6, 8, 10, 12], [], ["Source: tills"]]
    reading = read(xlsx(["A2:A3", "B2:C2", "D2:E2"], data=above + body))
    assert cells(reading) == {
        "Shop": ["North", "South"],
        "2023 In": [1, 5],
        "2023 Out": [2, 6],
        "2024 In": [3, 7],
        "2024 Out": [4, 8],
    }
    assert (reading.read_as.header_line, reading.read_as.last_line) == (2, 5)
    assert set(warned(reading)) == {"skipped_rows", "joined_header", "totals_row", "footer_rows"}


def test_the_lines_can_be_stated():
    file = text("a;b", "1;2", "x,y", "3,4", "5,6", "7,8,9")
    assert cells(read(file, header_line=3, last_line=5)) == {"x": [3, 5], "y": [4, 6]}
    assert cells(read(file, header_line=4, last_line=5, header=False)) == {"c1": [3, 5], "c2": [4, 6]}
    assert cells(read(file, header_line=4, last_line=5, layout="baskets")) == {"items": [["3", "4"], ["5", "6"]]}
    assert cells(read('a,b\n1,"x\ny"\n2,z\n', last_line=2)) == {"a": [1], "b": ["x\ny"]}
    assert "no row starts" in refusal(read, file, header_line=10**30)
    with pytest.raises(ValueError, match="header_line"):
        read(file, header_line=3, last_line=2)


def test_each_line_that_is_left_out_is_named_and_can_be_kept():
    file = text("item,qty", ",kg", '"a\nb",1', "c,2", "", "item,qty", "d,4", "Total,7", "Source: me", "* rounded")
    reading = read(file)
    assert cells(reading)["qty"] == [1, 2, 4]
    named = {"units_row": [2], "repeated_header": [7], "totals_row": [9], "footer_rows": [10, 11]}
    assert all(f"line {line} " in warned(reading)[code] for code, lines in named.items() for line in lines)
    assert read(file, keep_all_rows=True).table.frame.height == 8


@pytest.mark.parametrize(
    ("body", "right"),
    [
        ("a,1 b,2 Total,3", [1, 2]),
        ("Total,3 a,1 b,2", [1, 2]),
        ("a,1 b,2 小计,3 c,4 d,5 小计,9 合计,12", [1, 2, 4, 5]),
        ("a,1 b,2 North_Total,3 c,4 South_Total,4 Grand_Total,7", [1, 2, 4]),
        ("全国,15 a,1 b,2 c,4 d,8", [1, 2, 4, 8]),
        ("a,1 b,2 c,4 d,8 ,15", [1, 2, 4, 8]),
        ("2024-01-01,1 2024-01-02,2 2024-01-03,2 Average,1.7", [1, 2, 2]),
        ("pen,1 cup,2 hat,3", [1, 2, 3]),
        ("a,1 b,2 c,4 d,8 e,15", [1, 2, 4, 8, 15]),
        ("Shell,10 BP,20 Total,25", [10, 20, 25]),
        ("Good,3 Poor,1 Average,2", [3, 1, 2]),
        ("Male,1 Female,2 Total,3 Male,2 Female,2 Total,4", [1, 2, 3, 2, 2, 4]),
        ("Alien,1 Heat,2 Total_Recall,", [1, 2, None]),
        ("Ann,1 Bo,2 Cy", [1, 2, None]),
    ],
)
def test_only_an_evident_total_is_left_out(body, right):
    assert cells(read(text("k,x", [line.replace("_", " ") for line in body.split()])))["x"] == right


@pytest.mark.parametrize("stray", ["Note: checked", "", "Page 2", "x,y,z,w", "--,--,--,--"])
@pytest.mark.parametrize("at", [1, 2, 6, 11])
def test_a_stray_line_ends_no_table_and_starts_none(stray, at):
    file = text("Title", "Date,Payee,Amount,Balance", PAYMENTS[:at], "", stray, PAYMENTS[at:], "Source: bank")
    assert [payee for payee in cells(read(file))["Payee"] if payee and "Shop" in payee] == rows("Shop {i}")


def test_words_among_the_first_numbers_are_data():
    file = text("name,score", "Ann,absent", "Bo,sick", "Cy,late", rows("n{i},{x}"))
    assert cells(read(file))["name"][:3] == ["Ann", "Bo", "Cy"]
    assert cells(read(text("name,score", "Ann,", "Bo,absent", rows("n{i},{x}"))))["name"][:2] == ["Ann", "Bo"]
    assert read("x,y\nx,y\nx,z\nw,y\nw,z\n").table.frame.height == 5
    assert cells(read(text("name,a,b", "张三,缺考,缺考", rows("李{i},{x},{y}"))))["name"][0] == "张三"


@pytest.mark.parametrize("last", ["Zoe,,", "\nZoe,,", "Total,9,9", ",10,10", "Average,2.5,2.5", "合计,9,9", ",,5"])
def test_a_row_for_prediction_is_kept(last):
    file = text("k,x,y", "a,1,1", "b,2,2", "c,3,3", "d,4,4", last)
    assert read(file, {"k": "category", "x": "number", "y": "number"}).table.frame.height == 5


def test_text_for_prediction_is_never_a_footer():
    file = text("review,n", "fine,1", "good,2", "poor,3", "", "Note: I want my money back,")
    assert read(file, {"review": "text", "n": "number"}).table.frame.height == 4


def test_a_file_for_prediction_is_read_as_the_training_file_was():
    file = text("Title", "Shop,2023,,2024,", ",In,Out,In,Out", "a,1,2,3,4", "b,1,2,3,4", "Total,2,4,6,8", "Source: me")
    assert cells(read(file, read(file).table.types))["2024 In"] == ["3", "3"]
    # A model from before names were joined knows those of the lower row.
    assert cells(read(file, {"In": "number", "Out": "number", "In_2": "number"}))["In_2"] == ["3", "3"]
    assert cells(read("n,size\n,m\n1,38\n2,40\n", {"n": "number", "size": "category"}))["size"] == ["m", "38", "40"]


def test_quotes_escaped_with_a_backslash():
    assert cells(read('n,x\n1,"say \\"hi\\", now"\n2,"5\\""\n'))["x"] == ['say "hi", now', '5"']
    assert cells(read('n,x\n1,"C:\\"\n2,"D:\\"\n'))["x"] == ["C:\\", "D:\\"]


@pytest.mark.parametrize(
    ("lines", "is_guess"),
    [
        (["price", "1", "2"], False),
        (["name", "Ann", "Bo", "Cy"], False),
        (["Review", "Good, but very slow", "Bad and far too dear"], False),
        (["code", "A1", "B2"], False),
        (["Ann", "Bob", "Eve"], True),
    ],
)
def test_one_column_draws_a_warning_only_if_in_doubt(lines, is_guess):
    reading = read(text(lines))
    assert (list(reading.table.types), "header_guessed" in warned(reading)) == (lines[:1], is_guess)


COLUMNS = {
    "name": lambda rng: rng.choice(["Ann Lee", "Bo", "Cy, Jr", "Di"]) + rng.choice("abcdefgh"),
    "城市": lambda rng: rng.choice(["北京", "上海", "广州"]),
    "day": lambda rng: f"2024-0{rng.randint(1, 9)}-{rng.randint(10, 28)}",
    "count": lambda rng: rng.randint(1, 3_000),
    "price (EUR)": lambda rng: rng.choice(["", "NA", *[round(rng.uniform(-9, 99), 2)] * 9]),
    "memo": lambda rng: rng.choice(["", "", "paid in cash"]),
}
TITLES = [
    [],
    ["Quarterly report"],
    ["2024年销售统计表"],
    ["Exported:", "2024-01-05"],
    ["Rows:", 12],
    ["单位：万元"],
    ["Table 3. Sales, by region"],
    ["# made by a script, version 2"],
    ["Account no:", "5500112233", "Type:", "Debit"],
    ["All figures are provisional; see the notes."],
]
FOOTERS = [
    ["Source: the survey, 2024"],
    ["注：数据未经审计。"],
    ["* provisional"],
    ["(12 rows)"],
    ["Printed:", "2024-01-05"],
    ["End of report"],
    ["1) Figures may not add up because of rounding."],
    ["制表人：张三"],
]


@pytest.mark.parametrize("seed", range(40))
def test_a_small_untidy_table_loses_no_row(seed):
    rng = random.Random(seed)
    odd = ["", "", "NA", "absent", "<5", "2020", "2021"]
    width = rng.randint(2, 5)
    labels = rng.choice([["Ann", "Bo", "Cy", "Di Fox", "Ed"], ["1", "2", "3"]])
    body = [
        [rng.choice(labels), *(rng.choice(odd) if rng.random() < 0.25 else rng.randint(1, 5) for _ in range(width - 1))]
        for _ in range(rng.randint(2, 9))
    ]
    names = list("vwxyz"[:width])
    file = as_text([names, *body], ",", 0)
    for expected in (None, dict.fromkeys(names, "number") | {"v": "category"}):
        table = read(file, expected).table
        assert (list(table.types), table.frame.height) == (names, len(body))


def as_text(lines, delimiter, width):
    padded = ([*line, *[""] * (width - len(line))] for line in lines)
    csv.writer(file := io.StringIO(), delimiter=delimiter).writerows(padded)
    return file.getvalue()


@pytest.mark.parametrize("seed", range(80))
def test_a_table_among_titles_and_notes_reads_as_the_bare_table(seed):
    rng = random.Random(seed)
    names = ["count", *rng.sample(sorted(COLUMNS.keys() - {"count"}), rng.randint(1, 5))]
    rng.shuffle(names)
    table = [names, *([COLUMNS[name](rng) for name in names] for _ in range(rng.choice([3, 8, 40])))]
    above = rng.choices(TITLES, k=rng.choice([0, 1, 3, 50]))
    below = [[]] * rng.randint(0, 2) + rng.choices(FOOTERS, k=rng.choice([0, 1, 4, 20]))
    delimiter, width = rng.choice(",;\t|"), rng.choice([0, max(4, len(names))])
    reading = read(as_text(above + table + below, delimiter, width))
    assert cells(reading) == cells(read(as_text(table, delimiter, 0)))
    assert (list(reading.table.types), reading.table.frame.height) == (names, len(table) - 1)
    assert (reading.read_as.header_line, reading.read_as.last_line) == (len(above) + 1, len(above) + len(table))
