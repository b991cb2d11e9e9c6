"""A large body is answered by a worker process, just as a small one is in the server."""

import gzip
import io
import os
import signal
import sys

import numpy as np
import pandas as pd
import polars as pl
import psutil
import pytest
from pytest import approx

from tests.support.server import Server

SIZES = np.random.default_rng(0).uniform(0, 9, 80_000)
ROWS = [{"size": size, "id": at} for at, size in enumerate(SIZES.tolist())]


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    api = Server(tmp_path_factory.mktemp("batches"), predict_key="small-key").start()
    for name, slope in (("double", 2), ("triple", 3)):
        table = {"columns": ["size", "y"], "rows": [[x, slope * x] for x in range(10)]}
        api.post("/v1/regressors", {"name": name, "dataset": table, "target": "y", "algorithm": "linear"})
    yield api
    api.kill()
    assert "Traceback" not in api.log.read_text()


def predicted(api, name):
    return api.post(f"/v1/regressors/{name}/predict", {"rows": ROWS})["predictions"]


def test_each_batch_is_answered_by_its_own_model(api):
    for name, slope in (("double", 2), ("triple", 3), ("triple", 3), ("double", 2)):
        np.testing.assert_allclose(predicted(api, name), slope * SIZES, atol=1e-9)


def test_files_options_and_scores(api):
    file = pd.DataFrame(ROWS).assign(y=2 * SIZES + 1).to_csv(index=False).encode()
    reply = api.http.post("/v1/regressors/double/predict?keep=id", files={"file": file}, headers={"accept": "text/csv"})
    np.testing.assert_allclose(pd.read_csv(io.BytesIO(reply.content)), np.c_[range(len(SIZES)), 2 * SIZES], atol=1e-9)
    assert api.post("/v1/regressors/double/evaluate", content=file)["mae"] == approx(1)


def test_refusals_are_the_same(api):
    path = "/v1/regressors/double/predict"
    assert api.refusal(path, {"rows": [*ROWS, {}]})["errors"][0]["pointer"] == "/rows/80000"
    assert "'explain'" in api.refusal(path, {"rows": ROWS, "explan": True})["detail"]
    api.refusal(path, {"rows": ROWS, "explain": True}, status=403, headers={"authorization": "Bearer small-key"})
    api.refusal(path, {"dataset": "iris", "keep": ["x" * 2**20]}, status=413)


@pytest.mark.parametrize("n_rows", [100, 8_000, 30_000, 80_000], ids=["loop", "loop or thread", "thread", "worker"])
def test_arrays_are_answered_alike_wherever_they_are_parsed(api, n_rows):
    path, sizes = "/v1/regressors/double/predict", SIZES[:n_rows]
    rows = sizes[:, None].tolist()
    for last in (4, "4"):
        reply = api.post(path, {"rows": [*rows, [last]]})
        np.testing.assert_allclose(reply["predictions"], [*2 * sizes, 8], atol=1e-9)
    assert api.refusal(path, {"rows": [*rows, [1, 2]]})["errors"][0]["pointer"] == f"/rows/{n_rows}"
    assert api.refusal(f"{path}?keep=size", {"rows": rows})["code"] == "unknown_parameter"
    assert api.post("/v1/regressors/double/evaluate", {"rows": np.c_[sizes, 2 * sizes + 1].tolist()})["mae"] == approx(
        1
    )


def test_a_worker_that_was_killed_is_replaced(api):
    predicted(api, "double")
    server = psutil.Process(api.process.pid)
    workers = set(server.children(recursive=True)) - set(server.children())
    assert workers
    for worker in workers:
        os.kill(worker.pid, signal.SIGKILL)
    np.testing.assert_allclose(predicted(api, "double"), 2 * SIZES, atol=1e-9)


def test_a_long_reply_to_a_short_request(api):
    dataset = api.post("/v1/datasets", {"rows": ROWS[:2_500]})["id"]
    reply = api.post("/v1/regressors/double/predict", {"dataset": dataset, "keep": ["id"]})
    np.testing.assert_allclose(reply["predictions"], 2 * SIZES[:2_500], atol=1e-9)
    assert (reply["kept"], reply["warnings"]) == ([{"id": at} for at in range(2_500)], [])


@pytest.mark.parametrize("packed", [bytes, gzip.compress])
def test_a_large_parquet_file_starts_no_process_inside_a_worker(api, packed):
    sizes, file = np.random.default_rng(1).uniform(0, 9, 200_000), io.BytesIO()
    pl.DataFrame({"size": sizes}).write_parquet(file)
    body = packed(file.getvalue())
    assert len(body) > 2**20
    np.testing.assert_allclose(
        api.post("/v1/regressors/double/predict", content=body)["predictions"], 2 * sizes, atol=1e-9
    )
    fork_servers = psutil.Process(api.process.pid).children()
    assert len(fork_servers) in ((2, 3) if sys.platform == "darwin" else (2,))  # There pictures have their own.
    assert not [child for server in fork_servers for worker in server.children() for child in worker.children()]


def test_many_baskets(api):
    api.post("/v1/rulesets", {"name": "shop", "dataset": {"baskets": [["beer", "nappies"], ["milk", "bread"]] * 2}})
    reply = api.post("/v1/rulesets/shop/recommend", {"baskets": [["beer"], ["bread"]] * 60_000})
    assert [offer["item"] for (offer,) in reply["recommendations"]] == ["nappies", "milk"] * 60_000


@pytest.mark.parametrize("n_rows", [1, 5_000, 80_000])
def test_a_refusal_is_in_the_callers_language_wherever_it_was_made(api, n_rows):
    body, path = {"rows": ROWS[:n_rows], "explan": True}, "/v1/regressors/double/predict"
    assert "是否想写 'explain'" in api.refusal(path, body, headers={"accept-language": "zh-CN"})["detail"]
    assert "Did you mean 'explain'" in api.refusal(path, body)["detail"]
