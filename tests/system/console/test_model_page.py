"""A model's page says what its figures mean, and gives all of its results."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_squared_error
from sklearn.model_selection import train_test_split


def stored(api, frame, name):
    return api.post("/v1/datasets", params={"name": name}, content=frame.to_csv(index=False))["id"]


def downloaded(visitor):
    with visitor.page.expect_download() as download:
        visitor.press("Download as CSV")
    return pd.read_csv(download.value.path())


def figure(locator):
    return float(locator.inner_text().replace(",", ""))


@pytest.fixture
def open_model(visit):
    def opened(model, **options):
        visitor = visit(f"#/models/{model['id']}", pictures=False, **options)
        visitor.settle()
        return visitor

    return opened


@pytest.fixture(scope="module")
def adverts(api):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"tv": random.uniform(0, 100, 60).round(1)})
    frame["sales"] = (2 * frame.tv + random.normal(50, 30, 60)).round(1)
    return frame, stored(api, frame, "page adverts")


@pytest.fixture(scope="module")
def churn(api):
    """Nineteen columns, of which `tenure` decides with the smallest weight. Its median has a chance near 40%."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame({f"service_{at}": random.choice(["no", "some", "all"], 1500) for at in range(18)})
    frame["tenure"] = random.integers(0, 2000, 1500)
    frame["left"] = np.where(random.logistic(size=1500) > (frame.tenure - 900) / 300, "Yes", "No")
    request = {"target": "left", "algorithm": "logistic", "threshold": 0.1, "validation": {"method": "holdout"}}
    return api.post("/v1/classifiers", request | {"dataset": stored(api, frame, "page churn")})


@pytest.mark.parametrize("refits", [True, False])
def test_a_regressor_shows_its_mse_and_which_fit_its_coefficients_are(visit, adverts, refits):
    frame, dataset = adverts
    train, test = train_test_split(frame, test_size=0.3, random_state=0)
    tested, refitted = (LinearRegression().fit(rows[["tv"]], rows.sales) for rows in (train, frame))
    assert tested.coef_[0] != pytest.approx(refitted.coef_[0], rel=1e-2)

    visitor = visit(f"#/train/{dataset}", pictures=False)
    visitor.field("Algorithm").select_option("linear")
    visitor.page.get_by_text("More options").click()
    visitor.field("Validation").select_option("holdout")
    visitor.field("Share held out").fill("0.3")
    visitor.field("After the test").select_option("fit again on all rows" if refits else "keep the tested model")
    visitor.press("Train")
    visitor.arrive("models")
    mse = visitor.card("How good it is").get_by_role("row", name=re.compile("^Mean squared error"))
    expected = mean_squared_error(test.sales, tested.predict(test[["tv"]]))
    assert figure(mse.locator("strong")) == pytest.approx(expected, rel=1e-3)
    low, high = (float(end.replace(",", "")) for end in mse.locator("small").inner_text().split(" to "))
    assert low < expected < high
    learned = visitor.card("What it learned")
    expect(learned).to_contain_text("fitted again on all 60 rows" if refits else "tested model, fitted on the 42 rows")
    weight = learned.get_by_role("row", name="tv").get_by_role("cell").last
    assert figure(weight) == pytest.approx((refitted if refits else tested).coef_[0], rel=1e-3)


def test_a_prediction_comes_with_its_interval(open_model, api, adverts):
    model = api.post("/v1/regressors", {"dataset": adverts[1], "target": "sales", "algorithm": "linear"})
    visitor = open_model(model)
    visitor.field("tv").fill("50")
    choice = visitor.card("Try it").get_by_label("Prediction interval")
    expect(choice.locator("option")).to_have_text(["none", "50%", "80%", "90%", "95%"])  # 99% takes 99 rows.
    choice.select_option("80%")
    visitor.press("Predict")
    low, high = api.post(f"/v1/regressors/{model['id']}/predict", {"rows": [[50]], "interval": 0.8})["intervals"][0]
    expect(visitor.page.locator(".answer")).to_contain_text(re.compile(f"{low:.4g} to {high:.4g}.*about 80% of rows"))

    visitor.card("Score a file").get_by_label("Prediction interval").select_option("80%")
    with visitor.page.expect_download() as download:
        visitor.drop("new.csv", b"tv\n50\n")
    assert pd.read_csv(download.value.path()).loc[0, ["low", "high"]].tolist() == pytest.approx([low, high])


