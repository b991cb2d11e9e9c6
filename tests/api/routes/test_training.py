"""A model's life over HTTP: its request, its training, its names, and what survives the server."""

import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.server import wait_until
from tests.support.slow_trainings import AT_ONCE, ENDLESS, TREE, start_endless, state

FLOWER = {"rows": [[5.1, 3.5, 1.4, 0.2]]}


def processes(api):
    """Of the server's process group, as {pid: parent}."""
    listing = subprocess.run(["ps", "-A", "-o", "pid=,ppid=,pgid=,stat="], capture_output=True, text=True, check=True)
    rows = [line.split() for line in listing.stdout.splitlines()]
    return {
        int(pid): int(parent) for pid, parent, group, stat in rows if int(group) == api.process.pid and "Z" not in stat
    }


def workers(api):
    return [pid for pid, parent in processes(api).items() if api.process.pid not in (pid, parent)]


@pytest.mark.parametrize(
    ("change", "pointer", "named"),
    [
        ({"params": {"max_dept": 3}}, "/params/max_dept", "Did you mean 'max_depth'"),
        ({"params": {"max_depth": 0}}, "/params/max_depth", "greater than or equal to 1"),
        ({"params": {"max_depth": True}}, "/params/max_depth", "integer"),
        ({"params": {"criterion": "best"}}, "/params/criterion", "'entropy'"),
        ({"algorithm": "tree"}, "/algorithm", "decision_tree"),
        ({"algorithm": ["svm"]}, "/algorithm", "svm"),
        ({"algorithm": "auto", "params": {"C": 1}}, "/params/C", "name the `algorithm`"),
        ({"algorithm": "logistic", "params": {"penalty": "l1", "solver": "lbfgs"}}, "/params", "saga"),
        ({"algorithm": "logistic", "params": {"solver": "liblinear"}}, "/params/solver", "two classes"),
        ({"target": "specis"}, "/target", "Did you mean 'species'"),
        ({"target": "sepal_length"}, "/target", "/v1/regressors"),
        ({"exclude": ["petal"]}, "/exclude/0", "petal_width"),
        ({"validation": {"method": "cv", "test_size": 0.2}}, "/validation", "holdout"),
        ({"threshold": 0.3}, "/threshold", "two classes"),
        ({"name": "a/b"}, "/name", "URL"),
        ({"seed": -1}, "/seed", "0"),
        ({"timeout_s": 1e9}, "/timeout_s", "max_training_seconds"),
        ({"dataset": {"row": []}}, "/dataset/row", "Did you mean 'rows'"),
        ({"tagret": "species"}, "/tagret", "Did you mean 'target'"),
    ],
)
def test_a_bad_request_is_named_and_leaves_no_model(api, change, pointer, named):
    before = api.get("/v1/models")["total"]
    problem = api.refusal("/v1/classifiers", TREE | change)
    assert named in problem["detail"]
    assert [fault["pointer"] for fault in problem["errors"]] == [pointer]
    assert api.get("/v1/models")["total"] == before


def test_bodies_that_are_not_json(api):
    assert "line 1" in api.refusal("/v1/classifiers", content=b'{"dataset": ', status=400)["detail"]
    assert "null" in api.refusal("/v1/metrics/regression", content=b'{"y_true": [NaN]}', status=400)["detail"]
    assert "max_json_depth" in api.refusal("/v1/classifiers", content=b"[" * 100_000 + b"]" * 100_000)["detail"]
    api.refusal("/v1/classifiers")
    api.refusal("/v1/classifiers", TREE | {"dataset": "nothing"}, status=404)
    assert "limit" in api.refusal("/v1/models?limt=1", method="GET")["detail"]


def test_json_is_read_whatever_it_is_labelled(api):
    form = {"content-type": "application/x-www-form-urlencoded"}
    assert api.post("/v1/metrics/regression", content=b'{"y_true": [1], "y_pred": [3]}', headers=form)["mse"] == 4


def test_every_algorithm_declares_itself(api):
    found = {(each["family"], each["algorithm"]): each for each in api.get("/v1/algorithms")["items"]}
    assert found["classifier", "knn"]["params"]["properties"]["n_neighbors"]["default"] == 5
    assert all(each["description"].endswith(".") for each in found.values())
    assert "nearest" in found["regressor", "knn"]["description"]


