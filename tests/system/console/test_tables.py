"""From a file to a prediction, in a browser."""

import json
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)>it's $(id) a/b"


def choose_task(visitor, purpose):
    visitor.page.get_by_role("radio", name=purpose).check()


def test_a_file_is_read_corrected_learned_from_and_scored(visit, api):
    lines = [f"{size},5;{100 + size % 2};{'大' if size >= 30 else '小'}" for size in [*range(10), *range(30, 60)]]
    visitor = visit("")
    page = visitor.page
    visitor.drop("果园.csv", "\n".join(["重量;区号;等级", *lines]).encode("gbk"))
    misread = visitor.arrive("data")
    expect(visitor.fact("Separator")).to_have_text("semicolon")
    expect(visitor.fact("Decimal mark")).to_have_text("comma")
    first_row = visitor.card("Rows").get_by_role("row").nth(1)
    expect(first_row.get_by_role("cell")).to_have_text(["", "0", "0.5", "100", "小"])

    visitor.field("Type of 等级").select_option("number")
    visitor.press("Apply corrections")
    visitor.expect_fault("Type of 等级", "not a number")
    visitor.field("Type of 等级").select_option("category")
    visitor.field("Type of 区号").select_option("category")
    visitor.press("Apply corrections")
    expect(page).not_to_have_url(re.compile(misread))
    assert [column["type"] for column in api.get("/v1/datasets/果园")["columns"]] == ["number", "category", "category"]

    page.get_by_role("link", name="Train a model").click()
    visitor.field("Algorithm").select_option("decision_tree")
    visitor.press("Train")
    visitor.arrive("models")
    scores = visitor.card("How good it is")
    expect(scores).to_contain_text("A good fit")
    accuracy = scores.get_by_role("row", name="Accuracy").get_by_role("cell")
    expect(accuracy).to_have_text(["Accuracy", "100.0%91.2% to 100.0%", "75.0%", "100.0%"])
    expect(visitor.card("What it learned")).to_contain_text("if 重量 <= 20 then 小")
    expect(page.locator(".warnings")).to_contain_text("gives the target away")
    picture = page.get_by_role("img", name="Confusion matrix")
    assert picture.evaluate("image => image.decode().then(() => image.naturalWidth)") > 100

    visitor.field("重量").fill("heavy")
    visitor.press("Predict")
    visitor.expect_fault("重量", "not a number")
    visitor.field("重量").fill("3")
    visitor.press("Predict")
    expect(page.locator(".answer strong")).to_have_text("小")

    with page.expect_download() as download:
        visitor.drop("new.csv", "区号,重量\n100,2\n999,50\n".encode())
    assert list(pd.read_csv(download.value.path()).prediction) == ["小", "大"]
    expect(visitor.card("Score a file").locator(".warnings")).to_contain_text("'999'")


def test_a_file_that_is_refused_can_be_read_another_way(visit):
    visitor = visit("")
    visitor.drop("ragged.csv", b"name,size\nfig,1\nplum,2\npear,3\nkiwi,4,5\n")
    visitor.expect_fault("Each line is", "Line 5")
    visitor.field("Encoding").fill("klingon")
    visitor.press("Read it again")
    visitor.expect_fault("Encoding", "klingon")
    visitor.field("Encoding").fill("")
    visitor.field("Each line is").select_option("a basket")
    visitor.press("Read it again")
    visitor.arrive("data")
    expect(visitor.page.locator(".heading")).to_contain_text("5 rows × 1 column")


def test_a_column_is_retyped_without_its_file(visit, api):
    visitor = visit("#/data/wine")
    visitor.field("Type of target").select_option("text")
    visitor.press("Apply corrections")
    expect(visitor.page).to_have_url(re.compile("dataset_"))
    retyped = visitor.arrive("data")
    assert api.get(f"/v1/datasets/{retyped}")["columns"][-1]["type"] == "text"
    visitor.press("Delete")
    visitor.confirm("Delete")
    expect(visitor.page).to_have_url(re.compile("#/data$"))
    api.refusal(f"/v1/datasets/{retyped}", method="GET", status=404)


