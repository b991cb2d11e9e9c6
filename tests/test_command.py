"""The `learnd` command, and the other way to start the service."""

import os
import subprocess
import sys

import psutil
import pytest

from app.cli import kept_key
from app.settings import Settings
from tests.support.server import ROOT, Server


def learnd(*arguments):
    command = [sys.executable, "-m", "app", *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=120)


def test_a_bad_option_is_named():
    done = learnd("serve", "--in-memory", "--max-rows", "0")
    assert (done.returncode, "--max-rows" in done.stderr, "Traceback" in done.stderr) == (2, True, False)


@pytest.mark.system
def test_a_second_server_on_one_data_folder_is_refused_in_plain_words(api):
    done = learnd("serve", "--port", "0", "--data-dir", str(api.folder / "data"))
    assert (done.returncode, "Another learnd" in done.stderr, "Traceback" in done.stderr) == (1, True, False)


def test_the_key_for_a_public_address_is_made_once_and_kept_private(tmp_path):
    settings = Settings(data_dir=tmp_path / "data")
    assert kept_key(settings) == kept_key(settings) == (tmp_path / "data" / "api-key").read_text()
    assert os.stat(tmp_path / "data" / "api-key").st_mode & 0o077 == 0


@pytest.mark.system
def test_uvicorn_runs_the_same_service(tmp_path):
    class UnderUvicorn(Server):
        def command(self):
            return [sys.executable, "-m", "uvicorn", "app.main:app", f"--port={self.port}"]

    server = UnderUvicorn(tmp_path, in_memory=True).start()
    try:
        request = {"dataset": "iris", "target": "species", "algorithm": "knn"}
        assert server.post("/v1/classifiers", request)["status"] == "ready"
    finally:
        server.kill()


def test_starting_and_predicting_import_no_slow_library(api):
    forest = {"dataset": "iris", "target": "species", "algorithm": "random_forest", "validation": {"method": "none"}}
    export = api.http.get(f"/v1/models/{api.post('/v1/classifiers', forest)['id']}/export").content
    script = (
        "import sys, app.main, app.ml.families; app.ml.families.load_model(sys.stdin.buffer.read());"
        "print(*sorted({'app.api', 'sklearn', 'scipy.stats', 'alembic', 'psycopg', 'distributed'} & set(sys.modules)))"
    )
    done = subprocess.run([sys.executable, "-c", script], input=export, cwd=ROOT, capture_output=True, check=True)
    assert done.stdout.split() == [b"app.api"]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux lists a process's libraries.")
def test_the_built_in_datasets_bring_no_slow_library_into_the_server(tmp_path):
    server = Server(tmp_path).start()
    try:
        assert len(server.get("/v1/datasets", builtin=True)["items"]) == 5
        libraries = [each.path for each in psutil.Process(server.process.pid).memory_maps()]
    finally:
        server.kill()
    assert ["/numpy/" in "".join(libraries), "/sklearn/" in "".join(libraries)] == [True, False]
