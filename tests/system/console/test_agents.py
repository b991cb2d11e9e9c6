"""The list of agents, and the pages of bandits, control worlds and tic-tac-toe."""

import math
import re

import pytest
from playwright.sync_api import expect


def new_session(api, name=None, **environment):
    return api.post("/v1/rl/sessions", {"name": name, "environment": environment})["id"]


def start(visit, title):
    visitor = visit("#/agents")
    visitor.skip_pictures()
    visitor.page.get_by_role("button", name=title).press("Enter")
    return visitor, f"/v1/rl/sessions/{visitor.arrive('agents')}"


def test_every_kind_is_listed_and_opens(visit, api):
    move = {"state": "a", "action": "go", "next_state": "b", "reward": 1, "terminated": True}
    worlds = {
        "Line world": {"kind": "line"},
        "Maze 1 × 2": {"kind": "grid", "map": ["SG"]},
        "Decision process": {"kind": "mdp", "start": "a", "transitions": [move]},
        "FrozenLake-v1": {"kind": "gymnasium", "id": "FrozenLake-v1"},
        "Your own world": {"kind": "external", "actions": ["a"], "ranges": [[0, 1]]},
        "Bandit": {"kind": "bandit", "actions": ["a", "b"]},
    }
    for number, world in enumerate(worlds.values()):
        new_session(api, f"<b>kind {number}", **world)
    visitor = visit("#/agents")
    page = visitor.page
    visitor.field("Search by name").fill("<b>kind")
    expect(page.locator("td:nth-child(2)")).to_have_text(list(worlds)[::-1])
    for name, address in page.locator("td a").evaluate_all("links => links.map((a) => [a.textContent, a.href])"):
        page.goto(address)
        expect(page.locator("h1")).to_have_text(name)
        visitor.settle()
        expect(page.locator(".refusal")).to_have_count(0)


def test_a_bandits_report_and_budgets(visit, api):
    bandit = new_session(api, kind="bandit", actions=["hats", "<i>"], budgets={"hats": 10})
    route = f"/v1/rl/sessions/{bandit}"
    decisions = api.post(f"{route}/act", {"states": [{"age": 30}] * 4, "actions": ["hats"]})["decisions"]
    rewards = [
        {"decision_id": each["decision_id"], "reward": paid} for each, paid in zip(decisions, (1, 0), strict=False)
    ]
    api.post(f"{route}/learn", {"transitions": rewards})
    visitor = visit(f"#/agents/{bandit}")
    cells = visitor.card("Report").locator("td")
    expect(cells).to_have_text(["hats", "4100.0%", "0.5", "6 of 10", "2", "<i>", "0", "–", "no limit", "0"])
    expect(visitor.card("Pictures").get_by_role("img")).to_have_count(2)
    expect(visitor.card("A simulated shop")).to_have_count(0)  # A real bandit gets no invented visitors.

    visitor.press("Change the budgets")
    visitor.field("hats").fill("-1")
    visitor.confirm("Save")
    visitor.expect_fault("hats", "0")
    visitor.field("hats").fill("4")
    visitor.confirm("Save")
    expect(cells.nth(3)).to_have_text("0 of 4")
    visitor.field("age").fill("30")
    visitor.press("Ask")
    expect(visitor.page.locator(".answer strong")).to_have_text("<i>")
    assert api.get(route)["decisions"] == 4


def test_a_simulated_shop_shows_a_bandit_at_work(visit, api):
    visitor, route = start(visit, "Adverts in a shop")
    shop = visitor.card("A simulated shop")
    visitor.press("Send 1,000 visitors")
    expect(visitor.fact("Decisions")).to_have_text("1,000")
    visitor.page.reload()
    visitor.press("Send the rest")
    expect(visitor.fact("Decisions")).to_have_text("10,000")
    visitor.settle()
    counts = [int(re.sub(r"\D", "", text)) for text in shop.locator("td strong").all_text_contents()]
    shoes_on_phones, books_on_phones, shoes_at_desks, books_at_desks = counts
    reported = [item["decisions"] for item in api.get(f"{route}/report")["items"]]
    assert reported == [shoes_on_phones + shoes_at_desks, books_on_phones + books_at_desks]
    assert 1200 < shoes_on_phones <= reported[0] <= 2000  # Whoever comes first would give 500.
    visitor.press("Forget all")
    visitor.confirm("Forget all")
    expect(shop).to_contain_text("0 of 10,000 visitors")
    expect(visitor.card("Report")).to_contain_text("2,000 of 2,000")