def test_a_regressor_without_held_out_rows_predicts_without_an_interval(open_model, api, adverts):
    request = {"dataset": adverts[1], "target": "sales", "algorithm": "linear", "validation": {"method": "none"}}
    visitor = open_model(api.post("/v1/regressors", request))
    visitor.press("Predict")
    expect(visitor.page.locator(".answer")).to_be_visible()
    expect(visitor.field("Prediction interval")).to_have_count(0)


@pytest.mark.parametrize(("width", "height"), [(1280, 800), (390, 720)])
def test_the_answer_comes_into_view_and_no_field_hides(open_model, churn, width, height):
    visitor = open_model(churn, width=width, height=height)
    assert visitor.page.locator(".cells").evaluate("cells => cells.scrollHeight <= cells.clientHeight")
    visitor.field("service_0").focus()
    visitor.page.get_by_role("button", name="Predict", exact=True).dispatch_event("click")
    expect(visitor.page.locator(".answer")).to_be_in_viewport(ratio=0.99)
    assert visitor.width <= width


def test_a_threshold_is_explained_and_contributions_add_up(open_model, api, churn):
    visitor = open_model(churn)
    visitor.field("tenure").fill("1200")
    visitor.press("Predict")
    answer = visitor.page.locator(".answer")
    expect(answer).to_have_text("leftYes“No” is likelier, but the model's threshold for “Yes” is 10.0%.")
    result = visitor.card("Try it")
    expect(result).to_contain_text("What moved the probability of Yes")
    base = float(re.search(r"points, from ([\d.]+)%", result.inner_text())[1])
    chances, pushes = (result.locator("ul.bars").nth(at).locator(".figure").all_inner_texts() for at in (0, 1))
    assert base + sum(map(float, pushes)) == pytest.approx(float(chances[1].rstrip("%")), abs=0.7)
    expect(result).to_contain_text("(the other 8)")


def test_an_answer_never_stands_under_other_values(open_model, churn):
    visitor = open_model(churn)
    page, answer = visitor.page, visitor.page.locator(".answer")
    visitor.press("Predict")
    expect(answer).to_be_visible()
    visitor.field("service_3").select_option("unknown")
    expect(answer).to_be_hidden()

    def edit_meanwhile(route):
        visitor.field("tenure").fill("7")
        route.continue_()

    page.route("**/predict", edit_meanwhile, times=1)
    with page.expect_response("**/predict"):
        visitor.press("Predict")
    visitor.settle()
    expect(answer).to_be_hidden()
    visitor.press("中文")
    expect(visitor.card("试一试").get_by_label("tenure")).to_have_value("7")


def test_the_most_important_column_leads_the_coefficients(open_model, churn):
    weights = churn["summary"]["coefficients"][0]
    assert sum(abs(weight) > abs(weights["tenure"]) for weight in weights.values()) > 30
    visitor = open_model(churn)
    learned = visitor.card("What it learned")
    expect(learned.get_by_role("cell").first).to_have_text("tenure")
    expect(learned).to_contain_text("1–15 of 55")
    visitor.field("Find a column").fill("service_17")
    expect(learned.get_by_role("row")).to_have_count(5)  # With the header and the intercept.


def test_an_ensemble_lists_its_members(visit, api, churn):
    """Whether `auto` blends depends on the table, so the members are put into a model's description."""
    members = [
        {"algorithm": "logistic", "params": {"C": 0.123456789}, "weight": 0.25},
        {"algorithm": "random_forest", "params": {"max_depth": None}, "weight": 0.75},
    ]
    visitor = visit("#/models", pictures=False)
    blend = churn | {"algorithm": "ensemble", "summary": {"members": members}}
    visitor.page.route(f"**/v1/models/{churn['id']}", lambda route: route.fulfill(json=blend))
    visitor.page.goto(f"{api.url}/#/models/{churn['id']}")
    cells = visitor.card("What it learned").get_by_role("cell")
    expect(cells).to_have_text(["random_forest", "75.0%", "logisticC = 0.123457", "25.0%"])


