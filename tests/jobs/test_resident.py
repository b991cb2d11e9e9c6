"""Workers that stay for the next call."""

import os
from contextlib import closing

import pytest

from app.errors import InvalidInput
from app.jobs.fork_server import ForkServer
from app.jobs.processes import Processes
from app.jobs.resident import Residents
from tests.jobs.errands import with_attachment


def test_a_worker_fetches_an_attachment_once_and_outlives_a_refusal():
    made = []

    def attachment():
        made.append(1)
        return b"model "

    with closing(Processes(ForkServer([], low_priority=False))) as processes, closing(Residents(processes, 2)) as pool:
        pid, reply = pool.call(with_attachment, b"a", [], attachment)
        with pytest.raises(InvalidInput, match="Empty"):
            pool.call(with_attachment, b"", [], attachment)
        assert (reply, pool.call(with_attachment, b"b", [], attachment)) == (b"model a", (pid, b"model b"))
    assert (len(made), pid != os.getpid()) == (1, True)
