import runpy

import pytest
from hypothesis import settings

from tests.support.server import ROOT, Server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def api(tmp_path_factory):
    """One server that the tests share."""
    server = Server(tmp_path_factory.mktemp("learnd")).start()
    yield server
    server.kill()
    assert "Traceback" not in server.log.read_text(), server.log.read_text()


@pytest.fixture
def new_server(tmp_path):
    """Starts servers for one test, each on its own data folder: new_server(max_rows=10)."""
    started = []

    def start(**settings):
        started.append(Server(tmp_path / f"server{len(started)}", **settings))
        return started[-1].start()

    yield start
    for server in started:
        server.kill()


@pytest.fixture
def example(api, monkeypatch, capsys):
    """Runs a script of examples/ against the shared server, and gives what it printed."""
    monkeypatch.setenv("LEARND_URL", api.url)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")

    def run(name):
        runpy.run_path(str(ROOT / "examples" / f"{name}.py"))["api"].close()
        return capsys.readouterr().out

    return run
