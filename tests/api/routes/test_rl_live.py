import json

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.rl.worlds import EXTERNAL, LINE, session_at
from tests.support.server import wait_until

ENDLESS = {"op": "train", "id": "long", "episodes": 10**12, "max_seconds": 120}


def live(api, session, **options):
    return connect(f"ws://127.0.0.1:{api.port}{session}/live", proxy=None, **options)


def answer(socket, message=None):
    """The next message that is not progress."""
    if message is not None:
        socket.send(message if isinstance(message, str) else json.dumps(message))
    while "progress" in (reply := json.loads(socket.recv(timeout=60))):
        pass
    return reply


def closing_code(socket):
    with pytest.raises(ConnectionClosed) as closed:
        socket.recv(timeout=60)
    return closed.value.rcvd.code


def test_act_and_learn_carry_their_ids(api):
    with live(api, session_at(api, EXTERNAL)) as socket:
        socket.send(json.dumps({"op": "auth", "key": "not needed"}))
        decision = answer(socket, {"op": "act", "id": 0, "state": "s"})
        learned = answer(socket, {"op": "learn", "decision_id": decision["decision_id"], "reward": 3})
    assert decision["id"] == 0
    assert "id" not in learned
    assert learned["transitions"][0]["q_after"] == 3


def test_a_training_reports_progress_and_stops_on_request(api):
    with live(api, session_at(api, LINE)) as socket:
        socket.send(json.dumps(ENDLESS))
        progress = wait_until(lambda: json.loads(socket.recv(timeout=60))["progress"]["last_episode"])
        assert progress["return"] == 10
        assert answer(socket, {"op": "step", "id": 1})["id"] == 1
        trained, stopped = answer(socket, {"op": "stop", "id": 2}), answer(socket)
    assert (trained["id"], trained["stopped"]) == ("long", "request")
    assert (stopped["id"], stopped["session"]["steps"]) == (2, trained["steps"] + 1)


def test_leaving_stops_the_training_and_keeps_what_it_learned(api):
    session = session_at(api, LINE)
    with live(api, session) as socket:
        socket.send(json.dumps(ENDLESS))
        wait_until(lambda: api.get(session)["episodes"])
    wait_until(lambda: not api.get(session)["training"])
    assert api.get(session)["episodes"] > 0


def test_bad_messages_get_problems_and_the_socket_stays_open(api):
    session = session_at(api, EXTERNAL)
    with live(api, session) as socket:
        assert answer(socket, "{")["error"]["status"] == 400
        for message, named in [
            ([], "object"),
            ({}, "op"),
            ({"op": "trian"}, "'train'"),
            ({"op": ["step"]}, "op"),
            ({"op": "step", "id": {}}, "`id`"),
            ({"op": "step", "cuont": 1}, "'count'"),
            ({"op": "train"}, "`act`"),
        ]:
            assert named in answer(socket, message)["error"]["detail"]
        api.call("DELETE", session)
        gone = answer(socket, {"op": "act", "state": 1, "id": 7})
        assert (gone["id"], gone["error"]["status"]) == (7, 404)
    with live(api, session) as socket:
        assert answer(socket)["error"]["status"] == 404
        assert closing_code(socket) == 1008


def test_with_a_key_the_header_or_the_first_message_must_bring_it(new_server):
    api, header = new_server(api_key="sesame"), {"authorization": "Bearer sesame"}
    api.http.headers.update(header)
    session = session_at(api, LINE)
    for first in ({"op": "step"}, {"op": "auth", "key": "barley"}, {"op": "auth"}, "{"):
        with live(api, session) as socket:
            assert answer(socket, first)["error"]["status"] == 401
            assert closing_code(socket) == 1008
    with live(api, session) as socket:
        socket.send(json.dumps({"op": "auth", "key": "sesame"}))
        assert answer(socket, {"op": "step"})["session"]["steps"] == 1
    with live(api, session, additional_headers=header) as socket:
        assert answer(socket, {"op": "step"})["session"]["steps"] == 2
