"""The maze, against arithmetic done by hand."""

import re

from playwright.sync_api import expect


def corridor(api):
    agent = {"alpha": 0.5, "gamma": 0.9, "epsilon": 0.2}
    return api.post("/v1/rl/sessions", {"environment": {"kind": "grid", "map": ["S.G"]}, "agent": agent})["id"]


def test_a_maze_is_drawn_by_pointer_and_by_keyboard(visit, api):
    visitor = visit("#/maze")
    page = visitor.page
    visitor.field("Rows").select_option("2")
    visitor.field("Columns").select_option("3")
    page.get_by_role("button", name="Row 2, column 1").drag_to(page.get_by_role("button", name="Row 2, column 2"))
    page.get_by_role("radio", name="Goal").check()
    page.get_by_role("button", name="Row 1, column 1").focus()
    for key in ("ArrowUp", "ArrowRight", "ArrowRight", "ArrowRight", "ArrowDown", "Space"):
        page.keyboard.press(key)
    visitor.field("Chance of slipping").fill("2")
    visitor.press("Put an agent in it")
    visitor.expect_fault("Chance of slipping", "less than or equal to 1")
    visitor.field("Chance of slipping").fill("0")
    visitor.field("Chance of slipping").press("Enter")
    assert api.get(f"/v1/rl/sessions/{visitor.arrive('maze')}")["environment"]["map"] == ["S..", "##G"]


def test_each_update_shows_its_arithmetic(visit, api):
    visitor = visit(f"#/maze/{corridor(api)}")
    page = visitor.page
    sums = page.locator(".equation > :last-child")
    visitor.press("right")
    expect(page.locator(".board")).to_have_accessible_name(re.compile("state 1"))
    visitor.press("right")
    expect(sums).to_have_text(["1", "1 − 0 = 1", "0 + 0.5 × 1 = 0.5"])
    page.get_by_role("slider", name="α").fill("0.25")
    page.get_by_role("slider", name="γ").fill("0.8")
    visitor.press("right")
    expect(sums).to_have_text(["0 + 0.8 × 0.5 = 0.4", "0.4 − 0 = 0.4", "0 + 0.25 × 0.4 = 0.1"])
    expect(page.locator(".value")).to_have_text(["0.10", "0.50", ""])
    page.get_by_role("slider", name="ε").fill("0")
    visitor.press("Step")
    expect(visitor.card("What just happened")).to_contain_text("to state 2: reward 1. It took a best known move.")
    expect(visitor.command).to_contain_text(re.compile(r"curl -X POST \S+/step"))


def test_it_plays_trains_and_forgets(visit, api):
    visitor = visit(f"#/maze/{corridor(api)}")
    page = visitor.page
    visitor.press("Play")
    expect(visitor.fact("Steps")).to_have_text(re.compile(r"[3-9]|\d\d"))
    visitor.press("Pause")
    visitor.field("Episodes").fill("0")
    visitor.press("Train")
    visitor.expect_fault("Episodes", "greater than")
    visitor.field("Episodes").fill("200")
    visitor.press("Train")
    expect(visitor.card("What just happened")).to_contain_text("Following the arrows takes 2 steps.")
    expect(page.locator(".value")).to_have_text(["0.90", "1.00", ""])
    expect(page.locator(".arrow")).to_have_text(["→", "→", ""])
    expect(visitor.fact("Best possible")).to_have_text("0.9")
    visitor.press("Forget all")
    expect(visitor.fact("Steps")).to_have_text("0")
    expect(page.locator(".arrow")).to_have_text(["", "", ""])
