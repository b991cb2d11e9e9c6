import sys

import psutil
import pytest

from tests.support.server import Server

_SPARE_BYTES = 2**30


@pytest.fixture(scope="module")
def capped(request, tmp_path_factory):
    """A server with the module's LIMITS that may grow by a gibibyte, and has two minutes for each reply."""
    server = Server(tmp_path_factory.mktemp("capped"), **request.module.LIMITS).start()
    server.http.timeout = 120
    server.post("/v1/datasets", content=b"starts,threads\n1,a\n")
    if sys.platform == "linux":
        process = psutil.Process(server.process.pid)
        process.rlimit(psutil.RLIMIT_DATA, [process.memory_info().data + _SPARE_BYTES] * 2)
    yield server
    server.kill()
