import pytest
from hypothesis import settings

from tests.server import Server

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
