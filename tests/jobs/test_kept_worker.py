"""The worker of a small job stays for the next, and no other does."""

import os
import signal
import threading
from contextlib import closing

import pytest

from app.errors import InvalidInput
from app.jobs import processes
from app.jobs.fork_server import ForkServer
from app.jobs.processes import Cancelled, Processes, WorkerDied
from tests.jobs import errands
from tests.support.server import wait_until

CAP = 2**29


@pytest.fixture
def runner():
    with closing(Processes(ForkServer([errands.__name__], low_priority=False), CAP, keeps_a_worker=True)) as kept:
        yield kept


def run(runner, function, *arguments, report=lambda _: None, cancelled=None):
    return runner.run(function, arguments, report, 200, cancelled or threading.Event())


def pid_of_a_job(runner, n_bytes_kept=0):
    return run(runner, errands.own_pid, n_bytes_kept)


def test_small_jobs_share_a_worker_and_each_gets_its_own_reports(runner):
    pid, reports = pid_of_a_job(runner), []
    assert run(runner, errands.echo, 7, report=reports.append) == 7
    assert (reports, pid_of_a_job(runner)) == (["half", "done"], pid)


@pytest.mark.parametrize("reason", ["grown", "refusal", "reclaimed", "killed"])
def test_the_next_job_gets_a_new_worker(runner, reason):
    pid = pid_of_a_job(runner, CAP // 4 if reason == "grown" else 0)
    if reason == "refusal":
        with pytest.raises(InvalidInput):
            run(runner, errands.refuse)
    elif reason == "reclaimed":
        runner.end_idle()
    elif reason == "killed":
        os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not errands.lives(pid))
    assert pid_of_a_job(runner) != pid


def test_an_idle_worker_ends(runner, monkeypatch):
    monkeypatch.setattr(processes, "IDLE_SECONDS", 0)
    pid = pid_of_a_job(runner)
    wait_until(lambda: not errands.lives(pid))
    assert pid_of_a_job(runner) != pid


@pytest.mark.parametrize("ending", ["cancel", "kill"])
def test_a_job_in_a_kept_worker_is_ended_and_not_run_again(runner, ending):
    kept, pids, cancelled = pid_of_a_job(runner), [], threading.Event()

    def report(pid):
        pids.append(pid)
        cancelled.set() if ending == "cancel" else os.kill(pid, signal.SIGKILL)

    with pytest.raises(Cancelled if ending == "cancel" else WorkerDied):
        run(runner, errands.hold_the_gil, report=report, cancelled=cancelled)
    assert pids == [kept]
    wait_until(lambda: not errands.lives(kept))
