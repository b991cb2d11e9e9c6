"""The closing rows of a ledger and the statistics below a marks sheet. All values are made up."""

import pytest

from tests.tables.helpers import cells, read, warned

DEBITS = [100, 250, 400] * 3


def ledger(*closing, entry="2024-0{month}-0{day},销售,{debit},{day}", header="日期,摘要,借方,贷方"):
    lines = [header]
    for month in (1, 2, 3):
        lines += [entry.format(month=month, day=day, debit=DEBITS[day - 1]) for day in (1, 2, 3)]
        lines += [line.format(month=month, so_far=f"{750 * month},{6 * month}") for line in closing]
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(
    "file",
    [
        ledger(",本月合计,750,6", ",本年累计,{so_far}"),
        ledger("2024-0{month}-28,本期合计,750,6", "2024-0{month}-28,本年累计,{so_far}"),
        ledger(",本页小计,750,6", ",本 月 合 计,750,6", ",累计：,{so_far}"),
        ledger(",本月合计,750,6", ",本年累计,9{month}00,9{month}"),
        ledger(",{month}月合计,750,6", ",1-{month}月累计,{so_far}"),
        ledger(",合计,750,6", ",本年累计,{so_far}"),
        ledger(",过次页,{so_far}", ",承前页,{so_far}"),
        ledger(",Year to date,{so_far}"),
        ledger("Monthly total,,750,6", "YTD,,{so_far}"),
        ledger(",本月合计,750,6", ",本年累计,{so_far}") + ",总计,2250,18\n",
        ledger(
            "2024,{month},,,本月合计,750,6",
            "2024,{month},,,本年累计,{so_far}",
            entry="2024,{month},{day},记-{day},销售,{debit},{day}",
            header="年,月,日,凭证号,摘要,借方,贷方",
        ),
    ],
)
def test_a_ledger_keeps_only_its_entries(file):
    reading = read(file)
    assert cells(reading)["借方"] == DEBITS
    assert "line 5 " in warned(reading)["totals_row"]
    assert read(file, keep_all_rows=True).table.frame.height == file.count("\n") - 1


def test_a_ledger_with_more_closing_rows_than_entries():
    days = "".join(f"2024-01-0{day},销售,{day}0\n,本日合计,{day}0\n" for day in (1, 2))
    file = f"日期,摘要,借方\n{days},本月合计,30\n,本年累计,30\n,本月合计,0\n,本年累计,30\n"
    reading = read(file)
    assert cells(reading)["借方"] == [10, 20]
    assert read(file, reading.table.types).table.frame.height == 2


@pytest.mark.parametrize(
    "body",
    [
        "2021,a,5 2022,a,7 2023,a,6 YTD,a,2",
        "a,YTD_total,50 a,Today,5 a,Yesterday,7 a,Monday,1",
        "a,Today,5 a,MTD,5 a,YTD,40",
        "a,1M,1 a,3M,2 a,YTD,3 a,1Y,8 a,3Y,20",
        "1月,本月,5 1月,本年累计,5 2月,本月,7 2月,本年累计,12 3月,本月,1 3月,本年累计,13",
        "1月,本月合计,5 1月,本年累计,5 2月,本月合计,7 2月,本年累计,12",
        "甲,1月,1 甲,2月,2 甲,累计,3 乙,1月,4 乙,2月,5 乙,累计,9",
        "a,现结,1 b,现结,1 c,月结,2 d,现结,3",
        "2024,销售,5 2024,本月合计,9 2024,销售,7 2024,本月合计,3 2024,销售,1 2024,销售,1 2024,本月合计,8",
        "a,现金,1 b,存货,2 c,累计折旧,3",
        "a,产量,90 b,次品,4 c,合格率,95",
        "a,Good,3 b,Poor,1 c,最高分,3",
    ],
)
def test_rows_that_only_sound_like_summaries_are_data(body):
    assert read("k,kind,x\n" + body.replace(" ", "\n").replace("_", " ")).table.frame.height == len(body.split())


MARKS = [f"{20230301 + at},学生{at},{80 + at},{70 + at}" for at in range(20)]


@pytest.mark.parametrize("with_ids", [True, False])
@pytest.mark.parametrize(
    "below",
    [
        [",平均分,89.5,79.5", ",最高分,99,89", ",及格率,100%,95%"],
        [",最高分,99,89", ",最低分,80,70", ",年级平均分,85,75", ",优秀人数,10,0", ",方差,35,35"],
        [",班级平均,89.5,79.5"],
        [",Class average,89.5,79.5", ",Pass rate,100%,95%"],
    ],
)
def test_a_marks_sheet_keeps_only_its_students(below, with_ids):
    lines = [line if with_ids else line.partition(",")[2] for line in ["学号,姓名,语文,数学", *MARKS, *below]]
    assert cells(read("\n".join(lines)))["语文"] == list(range(80, 100))


def test_a_student_without_an_id_stays_below_the_statistics():
    file = "\n".join(["学号,姓名,语文,数学", *MARKS, ",平均分,89.5,79.5", ",最高分,99,89", ",王平均,60,61"])
    assert cells(read(file))["语文"] == [*range(80, 100), 60]


def test_tallies_above_their_total_are_data():
    assert cells(read("k,x\n优秀人数,5\n及格人数,30\n不及格人数,4\n合计,39\n"))["x"] == [5, 30, 4]
