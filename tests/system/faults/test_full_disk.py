"""A disk without room: a small file system where one can be mounted, and everywhere a limit on the size of files."""

import gzip
import resource
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.support.server import Server, wait_until
from tests.support.slow_trainings import AT_ONCE, ENDLESS, start_endless, state, workers_under
from tests.system.compatibility.make_fixtures import SETS

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs tmpfs and prlimit")

MODEL = gzip.decompress((SETS / "440fbc3" / "bayes.model.gz").read_bytes())
SESSION = "/v1/rl/sessions/s"
NAMED = [("/v1/datasets", "d"), ("/v1/models", "m"), ("/v1/rl/sessions", "s")]


class OnSmallDisk(Server):
    def fill(self):
        with (self.folder / "data" / "filler").open("wb", buffering=0) as filler, suppress(OSError):
            if self.process.poll() is None:
                self._wait_for_erasing()
            while True:
                filler.write(bytes(2**16))

    def make_room(self):
        (self.folder / "data" / "filler").unlink()

    def _wait_for_erasing(self):
        """The server empties its log soon after a start or a deletion, which would make room on the filled disk."""
        log = self.folder / "data" / "learnd.db-wal"
        made = self.post("/v1/datasets", content="a\n" + "".join(f"{n * 2654435761 % 2**32}\n" for n in range(50_000)))
        size = log.stat().st_size
        assert self.http.delete(f"/v1/datasets/{made['id']}").is_success
        wait_until(lambda: log.stat().st_size < size)


class UnderFileLimit(Server):
    """No file can be written at all, the log and temporary files included."""

    is_full = False

    def command(self):
        return ["prlimit", "--fsize=0:unlimited"] * self.is_full + super().command()

    def fill(self):
        self._limit(0)

    def make_room(self):
        self._limit(resource.RLIM_INFINITY)

    def _limit(self, most_bytes):
        self.is_full = most_bytes == 0
        if self.process.poll() is None:
            resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE, (most_bytes, resource.RLIM_INFINITY))


@pytest.fixture(params=[OnSmallDisk, UnderFileLimit])
def api(request, tmp_path):
    server, data = request.param(tmp_path), tmp_path / "data"
    if request.param is OnSmallDisk:
        data.mkdir()
        if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", data], capture_output=True).returncode:
            pytest.skip("This user may not mount a file system.")
        request.addfinalizer(lambda: subprocess.run(["umount", "--lazy", data], check=True))
    server.start()
    request.addfinalizer(server.kill)  # noqa: PT021
    server.post("/v1/models/import?name=m", content=MODEL)
    server.post("/v1/datasets?name=d", content="age,spend,left\n" + "20,40,否\n70,140,是\n" * 10)
    server.post("/v1/rl/sessions", {"environment": {"kind": "line"}, "name": "s"})
    return server


def every_write(api):
    large = b"a,b\n" + b"1,2\n" * 300_000  # A form of this size is spooled to a file.
    return [
        ("POST", "/v1/datasets", {"content": b"a\n1\n"}),
        ("POST", "/v1/datasets", {"files": {"file": ("t.csv", large)}}),
        ("POST", "/v1/datasets", {"content": b"a\n1\n", "headers": {"idempotency-key": "once"}}),
        ("POST", "/v1/datasets/generate", {"json": {"kind": "blobs"}}),
        ("POST", "/v1/datasets/merge", {"json": {"datasets": ["d", "d"], "how": "append"}}),
        ("POST", "/v1/datasets/d/derive", {"json": {"steps": [{"op": "drop_missing"}]}}),
        ("POST", "/v1/classifiers", {"json": {"dataset": "d", "target": "left"}, "headers": AT_ONCE}),
        ("POST", "/v1/models/m/retrain", {"json": {"dataset": "d"}, "headers": AT_ONCE}),
        ("POST", "/v1/models/import", {"content": MODEL}),
        ("POST", "/v1/rl/sessions", {"json": {"environment": {"kind": "line"}}}),
        ("POST", f"{SESSION}/step", {}),
        ("POST", f"{SESSION}/train", {"json": {"episodes": 3}}),
        ("POST", f"{SESSION}/reset", {"json": {"forget": True}}),
        ("PATCH", f"{SESSION}/q-table", {"json": {"cells": [{"state": 0, "action": "left", "value": 7}]}}),
        ("PATCH", SESSION, {"json": {"agent": {"alpha": 0.2}}}),
        *(("PATCH", f"{kind}/{api.get(f'{kind}/{name}')['id']}", {"json": {"name": "new"}}) for kind, name in NAMED),
        *(("DELETE", f"{kind}/{api.get(f'{kind}/{name}')['id']}", {}) for kind, name in NAMED),
    ]


def everything(api):
    return [*(api.get(kind) for kind, _ in NAMED), api.get("/v1/datasets/d/rows"), api.get(f"{SESSION}/q-table")]


def check_only_writes_fail_until_there_is_room(api):
    assert api.post("/v1/classifiers/m/predict", {"rows": [[20, 40], [70, 140]]})["predictions"] == ["否", "是"]
    before, writes = everything(api), every_write(api)
    replies = [(method, path, api.http.request(method, path, **request)) for method, path, request in writes]
    assert [(method, path, reply.text) for method, path, reply in replies if reply.status_code != 507] == []
    assert all("disk" in reply.json()["detail"] for _, _, reply in replies)
    assert everything(api) == before
    api.make_room()
    for method, path, request in writes:
        assert api.http.request(method, path, **request).is_success, (method, path)


def test_a_disk_fills_under_a_running_server(api):
    model = start_endless(api)
    api.fill()
    (worker,) = workers_under(api.process)
    worker.kill()
    wait_until(lambda: state(api, model)["status"] == "failed")
    check_only_writes_fail_until_there_is_room(api)


@pytest.mark.parametrize("stop", ["kill", "terminate"])
def test_a_server_starts_on_a_full_disk_and_loads_its_models(api, stop):
    cut_off = api.post("/v1/classifiers", ENDLESS, headers=AT_ONCE)
    getattr(api.process, stop)()
    api.process.wait()
    api.fill()
    api.restart()
    assert state(api, cut_off)["status"] == "failed"
    assert api.post("/v1/classifiers/m/predict", {"rows": [[20, 40]]})["predictions"] == ["否"]
    api.fill()  # Tidying up after a kill can free some room.
    check_only_writes_fail_until_there_is_room(api)
