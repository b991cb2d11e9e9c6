"""The Train form keeps what was entered, and follows its training."""

import re

import pytest
from playwright.sync_api import expect

SLOW_NETWORK = {"hidden_layer_sizes": "500, 500", "batch_size": "1", "max_iter": "5000"}


@pytest.fixture
def form(visit):
    return visit("#/train/iris", pictures=False)


def chosen(visitor, label):
    return visitor.field(label).locator(":checked")


def test_the_form_survives_back_a_reload_and_a_change_of_language_task_or_dataset(form, api):
    page = form.page
    form.field("Name of the model").fill("kept form")
    form.field("sepal_width").uncheck()
    form.field("Algorithm").select_option("knn")
    form.field("weights").select_option("distance")
    form.field("Search for the best").select_option("n_neighbors")
    form.field("Values to try").fill("1-15")
    page.get_by_text("More options").click()
    form.field("Validation").select_option("holdout")
    form.field("Share held out").fill("0.3")

    def expect_settings():
        for label, value in {
            "Name of the model": "kept form",
            "Values to try": "1-15",
            "Share held out": "0.3",
        }.items():
            expect(form.field(label)).to_have_value(value)
        expect(chosen(form, "Algorithm")).to_have_text("knn")
        expect(chosen(form, "weights")).to_have_text("distance")

    page.reload()
    expect_settings()
    form.press("中文")
    expect(form.field("留出比例")).to_have_value("0.3")
    form.press("English")
    expect_settings()
    page.get_by_role("radio", name="Find groups").check()
    form.field("Algorithm").select_option("dbscan")
    page.get_by_role("radio", name="Predict a class").check()
    expect_settings()
    for dataset, target in (("wine", "target"), ("iris", "species")):
        form.field("Dataset").select_option(dataset)
        expect(chosen(form, "Column to predict")).to_have_text(target)
        expect_settings()

    form.press("Train")
    model = api.get(f"/v1/models/{form.arrive('models')}")
    assert [trial["params"]["n_neighbors"] for trial in model["search"]["trials"]] == list(range(1, 16))
    assert [feature["name"] for feature in model["features"]] == ["sepal_length", "petal_length", "petal_width"]
    assert (model["params"]["weights"], model["evaluation"]["test"]["n_rows"]) == ("distance", 45)
    best = page.locator(".best")
    expect(best).to_be_in_viewport(ratio=1)
    expect(best).to_contain_text(f"n_neighbors = {model['params']['n_neighbors']}The best of 15 tried.")

    page.go_back()
    expect_settings()
    expect(form.field("sepal_width")).not_to_be_checked()
    form.press("Reset the form")
    expect(chosen(form, "Algorithm")).to_have_text("auto")
    expect(form.field("sepal_width")).to_be_checked()


def test_settings_stay_with_their_algorithm_and_their_dataset(form):
    form.field("Algorithm").select_option("decision_tree")
    form.field("max_depth").fill("2")
    form.field("Algorithm").select_option("random_forest")
    expect(form.field("max_depth")).to_have_value("")
    form.field("Algorithm").select_option("decision_tree")
    expect(form.field("max_depth")).to_have_value("2")
    form.page.goto(f"{form.server.url}/#/train/diabetes")
    expect(chosen(form, "Algorithm")).to_have_text("auto")
    expect(form.field("effort").locator("option")).to_contain_text(["quick", "standard", "best"])


def test_a_name_in_use_is_taken_only_after_asking(form, api):
    request = {"name": "in use", "dataset": "iris", "target": "species", "algorithm": "naive_bayes"}
    older = api.post("/v1/classifiers", request)["id"]
    form.field("Name of the model").fill("in use")
    form.field("Algorithm").select_option("naive_bayes")
    form.press("Train")
    form.confirm("Cancel")
    form.settle()
    assert api.get("/v1/models/in use/versions")["total"] == 1
    form.press("Train")
    form.confirm("Take the name")
    assert form.arrive("models") == api.get("/v1/models/in use")["id"] != older

    form.page.get_by_role("link", name="Compare and retrain").click()
    form.page.get_by_role("link", name=f"naive_bayes → species #{older[-4:]}").click()
    expect(form.page.locator("h1")).to_have_text("naive_bayes → species")
    form.press("Rename")
    form.page.get_by_role("dialog").get_by_label("Name", exact=True).fill("the older one")
    form.confirm("Rename")
    expect(form.page.locator("h1")).to_have_text("the older one")
    assert api.get("/v1/models/the older one")["id"] == older


def test_a_long_training_is_followed_across_a_reload_and_in_the_list(visit, api):
    visitor = visit("#/train/digits")
    page = visitor.page
    visitor.field("Name of the model").fill("slow network")
    visitor.field("Algorithm").select_option("mlp")
    for name, value in SLOW_NETWORK.items():
        visitor.field(name).fill(value)
    with page.expect_response("**/v1/classifiers") as started:
        visitor.press("Train")
    model = started.value.json()
    expect(page.get_by_role("timer")).to_have_text(re.compile(r"^\d+:(?!00)\d\d$"))
    expect(page.get_by_role("progressbar")).to_have_attribute("max", re.compile("[2-9]"))
    page.get_by_role("link", name="Models").click()
    expect(page.get_by_role("row", name="slow network")).to_contain_text(re.compile(r"validating · \d / \d"))
    page.go_back()
    page.reload()
    visitor.press("Cancel")
    expect(page.get_by_text("The training was cancelled.")).to_be_visible()
    expect(visitor.command).to_contain_text("curl -X DELETE")
    api.refusal(f"/v1/models/{model['id']}", method="GET", status=404)


def test_a_recommender_is_trained_and_tried(visit, api):
    shelves = [["tea", "jam", "scones"], ["beer", "crisps", "nuts"]]
    rows = [[f"u{user}", item, "web"] for user in range(40) for item in shelves[user % 2]]
    rows += [["ann", "tea", "web"], ["ann", "jam", "web"]]
    orders = api.post("/v1/datasets", {"columns": ["who", "product", "customer_channel"], "rows": rows})
    visitor = visit(f"#/train/{orders['id']}?family=recommender&user=who", pictures=False)
    expect(chosen(visitor, "Item column")).to_have_text("product")
    visitor.page.reload()
    expect(chosen(visitor, "User column")).to_have_text("who")
    visitor.field("Algorithm").select_option("ease")
    visitor.press("Train")
    visitor.arrive("models")
    expect(visitor.card("How good it is").get_by_role("row", name="Hit rate")).to_contain_text("100.0%")

    first_offer = visitor.card("Try it").get_by_role("row").nth(1)
    visitor.field("User").fill("ann")
    visitor.press("Recommend")
    expect(first_offer).to_have_text(re.compile(r"^scones.*(tea \+ jam|jam \+ tea)$"))
    visitor.page.get_by_role("radio", name="A basket").check()
    expect(first_offer).to_be_hidden()
    for item in shelves[0] + shelves[1]:
        visitor.field(item).set_checked(item in ("beer", "nuts"))
    visitor.press("Recommend")
    expect(first_offer).to_have_text(re.compile("^crisps"))
    visitor.field("Containing").fill("ANN")
    expect(visitor.card("Offers").get_by_role("row").nth(1)).to_have_text(re.compile("^annscones1"))
