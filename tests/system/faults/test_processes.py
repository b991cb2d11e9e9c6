"""The death of a worker, of the fork server, or of the server itself."""

import json
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest

from tests.jobs.errands import lives
from tests.support.server import Server, wait_until
from tests.support.slow_trainings import TREE, forked_under, start_endless, state, workers_under


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("capped"), max_worker_bytes=600_000_000, workers=3).start()
    yield server
    server.kill()
    assert "Traceback" not in server.log.read_text()


def delete_models(server):
    for model in server.get("/v1/models")["items"]:
        server.call("DELETE", f"/v1/models/{model['id']}")


@pytest.fixture
def api(capped):
    yield capped
    delete_models(capped)
    start_endless(capped)  # It takes any idle worker, which then ends with it.
    delete_models(capped)
    wait_until(lambda: not workers_under(capped.process))


def test_a_worker_over_its_memory_or_killed_leaves_the_other_trainings_running(api):
    bystander = start_endless(api)
    (survivor,) = workers_under(api.process)
    huge = TREE | {"algorithm": "mlp", "params": {"hidden_layer_sizes": [4000, 4000]}}
    assert "max_worker_bytes (600,000,000)" in api.refusal("/v1/classifiers", huge)["detail"]
    wait_until(lambda: workers_under(api.process) == [survivor])

    victim = start_endless(api)
    (worker,) = set(workers_under(api.process)) - {survivor}
    worker.kill()
    assert wait_until(lambda: state(api, victim)["error"])["code"] == "worker_died"
    assert api.post("/v1/classifiers", TREE)["status"] == "ready"
    assert (state(api, bystander)["status"], lives(survivor.pid)) == ("training", True)


@pytest.mark.skipif(sys.platform != "linux", reason="Linux's scheduler and out-of-memory killer")
def test_a_worker_is_last_for_the_processor_and_first_for_the_out_of_memory_killer(api):
    start_endless(api)
    (worker,) = workers_under(api.process)
    scores = {
        each.pid: int(Path(f"/proc/{each.pid}/oom_score").read_text())
        for each in (api.process, worker.parent(), worker)
    }
    assert max(scores, key=scores.get) == worker.pid
    assert worker.nice() == min(19, psutil.Process(api.process.pid).nice() + 10)


def test_a_killed_fork_server_costs_nothing(api):
    model = start_endless(api)
    fork_server, worker = forked_under(api.process)
    fork_server.kill()
    assert api.post("/v1/classifiers", TREE)["status"] == "ready"
    assert (state(api, model)["status"], lives(worker.pid)) == ("training", True)
    api.call("DELETE", f"/v1/models/{model['id']}")
    wait_until(lambda: not lives(worker.pid))


def test_no_process_and_no_temporary_file_outlives_a_killed_server(new_server, tmp_path, monkeypatch):
    (temporary := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    api = new_server()
    start_endless(api)
    assert api.http.get("/v1/datasets/iris/plots/scatter.svg").is_success
    assert len(workers_under(api.process)) == 2
    children = psutil.Process(api.process.pid).children(recursive=True)
    try:
        if sys.platform == "linux":
            for child in children:
                child.suspend()  # So that none of them can end by its own effort.
        api.process.kill()
        wait_until(lambda: not any(lives(child.pid) for child in children))
    finally:
        for child in filter(lambda child: lives(child.pid), children):
            child.kill()
    assert list(temporary.iterdir()) == []


def test_sigterm_answers_the_requests_under_way_and_ends_every_process(new_server):
    api = new_server()
    start_endless(api)
    session = f"/v1/rl/sessions/{api.post('/v1/rl/sessions', {'environment': {'kind': 'line'}})['id']}"
    children = psutil.Process(api.process.pid).children(recursive=True)
    with ThreadPoolExecutor(1) as pool, socket.create_connection(("127.0.0.1", api.port)) as upload:
        upload.sendall(b"POST /v1/datasets?name=late HTTP/1.1\r\nhost: localhost\r\ncontent-length: 8\r\n\r\na,b\n")
        learning = pool.submit(api.post, f"{session}/train", {"episodes": 10**9, "max_seconds": 200})
        wait_until(lambda: api.get(session)["steps"])
        api.process.terminate()
        learned = learning.result()
        upload.sendall(b"1,2\n")
        with upload.makefile("rb") as reply:
            head, _, body = reply.read().partition(b"\r\n\r\n")
    assert (head.split()[1], learned["stopped"]) == (b"201", "request")
    assert api.process.wait(60) in (0, -signal.SIGTERM)
    wait_until(lambda: not any(lives(child.pid) for child in children))
    api.restart()
    assert api.get("/v1/datasets/late")["id"] == json.loads(body)["id"]
    assert api.get(session)["steps"] == learned["session"]["steps"]
    assert "Traceback" not in api.log.read_text()


def test_sigterm_ends_a_batch_that_would_take_minutes(new_server):
    api, points = new_server(), np.random.default_rng(0).integers(100, size=(400_000, 20))
    table = {"columns": list("abcdefghijklmnopqrsy"), "rows": points[:3_000].tolist()}
    slow = {"algorithm": "knn", "params": {"p": 3}, "validation": {"method": "none"}, "features": list("abcdefghijklm")}
    api.post("/v1/regressors", {"name": "slow", "dataset": table, "target": "y", **slow})
    idle = set(workers_under(api.process))
    with ThreadPoolExecutor(1) as pool:
        batch = pool.submit(api.refusal, "/v1/regressors/slow/predict", {"rows": points[:, :13].tolist() * 2}, 503)
        wait_until(lambda: set(workers_under(api.process)) - idle)
        api.process.terminate()
        assert batch.result()["code"] == "stopping"
    assert api.process.wait(30) in (0, -signal.SIGTERM)
    assert "Traceback" not in api.log.read_text()
