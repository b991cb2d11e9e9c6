import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.api.http.paging import Page
from app.api.routes.rl import replies
from tests.rl.worlds import EXTERNAL, LINE, MAZE, mdp, session_at
from tests.support.server import wait_until

SESSIONS = "/v1/rl/sessions"
ENDLESS = {"episodes": 10**12, "max_seconds": 120}
CASINO = mdp(("home", "walk", "casino"), ("casino", "bet", "end", 1, 5, True))
LAKE = {"kind": "gymnasium", "id": "FrozenLake-v1"}


def contents(api, session):
    described = {key: value for key, value in api.get(session).items() if key not in ("id", "created_at")}
    return described, api.get(f"{session}/q-table"), api.get(f"{session}/history", limit=2000)


def start_training(api, pool, session):
    reply = pool.submit(api.post, f"{session}/train", ENDLESS)
    wait_until(lambda: api.get(session)["steps"])
    return reply


def test_every_kind_of_world_lists_an_example_that_works(api):
    kinds = api.get("/v1/rl/environments")["items"]
    assert [kind["kind"] for kind in kinds] == ["line", "grid", "mdp", "gymnasium", "tic_tac_toe", "external", "bandit"]
    for example in (each for kind in kinds for each in kind["schema"]["examples"]):
        session = session_at(api, example)
        assert api.get(f"{session}/environment") == api.get(session)["environment"]


def test_replies_have_their_documented_shapes(api):
    session = session_at(api, CASINO)
    for model, reply in [
        (replies.Steps, api.post(f"{session}/step")),
        (replies.Trained, api.post(f"{session}/train", {"episodes": 2, "snapshot_every": 1})),
        (replies.Session, api.post(f"{session}/reset")),
        (replies.Session, api.post(f"{session}/stop")),
        (replies.QTable, api.get(f"{session}/q-table")),
        (replies.PolicyEvaluation, api.post(f"{session}/evaluate")),
        (replies.Optimum, api.get(f"{session}/optimal")),
        (replies.History, api.get(f"{session}/history")),
        (replies.Decision, api.post(f"{session}/act", {"state": "home"})),
        (Page[replies.PolicyItem], api.get(f"{session}/policy")),
        (Page[replies.Session], api.get(SESSIONS, limit=1)),
        (Page[replies.EnvironmentKind], api.get("/v1/rl/environments")),
    ]:
        assert model.model_validate(reply).model_dump(mode="json", by_alias=True) == reply
    assert api.get(f"{session}/q-table")["values"][2] == [None, None]


def test_names_move_and_sessions_are_deleted(api):
    older, newer = (session_at(api, LINE, name="走廊") for _ in range(2))
    assert newer.endswith(api.get(f"{SESSIONS}/走廊")["id"])
    assert api.call("PATCH", older, {"name": "走廊"})["name"] == "走廊"
    assert [item["name"] for item in api.get(SESSIONS, limit=2)["items"]] == [None, "走廊"]
    assert api.http.delete(f"{SESSIONS}/走廊").status_code == 204
    api.refusal(f"{older}/step", status=404)


def test_a_change_of_agent_keeps_the_rest_and_forgetting_undoes_everything(api):
    used, fresh = (session_at(api, MAZE, agent={"algorithm": "dyna_q", "alpha": 0.5}) for _ in range(2))
    api.post(f"{used}/train", {"episodes": 20})
    table = api.get(f"{used}/q-table")
    changed = api.call("PATCH", used, {"agent": {"algorithm": "q_learning", "epsilon": 0.25}})
    assert (changed["epsilon"], changed["agent"]["alpha"], changed["agent"]["planning_steps"]) == (0.25, 0.5, None)
    assert api.post(f"{used}/reset", {"state": 10})["state"] == 10
    assert api.get(f"{used}/q-table") == table
    api.post(f"{used}/reset", {"forget": True})
    for session in (used, fresh):
        api.post(f"{session}/step", {"count": 50})
    assert contents(api, used) == contents(api, fresh)


def test_settling_short_of_the_optimum_is_said(api):
    world = mdp(("s", "near", "end", 1, 2, True), ("s", "far", "t", 1, 2), ("t", "on", "end", 1, 2, True))
    session = session_at(api, world, agent={"epsilon": 0})
    api.post(f"{session}/step", {"action": "near"})
    trained = api.post(f"{session}/train")
    assert (trained["stopped"], trained["warnings"][0]["code"]) == ("converged", "short_of_optimum")
    api.call("PATCH", session, {"agent": {"epsilon": 0.5, "alpha": 1}})
    trained = api.post(f"{session}/train")
    assert (trained["stopped"], trained["warnings"]) == ("converged", [])


