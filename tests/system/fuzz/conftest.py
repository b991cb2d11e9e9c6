import pytest

from tests.support.server import Server
from tests.system.fuzz.campaign import Campaign


@pytest.fixture(scope="package")
def target(tmp_path_factory):
    """Its limits are low, so that an input that is large and valid takes no long time."""
    limits = {
        "max_cells": 1_000_000,
        "max_rows": 20_000,
        "max_unpacked_bytes": 2**26,
        "max_reading_bytes": 2**30,
        "max_reading_seconds": 30,
        "max_training_seconds": 200,
        "max_rl_cells": 20_000,
        "max_rl_evaluation_steps": 1_000_000,
        "max_rl_planning_seconds": 2,
    }
    server = Server(tmp_path_factory.mktemp("fuzzed"), in_memory=True, **limits).start()
    yield server
    server.kill()


@pytest.fixture
def campaign(target, tmp_path):
    return Campaign(target, tmp_path)