def test_markup_stays_text_on_the_page_and_in_the_shell(visit, tmp_path):
    file = tmp_path / '-it\'s; "a", <b>.csv'
    kinds = ["<b>low</b>"] * 10 + ["<script>alert(2)</script>"] * 10
    pd.DataFrame({MARKUP: [*range(10), *range(20, 30)], "__proto__": [1, 2] * 10, "<i>": kinds}).to_csv(
        file, index=False
    )
    visitor = visit("")
    page = visitor.page

    def expect_only_text():
        expect(page.get_by_text(MARKUP, exact=True).filter(visible=True).first).to_be_visible()
        assert page.locator("body :is(b, i, script, [onerror])").count() == 0

    page.locator("input[type=file]").set_input_files(file)
    visitor.arrive("data")
    expect_only_text()
    assert json.loads(visitor.run_command(tmp_path))["name"] == file.stem
    page.get_by_role("link", name="Train a model").click()
    visitor.arrive("train")
    expect_only_text()
    visitor.field("Algorithm").select_option("decision_tree")
    visitor.press("Train")
    visitor.arrive("models")
    visitor.field(MARKUP).fill("25")
    visitor.press("Predict")
    expect(page.locator(".answer strong")).to_have_text(kinds[-1])
    expect_only_text()
    assert json.loads(visitor.run_command(tmp_path))["predictions"] == [kinds[-1]]


def test_every_algorithm_has_a_field_for_each_parameter(visit, api):
    visitor = visit("#/train/iris")
    for each in api.get("/v1/algorithms")["items"]:
        choose_task(visitor, each["family"])
        visitor.field("Algorithm").select_option(each["algorithm"])
        expect(visitor.page.locator(".params label")).to_have_text(list(each["params"].get("properties", {})))


@pytest.mark.parametrize(
    ("purpose", "algorithm", "learned", "answer"),
    [
        ("Predict a number", "linear", "Coefficients", r"petal_width\d"),
        ("Find groups", "kmeans", "species = setosa", "Cluster [01]"),
        ("Map the rows", "pca", "92.5%", r"Coordinates\S+, \S+"),
        ("Spot odd rows", "isolation_forest", "Anomalies", "Ordinary"),
    ],
)
def test_the_other_families(visit, purpose, algorithm, learned, answer):
    visitor = visit("")
    visitor.page.locator(".tile", has_text="iris").click()
    visitor.page.get_by_role("link", name="Train a model").click()
    choose_task(visitor, purpose)
    visitor.field("Algorithm").select_option(algorithm)
    visitor.press("Train")
    visitor.arrive("models")
    expect(visitor.card("What it learned")).to_contain_text(learned)
    visitor.press("Predict")
    expect(visitor.page.locator(".answer")).to_contain_text(re.compile(answer))
    assert visitor.page.locator(".refusal").all_inner_texts() == []


def test_rules_and_recommendations(visit, api):
    baskets = [["beer", "nappies, large"]] * 3 + [["nappies, large"], ["tea", "milk"], ["tea", "milk"]]
    visitor = visit(f"#/train/{api.post('/v1/datasets', {'baskets': baskets})['id']}")
    visitor.press("Train")
    visitor.arrive("models")
    visitor.field("Only rules that lead to").fill("beer")
    rule = ["nappies, large", "beer", "50.0%", "75.0%", "1.5", "3"]
    expect(visitor.card("Rules").get_by_role("cell")).to_have_text(rule)
    for item in ("tea", "milk"):
        visitor.field(item).uncheck()
    visitor.field("Find an item").fill("NAP")
    visitor.field("nappies, large").check()
    visitor.press("Recommend")
    expect(visitor.card("Try it").get_by_role("cell")).to_have_text(["beer", "75.0%", "1.5", "nappies, large"])


def test_faults_stand_beside_their_fields(visit):
    visitor = visit("#/train/iris")
    visitor.field("Algorithm").select_option("knn")
    visitor.field("n_neighbors").fill("5000")  # Only the training can tell that this is too many.
    visitor.press("Train")
    visitor.expect_fault("n_neighbors", "at most")
    visitor.field("Algorithm").select_option("self_training")
    visitor.field("base").select_option("svm")
    visitor.field("C").fill("-1")
    visitor.press("Train")
    visitor.expect_fault("C", "greater than 0")


def test_the_form_sends_what_was_typed(visit, api):
    visitor = visit("#/train/iris")
    visitor.field("sepal_width").uncheck()
    visitor.field("Algorithm").select_option("decision_tree")
    visitor.field("max_features").fill("1.0")
    visitor.page.get_by_text("More options").click()
    visitor.field("Search for the best").select_option("max_depth")
    visitor.field("Values to try").fill("1, 3")
    visitor.field("Validation").select_option("holdout")
    visitor.field("Share held out").fill(".2")
    visitor.press("Train")
    model = api.get(f"/v1/models/{visitor.arrive('models')}")
    assert repr(model["params"]["max_features"]) == "1.0"  # All of the columns, where 1 would be one of them.
    assert [trial["params"]["max_depth"] for trial in model["search"]["trials"]] == [1, 3]
    assert model["evaluation"]["test"]["n_rows"] == 30
    assert [feature["name"] for feature in model["features"]] == ["sepal_length", "petal_length", "petal_width"]