@pytest.mark.parametrize(
    ("request_", "named"),
    [
        ({"environment": {"kind": "maze"}}, "grid"),
        ({"environment": LINE | {"lenght": 3}}, "'length'"),
        ({"environment": LINE | {"length": 10**19}}, "max_rl_cells"),
        ({"environment": LINE | {"goal_reward": 1e308}}, "goal_reward"),
        ({"environment": MAZE | {"map": ["S.", ".G."]}}, "row 1"),
        ({"environment": MAZE | {"map": ["..G"]}}, "no start"),
        ({"environment": MAZE | {"map": ["S墙G"]}}, "墙"),
        ({"environment": MAZE | {"rewards": {"2": 1}}}, "wall"),
        ({"environment": MAZE | {"rewards": {"-1": 1}}}, "'-1'"),
        ({"environment": mdp(("s", "a", "s", 0.5))}, "sum to 0.5"),
        ({"environment": mdp(("s", "a", "typo"))}, "'typo'"),
        ({"environment": CASINO | {"start": "end"}}, "'end'"),
        ({"environment": LAKE | {"id": "Blackjack-v1"}}, "external"),
        ({"environment": LAKE | {"id": "this:FrozenLake-v1"}}, "external"),
        ({"environment": LAKE | {"options": {"is_rainy": True}}}, "is_rainy"),
        ({"environment": LAKE | {"options": {"desc": ["FG"]}}}, "no start"),
        ({"environment": LAKE | {"id": "Taxi-v4", "options": {"fickle_passenger": True}}}, "fickle_passenger"),
        ({"environment": EXTERNAL | {"actions": ["1", 1]}}, "twice"),
        ({"environment": EXTERNAL | {"bins": [[1, 0]]}}, "rise"),
        ({"environment": {"length": 3}}, "`kind`"),
        ({"environment": LINE, "agent": {"epsilon": {"start": 1}}}, "'exponential'"),
        ({"environment": LINE, "agent": {"alpha": 0}}, "alpha"),
        ({"environment": LINE, "agent": {"planning_steps": 5}}, "dyna_q"),
        ({"environment": LINE, "agent": {"epsilon": {"schedule": "linear"}}}, "episodes"),
        ({"environment": LINE, "agent": {"epsilon": {"schedule": "exponential", "start": 0}}}, "only fall"),
    ],
)
def test_bad_sessions_are_refused(api, request_, named):
    assert named in api.refusal(SESSIONS, request_)["detail"]


GOOD = {"state": "s", "action": "a", "reward": 1}
CELL = {"state": 0, "action": "up", "value": 1}


@pytest.mark.parametrize(
    ("environment", "call", "body", "named"),
    [
        (LINE, "POST step", {"action": "jump"}, "'left', 'right'"),
        (LINE, "POST step", {"action": "left", "count": 2}, "not both"),
        (LINE, "POST step", {"count": 10**9}, "max_rl_batch"),
        (CASINO, "POST step", {"action": "bet"}, "only 'walk'"),
        (LINE, "POST train", {"max_seconds": 1e9}, "max_training_seconds"),
        (LINE, "POST train", {"episodes": 10**9, "snapshot_every": 1}, "snapshot_every"),
        (MAZE, "POST reset", {"state": 2}, "wall"),
        (MAZE, "POST reset", {"state": -1, "forget": True}, "0 to 11"),
        (MAZE, "PATCH q-table", {"cells": [CELL, CELL | {"state": 11}]}, "Cell 1"),
        (MAZE, "POST learn", {"state": 10, "action": "right", "reward": 1, "next_state": 11}, "terminated"),
        (CASINO, "POST act", {"state": "moon"}, "'casino'"),
        (EXTERNAL, "POST step", None, "`act`"),
        (EXTERNAL, "POST train", None, "`act`"),
        (EXTERNAL, "POST evaluate", None, "`act`"),
        (EXTERNAL, "GET optimal", None, "`act`"),
        (EXTERNAL, "POST act", {"state": [0.5]}, "bins"),
        (EXTERNAL, "POST act", {"state": True}, "state"),
        (EXTERNAL | {"bins": [[0], [0]]}, "POST act", {"state": [0.5]}, "2 numbers"),
        (EXTERNAL, "POST learn", {"transitions": [GOOD, GOOD | {"action": "c"}]}, "Transition 1"),
        (EXTERNAL, "POST learn", {"transitions": [GOOD], "reward": 1}, "inside"),
        (EXTERNAL, "POST learn", {"state": "s", "action": "a"}, "reward"),
        (EXTERNAL, "POST learn", {"state": "s", "reward": 1}, "decision_id"),
        (EXTERNAL, "POST learn", GOOD | {"truncated": True}, "next_state"),
        (EXTERNAL, "POST learn", {"decision_id": "x-1", "reward": 1}, "no decision"),
    ],
)
def test_a_bad_call_is_refused_and_changes_nothing(api, environment, call, body, named):
    session, (method, path) = session_at(api, environment), call.split()
    before = contents(api, session)
    assert named in api.refusal(f"{session}/{path}", body, method=method)["detail"]
    assert contents(api, session) == before


