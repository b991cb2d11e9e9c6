"""How long one row waits while learnd does heavy work for someone else."""

import statistics
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial

from benchmarks.harness import running_server
from benchmarks.report import print_table, progress
from benchmarks.serving.contenders import predict_url, rows_request
from benchmarks.serving.plan import Plan
from benchmarks.serving.training import forest_request, training_table
from benchmarks.wrk import Load, Post
from tests.support.server import Server, wait_until

_LEAST_SECONDS = 4
"""So that a round meets every stage of a batch: reading, predicting and writing."""


def measure(plan: Plan) -> None:
    with running_server() as learnd:
        for name in ("logistic", "forest", "penguins"):
            plan.subjects[name].train(learnd)
        one_row = rows_request(predict_url(learnd, "logistic"), plan.subjects["logistic"].rows(1))
        one_row.faultless_load(plan.latency_connections, seconds=1)
        conditions = _conditions(plan, learnd)
        loads: dict[str, list[Load]] = {title: [] for title in conditions}
        for _ in range(plan.rounds):
            for title, condition in conditions.items():
                with condition():
                    load = one_row.faultless_load(plan.latency_connections, max(plan.seconds, _LEAST_SECONDS))
                loads[title].append(load)
                progress(f"{title}: p99 {load.p99_ms:.1f} ms")
    idle, rows = statistics.median(load.p99_ms for load in loads["nothing"]), []
    for title, each in loads.items():
        figures = zip(*((load.rate, load.p50_ms, load.p99_ms) for load in each), strict=True)
        rate, p50, p99 = map(statistics.median, figures)
        ratio = "" if title == "nothing" else f"{p99 / idle:.1f}"
        longest = max(load.longest_ms for load in each)
        rows.append([title, f"{rate:,.0f}", f"{p50:.2f} ms", f"{longest:.0f} ms", f"{p99:.2f} ms", ratio])
    title = f"one row at {plan.latency_connections} connections, beside"
    print_table([title, "a second", "p50", "longest", "p99", "times idle"], rows)


def _conditions(plan: Plan, learnd: Server) -> dict[str, Callable[[], AbstractContextManager[None]]]:
    """The bodies are encoded once and the replies never parsed, so that sending them takes little of the machine."""
    forest, penguins = plan.subjects["forest"], plan.subjects["penguins"]
    as_csv = {"Content-Type": "text/csv", "Accept": "text/csv"}
    url = predict_url(learnd, "penguins")
    table = penguins.rows(500_000).to_csv(index=False).encode()
    batches = {
        "100,000 JSON rows with named keys": Post.json(url, {"rows": penguins.rows(100_000).to_dict("records")}),
        "100,000 JSON arrays through 100 trees": rows_request(predict_url(learnd, "forest"), forest.rows(100_000)),
        "500,000 CSV rows": Post(url, table, as_csv),
        "500,000 stored rows": Post.json(url, {"dataset": learnd.post("/v1/datasets", content=table)["id"]}),
    }
    for batch in batches.values():
        batch.send()  # The first may wait for a worker to start.
    endless = forest_request(learnd, training_table(20_000)) | {"params": {"n_estimators": 10_000}}
    conditions = {"nothing": nullcontext, "a training on all cores": partial(_training, learnd, endless)}
    return conditions | {title: partial(_repeating, batch) for title, batch in batches.items()}


@contextmanager
def _training(learnd: Server, request: dict[str, object]) -> Iterator[None]:
    path = f"/v1/models/{learnd.post('/v1/classifiers', request, headers={'prefer': 'wait=0'})['id']}"
    wait_until(lambda: learnd.get(path)["status"] != "queued")
    time.sleep(1)  # Until the worker has read its table, it fits nothing.
    yield
    if (status := learnd.get(path)["status"]) != "training":
        raise SystemExit(f"The training was to outlast the measurement, but is {status}.")
    learnd.call("DELETE", path)


@contextmanager
def _repeating(batch: Post) -> Iterator[None]:
    done = threading.Event()

    def repeat() -> None:
        while not done.is_set():
            batch.send()

    with ThreadPoolExecutor(1) as pool:
        sender = pool.submit(repeat)
        try:
            yield
        finally:
            done.set()
        sender.result()
