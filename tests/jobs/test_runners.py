"""What holds for local workers and for a Dask cluster alike, and what can go wrong with a cluster."""

import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date, datetime

import polars as pl
import pytest

from app.errors import Busy, InvalidInput, LearndError, OverLimit
from app.jobs import dask_client
from app.jobs.fork_server import ForkServer
from app.jobs.processes import Cancelled, Processes, WorkerDied
from app.jobs.runners import OnDask
from tests.jobs import errands
from tests.support.curves import ENSEMBLE
from tests.support.dask_cluster import Cluster, dask_cluster
from tests.support.server import ROOT, Server, wait_until
from tests.support.slow_trainings import TREE, start_endless, workers_under

CAP = 2**29


def run(runner, function, *arguments, report=lambda _: None, timeout_s=200, cancelled=None):
    return runner.run(function, arguments, report, timeout_s, cancelled or threading.Event())


def on(cluster):
    return OnDask(cluster.address, CAP)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with dask_cluster(tmp_path_factory.mktemp("dask")) as cluster:
        yield cluster


@pytest.fixture(scope="module", params=["local", pytest.param("dask", marks=pytest.mark.system)])
def runner(request):
    if request.param == "dask":
        yield on(request.getfixturevalue("cluster"))
    else:
        with closing(Processes(ForkServer([], low_priority=False), CAP)) as processes:
            yield processes


def test_a_table_of_every_type_arrives_whole(runner):
    few = {
        "^x$": [1, None, 2**62],
        "*": [0.1, -2.5, None],
        "字": ["a string too long to be kept inline", None, "男"],
        "flag": [True, None, False],
        "day": [date(2024, 2, 29), None, date(1, 1, 1)],
        "moment": [datetime(2024, 1, 1, 1, 1, 1, 1), None, None],
        "items": [["beer", "nappies"], [], None],
    }
    frame = pl.DataFrame(few)[[0, 1, 2] * 70_000]
    for sent in (frame, frame.clear()):
        received = run(runner, errands.echo, sent)
        assert (received.schema, received.equals(sent)) == (sent.schema, True)


@pytest.mark.parametrize("ending", ["cancel", "kill"])
def test_a_job_stuck_in_native_code_is_ended_and_not_run_again(runner, ending):
    pids, cancelled = [], threading.Event()

    def report(pid):
        pids.append(pid)
        cancelled.set() if ending == "cancel" else os.kill(pid, signal.SIGKILL)

    with pytest.raises(Cancelled if ending == "cancel" else WorkerDied):
        run(runner, errands.hold_the_gil, report=report, cancelled=cancelled)
    (pid,) = pids
    wait_until(lambda: not errands.lives(pid))


def test_a_job_is_ended_at_its_time_out(runner):
    pids = []
    for timeout_s in (1, 5, 25, 125):  # On a busy machine, a short one passes before the job has begun.
        with pytest.raises(TimeoutError):
            run(runner, errands.hold_the_gil, report=pids.append, timeout_s=timeout_s)
        if pids:
            break
    wait_until(lambda: not errands.lives(pids[0]))


def test_a_job_is_ended_at_the_memory_cap(runner):
    pids = []
    with pytest.raises(OverLimit, match=r"max_worker_bytes \(536,870,912\)"):
        run(runner, errands.hoard, CAP, report=pids.append)
    wait_until(lambda: not errands.lives(pids[0]))
    assert run(runner, errands.echo, 1) == 1


def test_a_refusal_keeps_its_words_and_a_fault_is_logged(runner, caplog):
    with pytest.raises(InvalidInput) as refusal:
        run(runner, errands.refuse)
    assert vars(refusal.value) == {"detail": "no", "code": "refused", "pointer": "/here"}
    with pytest.raises(LearndError, match="A fault in learnd"):
        run(runner, errands.divide)
    assert "return 1 / 0" in caplog.text


