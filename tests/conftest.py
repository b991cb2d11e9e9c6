import runpy

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

from tests.support.server import ROOT, Server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")
# Hypothesis also draws from the constants of the modules imported so far, which differ with the order of the tests.
providers.is_local_module_file = lambda _: False

SYSTEM_TESTS = ROOT / "tests" / "system"


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run tests/system and the tests marked `system`")


def _runs_system_tests(config):
    return config.getoption("--all") or config.args_source == pytest.Config.ArgsSource.ARGS


def pytest_ignore_collect(collection_path, config):
    """Leaves tests/system unimported in a quick run, since its libraries are slow to load."""
    return True if collection_path == SYSTEM_TESTS and not _runs_system_tests(config) else None


def pytest_collection_modifyitems(config, items):
    if not _runs_system_tests(config):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("system")])
        items[:] = [item for item in items if not item.get_closest_marker("system")]


def pytest_make_parametrize_id(val, argname):
    """Keeps bytes out of a test's id. Packed files hold the time, and parallel workers must collect the same ids."""
    return f"{argname}_" if isinstance(val, bytes) else None


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("learnd")).start()
    yield server
    server.kill()
    assert "Traceback" not in server.log.read_text(), server.log.read_text()


@pytest.fixture(scope="module")
def api(shared_server):
    """A running server. It is emptied after each file of tests, so that their order cannot matter."""
    yield shared_server
    shared_server.empty()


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
