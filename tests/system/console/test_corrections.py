"""Correcting a dataset in a browser: corrections add up, and nothing is lost on the way."""

import re
from functools import partial

import pytest
from playwright.sync_api import expect

VERSIONS = b"version,size\n1.1,5\n1.10,6\n1.2,7\n"


@pytest.fixture
def visit(visit):
    return partial(visit, pictures=False)


@pytest.fixture
def column(api):
    return lambda dataset, name: [row[name] for row in api.get(f"/v1/datasets/{dataset}/rows")["items"]]


def upload(visit, name, content, **options):
    visitor = visit("", **options)
    visitor.drop(f"{name}.csv", content)
    return visitor, visitor.arrive("data")


def apply(visitor):
    before = visitor.page.url
    visitor.press("Apply corrections")
    expect(visitor.page).not_to_have_url(before)
    return visitor.arrive("data")


def unfold(visitor, title):
    visitor.page.locator("summary", has_text=title).click()


def test_a_type_outlasts_a_change_of_header(visit, api, column):
    visitor, first = upload(visit, "towns", b"2020,2021\n10115,5\n20095,6\n80331,7\n")
    unfold(visitor, "Read it differently")
    visitor.field("First row is a header").select_option("no")
    second = apply(visitor)
    visitor.field("Type of c1").select_option("category")
    third = apply(visitor)
    unfold(visitor, "Read it differently")
    visitor.field("First row is a header").select_option("yes")
    last = apply(visitor)
    assert column("towns", "2020") == ["10115", "20095", "80331"]
    kept = api.get("/v1/datasets", search="towns")["items"]
    assert {each["id"]: each["name"] for each in kept} == {
        last: "towns",
        first: "towns, earlier",
        second: "towns, earlier (2)",
        third: "towns, earlier (3)",
    }
    visitor.page.get_by_role("link", name="The version before").click()
    expect(visitor.page.locator("h1")).to_have_text("towns, earlier (3)")


def test_training_takes_the_corrections_that_were_not_applied(visit, column):
    visitor, _ = upload(visit, "unapplied", VERSIONS)
    visitor.field("Type of version").select_option("category")
    visitor.field("Drop row 2").check()
    visitor.press("中文")
    expect(visitor.field("删去第 2 行")).to_be_checked()
    visitor.page.get_by_role("link", name="训练模型").click()
    assert column(visitor.arrive("train"), "version") == ["1.1", "1.10"]


def test_after_a_reload_versions_stay_apart(visit, column):
    visitor, _ = upload(visit, "versions", VERSIONS)
    visitor.field("Type of size").select_option("category")
    apply(visitor)
    visitor.field("Type of version").select_option("category")
    visitor.page.reload()
    visitor.press("Apply corrections")
    visitor.expect_fault("Type of version", "both '1.1' and '1.10'")
    visitor.drop("other.csv", b"version,size\n2,5\n")
    expect(visitor.page.get_by_text("other.csv is not the file")).to_be_visible()
    visitor.drop("versions.csv", VERSIONS)
    apply(visitor)
    assert (column("versions", "version"), column("versions", "size")) == (["1.1", "1.10", "1.2"], ["5", "6", "7"])


