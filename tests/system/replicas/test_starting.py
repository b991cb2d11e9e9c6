"""What `learnd serve` does with a database's URL before it serves."""

import socket
import sys

import pytest
import uvicorn
from typer.testing import CliRunner

from app.cli import cli
from tests.system.replicas.postgres import PASSWORD


def serve(url, *options):
    return CliRunner().invoke(cli, ["serve", *options], env={"LEARND_DATABASE_URL": url})


def refusal(url, *options):
    done = serve(url, *options)
    assert (done.exit_code, done.stderr.count("\n"), PASSWORD[:11] in done.output) == (1, 1, False), done.output
    return done.stderr


@pytest.fixture
def closed_url():
    """Of a port that is ours, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"postgresql://learnd:{PASSWORD}@127.0.0.1:{held.getsockname()[1]}/learnd"


def test_what_cannot_work_is_said_in_one_line(closed_url, monkeypatch):
    assert "Connection refused" in refusal(closed_url)
    assert "--in-memory" in refusal(closed_url, "--in-memory")
    assert "must look like" in refusal(PASSWORD)
    monkeypatch.setitem(sys.modules, "psycopg", None)
    assert "extra `postgres`" in refusal(closed_url)


def test_replicas_on_a_public_address_share_the_key_that_the_first_one_makes(postgres, monkeypatch, tmp_path):
    monkeypatch.setattr(uvicorn, "run", lambda *_, **__: None)
    one, another = postgres.new_database(), postgres.new_database()
    printed = [serve(url, "--host=0.0.0.0", f"--data-dir={tmp_path}").stdout for url in (one, one, another)]
    assert "Bearer" in printed[0]
    assert printed[0] == printed[1] != printed[2]
    assert not list(tmp_path.iterdir())
