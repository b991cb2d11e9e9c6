"""What holds on every page: the policy, the key, both languages, a narrow screen and the keyboard."""

import json
import re

import pytest
from playwright.sync_api import Error, expect

from tests.support.server import ROOT

CONSOLE = ROOT / "app" / "console"


@pytest.mark.parametrize("path", ["/", "/docs"])
def test_the_policy_admits_only_this_server(api, path):
    policy = api.http.get(path).headers["content-security-policy"]
    assert policy.startswith("default-src 'none'")
    assert not re.search(r"unsafe|http|\*", policy)


@pytest.mark.parametrize("name", ["missing.js", "index.html", "..%2Fmain.py", "lib"])
def test_only_its_assets_are_served(api, name):
    api.refusal(f"/console/{name}", method="GET", status=404)


def test_the_api_reference_sends_a_request(visit):
    visitor = visit("docs#/service/get_health")
    visitor.press("Try it out")
    visitor.press("Execute")
    expect(visitor.page.locator(".live-responses-table")).to_contain_text('"ok"')


def test_the_key_is_asked_for_and_never_shown(new_server, visit, tmp_path):
    key = "a-key-for-this-test-only"
    server = new_server(api_key=key)
    server.refusal("/v1/datasets", method="GET", status=401)
    visitor = visit("", server)
    page = visitor.page
    visitor.field("Key").fill("a-wrong-one")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("not accepted")
    visitor.field("Key").fill(key)
    page.keyboard.press("Enter")
    page.locator(".tile", has_text="iris").click()
    expect(page.get_by_role("img", name="Scatter")).to_be_visible()
    assert key not in page.content() + page.url
    assert json.loads(visitor.run_command(tmp_path, LEARND_API_KEY=key))["n_rows"] == 150


def test_every_text_has_its_chinese_and_none_is_left_over(visit):
    page = visit("").page
    chinese = page.evaluate("async () => (await import('./console/lib/language.js')).chinese")
    used = {text for path in CONSOLE.rglob("*.js") for text in re.findall(r'\bt\(\s*"([^"]+)"', path.read_text())}
    assert set(chinese) == used
    blanks = re.compile(r"{\w+}")
    assert [text for text in used if set(blanks.findall(text)) != set(blanks.findall(chinese[text]))] == []


def test_a_model_is_read_in_chinese(visit, api):
    request = {"dataset": "diabetes", "target": "target", "algorithm": "decision_tree"}
    visitor = visit(f"#/models/{api.post('/v1/regressors', request)['id']}", locale="zh-CN")
    expect(visitor.card("效果如何")).to_contain_text("过拟合")
    expect(visitor.card("学到了什么")).to_contain_text(re.compile("若 .+ 且 .+，则 "))
    visitor.press("English")
    expect(visitor.card("How good it is")).to_contain_text("Overfitting")
    visitor.page.reload()
    expect(visitor.page.locator("html")).to_have_attribute("lang", "en")


def test_no_page_is_wider_than_a_phone(visit, api):
    model = api.post("/v1/classifiers", {"dataset": "wine", "target": "target", "algorithm": "logistic"})
    maze = {"environment": {"kind": "grid", "map": ["S" + "." * 13 + "G"]}, "agent": {"alpha": 0.5, "epsilon": 0.1}}
    session = api.post("/v1/rl/sessions", maze)
    titles = {
        "data/iris": "iris",
        "train/wine": "Train a model",
        "models": "Models",
        f"models/{model['id']}": "logistic → target",
        "maze": "Draw a maze",
        f"maze/{session['id']}": "Maze",
        "agents": "Agents",
        "data": "From a table to a model",
    }
    visitor = visit("", width=340)
    for address, title in titles.items():
        visitor.page.goto(f"{api.url}/#/{address}")
        expect(visitor.page.locator("h1")).to_have_text(title)
        visitor.settle()
        assert visitor.width <= 340, address


def test_the_browser_refuses_markup_and_inline_styles(visit):
    visitor = visit("")
    with pytest.raises(Error, match="TrustedHTML"):
        visitor.page.evaluate("document.body.innerHTML = '<b>bold</b>'")
    with visitor.page.expect_console_message(lambda message: "style-src" in message.text):
        visitor.page.evaluate("document.body.setAttribute('style', 'color: red')")
    # Which also shows that the other tests would notice a broken policy.
    assert any("Content Security Policy" in complaint for complaint in visitor.complaints)
    visitor.complaints.clear()


def test_a_model_is_trained_and_asked_by_keyboard_alone(visit):
    visitor = visit("")
    page = visitor.page

    def tab_to(target):
        visitor.settle()
        for _ in range(60):
            page.keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                return
        pytest.fail(f"Tab never reaches {target}")

    for link in (page.locator(".tile", has_text="iris"), page.get_by_role("link", name="Train a model")):
        tab_to(link)
        page.keyboard.press("Enter")
    tab_to(visitor.field("Algorithm"))
    page.keyboard.type("knn")
    tab_to(page.get_by_role("button", name="Train"))
    page.keyboard.press("Enter")
    visitor.arrive("models")
    for label, value in {"petal_length": "6.5", "petal_width": "2.4"}.items():
        tab_to(visitor.field(label))
        page.keyboard.type(value)
    page.keyboard.press("Enter")
    expect(page.locator(".answer strong")).to_have_text("virginica")
