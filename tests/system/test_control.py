"""With every default, agents reach Gymnasium's thresholds in Gymnasium itself, and survive a kill."""

import gymnasium
import pytest

from app.api.routes.rl import replies
from app.rl.environments.control import CONTROL_WORLDS
from tests.rl.in_gymnasium import CARTPOLE, mean_return
from tests.rl.worlds import control, new_session, session_at, train
from tests.support.server import Server


@pytest.mark.parametrize("name", CONTROL_WORLDS)
def test_a_control_world_is_solved(name):
    session = new_session(control(name), seed=1)
    assert train(session, max_seconds=300)["stopped"] == "solved"
    assert mean_return(session, name, 20) >= gymnasium.spec(name).reward_threshold


def test_sessions_go_on_after_a_kill_as_if_there_were_none(tmp_path):
    api = Server(tmp_path).start()
    try:
        worlds = (control("Acrobot-v1"), {"kind": "tic_tac_toe"})
        killed = [session_at(api, world) for world in worlds]
        for session in killed:
            api.post(f"{session}/train", {"episodes": 3})
            api.post(f"{session}/step", {"count": 4})
        tiled = session_at(api, CARTPOLE, agent={"alpha": 0.5})
        decision = api.post(f"{tiled}/act", {"state": [0, 0, 0, 0]})
        api.restart()

        for session, world in zip(killed, worlds, strict=True):
            calm = session_at(api, world)
            api.post(f"{calm}/step", {"count": api.get(session)["steps"]})
            ours, theirs = (api.post(f"{each}/step", {"count": 30}) for each in (session, calm))
            assert ours["transitions"] == theirs["transitions"]
            assert replies.Steps.model_validate(ours).model_dump(mode="json") == ours
        api.post(f"{tiled}/learn", {"decision_id": decision["decision_id"], "reward": 4})
        best = api.post(f"{tiled}/act", {"state": [0, 0, 0, 0], "explore": False})
        assert (best["action"], best["value"]) == (decision["action"], 2)
    finally:
        api.kill()