def test_warnings_are_answered_without_the_file(visit, api, column):
    weights = ["1", "heavy", "3", "light", "5", "odd", "7", "8"]
    lines = [f"0{row + 1}/02/2024,{weight}" for row, weight in enumerate(weights)]
    dataset = api.post("/v1/datasets?name=parcels", content="\n".join(["sent,weight", *lines]).encode())
    visitor = visit(f"#/data/{dataset['id']}")
    warnings = visitor.page.locator(".warnings li")
    warnings.filter(has_text="'weight'").get_by_role("button", name="Change this").click()
    expect(visitor.field("Type of weight")).to_be_focused()
    visitor.field("Type of weight").select_option("number")
    expect(warnings.filter(has_text="'weight'")).to_contain_text("Correct those cells, or choose its type")
    visitor.press("Apply corrections")
    visitor.expect_fault("Type of weight", "^Column 'weight' has 'heavy'")
    visitor.field("Blank what does not fit weight").check()
    apply(visitor)
    assert column("parcels", "weight") == [1, None, 3, None, 5, None, 7, 8]
    expect(warnings.filter(has_text="is mostly numbers")).to_have_count(0)
    expect(warnings.filter(has_text="'sent'")).to_have_count(1)

    visitor.field("Type of sent").select_option("date, month first")
    apply(visitor)
    assert column("parcels", "sent")[2] == "2024-03-02"
    visitor.field("Type of sent").select_option("date, day first")
    visitor.field("Type of weight").select_option("category")
    apply(visitor)
    assert (column("parcels", "sent")[2], column("parcels", "weight")) == ("2024-02-03", weights)


def test_rows_are_paged_sorted_dropped_and_tidied(visit, column):
    lines = [f"{900 if row == 13 else row},{'ROME' if row == 3 else 'Rome'}" for row in range(25)]
    visitor, _ = upload(visit, "trips", "\n".join(["km,city", *lines]).encode())
    rows = visitor.card("Rows")
    visitor.press("Next")
    expect(rows).to_contain_text("11–20 of 25")
    visitor.field("Go to row").fill("24")
    visitor.field("Drop row 24").check()
    for order in ("ascending", "descending"):
        visitor.press("km")
        expect(rows.locator("[aria-sort]")).to_have_attribute("aria-sort", order)
    rows.get_by_role("row").nth(1).get_by_role("checkbox").check()
    visitor.page.locator(".warnings").get_by_role("button", name="Change this").click()
    visitor.field("Replace a value in").select_option("city")
    visitor.field("The value").fill("ROME")
    visitor.field("Its replacement").fill("Rome")
    apply(visitor)
    left = [*range(13), *range(14, 24)]
    assert (column("trips", "km"), set(column("trips", "city"))) == (left, {"Rome"})

    unfold(visitor, "Read it differently")
    visitor.field("Codes for a missing value").fill("0")
    apply(visitor)
    assert column("trips", "km") == [None, *left[1:]]
    # With other lines, the same positions could be other rows.
    unfold(visitor, "Read it differently")
    visitor.field("Last line").fill("21")
    apply(visitor)
    expect(visitor.page.get_by_role("alert").filter(has_text="could not be repeated")).to_contain_text("2 rows dropped")
    assert (len(column("trips", "km")), set(column("trips", "city"))) == (20, {"Rome"})
    with visitor.page.expect_download() as download:
        visitor.press("Download as CSV")
    assert len(download.value.path().read_text().splitlines()) == 21


def test_the_reading_options_reach_the_service(visit, column):
    text = "季度报表\n地区,销量\n北京,1\n上海,2\n广州,4\n合计,7\n"
    visitor, _ = upload(visit, "report", text.encode("gbk"))
    assert column("report", "销量") == [1, 2, 4]
    visitor.page.locator(".warnings li", has_text="total").get_by_role("button", name="Change this").click()
    expect(visitor.field("Totals, units and footers")).to_be_focused()
    visitor.field("Totals, units and footers").select_option("keep")
    visitor.field("Header line").fill("2")
    visitor.field("Encoding").fill("gb18030")
    apply(visitor)
    assert column("report", "销量") == [1, 2, 4, 7]
    expect(visitor.command).to_contain_text(re.compile("encoding=gb18030.*header_line=2"))


def test_no_column_of_a_usual_table_hides_in_a_scroller(visit):
    visitor = visit("#/data/breast_cancer")
    columns = visitor.card("Columns").locator(".scroll")
    expect(columns.get_by_role("combobox")).to_have_count(31)
    assert columns.evaluate("box => box.scrollHeight - box.clientHeight") == 0
