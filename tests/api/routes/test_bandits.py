"""A bandit over HTTP."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest
from websockets.sync.client import connect

from app.api.routes.rl import bandit_replies, replies
from tests.rl.worlds import session_at
from tests.support.server import wait_until

ADVERTS = {"kind": "bandit", "actions": ["鞋", "books"]}
COLUMNS = {"action": "ad", "reward": "click", "probability": "p"}
LOG = "ad,click,p,member,age,day\n" + "".join(
    f"{ad},{1 if member == (ad == '鞋') else ''},0.5,{member},{20 + n % 7},2024-01-{n % 28 + 1:02}\n"
    for n in range(60)
    for ad in ("鞋", "books")
    for member in (True, False)
)


@pytest.fixture(scope="module")
def log(api):
    return {"dataset": api.post("/v1/datasets", content=LOG.encode())["id"], **COLUMNS}


def test_replies_have_their_documented_shapes(api, log):
    session = session_at(api, ADVERTS | {"budgets": {"鞋": 5}})
    decision = api.post(f"{session}/act", {"state": {"age": 30, "member": None}})
    for model, reply in [
        (replies.Decision, decision),
        (replies.Decisions, api.post(f"{session}/act", {"states": [{}], "explore": False})),
        (bandit_replies.Rewards, api.post(f"{session}/learn", {"decision_id": decision["decision_id"], "reward": 1})),
        (bandit_replies.Rewards, api.post(f"{session}/learn", {"transitions": []})),
        (bandit_replies.LearnedLog, api.post(f"{session}/learn", log)),
        (bandit_replies.LogEvaluation, api.post(f"{session}/evaluate", log)),
        (bandit_replies.ActionReport, api.get(f"{session}/report")["items"][0]),
        (bandit_replies.BanditSession, api.call("PATCH", session, {"environment": {"horizon": 9}})),
    ]:
        assert model.model_validate(reply).model_dump(mode="json") == reply
    assert api.post(f"{session}/act", {"states": []}) == {"decisions": []}
    forgotten = api.post(f"{session}/reset", {"forget": True})
    assert (forgotten["decisions"], forgotten["features"], forgotten["environment"]["horizon"]) == (0, {}, None)


def test_a_logs_ids_and_unnamed_probability_are_features_only_if_asked_for_or_known(api):
    rows = [
        {"visit_id": 9000 + n, "userId": n % 60, "income": 500 + 7 * n, "churn_probability": n / 200, "p": 0.5}
        | {"ad": ADVERTS["actions"][n % 2], "click": int(n % 3 == 0)}
        for n in range(200)
    ]
    log = {"dataset": api.post("/v1/datasets", {"rows": rows})["id"], "action": "ad", "reward": "click"}
    session = session_at(api, ADVERTS)
    learned = api.post(f"{session}/learn", log)
    assert learned["features"] == ["income", "churn_probability"]
    assert [warning["code"] for warning in learned["warnings"]] == ["columns_left_out"]
    assert api.post(f"{session}/learn", log | {"features": ["userId"]})["features"] == ["userId"]
    assert api.post(f"{session}/learn", log)["features"] == ["userId", "income", "churn_probability"]


def test_a_log_with_blank_rewards_and_a_date(api, log):
    session = session_at(api, ADVERTS)
    learned = api.post(f"{session}/learn", log)
    assert learned["session"]["features"] == {"member": "category", "age": "number"}
    assert [warning["code"] for warning in learned["warnings"]] == ["columns_left_out", "missing_rewards"]
    chosen = api.post(f"{session}/act", {"states": [{"member": True}, {"member": False}], "explore": False})
    assert [each["action"] for each in chosen["decisions"]] == ["鞋", "books"]
    score = api.post(f"{session}/evaluate", log)
    assert (score["mean_return"], score["logged_return"]) == pytest.approx((1, 0.5), abs=0.01)
    assert api.post(f"{session}/learn", log)["warnings"][-1]["code"] == "log_learned_before"


@pytest.mark.parametrize(
    ("change", "says"),
    [
        ({"reward": "clicks"}, "Did you mean 'click'"),
        ({"reward": "day"}, "must hold numbers"),
        ({"probability": "age"}, "at most 1. Row 0 has 20"),
        ({"probability": None}, "needs `probability`"),
        ({"features": ["click"]}, "cannot be a feature"),
        ({"action": "click"}, "different columns"),
    ],
)
def test_a_wrong_column_is_named(api, log, change, says):
    assert says in api.http.post(f"{session_at(api, ADVERTS)}/evaluate", json=log | change).json()["detail"]


def test_a_call_for_another_kind_says_what_to_call(api, log):
    bandit, table = session_at(api, ADVERTS), session_at(api, {"kind": "external", "actions": ["a"]})
    refused = [api.http.post(f"{bandit}/{call}") for call in ("step", "train", "reset", "evaluate")]
    refused += [api.http.get(f"{bandit}/{call}") for call in ("q-table", "policy", "optimal", "history")]
    refused += [api.http.get(f"{table}/report"), api.http.post(f"{table}/learn", json=log)]
    refused += [api.http.post(f"{table}/act", json={"state": {"age": 3}})]
    refused += [api.http.post(f"{bandit}/act", json={"states": ["young"]})]
    assert {(reply.status_code, reply.json()["code"]) for reply in refused} == {(422, "wrong_kind")}
    step = {"state": {}, "action": "books", "reward": 1, "next_state": {}}
    assert "`external`" in api.http.post(f"{bandit}/learn", json=step).json()["detail"]
    assert "'bandit'" in api.http.post("/v1/rl/sessions", json={"environment": {"kind": "bandits"}}).json()["detail"]


def test_the_websocket_acts_and_learns(api):
    session = session_at(api, ADVERTS)
    with connect(f"ws://127.0.0.1:{api.port}{session}/live", proxy=None) as socket:
        socket.send(json.dumps({"op": "act", "state": {"age": 3}}))
        socket.send(json.dumps({"op": "learn", "decision_id": json.loads(socket.recv())["decision_id"], "reward": 2}))
        assert json.loads(socket.recv())["transitions"][0]["q_after"] == 2


def test_the_pictures_show_the_counts(api):
    session = session_at(api, {"kind": "bandit", "actions": list("abcdefghijkl"), "reward_window_s": 0})
    assert api.get(f"{session}/plots")["items"] == []
    decisions = api.post(f"{session}/act", {"states": [{}] * 301})["decisions"]
    api.post(
        f"{session}/learn", {"transitions": [{"decision_id": d["decision_id"], "reward": 1} for d in decisions[:43]]}
    )
    _, so_far = (layer["data"]["values"] for layer in api.get(f"{session}/plots/rewards")["layer"])
    assert (so_far[0]["y"], so_far[-1]["x"], so_far[-1]["y"]) == pytest.approx((1, 301, 1 / 7))
    bands = api.get(f"{session}/plots/shares")["layer"][0]["data"]["values"]
    drawn = sum((b["end"] - b["start"]) * (b["high"] - b["low"]) for b in bands if b["action"] == bands[0]["action"])
    assert drawn == pytest.approx(sum(each["action"] == bands[0]["action"] for each in decisions))
    assert bands[-1]["action"] == "other actions"


@pytest.mark.system
def test_kills_lose_no_decision_and_a_budget_holds(new_server):
    server, decisions = new_server(), []
    session = session_at(server, ADVERTS | {"budgets": {"鞋": 150}})

    def decide_until_killed(url):
        with httpx.Client(trust_env=False, timeout=300) as client, suppress(httpx.TransportError):
            while True:
                decisions.append(client.post(url, json={"state": {"age": len(decisions)}}).raise_for_status().json())

    for goal in (150, 500):
        with ThreadPoolExecutor(8) as pool:
            clients = [pool.submit(decide_until_killed, f"{server.url}{session}/act") for _ in range(8)]
            wait_until(lambda goal=goal: len(decisions) >= goal, 300)
            server.kill()
        assert [client.result() for client in clients] == [None] * 8
        server.start()
    assert len({each["decision_id"] for each in decisions}) == len(decisions)
    server.post(
        f"{session}/learn", {"transitions": [{"decision_id": d["decision_id"], "reward": 1} for d in decisions]}
    )
    scarce, _ = server.get(f"{session}/report")["items"]
    assert 150 - 16 <= sum(each["action"] == "鞋" for each in decisions) <= scarce["decisions"] == 150
