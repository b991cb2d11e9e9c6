"""A forest's training through learnd beside a bare fit, and its cross-validation on all cores beside one."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import pandas as pd
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

from benchmarks.harness import median_seconds, running_server
from benchmarks.report import print_table, progress
from benchmarks.serving.plan import Plan
from tests.support.server import Server

_FIT_ROWS = 15_000
_FOLDED_ROWS = 4_000
_ONE_TREE = {"params": {"n_estimators": 1}}


def training_table(n_rows: int) -> pd.DataFrame:
    x, y = make_classification(n_rows, 20, n_informative=10, random_state=0)
    return pd.DataFrame(x.round(4)).add_prefix("x").assign(target=y)


def forest_request(learnd: Server, table: pd.DataFrame) -> dict[str, Any]:
    dataset = learnd.post("/v1/datasets", content=table.to_csv(index=False))["id"]
    return {"dataset": dataset, "target": "target", "algorithm": "random_forest", "validation": {"method": "none"}}


def measure(plan: Plan) -> None:
    progress("Training forests")
    with running_server() as learnd:
        rows = [*_beside_bare_fits(learnd, plan.rounds), _beside_one_core(learnd, plan.rounds)]
    print_table(["training 100 trees", "learnd", "beside", "ratio"], rows)


def _beside_bare_fits(learnd: Server, rounds: int) -> Iterator[list[str]]:
    table = training_table(_FIT_ROWS)
    request, x, y = forest_request(learnd, table), table.drop(columns="target").to_numpy(), table["target"].to_numpy()
    learnd.post("/v1/classifiers", request | _ONE_TREE)
    ours, *bare = median_seconds(
        lambda: learnd.post("/v1/classifiers", request),
        lambda: RandomForestClassifier(random_state=0).fit(x, y),
        lambda: RandomForestClassifier(random_state=0, n_jobs=-1).fit(x, y),
        rounds=rounds,
    )
    for title, theirs in zip(("with default `n_jobs`", "on all cores"), bare, strict=True):
        figures = [f"{ours:.2f} s", f"a bare fit {title}, {theirs:.2f} s", f"{ours / theirs:.2f}"]
        yield [f"{_FIT_ROWS:,} × 20, no validation", *figures]


def _beside_one_core(learnd: Server, rounds: int) -> list[str]:
    """Five folds on two cores take three turns, so the ratio cannot be as low as a half."""
    table, folds = training_table(_FOLDED_ROWS), {"validation": {"method": "cv", "folds": 5}}
    with _server_on_one_core() as confined:
        requests = {server: forest_request(server, table) | folds for server in (learnd, confined)}
        confined.post("/v1/classifiers", requests[confined] | _ONE_TREE)
        on_all, on_one = median_seconds(
            lambda: learnd.post("/v1/classifiers", requests[learnd]),
            lambda: confined.post("/v1/classifiers", requests[confined]),
            rounds=rounds,
        )
    figures = [f"{on_all:.2f} s", f"learnd on one core, {on_one:.2f} s", f"{on_all / on_one:.2f}"]
    return [f"{_FOLDED_ROWS:,} × 20, 5 folds", *figures]


@contextmanager
def _server_on_one_core() -> Iterator[Server]:
    """It inherits the confinement from this process, and hands it on to its workers."""
    cores = os.sched_getaffinity(0)
    with ExitStack() as stack:
        os.sched_setaffinity(0, {min(cores)})
        try:
            server = stack.enter_context(running_server())
        finally:
            os.sched_setaffinity(0, cores)
        yield server
