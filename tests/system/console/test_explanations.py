"""The console says what contributions and importances measure."""

import re

from playwright.sync_api import expect


def test_contributions_name_their_class_and_terms(visit, api):
    rows = [["free prize", "spam"]] * 10 + [["see you soon", "ham"]] * 30
    table = {"columns": ["note", "y"], "rows": rows, "types": {"note": "text"}}
    request = {"dataset": table, "target": "y", "algorithm": "logistic", "validation": {"method": "holdout"}}
    visitor = visit(f"#/models/{api.post('/v1/classifiers', request)['id']}", pictures=False)
    expect(visitor.card("What it learned")).to_contain_text("shuffling each column adds, on held-out rows")
    visitor.field("note").fill("a FREE prize for carefree people")
    visitor.press("Predict")
    result = visitor.card("Try it")
    expect(result.get_by_role("heading", name="What moved the probability of spam")).to_be_visible()
    expect(result).to_contain_text(re.compile(r"In percentage points, from 2\d\.\d%"))
    expect(result.locator("mark:not(.negative)")).to_have_text(["FREE", "prize"])
    words = result.locator("ul.bars").last.locator("li > span:first-child")
    expect(words).to_have_count(3)
    assert set(words.all_inner_texts()) == {"free", "prize", "(those it lacks)"}


def test_chinese_terms_are_marked_without_spaces(visit, api):
    rows = [["菜很难吃", "差评"]] * 15 + [["送得真快", "好评"]] * 25
    table = {"columns": ["评论", "y"], "rows": rows, "types": {"评论": "text"}}
    request = {"dataset": table, "target": "y", "algorithm": "logistic", "validation": {"method": "none"}}
    visitor = visit(f"#/models/{api.post('/v1/classifiers', request)['id']}", locale="zh-CN", pictures=False)
    visitor.field("评论").fill("今天难吃啊")
    visitor.press("预测")
    expect(visitor.page.locator(".marked")).to_have_text("今天难吃啊")
    assert "".join(visitor.page.locator("mark:not(.negative)").all_inner_texts()) == "难吃"