def test_a_decision_is_rewarded_once_and_a_refused_batch_leaves_it_open(api):
    session = session_at(api, EXTERNAL)
    click = {"decision_id": api.post(f"{session}/act", {"state": "s"})["decision_id"], "reward": 1}
    assert "twice" in api.refusal(f"{session}/learn", {"transitions": [click, click]}, 409)["detail"]
    assert api.post(f"{session}/learn", click)["session"]["pending_decisions"] == 0
    assert api.refusal(f"{session}/learn", click, 409)["code"] == "decision_rewarded"
    api.post(f"{session}/reset", {"forget": True})
    api.post(f"{session}/act", {"state": "s"})
    assert api.refusal(f"{session}/learn", click)["code"] == "unknown_decision"


def test_calls_are_answered_during_a_training_and_none_is_lost(api):
    session = session_at(api, MAZE)
    with ThreadPoolExecutor(5) as pool:
        training = start_training(api, pool, session)
        list(pool.map(lambda _: api.post(f"{session}/step"), range(20)))
        assert api.post(f"{session}/evaluate")["mean_steps"] > 0
        assert api.get(session)["training"]
        stopped = api.post(f"{session}/stop")
        assert training.result()["stopped"] == "request"
    assert (stopped["training"], stopped["steps"]) == (False, training.result()["steps"] + 20)
    assert sum(map(sum, api.get(f"{session}/q-table")["visits"])) == stopped["steps"]


@pytest.mark.parametrize(("method", "path", "body"), [("DELETE", "", None), ("POST", "/reset", {"forget": True})])
def test_deleting_or_forgetting_stops_a_training(api, method, path, body):
    session = session_at(api, MAZE)
    with ThreadPoolExecutor(1) as pool:
        training = start_training(api, pool, session)
        api.call(method, session + path, body)
        assert training.result()["stopped"] == "request"


@pytest.mark.system
def test_limits_a_kill_and_a_shutdown(new_server):
    api = new_server(max_rl_pending_decisions=2, max_rl_cells=48, max_rl_evaluation_steps=10)
    killed, steady = (session_at(api, MAZE, agent={"algorithm": "dyna_q", "initial_q": "random"}) for _ in range(2))
    adverts, interrupted = session_at(api, EXTERNAL), session_at(api, MAZE)
    decisions = [api.post(f"{adverts}/act", {"state": "s"})["decision_id"] for _ in range(3)]
    crowd = {"transitions": [GOOD | {"state": number} for number in range(24)]}
    assert "max_rl_cells" in api.refusal(f"{adverts}/learn", crowd)["detail"]
    assert "max_rl_evaluation_steps" in api.refusal(f"{killed}/evaluate")["detail"]

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: api.post(f"{killed}/step"), range(100)))
    api.restart().post(f"{killed}/step", {"count": 50})
    api.post(f"{steady}/step", {"count": 150})
    assert contents(api, killed) == contents(api, steady)
    assert (
        api.refusal(f"{adverts}/learn", {"decision_id": decisions[0], "reward": 1}, 409)["code"] == "decision_expired"
    )
    assert api.post(f"{adverts}/learn", {"decision_id": decisions[1], "reward": 1})["session"]["n_states"] == 1

    with ThreadPoolExecutor(1) as pool:
        training = start_training(api, pool, interrupted)
        api.process.send_signal(signal.SIGTERM)
        assert training.result()["stopped"] == "request"
    api.process.wait()
    assert "Traceback" not in api.log.read_text()


def test_sessions_are_listed_by_kind(api):
    for name, environment in {"line": {"kind": "line"}, "bandit": {"kind": "bandit", "actions": ["a", "b"]}}.items():
        api.post(SESSIONS, {"name": f"by kind: {name}", "environment": environment})
    found = api.get(SESSIONS, search="by kind:", kind="bandit")
    assert ([each["name"] for each in found["items"]], found["total"]) == (["by kind: bandit"], 1)
    assert "'grid'" in api.refusal(f"{SESSIONS}?kind=maze", method="GET")["detail"]
