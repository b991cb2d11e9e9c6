"""What one replica acknowledges, the other can use."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.rl.worlds import LINE, MAZE, session_at
from tests.support.server import wait_until
from tests.support.slow_trainings import ENDLESS, workers_under
from tests.system.replicas.calls import ENDLESS_EPISODES, KNN, ROW, begin, status_of


@pytest.fixture(scope="module")
def pair(postgres, two_replicas):
    with two_replicas(database_url=postgres.new_database()) as started:
        yield started


def ids(api, path):
    return [item["id"] for item in api.get(path)["items"]]


def test_datasets_and_models_can_be_used_at_once(pair):
    for number, (a, b) in enumerate([pair, pair[::-1]] * 2):
        rows = [{"x": x, "y": f"类\0{number}" if x < 10 else "high"} for x in range(20)]
        dataset = a.post("/v1/datasets", {"name": "数据", "rows": rows})
        assert b.get("/v1/datasets/数据") == dataset
        model = b.post("/v1/classifiers", {"dataset": "数据", "target": "y", "algorithm": "decision_tree"})
        assert a.post(f"/v1/classifiers/{model['id']}/predict", {"rows": [[1]]})["predictions"] == [rows[1]["y"]]
        assert a.get(f"/v1/models/{model['id']}") == model
        assert ids(a, "/v1/models")[0] == model["id"]
        a.call("DELETE", f"/v1/datasets/{dataset['id']}")
        assert dataset["id"] not in ids(b, "/v1/datasets")
    assert not (a.folder / "data").exists()


def test_a_moved_name_and_a_deletion_reach_predictions(pair):
    a, b = pair

    def answering():
        return b.http.post("/v1/classifiers/m/predict", json=ROW).json().get("model", "none")

    first = a.post("/v1/classifiers", KNN | {"name": "m"})["id"]
    assert answering() == first
    second = a.post("/v1/models/import?name=m", content=b.http.get("/v1/models/m/export").content)["id"]
    wait_until(lambda: answering() == second)
    a.call("PATCH", f"/v1/models/{first}", {"name": "m"})
    wait_until(lambda: answering() == first)
    assert ids(b, "/v1/models/m/versions") == [second, first]
    a.call("DELETE", "/v1/models/m")
    wait_until(lambda: answering() == "none")


@pytest.mark.parametrize("path", ["datasets/a%00b", "models/a%00b", "models/a%00b/versions", "rl/sessions/a%00b"])
def test_a_name_with_nul_is_just_unknown(pair, path):
    assert pair[0].refusal(f"/v1/{path}", status=404, method="GET")["code"] == "not_found"


def test_a_training_shows_on_the_other_replica_which_can_stop_it(pair):
    a, b = pair
    model = begin(a, ENDLESS)
    assert b.refusal(f"/v1/classifiers/{model}/predict", ROW, status=409)["code"] == "not_ready"
    wait_until(lambda: status_of(b, model) == "training")
    wait_until(lambda: b.get(f"/v1/models/{model}")["progress"]["total"] > 1)
    workers = workers_under(a.process)
    assert workers
    b.call("DELETE", f"/v1/models/{model}")
    wait_until(lambda: not any(worker.is_running() for worker in workers))
    a.refusal(f"/v1/models/{model}", status=404, method="GET")


def test_concurrent_steps_are_all_applied_as_one_replica_would(pair):
    a, b = pair
    shared, alone = session_at(a, MAZE), session_at(b, MAZE)
    with ThreadPoolExecutor(8) as pool:
        counts = pool.map(lambda number: pair[number % 2].post(f"{shared}/step")["session"]["steps"], range(200))
        assert sorted(counts) == list(range(1, 201))
    b.post(f"{alone}/step", {"count": 200})
    assert a.get(f"{shared}/q-table") == b.get(f"{shared}/q-table") == a.get(f"{alone}/q-table")
    b.post(f"{shared}/reset", {"forget": True})
    assert a.post(f"{shared}/step")["session"]["steps"] == b.get(shared)["steps"] == 1


def test_an_rl_training_shows_on_the_other_replica_which_can_step_and_stop_it(pair):
    a, b = pair
    session = session_at(a, MAZE)
    with ThreadPoolExecutor(1) as pool:
        training = pool.submit(a.post, f"{session}/train", ENDLESS_EPISODES)
        wait_until(lambda: b.get(session)["steps"])
        assert b.post(f"{session}/step", {"count": 5})["session"]["training"]
        stopped = b.post(f"{session}/stop")
        trained = training.result()
    assert (trained["stopped"], stopped["training"]) == ("request", False)
    assert stopped["steps"] == trained["steps"] + 5 == a.get(session)["steps"]


def test_concurrent_repeats_act_once_and_get_the_first_reply(pair):
    session = session_at(pair[0], LINE)

    def at_once(path, body, key):
        with ThreadPoolExecutor(4) as pool:
            first, *others = pool.map(lambda api: api.post(path, body, headers={"idempotency-key": key}), pair * 2)
        assert others == [first] * 3

    for number in range(5):
        at_once(f"{session}/step", None, f"step {number}")
    assert pair[1].get(session)["steps"] == 5
    before = len(ids(pair[0], "/v1/models"))
    at_once("/v1/classifiers", KNN, "training")
    assert len(ids(pair[1], "/v1/models")) == before + 1
    reused = pair[1].refusal(f"{session}/step", headers={"idempotency-key": "training"})
    assert reused["code"] == "idempotency_key_reused"


def test_the_counts_of_predicted_rows_add_up(pair):
    a, b = pair
    rows = [{"x": x, "y": 2 * x} for x in range(100)]
    model = a.post("/v1/regressors", {"dataset": {"rows": rows}, "target": "y", "algorithm": "linear"})["id"]
    for _ in range(3):
        for api in pair:
            api.post(f"/v1/regressors/{model}/predict", {"rows": [[1000]] * 10})
        with ThreadPoolExecutor() as pool:  # A scrape makes each save its counts.
            list(pool.map(lambda api: api.http.get("/metrics"), pair))
    wait_until(lambda: [api.get(f"/v1/models/{model}/drift")["n_rows"] for api in pair] == [60, 60])
    wait_until(lambda: all("learnd_models_drifting 1.0" in api.http.get("/metrics").text for api in pair))
    b.call("DELETE", f"/v1/models/{model}")
    wait_until(lambda: "learnd_models_drifting 0.0" in a.http.get("/metrics").text)
