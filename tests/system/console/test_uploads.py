"""Uploading, naming and finding datasets in a browser, and grouping orders."""

import math
import re
from functools import partial

import pytest
from playwright.sync_api import expect

TABLE = b"kind,size\nfig,1\nplum,2\n"


@pytest.fixture
def visit(visit):
    return partial(visit, pictures=False)


def test_every_file_is_taken_and_keeps_a_name(visit, api):
    visitor = visit("")
    page = visitor.page
    visitor.drop_all([("export.csv", TABLE), ("empty.csv", b""), ("export.csv", TABLE + b"pear,3\n")])
    expect(visitor.card("Your datasets")).to_contain_text("export (2)")
    expect(page.locator("form", has_text="empty.csv").get_by_role("button", name="Read it again")).to_be_visible()
    first, second = (api.get(f"/v1/datasets/{name}") for name in ("export", "export (2)"))
    assert (first["n_rows"], second["n_rows"]) == (2, 3)

    visitor.card("Your datasets").get_by_role("link", name="export (2)").click()
    visitor.press("Rename")
    visitor.field("Name").fill("export")
    visitor.confirm("Rename")
    page.get_by_role("dialog", name="Take this name?").get_by_role("button", name="Cancel").click()
    expect(page.locator("dialog [aria-busy]")).to_have_count(0)
    visitor.field("Name").fill("a/b")
    visitor.confirm("Rename")
    visitor.expect_fault("Name", "URL")
    visitor.field("Name").fill("March")
    visitor.confirm("Rename")
    expect(page.locator("h1")).to_have_text("March")
    assert [api.get(f"/v1/datasets/{name}")["id"] for name in ("export", "March")] == [first["id"], second["id"]]


def test_an_upload_shows_its_progress_and_can_be_cancelled(visit):
    visitor = visit("")
    page, held = visitor.page, []
    page.route(re.compile(r"/v1/datasets\?name=slow"), lambda route: held.append(route))
    visitor.drop("slow.csv", TABLE)
    expect(page.get_by_role("progressbar", name="Upload")).to_be_visible()
    visitor.drop("next.csv", TABLE)
    expect(page.get_by_text("Waiting for its turn.")).to_be_visible()
    visitor.press("Cancel")
    expect(page.get_by_text("The upload was cancelled.")).to_be_visible()
    expect(visitor.card("Your datasets").get_by_role("link", name="next")).to_be_visible()


def test_a_zone_for_one_file_names_those_that_it_leaves(visit, api):
    visitor = visit(f"#/data/{api.post('/v1/datasets', content=TABLE)['id']}")
    visitor.drop_all([("one.csv", TABLE), ("two.csv", TABLE)])
    expect(visitor.card("How it was read")).to_contain_text("Not taken: two.csv")


def test_datasets_are_paged_and_searched(visit, api):
    for number in range(12):
        api.post(f"/v1/datasets?name=batch-{number:02}", content=TABLE)
    visitor = visit("")
    listed = visitor.card("Your datasets")
    visitor.field("Search by name").fill("BATCH-")
    expect(listed).to_contain_text("1–10 of 12")
    visitor.press("Next")
    expect(listed.get_by_role("link")).to_have_text(["batch-01", "batch-00"])
    visitor.field("Search by name").fill("batch-x")
    expect(listed).to_contain_text("Nothing matches.")


@pytest.mark.parametrize("size", [{"width": 1280, "height": 800}, {"width": 390, "height": 720}])
def test_the_command_bar_covers_nothing(visit, size):
    visitor = visit("#/data/wine", **size)
    visitor.press("Next")
    visitor.press("History")
    pager = visitor.page.get_by_role("button", name="Next")
    pager.evaluate("button => button.scrollIntoView({ block: 'end' })")
    box, bar = pager.bounding_box(), visitor.page.locator("footer").bounding_box()
    assert box["y"] + box["height"] <= bar["y"] < size["height"]


def test_orders_are_grouped_and_lead_on(visit, api):
    orders = [
        [501, 7, "tea", "2024-01-05", 2, 3.0],
        [501, 7, "milk", "2024-01-05", 1, 1.5],
        [502, 8, "tea", "2024-01-20", 1, 3.0],
        [503, 7, "tea", "2024-02-01", 4, 3.0],
    ]
    columns = ["InvoiceNo", "CustomerID", "Product", "InvoiceDate", "Quantity", "UnitPrice"]
    api.post("/v1/datasets", {"name": "shop", "columns": columns, "rows": orders})
    visitor = visit("#/data/shop")
    page = visitor.page
    page.get_by_role("link", name="Group orders").click()
    visitor.press("Make the table")
    expect(visitor.card("shop, by customer")).to_contain_text("2 rows")
    assert api.get("/v1/datasets/shop, by customer/rows")["items"] == [
        {"CustomerID": 7, "days_since": 0, "orders": 2, "spend": 19.5, "different_items": 2},
        {"CustomerID": 8, "days_since": 12, "orders": 1, "spend": 3, "different_items": 1},
    ]

    page.get_by_role("group", name="Figure 3").get_by_label("Logarithm").check()
    visitor.field("Split by period").select_option("month")
    page.reload()
    visitor.press("Make the table")
    expect(visitor.card("shop, by customer (2)")).to_contain_text("3 rows")
    monthly = api.get("/v1/datasets/shop, by customer (2)/rows")["items"]
    assert [row["month"] for row in monthly] == ["2024-01-01", "2024-01-01", "2024-02-01"]
    assert [row["spend"] for row in monthly] == pytest.approx([math.log(8.5), math.log(4), math.log(13)])

    page.get_by_role("link", name="Find segments").click()
    expect(page.get_by_role("radio", name="clusterer")).to_be_checked()
    page.go_back()
    page.get_by_role("link", name="Train a recommender").click()
    expect(page.get_by_role("radio", name="recommender")).to_be_checked()
    for name in ("CustomerID", "Product", "InvoiceDate"):
        expect(page.locator("option:checked", has_text=name)).to_have_count(1)
