"""The console says what contributions and importances measure."""

from playwright.sync_api import expect


def test_contributions_name_their_class_and_terms(visit, api):
    rows = [["free prize", "spam"]] * 10 + [["see you soon", "ham"]] * 30
    table = {"columns": ["note", "y"], "rows": rows, "types": {"note": "text"}}
    request = {"dataset": table, "target": "y", "algorithm": "logistic", "validation": {"method": "holdout"}}
    visitor = visit(f"#/models/{api.post('/v1/classifiers', request)['id']}")
    expect(visitor.card("What it learned")).to_contain_text("shuffling each column adds, on held-out rows")
    visitor.field("note").fill("a free prize")
    visitor.press("Predict")
    result = visitor.card("Try it")
    expect(result).to_contain_text("To the probability of spam, measured from 0.2")
    words = result.locator("ul.bars").last.locator("li > span:first-child")
    expect(words).to_have_count(3)
    assert set(words.all_inner_texts()) == {"free", "prize", "(those it lacks)"}
