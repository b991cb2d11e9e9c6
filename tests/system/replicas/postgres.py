"""A real PostgreSQL on loopback. Run as a script, it tells whether one is installed."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

PASSWORD = "never-shown-密码"


def programs():
    """The folder of the server's programs, which Debian keeps off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


class PostgresServer:
    def __init__(self):
        # Not in pytest's folders, which only their owner may enter: PostgreSQL refuses to run as root.
        self._folder = Path(tempfile.mkdtemp(prefix="learnd-postgres-"))
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self._folder, self._user)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        (self._folder / "password").write_text(PASSWORD, encoding="utf-8")
        (self._folder / "password").chmod(0o644)
        access = ("--username=learnd", "--pwfile=password", "--auth=scram-sha-256")
        self._run("initdb", "--pgdata=data", "--encoding=UTF8", "--no-locale", "--no-sync", *access)

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        self._run("pg_ctl", "start", "--pgdata=data", "--log=log", "--timeout=180", f"--options={options}")

    def crash(self):
        self._run("pg_ctl", "stop", "--pgdata=data", "--mode=immediate")

    @contextmanager
    def frozen(self):
        """It keeps its connections and answers nothing, as a paused machine would."""
        backends = self.sql(self.url("postgres"), "SELECT pid FROM pg_stat_activity WHERE application_name = 'learnd'")
        first = (self._folder / "data" / "postmaster.pid").read_text().split()[0]
        stopped = [int(pid) for pid in (first, *backends.split())]
        try:
            for pid in stopped:
                os.kill(pid, signal.SIGSTOP)
            yield
        finally:
            for pid in stopped:
                os.kill(pid, signal.SIGCONT)

    def remove(self):
        if (self._folder / "data" / "postmaster.pid").exists():
            self.crash()
        shutil.rmtree(self._folder)

    def url(self, name):
        return f"postgresql://learnd:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def new_database(self, options=""):
        """Its URL."""
        name = f"test_{secrets.token_hex(4)}"
        self.sql(self.url("postgres"), f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def sql(self, url, statement):
        return self._run("psql", "--no-psqlrc", "--tuples-only", "--no-align", f"--command={statement}", url).strip()

    def copy(self, url):
        """The URL of a database restored from a backup of this one."""
        self._run("pg_dump", "--format=custom", "--file=backup", url)
        restored = self.new_database()
        self._run("pg_restore", f"--dbname={restored}", "backup")
        return restored

    def _run(self, program, *arguments):
        command = [programs() / program, *arguments]
        done = subprocess.run(command, cwd=self._folder, user=self._user, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


if __name__ == "__main__":
    sys.exit(not programs())