@pytest.mark.system
def test_a_training_can_be_followed_and_stopped_while_predictions_go_on(new_server):
    api = new_server(workers=1, max_queued_trainings=2)
    old = api.post("/v1/classifiers", TREE | {"name": "m"})
    running = start_endless(api, name="m")
    (worker,) = workers(api)
    reply = api.http.post("/v1/classifiers", json=TREE | {"name": "next"}, headers=AT_ONCE)
    assert (reply.status_code, api.get(reply.headers["location"])["status"]) == (202, "queued")
    assert [model["id"] for model in api.get("/v1/models", status="training")["items"]] == [running["id"]]
    assert api.post("/v1/classifiers/m/predict", FLOWER)["model"] == old["id"]
    api.refusal("/v1/classifiers/next/predict", FLOWER, status=409)
    api.refusal(f"/v1/models/{running['id']}", {"name": "m"}, status=409, method="PATCH")
    busy = api.http.post("/v1/classifiers", json=TREE)
    assert (busy.status_code, "retry-after" in busy.headers) == (503, True)

    api.call("DELETE", f"/v1/models/{running['id']}")
    wait_until(lambda: api.get("/v1/models/next")["status"] == "ready")
    wait_until(lambda: worker not in workers(api))
    assert api.get("/v1/models/m")["id"] == old["id"]


def test_a_time_out_is_a_422_within_the_wait_and_a_failed_model_after_it(api):
    assert api.refusal("/v1/classifiers", ENDLESS | {"timeout_s": 0.5})["code"] == "timed_out"
    model = api.post("/v1/classifiers", ENDLESS | {"timeout_s": 0.5}, headers=AT_ONCE)
    assert "timeout_s" in wait_until(lambda: state(api, model)["error"])["detail"]
    assert state(api, model)["status"] == "failed"
    assert "timeout_s" in api.refusal(f"/v1/classifiers/{model['id']}/predict", FLOWER, status=409)["detail"]


@pytest.mark.system
def test_a_killed_worker_costs_only_its_training(new_server):
    api = new_server()
    model = start_endless(api)
    (worker,) = workers(api)
    os.kill(worker, signal.SIGKILL)
    assert wait_until(lambda: state(api, model)["error"])["code"] == "worker_died"
    assert api.post("/v1/classifiers", TREE)["status"] == "ready"


@pytest.mark.system
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "asked"])
def test_what_was_acknowledged_outlives_the_server_and_no_worker_does(new_server, stop):
    api = new_server()
    first, second, gone = (
        api.post("/v1/classifiers", TREE | {"name": name, "seed": 3}) for name in ("鸢尾", "鸢尾", "gone")
    )
    assert (state(api, first)["name"], api.get("/v1/models/鸢尾")["id"]) == (None, second["id"])
    api.call("PATCH", f"/v1/models/{first['id']}", {"name": "鸢尾"})
    api.call("DELETE", "/v1/models/gone")
    before = api.post("/v1/classifiers/鸢尾/predict", {"dataset": "iris"})
    cut_off = start_endless(api)

    api.process.send_signal(stop)
    wait_until(lambda: not processes(api))
    api.restart()
    assert api.post("/v1/classifiers/鸢尾/predict", {"dataset": "iris"}) == before
    assert api.get("/v1/models/鸢尾") == first
    assert state(api, cut_off)["error"]["code"] == "interrupted"
    api.refusal(f"/v1/models/{gone['id']}", status=404, method="GET")
    assert "Traceback" not in api.log.read_text()


@pytest.mark.system
def test_a_request_that_waits_for_its_model_is_answered_when_the_server_is_stopped(new_server):
    api = new_server()
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(api.refusal, "/v1/classifiers", ENDLESS, status=409)
        wait_until(lambda: api.get("/v1/models", status="training")["total"])
        api.process.terminate()
        assert waiting.result()["code"] == "cancelled"


@pytest.mark.system
def test_a_model_moves_to_another_server_in_one_file(api, new_server):
    model = api.post("/v1/classifiers", TREE | {"algorithm": "random_forest"})
    file = api.http.get(f"/v1/models/{model['id']}/export").content
    other = new_server(in_memory=True)
    copy = other.post("/v1/models/import", content=file, params={"name": "copy"})
    assert copy | {key: model[key] for key in ("id", "name", "created_at")} == model
    here = api.post(f"/v1/classifiers/{model['id']}/predict", {"dataset": "iris"})
    assert other.post("/v1/classifiers/copy/predict", {"dataset": "iris"})["probabilities"] == here["probabilities"]
    for damaged in (b"", file[:-9], b"\x80\x04\x95 not a model"):
        assert other.refusal("/v1/models/import", content=damaged)["code"] == "damaged_model"
    assert other.get("/v1/models")["total"] == 1
    assert not (other.folder / "data").exists()


def test_lists_of_models_hold_no_tables_by_class(api):
    model = api.post("/v1/classifiers", TREE | {"name": "listed-without-tables"})
    by_class = {"classes", "confusion_matrix", "per_class"}
    for path, query in (("/v1/models", {"search": model["name"]}), (f"/v1/models/{model['name']}/versions", {})):
        (listed,) = api.get(path, **query)["items"]
        for part in ("train", "test", "baseline"):
            whole = model["evaluation"][part]
            assert whole.keys() > by_class
            assert listed["evaluation"][part] == {name: whole[name] for name in whole.keys() - by_class}
