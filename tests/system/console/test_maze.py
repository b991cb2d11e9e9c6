"""The maze, against arithmetic done by hand."""

import re
from decimal import Decimal

import pytest
from playwright.sync_api import expect


def new_maze(api, rows=("S.G",), name=None, **rules):
    agent = {"alpha": 0.5, "gamma": 0.9, "epsilon": 0.2}
    environment = {"kind": "grid", "map": rows, **rules}
    return api.post("/v1/rl/sessions", {"name": name, "environment": environment, "agent": agent})["id"]


def square(visitor, row, column):
    return visitor.page.get_by_role("button", name=f"Row {row}, column {column}:")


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
    visitor = visit(f"#/maze/{new_maze(api)}")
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
    visitor = visit(f"#/maze/{new_maze(api)}")
    page = visitor.page
    visitor.press("Play")
    expect(visitor.fact("Steps")).to_have_text(re.compile(r"[3-9]|\d\d"))
    visitor.press("Pause")
    visitor.field("Episodes to train").fill("0")
    visitor.press("Train")
    visitor.expect_fault("Episodes to train", "greater than")
    visitor.field("Episodes to train").fill("200")
    visitor.press("Train")
    expect(visitor.card("What just happened")).to_contain_text("The arrows reach a goal in 2 steps")
    expect(page.locator(".value")).to_have_text(["0.90", "1.00", ""])
    expect(page.locator(".arrow")).to_have_text(["→", "→", ""])
    expect(visitor.fact("Best possible")).to_have_text("0.9")
    visitor.press("Forget all")
    visitor.confirm("Cancel")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert api.get(f"/v1/rl/sessions/{page.url.rpartition('/')[2]}")["episodes"] >= 200
    visitor.press("Forget all")
    visitor.confirm("Forget all")
    expect(visitor.fact("Steps")).to_have_text("0")
    expect(page.locator(".arrow")).to_have_text(["", "", ""])


def test_a_drawing_outlives_other_pages_the_language_and_a_reload(visit):
    visitor = visit("#/maze")
    page = visitor.page
    page.get_by_role("radio", name="Hole").check()
    square(visitor, 1, 2).click()
    visitor.field("Rows").select_option("7")
    visitor.field("Reward for a step").fill("-0.25")
    page.get_by_role("link", name="Agents").click()
    expect(page.locator("h1")).to_have_text("Agents")
    page.go_back()
    visitor.press("中文")
    expect(visitor.field("每走一步的奖励")).to_have_value("-0.25")
    visitor.press("English")
    page.reload()
    expect(square(visitor, 1, 2)).to_have_accessible_name(re.compile("Hole"))
    expect(square(visitor, 7, 1)).to_be_visible()
    expect(visitor.field("Reward for a step")).to_have_value("-0.25")
    expect(page.get_by_role("radio", name="Hole")).to_be_checked()


def test_squares_come_back_when_the_size_does(visit, api):
    visitor = visit("#/maze")
    visitor.field("Rows").select_option("2")
    visitor.field("Columns").select_option("2")
    square(visitor, 1, 2).click()
    visitor.field("Rows").select_option("5")
    visitor.field("Columns").select_option("7")
    visitor.press("Put an agent in it")
    made = api.get(f"/v1/rl/sessions/{visitor.arrive('maze')}")
    assert made["environment"]["map"] == ["S#.#...", ".#.#.#.", ".#.....", ".H.##..", ".....G."]


def test_changing_a_maze_asks_before_it_replaces_a_drawing(visit, api):
    visitor = visit("#/maze")
    square(visitor, 1, 2).click()
    visitor.page.goto(f"{api.url}/#/maze/{new_maze(api, step_reward=-2)}")
    visitor.press("Change the maze")
    visitor.confirm("Replace")
    expect(visitor.page.locator(".drawing .square")).to_have_text(["S", "", "G"])
    expect(visitor.field("Reward for a step")).to_have_value("-2")


def test_mazes_are_paged_and_searched_apart_from_other_agents(visit, api):
    for number in range(12):
        new_maze(api, name=f"Hedge {number}")
    api.post("/v1/rl/sessions", {"name": "Hedge fund", "environment": {"kind": "line"}})
    visitor = visit("#/maze")
    mazes = visitor.card("Your mazes")
    visitor.field("Search by name").fill("hedge")
    expect(mazes).to_contain_text("1–10 of 12")
    visitor.press("Next")
    expect(mazes.get_by_role("link")).to_have_text(["Hedge 1", "Hedge 0"])


