import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

import pytest

from app.storage.postgres import Postgres
from app.storage.store import Store
from tests.support.server import Server
from tests.system.replicas.postgres import PASSWORD, PostgresServer, programs


@pytest.fixture(scope="session")
def postgres():
    if not programs():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed.")
    server = PostgresServer()
    try:
        server.start()
        yield server
    finally:
        server.remove()


@pytest.fixture(scope="session")
def two_replicas(tmp_path_factory):
    """Starts two at the same moment: `with two_replicas(database_url=url) as (a, b)`."""

    @contextmanager
    def start(**settings):
        servers = [Server(tmp_path_factory.mktemp("replica"), **settings) for _ in range(2)]
        try:
            with ThreadPoolExecutor() as pool:
                started = list(pool.map(lambda server: server.start(), servers))
            yield started
        finally:
            for server in servers:
                server.kill()
        for log in (server.log.read_text() for server in servers):
            assert "Traceback" not in log, log
            assert PASSWORD[:11] not in log

    return start


@pytest.fixture
def stores(postgres):
    """Two replicas' storage in this process, opened at the same moment on an empty database."""
    url = postgres.new_database()
    with ExitStack() as opened, ThreadPoolExecutor() as pool:
        yield [opened.enter_context(closing(Store(each, 2**30))) for each in pool.map(Postgres, [url] * 2)]
