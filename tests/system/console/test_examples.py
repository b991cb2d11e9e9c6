"""The worked examples on the first page. Their figures are those of the course, worked by hand."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.server import wait_until


def open_example(visitor, title):
    if "#" in visitor.page.url:
        visitor.page.go_back()
    visitor.page.locator(".offer", has=visitor.page.locator(f"strong:text-is('{title}')")).press("Enter")


def model_of(visitor, title):
    open_example(visitor, title)
    expect(visitor.page).to_have_url(re.compile("#/models/."))
    route = f"/v1/models/{visitor.page.url.rpartition('/')[2]}"
    model = wait_until(lambda: (each := visitor.server.get(route))["status"] in ("ready", "failed") and each, 240)
    assert model["error"] is None
    expect(visitor.page.get_by_role("progressbar")).to_have_count(0)
    visitor.settle()
    expect(visitor.page.locator("h1")).to_contain_text(title)
    return model


def first_visit(visit, **options):
    visitor = visit("", **options)
    visitor.skip_pictures()
    return visitor


def test_each_model_is_one_press_away(visit):
    visitor = first_visit(visit)
    visitor.press("Worked examples ↓")
    expect(visitor.page.get_by_role("button", name="Who will default")).to_be_in_viewport()

    debt = model_of(visitor, "Who will default")
    assert [column["name"] for column in debt["ignored"]] == ["number"]
    expect(visitor.page.locator("main")).to_contain_text("income <= 80")
    expect(visitor.page.locator(".warnings")).to_have_count(0)
    weights = model_of(visitor, "Advertising and sales")["summary"]["coefficients"]
    assert weights == pytest.approx({"TV": 0.0633, "website": 0.2374, "WeChat": -0.0671}, abs=1e-4)
    assert model_of(visitor, "Setosa against the rest")["classes"] == ["other", "setosa"]
    assert len(model_of(visitor, "The best k")["search"]["trials"]) == 15
    assert model_of(visitor, "Support vectors")["evaluation"]["test"]["accuracy"] > 0.9
    assert model_of(visitor, "Few labels")["summary"]["n_labelled"] == 50
    assert model_of(visitor, "Six points")["summary"]["sizes"] == [3, 3]
    assert model_of(visitor, "Three blobs")["summary"]["sizes"] == [100, 100, 100]
    assert model_of(visitor, "Random points")["summary"]["silhouette"] < 0.5
    assert model_of(visitor, "Headlines")["summary"]["sizes"] == [4, 4]
    assert model_of(visitor, "A map of digits")["summary"]["trustworthiness"] > 0.9
    assert model_of(visitor, "The odd payment")["summary"]["n_anomalies"] == 1
    assert model_of(visitor, "Beer and nappies")["summary"]["n_rules"] == 8
    assert model_of(visitor, "Who will default")["id"] == debt["id"]


def test_the_tables_are_in_the_readers_language(visit):
    visitor = first_visit(visit, locale="zh-CN")
    assert model_of(visitor, "谁会拖欠贷款")["target"] == "拖欠"
    model_of(visitor, "啤酒与尿布")
    expect(visitor.page.get_by_role("row").filter(has_text="啤酒").filter(has_text="尿布").first).to_contain_text(
        "1.25"
    )
    assert "央行" in str(model_of(visitor, "新闻标题")["summary"]["profiles"])


def test_each_agent_is_one_press_away(visit):
    visitor = first_visit(visit)
    results = {
        "Line world": "0right7.291right8.12right93right10",
        "Maze": "The arrows reach a goal in 9 steps",
        "Adverts in a shop": "10,000 of 10,000 visitors",
        "CartPole": "Solved",
        "Tic-tac-toe": "It cannot be beaten",
    }
    for title, result in results.items():
        open_example(visitor, title)
        expect(visitor.page.locator("h1")).to_contain_text(title)
        expect(visitor.page.locator("main")).to_contain_text(result)


def test_the_sums_are_shown_and_nothing_is_kept(visit, api):
    visitor = visit("")
    before = [api.get(f"/v1/{collection}")["total"] for collection in ("datasets", "models", "rl/sessions")]
    results = {
        "A confusion matrix": r"Precision4 / \(4 \+ 2\)0.6667Recall4 / \(4 \+ 1\)0.8",
        "One round of k-means": r"\(8, 25\)24.0451.*Centre 0 moves to \(0.65, 2.5\)",
        "One Q-learning update": r"10 \+ 0.2 × 5.8 = 11.16",
        "ε-greedy": "up80.8000.967down50.1000.017",
        "The cliff": r"Q-learning-13-\d\dExpected SARSA-15",
    }
    for title, result in results.items():
        open_example(visitor, title)
        expect(visitor.page.get_by_role("dialog", name=title)).to_contain_text(re.compile(result))
        visitor.page.keyboard.press("Escape")
        expect(visitor.page.get_by_role("button", name=title)).to_be_focused()
    assert [api.get(f"/v1/{collection}")["total"] for collection in ("datasets", "models", "rl/sessions")] == before
