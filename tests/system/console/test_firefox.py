"""The main journeys in Firefox, in Chinese."""

import os

import pytest

from tests.system.console.firefox import MISSING, find_firefox, firefox_tab

ENTER = "\ue007"


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    if not (firefox := find_firefox()):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(MISSING)
    with firefox_tab(firefox, tmp_path_factory.mktemp("firefox")) as opened:
        yield opened


def test_from_a_file_to_a_prediction(tab, api, tmp_path):
    lines = [f"{size},{'大' if size >= 30 else '小'}" for size in [*range(20), *range(40, 60)]]
    (tmp_path / "梨.csv").write_bytes("\n".join(["重量,等级", *lines]).encode("gbk"))
    tab.open(api.url)
    tab.choose_file(tmp_path / "梨.csv")
    tab.find("dd", "gb18030")
    tab.find("figure img")
    assert tab.evaluate("document.querySelector('figure img').decode().then(() => true)")["value"]

    tab.click("a.primary", "训练模型")
    tab.choose("算法", "decision_tree")
    tab.click("button.primary", "训练")
    tab.find("li", "若 重量 <= 29.5，则 小")
    tab.click("label", "重量")
    tab.type(f"５５。５{ENTER}")
    tab.find(".answer strong", "大")
    assert tab.errors == []


def test_an_agent_learns_in_a_maze(tab, api):
    maze = {"environment": {"kind": "grid", "map": ["SG"]}, "agent": {"alpha": 0.5, "epsilon": 0.1}}
    session = api.post("/v1/rl/sessions", maze)["id"]
    tab.open(f"{api.url}/#/maze/{session}")
    tab.click("button[aria-label=向右]")
    tab.find(".equation", "0 + 0.5 × 1 = 0.5")
    assert tab.errors == []
