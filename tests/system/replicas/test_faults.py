"""A replica that dies, and a database that does."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.rl.worlds import LINE, MAZE, session_at
from tests.support.server import wait_until
from tests.support.slow_trainings import ENDLESS, workers_under
from tests.system.replicas.calls import ENDLESS_EPISODES, KNN, ROW, begin, status_of
from tests.system.replicas.postgres import PASSWORD


@pytest.fixture(scope="module")
def pair(postgres, two_replicas):
    with two_replicas(database_url=postgres.new_database(), workers=1) as started:
        yield started


def test_only_a_dead_replicas_work_is_given_up(pair):
    a, b = pair
    living, session = begin(a, ENDLESS), session_at(b, MAZE)
    keyed = {"headers": {"idempotency-key": "cut off"}}
    with ThreadPoolExecutor() as pool:
        pool.submit(b.post, f"{session}/train", ENDLESS_EPISODES, **keyed)
        running, queued = begin(b, ENDLESS), begin(b, ENDLESS)
        wait_until(lambda: a.get(session)["steps"] and status_of(a, running) == "training")
        b.process.kill()
    b.restart()
    # By the time that the new replica has timed this silence, it has timed the living one's work too.
    assert b.refusal(f"{session}/train", ENDLESS_EPISODES, status=409, **keyed)["code"] == "outcome_unknown"
    for api in pair:
        for model in (running, queued):
            assert api.get(f"/v1/models/{model}")["error"]["code"] == "interrupted"
        assert (status_of(api, living), api.get(session)["training"]) == ("training", False)
    steps = a.get(session)["steps"]
    assert b.post(f"{session}/step")["session"]["steps"] == steps + 1
    a.call("DELETE", f"/v1/models/{living}")


def test_predictions_outlast_the_database_and_writes_recover(pair, postgres):
    a, b = pair
    session = session_at(a, LINE)
    version = a.post("/v1/classifiers", KNN | {"name": "m"})["id"]
    b.post(f"{session}/step")
    # The other replica fetches a named model without being asked.
    wait_until(lambda: re.search(r"^learnd_loaded_bytes [1-9]", b.http.get("/metrics").text, re.M))
    slow, waiting = begin(a, ENDLESS | {"timeout_s": 5}), begin(a, KNN)
    wait_until(lambda: status_of(a, slow) == "training")
    (worker,) = wait_until(lambda: workers_under(a.process))
    postgres.crash()
    try:
        for api in pair:
            for path, body in (
                (f"{session}/step", None),
                ("/v1/classifiers", KNN),
                ("/v1/classifiers/new/predict", ROW),
            ):
                refusal = api.refusal(path, body, status=503)
                assert refusal["code"] == "database_unavailable"
                assert PASSWORD[:11] not in refusal["detail"]
            assert api.post("/v1/classifiers/m/predict", ROW)["predictions"] == ["setosa"]
            assert api.post("/v1/classifiers/m/predict", ROW, headers={"idempotency-key": "k"})["model"] == version
            tensor = {"name": "x", "shape": [1, 4], "datatype": "FP64", "data": ROW["rows"]}
            assert api.post(f"/v2/models/m/versions/{version}/infer", {"inputs": [tensor]})["model_version"] == version
            assert len(api.post("/v1/classifiers/m/predict", {"dataset": "iris"})["predictions"]) == 150
        # One training runs out of time meanwhile, and must keep that news for the database.
        wait_until(lambda: worker not in workers_under(a.process))
    finally:
        postgres.start()
    for api in pair:
        wait_until(lambda api=api: api.http.post(f"{session}/step").is_success)
    assert a.get(session)["steps"] == 3
    wait_until(lambda: status_of(b, waiting) == "ready")
    assert b.get(f"/v1/models/{slow}")["error"]["code"] == "timed_out"
