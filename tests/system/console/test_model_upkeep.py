"""Drift, comparing, retraining, promoting, export and import, and the list of models."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect


def month(seed, slope, least=0):
    random = np.random.default_rng(seed)
    area = random.uniform(least, least + 100, 300).round(2)
    return pd.DataFrame({"area": area, "rent": (slope * area + random.normal(100, 5, 300)).round(2)}).to_csv(
        index=False
    )


@pytest.fixture(scope="module")
def months(api):
    """From February on, rents are higher. In April the flats are larger too."""
    tables = {"jan": month(0, 2), "feb": month(1, 3), "mar": month(2, 3), "apr": month(3, 3, least=60)}
    for name, table in tables.items():
        api.post("/v1/datasets", params={"name": f"rents {name}"}, content=table)
    return tables


@pytest.fixture
def train(api, months):
    request = {"dataset": "rents jan", "target": "rent", "algorithm": "linear"}
    return lambda name: api.post("/v1/regressors", request | {"name": name})["id"]


def choose(card, dataset):
    card.get_by_label("Dataset", exact=True).select_option(f"rents {dataset} · 300 rows")


def test_drift_is_checked_in_a_dataset_a_file_and_what_was_predicted(visit, api, train, months):
    model = train("drifting")
    visitor = visit(f"#/models/{model}?tab=drift")
    asked, other = visitor.card("The rows that it was asked about"), visitor.card("Check other rows")
    expect(asked).to_contain_text("There are no rows to compare yet.")
    expect(other.get_by_role("option", name="iris")).to_have_count(0)
    choose(other, "feb")
    visitor.press("Check")
    expect(other).to_contain_text("No drift shows in 300 rows")
    visitor.drop("april.csv", months["apr"].encode())
    expect(other).to_contain_text("april.csvDrift in 300 rows")
    expect(other.get_by_role("row", name="area")).to_have_text(re.compile(r"median 1[01]\d.*[56]\d\.\d%yes"))

    api.post(f"/v1/regressors/{model}/predict", {"dataset": "rents apr"})
    visitor.field("Period").select_option("the last 30 days")
    expect(asked).to_contain_text("Drift in 300 rows")


def test_the_picture_of_drift_is_on_its_own_tab(visit, api, train):
    model = train("pictured")
    api.post(f"/v1/regressors/{model}/predict", {"dataset": "rents apr"})
    visitor = visit(f"#/models/{model}")
    visitor.settle()
    drift = visitor.page.get_by_role("img", name="Drift")
    expect(visitor.card("Pictures").get_by_role("img").first).to_be_visible()
    expect(drift).to_have_count(0)
    visitor.page.get_by_role("link", name="Drift").click()
    expect(drift).to_be_visible()
    expect(visitor.page.locator("figure")).to_have_count(1)


def test_models_of_one_table_are_compared_on_the_rows_that_they_held_out(visit, api):
    table = api.post("/v1/datasets", content=month(5, 2).replace("rent", "price"))["id"]
    request = {"dataset": table, "target": "price", "algorithm": "linear"}
    refitted = api.post("/v1/regressors", request)["id"]
    visitor = visit(f"#/models/{refitted}?tab=versions")
    visitor.press("Compare")
    expect(visitor.page.get_by_role("alert")).to_contain_text("“After the test: keep the tested model”")

    request["validation"] = {"method": "holdout", "refit": False}
    first, second = (api.post("/v1/regressors", request)["id"] for _ in range(2))
    visitor.page.goto(f"{api.url}/#/models/{first}?tab=versions")
    expect(visitor.field(f"Compare linear → price #{second[-4:]}")).to_be_checked()
    visitor.press("Compare")
    verdict = visitor.page.locator(".verdict")
    expect(verdict).to_contain_text("leads, but not clearly")
    for model in (first, second):
        expect(verdict).to_contain_text(f"linear → price #{model[-4:]}")
    expect(visitor.card("Compare and promote")).to_contain_text("Scored on 75 rows")


def test_promote_is_within_reach_on_a_phone(visit, api, train):
    old, _ = train("pocket"), train("pocket")
    visitor = visit(f"#/models/{old}?tab=versions", locale="zh-CN", width=390, height=720)
    promote = visitor.page.get_by_role("row", name="当前").get_by_role("button", name="启用")
    expect(promote).to_be_in_viewport(ratio=1)


def test_going_back_closes_a_question(visit, api, train):
    model = train("spared")
    visitor = visit("#/models", pictures=False)
    visitor.page.get_by_role("link", name="spared").click()
    visitor.press("Delete")
    expect(visitor.page.get_by_role("dialog")).to_be_visible()
    visitor.page.go_back()
    expect(visitor.page.get_by_role("dialog")).to_have_count(0)
    assert api.get("/v1/models/spared")["id"] == model


def test_a_model_is_retrained_compared_promoted_and_rolled_back(visit, api, train):
    old = train("rents")
    visitor = visit(f"#/models/{old}?tab=versions")
    page, comparing = visitor.page, visitor.card("Compare and promote")
    choose(visitor.card("Retrain"), "feb")
    visitor.press("Retrain")
    expect(page.locator("h1")).to_have_text("linear → rent")
    new = re.search(r"model_\w+", page.url)[0]
    assert api.get("/v1/models/rents")["id"] == old

    choose(comparing, "feb")
    visitor.press("Compare")
    expect(comparing.locator(".refusal, .fault").filter(has_text="trained")).to_be_visible()
    choose(comparing, "mar")
    visitor.press("Compare")
    expect(comparing.locator(".verdict")).to_contain_text(f"The best is linear → rent #{new[-4:]}")
    rmse = comparing.get_by_role("row", name="Root mean squared error").locator("strong").all_inner_texts()
    # The noise alone, and beside it an error of 1 for each unit of area.
    assert list(map(float, rmse)) == pytest.approx([5, (25 + 100**2 / 3) ** 0.5], rel=0.15)

    for model, title in ((new, "rents"), (old, "linear → rent")):
        comparing.get_by_role("row", name=f"#{model[-4:]}").get_by_role("button", name="Promote").click()
        visitor.confirm("Promote")
        expect(page.locator("h1")).to_have_text(title)
        assert api.get("/v1/models/rents")["id"] == model


def test_a_retraining_can_take_the_name_by_itself(visit, api, train):
    old = train("following")
    visitor = visit(f"#/models/{old}?tab=versions")
    choose(visitor.card("Retrain"), "feb")
    visitor.field("The name following").select_option("goes to the new one, unless that is worse")
    visitor.press("Retrain")
    expect(visitor.page.locator(".heading")).to_contain_text(re.compile("^following.*trained on rents feb"))
    assert api.get("/v1/models/following")["id"] != old


def test_a_retraining_that_learns_nothing_must_be_promoted_by_hand(visit, api, train):
    old = train("guarded")
    api.post("/v1/datasets", params={"name": "rents noise"}, content=month(4, slope=0))
    visitor = visit(f"#/models/{old}?tab=versions")
    choose(visitor.card("Retrain"), "noise")
    visitor.field("The name guarded").select_option("goes to the new one, unless that is worse")
    visitor.press("Retrain")
    remedy = visitor.page.get_by_text("Here, press Promote or Rename.")
    expect(remedy).to_be_visible()
    assert api.get("/v1/models/guarded")["id"] == old
    visitor.page.get_by_role("row", name="this one").get_by_role("button", name="Promote").click()
    visitor.confirm("Promote")
    expect(visitor.page.locator("h1")).to_have_text("guarded")
    expect(remedy).to_be_hidden()


def test_a_model_is_exported_and_imported_beside_itself(visit, api, train):
    original = train("租金")
    visitor = visit(f"#/models/{original}", pictures=False)
    visitor.press("Export")
    with visitor.page.expect_download() as download:
        visitor.confirm("Export")
    visitor.page.get_by_role("link", name="Models").click()
    expect(visitor.card("Import a model")).to_be_visible()
    visitor.drop("notes.learnd", b"not a model")
    expect(visitor.card("Import a model").get_by_role("alert")).to_be_visible()
    visitor.drop("租金.learnd", download.value.path().read_bytes())
    expect(visitor.page.locator("h1")).to_have_text("租金 (2)")
    assert api.get("/v1/models/租金")["id"] == original
    answers = [api.post(f"/v1/regressors/{name}/predict", {"rows": [[50]]}) for name in ("租金", "租金 (2)")]
    assert answers[0]["predictions"] == answers[1]["predictions"]


def test_models_are_paged_and_searched_and_name_their_datasets(visit, api, train):
    file = api.http.get(f"/v1/models/{train('sheaf 0')}/export").content
    for copy in range(1, 12):
        api.post("/v1/models/import", params={"name": f"sheaf {copy}"}, content=file)
    visitor = visit("#/models")
    visitor.field("Search by name").fill("SHEAF")
    expect(visitor.card("Your models")).to_contain_text("1–10 of 12")
    visitor.press("Next")
    links = visitor.card("Your models").get_by_role("link")
    expect(links).to_have_text(["sheaf 1", "rents jan", "sheaf 0", "rents jan"])
