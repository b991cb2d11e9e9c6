"""What other systems and hosting platforms bring."""

import gc
import resource
import socket
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing

import httpx
import pytest
import uvicorn
from psycopg.conninfo import conninfo_to_dict
from pydantic import ValidationError
from sqlalchemy.dialects.postgresql.psycopg import PGDialect_psycopg
from typer.testing import CliRunner

from app import cli as command
from app.errors import StorageFailed
from app.settings import Settings
from app.storage.postgres import _parsed
from app.storage.sqlite import Sqlite
from tests.support.server import ROOT, Server


@pytest.mark.parametrize(("system", "words"), [("Windows", "WSL"), ("Darwin", "Intel Macs")])
def test_an_unsupported_system_gets_one_plain_message(system, words):
    script = (
        f"import platform, sys; platform.system = lambda: {system!r}; platform.machine = lambda: 'x86_64';"
        "sys.modules['numba'] = sys.modules['fcntl'] = None; import app.main"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, words in done.stderr, "docker" in done.stderr) == (1, True, True)
    assert "Traceback" not in done.stderr


def test_the_variables_of_a_kubernetes_service_and_its_secrets(monkeypatch):
    address = "tcp://127.0.0.1:80"
    variables = {"PORT": address, "PORT_80_TCP": address, "PORT_80_TCP_PORT": "80", "SERVICE_PORT": "80"}
    for name, value in (variables | {"API_KEY": "main\n", "PREDICT_KEY": " small\r\n"}).items():
        monkeypatch.setenv(f"LEARND_{name}", value)
    settings = Settings()
    assert (settings.port, settings.api_key, settings.predict_key) == (8000, "main", "small")
    for key in ("\n", "first\nsecond"):
        with pytest.raises(ValidationError, match="one line") as refusal:
            Settings(api_key=key)
        assert "second" not in str(refusal.value)


@pytest.mark.system
@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
@pytest.mark.parametrize("hard", [1000, 200])
def test_half_sent_requests_do_not_use_up_the_open_files(tmp_path, hard):
    class Limited(Server):
        def command(self):
            return ["prlimit", f"--nofile=200:{hard}", *super().command()]

    server = Limited(tmp_path, api_key="key\n", keep_alive_seconds=1)
    server.env |= {"WEB_CONCURRENCY": "2"}
    server.start()
    try:
        with ExitStack() as held:
            assert resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE) == (hard, hard)
            for _ in range(400):
                client = held.enter_context(socket.create_connection(("127.0.0.1", server.port), timeout=40))
                client.sendall(b"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\n")
            assert httpx.get(f"{server.url}/health", trust_env=False, timeout=30).status_code == 200
            request = {"dataset": "iris", "target": "species", "algorithm": "naive_bayes"}
            assert server.post("/v1/classifiers", request, headers={"authorization": "Bearer key"})["status"] == "ready"
        with socket.create_connection(("127.0.0.1", server.port), timeout=40) as idle, idle.makefile("rb") as replies:
            idle.sendall(b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n")
            assert replies.read().startswith(b"HTTP/1.1 200")
    finally:
        server.kill()


def test_the_command_ignores_a_services_address_as_its_port(monkeypatch):
    options = {}
    monkeypatch.setattr(uvicorn, "run", lambda _, **given: options.update(given))
    monkeypatch.setattr(gc, "disable", lambda: None)
    monkeypatch.setattr(command, "start_logging", lambda *_: None)
    for port, expected in [("tcp://127.0.0.1:80", 8000), ("81", 81)]:
        done = CliRunner().invoke(command.cli, ["serve", "--in-memory"], env={"LEARND_PORT": port})
        assert (done.exit_code, options["port"]) == (0, expected), done.output


def test_another_applications_tables_are_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "learnd.db", isolation_level=None)) as other:
        other.execute("CREATE TABLE alembic_version AS SELECT 'ae1027a6acf' AS version_num")
        other.execute("CREATE TABLE journal (entry)")
        with pytest.raises(StorageFailed, match="Another application has tables named 'journal'"):
            Sqlite(tmp_path)
        other.execute("DROP TABLE journal")
        for _ in range(2):
            Sqlite(tmp_path).close()
        assert other.execute("SELECT * FROM alembic_version").fetchall() == [("ae1027a6acf",)]


def test_sqlite_syncs_through_the_drives_cache(tmp_path):
    with closing(Sqlite(tmp_path)) as database:
        assert database.read(lambda each: each.exec_driver_sql("PRAGMA fullfsync").scalar_one()) == 1


@pytest.mark.parametrize("hosts", ["a:1,b:2", "[::1]:1,b:2", "%2Frun%2Fpostgresql:1", "a:1"])
def test_a_databases_hosts_are_read_as_libpq_reads_them(hosts):
    url = f"postgresql://me:p%40ss,word@{hosts}/name?target_session_attrs=primary"
    given = PGDialect_psycopg().create_connect_args(_parsed(url))[1]
    assert conninfo_to_dict(url).items() <= {name: str(value) for name, value in given.items()}.items()
