"""Requests share a real server's memory and processor."""

import gzip
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import numpy as np
import orjson
import polars as pl
import psutil
import pytest

from app.budget import Budget
from app.errors import OverLimit
from app.jobs.fork_server import ForkServer
from app.jobs.processes import Processes
from app.settings import Settings
from tests.support.server import Server, wait_until

GIB = 2**30
JSON = {"content-type": "application/json"}
RANDOM = np.random.default_rng(0)


@pytest.fixture
def start(tmp_path):
    with ExitStack() as stack:

        def started(**settings):
            server = Server(tmp_path, **settings).start()
            stack.callback(server.kill)
            return server

        yield started


def summed(server, measure):
    total, process = 0, psutil.Process(server.process.pid)
    for each in (process, *process.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += measure(each)
    return total


def head_sent(server, head):
    client = socket.create_connection(("127.0.0.1", server.port), timeout=120)
    client.sendall(f"{head}\r\nHost: localhost\r\n\r\n".encode())
    return client


def test_a_burst_stays_within_a_gibibyte(start):
    api = start(memory_bytes=GIB)
    assert api.get("/v1/limits")["max_body_bytes"] < GIB / 10
    api.post("/v1/classifiers", {"name": "m", "dataset": "iris", "target": "species", "algorithm": "logistic"})
    file = pl.DataFrame(RANDOM.normal(size=(200_000, 10))).write_csv().encode()
    api.post("/v1/datasets?name=large", content=file)
    training = {"dataset": "large", "target": "column_0", "algorithm": "linear", "validation": {"method": "none"}}
    batch = gzip.compress(b'{"rows":[' + b"[5,3,1,0]," * 200_000 + b"[5,3,1,0]]}")
    requests = [
        *[("/v1/datasets", file, {})] * 6,
        *[("/v1/regressors", orjson.dumps(training), JSON)] * 2,
        *[("/v1/classifiers/m/predict", batch, JSON | {"content-encoding": "gzip"})] * 3,
    ]
    peak = 0
    with ThreadPoolExecutor(len(requests)) as pool:
        replies = [pool.submit(api.http.post, path, content=body, headers=headers) for path, body, headers in requests]
        while not all(reply.done() for reply in replies):
            # The pages of files are left out, since the kernel can drop them.
            peak = max(peak, summed(api, lambda each: each.memory_full_info().pss) - files_of(api))
            time.sleep(0.2)
    assert {201} <= {reply.result().status_code for reply in replies} <= {200, 201, 202, 503}
    assert peak < GIB


def files_of(server):
    return psutil.Process(server.process.pid).memory_info().shared


def test_unread_downloads_hold_their_memory_until_the_client_leaves(start):
    api = start(memory_bytes=GIB, max_memory_wait_seconds=1)
    api.post("/v1/datasets?name=long", content="text\n" + ("x" * 999 + "\n") * 40_000)
    with ExitStack() as clients:
        statuses = []
        while b"503" not in statuses and len(statuses) < 20:
            client = clients.enter_context(head_sent(api, "GET /v1/datasets/long/rows HTTP/1.1\r\nAccept: text/csv"))
            statuses.append(client.recv(12)[9:])
        assert (statuses[0], statuses[-1]) == (b"200", b"503")
        assert api.get("/v1/datasets/iris/rows")["total"] == 150
    wait_until(lambda: api.http.get("/v1/datasets/long/rows", headers={"accept": "text/csv"}).is_success)


def test_a_training_that_outgrows_the_memory_on_its_own_gets_a_422(start):
    api = start(memory_bytes=GIB, max_training_bytes=8 * GIB, max_worker_bytes=8 * GIB)
    table = {"rows": RANDOM.normal(size=(15_000, 5)).tolist()}
    training = {"dataset": table, "algorithm": "hierarchical", "params": {"n_clusters": 2, "linkage": "average"}}
    assert "memory_bytes" in api.refusal("/v1/clusterers", training)["detail"]


def grow(_report):
    held = []
    while len(held) < 200:
        held.append(b"x" * 2**23)
        time.sleep(0.002)


def test_a_worker_is_stopped_when_the_family_has_no_memory_left():
    used = psutil.Process().memory_info().rss
    budget = Budget(Settings(memory_bytes=used + GIB // 2).limits)
    processes = Processes(ForkServer([__name__], low_priority=False), budget=budget)
    try:
        with pytest.raises(OverLimit, match="memory_bytes"):
            processes.run(grow, [], print, 120, threading.Event())
    finally:
        processes.close()
    assert budget.family.worker_bytes() == {}


def test_batches_neither_hold_up_a_row_nor_outlive_their_clients(start):
    api = start()
    frame = pl.DataFrame(RANDOM.normal(size=(3_000, 20)))
    api.post("/v1/datasets?name=d", content=frame.with_columns(y=frame[:, 0] * frame[:, 1] > 0).write_csv())
    training = {"name": "m", "dataset": "d", "target": "y", "algorithm": "svm", "validation": {"method": "none"}}
    api.post("/v1/classifiers", training)
    path, rows = "/v1/classifiers/m/predict", frame.rows()
    # The second is long enough for a worker.
    bodies = [orjson.dumps({"rows": rows[:500], "explain": True}) + b" " * padding for padding in (0, 2**20)]
    with ExitStack() as stack:
        clients = []
        for body in [bodies[0]] * 40 + [bodies[1]]:
            head = f"POST {path} HTTP/1.1\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
            clients.append(stack.enter_context(head_sent(api, head)))
            clients[-1].sendall(body)
        assert len(api.post(path, {"rows": rows[:1], "explain": True})["explanations"]) == 1
        for client in clients:
            client.setblocking(False)
            with pytest.raises(BlockingIOError):
                client.recv(1)
    wait_until(lambda: api.log.read_text().count('"status":499') >= len(clients))
    assert "Traceback" not in api.log.read_text()


def test_a_name_that_moves_always_answers(start):
    api = start(max_loaded_bytes=1)
    model = api.post("/v1/classifiers", {"name": "m", "dataset": "iris", "target": "species", "algorithm": "logistic"})
    file, done = api.http.get("/v1/models/m/export").content, threading.Event()
    api.post("/v1/models/import?name=other", content=file)

    def statuses(name):
        path = f"/v1/classifiers/{name}/predict"
        return {api.http.post(path, json={"rows": [[5, 3, 1, 0]]}).status_code for _ in iter(done.is_set, True)}

    with ThreadPoolExecutor(4) as pool:
        askers = [pool.submit(statuses, name) for name in ("m", "m", "other", "other")]
        try:
            for _ in range(60):
                old, model = model, api.post("/v1/models/import?name=m", content=file)
                api.call("DELETE", f"/v1/models/{old['id']}")
        finally:
            done.set()
    assert [each.result() for each in askers] == [{200}] * 4