def test_a_tree_is_the_first_picture(visit, api):
    model = api.post("/v1/classifiers", {"dataset": "iris", "target": "species", "algorithm": "decision_tree"})
    first = visit(f"#/models/{model['id']}").page.locator("figure").first
    expect(first.get_by_role("img")).to_have_accessible_name(re.compile("tree"))


def test_chinese_sentences_have_no_space_between_them(open_model, churn):
    notes = "|".join(open_model(churn, locale="zh-CN").page.locator("p.note").all_inner_texts())
    assert "。基线" in notes
    assert "。 " not in notes


def test_segments_are_filtered_and_downloaded(open_model, api):
    frame = pd.DataFrame({"spend": [base + step % 5 for base in (0, 100, 200) for step in range(12)]})
    visitor = open_model(api.post("/v1/clusterers", {"dataset": stored(api, frame, "page spend")}))
    expect(visitor.page.locator(".best strong")).to_contain_text("n_clusters = ")
    expect(visitor.page.locator(".heading").get_by_role("link")).to_have_text("page spend")
    everything = downloaded(visitor)
    assert list(everything.spend) == list(frame.spend)
    visitor.field("Show").select_option("Cluster 1")
    assert list(downloaded(visitor).row) == list(everything.row[everything.cluster == 1])


def test_coordinates_are_downloaded(open_model, api):
    visitor = open_model(api.post("/v1/reducers", {"dataset": "iris"}))
    expect(visitor.card("Each row's coordinates").get_by_role("cell").nth(1)).to_have_text("-2.684")
    assert downloaded(visitor)[["coordinate_1", "coordinate_2", "species"]].shape == (150, 3)


def test_the_strangest_rows_show_their_values_while_the_dataset_exists(open_model, api):
    frame = pd.DataFrame({"shop": ["north", "south"] * 20, "amount": [20 + step % 7 for step in range(40)]})
    frame.loc[17, "amount"] = 9000
    dataset = stored(api, frame, "page payments")
    visitor = open_model(api.post("/v1/detectors", {"dataset": dataset, "algorithm": "isolation_forest"}))
    first = visitor.card("Strangest rows").get_by_role("row").nth(1).get_by_role("cell")
    expect(first).to_have_text(["17", re.compile(r"0\.\d+"), "yes", "south", "9000"])
    visitor.field("Show").select_option("The anomalies")
    anomalies = downloaded(visitor)
    assert (anomalies.amount[0], anomalies.anomaly.all()) == (9000, True)

    api.call("DELETE", f"/v1/datasets/{dataset}")
    visitor.page.reload()
    expect(visitor.page.locator(".heading")).to_contain_text("trained on a dataset that is no longer here")
    expect(first).to_have_count(3)


def test_rules_are_paged_searched_and_downloaded(open_model, api):
    pairs = [[f"left {at}", f"right {at}"] for at in range(8)]
    visitor = open_model(api.post("/v1/rulesets", {"dataset": {"baskets": pairs}}))
    rules = visitor.card("Rules")
    visitor.press("Next")
    expect(rules).to_contain_text("11–16 of 16")
    expected = {rule for pair in pairs for rule in itertools.permutations(pair)}
    assert set(downloaded(visitor)[["antecedent", "consequent"]].itertuples(index=False)) == expected
    visitor.field("Containing").fill("GHT 3")
    expect(rules.get_by_role("row")).to_have_count(3)
    visitor.field("Only rules that lead to").fill("left 3")
    expect(rules.get_by_role("cell")).to_have_text(["right 3", "left 3", "12.5%", "100.0%", "8", "1"])
    assert list(downloaded(visitor).antecedent) == ["right 3"]
    visitor.field("Show").select_option("Itemsets")
    expect(rules.get_by_role("columnheader")).to_have_text(["Items", "Support", "Baskets"])