@pytest.mark.parametrize(
    ("rows", "rules", "words", "is_good"),
    [
        # The hole costs 1 at once, and the goal 1 + 0.9 − 0.81.
        (["HS..G"], {"step_reward": -1}, "lead into a hole.*more training will not help", False),
        (["S.."], {}, "This maze has no goal", False),
        (["#S", "G#"], {}, "No way leads to a goal", False),
        (["S.G"], {"step_reward": 1}, "do not lead to a goal.*more training will not help", False),
        (["HHH", "S.G", "HHH"], {"slip": 0.4}, r"Of 20 tries, \d+ reached a goal, [1-9]\d? fell into a hole", False),
        (["SG"], {}, "reach a goal in 1 step.*No way is worth more", True),
    ],
)
def test_a_training_says_where_the_arrows_lead(visit, api, rows, rules, words, is_good):
    visitor = visit(f"#/maze/{new_maze(api, rows, **rules)}")
    visitor.skip_pictures()
    visitor.press("Train")
    report = visitor.card("What just happened")
    expect(report).to_contain_text(re.compile(f"Trained for 100 episodes.*{words}"))
    expect(report.locator(".verdict.good")).to_have_count(int(is_good))


def test_every_printed_sum_holds(visit):
    updates = [
        {"reward": reward, "next": scale * 0.81, "before": (reward + scale * 0.729) * (1 - 2.8 * 10**-closeness)}
        for scale in (1, -1, 12345.678, 3e-9)
        for reward in (0, -0.04 * scale)
        for closeness in range(16)
    ]
    script = """async (updates) => {
        const { equations } = await import("./console/maze/arithmetic.js");
        return updates.flatMap(({ reward, next, before }) => {
            const [target, agent] = [reward + 0.9 * next, { alpha: 0.37, gamma: 0.9 }];
            const td_error = target - before;
            const step = { reward, target, td_error, q_before: before, q_after: before + 0.37 * td_error };
            return equations(step, agent, next).map((line) => line.lastChild.textContent);
        });
    }"""
    sums = visit("#/maze").page.evaluate(script, updates)
    assert "0.729 − 0.72898 = 0.00002" in sums
    for text in sums:
        first, operator, *factors, sign, result = re.sub(r"[()]| ×", "", text).split()
        second = Decimal(factors[0]) * Decimal(factors[-1]) if "×" in text else Decimal(factors[0])
        worked = Decimal(first) + (second if operator == "+" else -second)
        assert (sign == "=") == (worked == Decimal(result)), text
        assert abs(worked - Decimal(result)) <= max(abs(Decimal(first)), abs(second)) / 400, text


def test_the_q_table_follows_each_step_and_old_pictures_go(visit, api):
    maze = new_maze(api)
    for _ in range(2):
        api.post(f"/v1/rl/sessions/{maze}/step", {"action": "right"})
    visitor = visit(f"#/maze/{maze}")
    picture = visitor.page.get_by_role("img", name="Q table")
    expect(picture).to_be_visible()
    before = picture.get_attribute("src")
    visitor.press("right")
    cells = visitor.card("Q table").locator("td")
    expect(cells).to_have_text(["0", "0", "0.225", "0", "0", "1", "0", "0.5", "0", "0"])  # 0.5 × 0.9 × 0.5
    expect(cells.locator(".updated")).to_have_text("0.225")
    expect(picture).to_have_count(0)
    visitor.press("Draw the pictures")
    assert picture.get_attribute("src") != before


def test_a_slider_goes_back_when_its_value_is_not_saved(visit, api):
    maze = new_maze(api)
    visitor = visit(f"#/maze/{maze}")
    alpha = visitor.page.get_by_role("slider", name="α")
    alpha.fill("0.3")
    expect(visitor.command).to_contain_text('"alpha": 0.3')
    visitor.settle()
    api.call("DELETE", f"/v1/rl/sessions/{maze}")
    alpha.fill("0.9")
    expect(visitor.page.get_by_role("alert")).to_contain_text(maze)
    expect(alpha).to_have_value("0.3")
    expect(visitor.page.locator(".setting").first).to_have_text("0.30")


def test_a_long_training_shows_its_progress_also_after_a_reload(visit, api):
    maze = new_maze(api)
    visitor = visit(f"#/maze/{maze}")
    page = visitor.page
    visitor.skip_pictures()
    # So that it cannot run out of time, however slow the machine.
    page.route("**/train", lambda call: call.continue_(post_data=call.request.post_data_json | {"max_seconds": 600}))
    visitor.field("Episodes to train").fill("1000000000000")
    try:
        visitor.press("Train")
        expect(page.locator(".progress")).to_contain_text(re.compile(r"[1-9][\d,]* / 1,000,000,000,000 episodes"))
        expect(page.locator(".arrow")).to_have_text(["→", "→", ""])
        page.reload()
        visitor.press("Stop")
        expect(visitor.card("What just happened")).to_contain_text("The arrows reach a goal in 2 steps")
        expect(page.get_by_role("progressbar")).to_have_count(0)
    finally:
        api.post(f"/v1/rl/sessions/{maze}/stop")