def test_a_pole_falls_and_after_training_stays_up(visit, api):
    visitor, route = start(visit, "CartPole")
    page, episode = visitor.page, visitor.card("An episode, without exploring")
    expect(episode).to_contain_text("The pole tipped too far")  # It plays by itself.
    visitor.press("Train")
    expect(page.locator(".verdict.good")).to_contain_text("Solved")
    page.get_by_role("slider").fill("250")
    expect(episode).to_contain_text("Step 250 of 500")
    angle = api.post(f"{route}/evaluate", {"episodes": 1, "seed": 0})["route"][250][2]
    drawn = page.locator(".scene .arm").evaluate("pole => Math.atan2(pole.getCTM().b, pole.getCTM().a)")
    assert drawn == pytest.approx(angle, abs=1e-4)
    page.get_by_role("slider").press("End")
    expect(episode).to_contain_text("The pole stayed up to the end.")
    visitor.press("Forget all")
    visitor.confirm("Forget all")
    expect(page.locator(".verdict")).to_contain_text("It has not been trained yet")


def test_a_car_is_drawn_at_the_flag_when_it_arrives(visit):
    visitor, _ = start(visit, "MountainCar")
    page = visitor.page
    visitor.field("Episodes to train").fill("1")
    visitor.press("Train")
    expect(page.locator(".verdict")).to_contain_text("Not solved yetIt averages -200")
    visitor.settle()
    visitor.field("Episodes to train").fill("")
    visitor.press("Train")
    expect(page.locator(".verdict.good")).to_be_visible()
    page.get_by_role("slider").press("End")
    expect(page.locator(".caption")).to_contain_text("The car reached the flag.")
    car, flag = (page.locator(f".scene {part}").bounding_box() for part in (".body", ".flag"))
    assert flag["x"] - 10 < car["x"] + car["width"] / 2 < flag["x"] + flag["width"] + 10


def test_an_acrobots_tip_is_drawn_where_gymnasium_has_it(visit, api):
    visitor, route = start(visit, "Acrobot")
    visitor.page.get_by_role("slider").fill("7")
    cos1, sin1, cos2, sin2, *_ = api.post(f"{route}/evaluate", {"episodes": 1, "seed": 0})["route"][7]
    first, second = math.atan2(sin1, cos1), math.atan2(sin2, cos2)
    tip = visitor.page.locator(".scene .arm").evaluate(
        """(link) => {
            const toScene = link.ownerSVGElement.getScreenCTM().inverse().multiply(link.getScreenCTM());
            return [toScene.c + toScene.e, toScene.d + toScene.f];
        }"""
    )
    assert tip == pytest.approx([sin1 + math.sin(first + second), cos1 + math.cos(first + second)], abs=1e-3)


def test_tic_tac_toe_is_won_before_training_and_not_after(visit):
    visitor, _ = start(visit, "Tic-tac-toe")
    page = visitor.page
    squares, standing = page.locator(".noughts button"), page.locator(".standing")

    def expect_board(board):
        expect(squares).to_have_text([mark.strip(".") for mark in board])
        visitor.settle()

    # Untrained, it takes the first free square.
    squares.first.focus()
    for keys, board in (("ArrowDown", "O..X....."), ("ArrowRight", "OO.XX...."), ("ArrowRight", "OO.XXX...")):
        page.keyboard.press(keys)
        page.keyboard.press("Space")
        expect_board(board)
    expect(standing).to_have_text("You win!")
    squares.last.press("Space")
    page.reload()
    expect_board("OO.XXX...")

    visitor.press("Train")
    expect(page.locator(".verdict.good")).to_contain_text("It cannot be beaten")
    visitor.press("New game")
    squares.first.click()
    expect_board("X...O....")  # The only reply that does not lose.
    squares.nth(1).click()
    expect_board("XXO.O....")
    squares.last.click()
    expect_board("XXO.O.O.X")
    expect(standing).to_have_text("The agent wins.")
    page.get_by_role("radio", name="O, and move second").check()
    expect(standing).to_contain_text("It took row")
    assert "".join(squares.all_text_contents()) == "X"