def test_a_fork_server_that_cannot_start_is_not_taken_for_a_lack_of_memory():
    with closing(Processes(ForkServer(["no_such_module"], low_priority=False))) as broken, pytest.raises(Busy):
        run(broken, errands.echo, 1)


@pytest.mark.system
def test_a_server_trains_on_dask_and_its_jobs_end_with_it(cluster, api, tmp_path):
    sender = Server(tmp_path, dask_scheduler=cluster.address).start()
    try:
        for path, request in (("/v1/classifiers", TREE), ("/v1/regressors", ENSEMBLE)):
            there, here = (each.post(path, request) for each in (sender, api))
            assert (there["evaluation"], there["summary"]) == (here["evaluation"], here["summary"])
        for end in (lambda model: sender.call("DELETE", f"/v1/models/{model['id']}"), lambda _: sender.kill()):
            wait_until(lambda: not workers_under(cluster.worker))
            model = start_endless(sender)
            assert (len(workers_under(cluster.worker)), workers_under(sender.process)) == (1, [])
            end(model)
        wait_until(lambda: not workers_under(cluster.worker))
    finally:
        sender.kill()
    assert "Traceback" not in sender.log.read_text()


@pytest.fixture
def own_cluster(tmp_path, monkeypatch):
    monkeypatch.setattr(dask_client, "WORKER_SECONDS", 1)
    cluster = Cluster(tmp_path / "dask")
    yield cluster
    cluster.stop()


def refusal_of(cluster):
    with pytest.raises(Busy) as refusal:
        run(on(cluster), errands.echo, 1)
    return refusal.value


@pytest.mark.system
def test_a_server_starts_and_predicts_without_its_scheduler_and_trains_once_that_is_there(own_cluster, new_server, api):
    file = api.http.get(f"/v1/models/{api.post('/v1/classifiers', TREE)['id']}/export").content
    sender = new_server(dask_scheduler=own_cluster.address)
    sender.post("/v1/models/import?name=m", content=file)
    assert sender.post("/v1/classifiers/m/predict", {"rows": [[5, 3, 1, 0.2]]})["predictions"] == ["setosa"]
    assert sender.refusal("/v1/classifiers", TREE, status=503)["code"] == "scheduler_unreachable"
    assert sender.refusal("/v1/classifiers", TREE | {"timeout_s": 0.5})["code"] == "timed_out"
    own_cluster.start_scheduler()
    assert refusal_of(own_cluster).code == "no_worker"
    own_cluster.start_worker()
    assert sender.post("/v1/classifiers", TREE)["status"] == "ready"
    assert "Traceback" not in sender.log.read_text()


@pytest.mark.system
def test_a_job_fails_and_ends_when_its_dask_worker_or_the_scheduler_dies(own_cluster):
    own_cluster.start_scheduler()
    for role in ("worker", "scheduler"):
        own_cluster.start_worker("--no-nanny")
        with ThreadPoolExecutor(1) as pool:
            pids = []
            outcome = pool.submit(run, on(own_cluster), errands.hold_the_gil, report=pids.append)
            (pid,) = wait_until(pids.copy, seconds=180)
            getattr(own_cluster, role).kill()
            with pytest.raises(WorkerDied, match="went away"):
                outcome.result()
        wait_until(lambda pid=pid: not errands.lives(pid))


@pytest.mark.system
def test_a_dask_worker_with_another_learnd_or_none_is_named(own_cluster, tmp_path):
    package = tmp_path / "other" / "app"
    package.mkdir(parents=True)
    own_cluster.start_scheduler()
    for source, words in (
        ("", "cannot import learnd"),
        (f"__version__ = '0.0.1'; __path__ = [{str(ROOT / 'app')!r}]", "has learnd 0.0.1"),
    ):
        (package / "__init__.py").write_text(source)
        own_cluster.start_worker("--no-nanny", code=package.parent)
        assert words in refusal_of(own_cluster).detail
        own_cluster.kill(own_cluster.worker)


def test_a_missing_extra_is_named(own_cluster, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "extra `dask`" in refusal_of(own_cluster).detail
