"""A real learnd process on loopback, and a thin client for it."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx

ROOT = Path(__file__).parents[2]


def _not_json(word):
    raise AssertionError(f"{word} is not JSON")


class Server:
    """`settings` are LEARND_* variables in lower case: Server(folder, max_rows=10)."""

    def __init__(self, folder, **settings):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.log = self.folder / "server.log"
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("LEARND_")}
        self.env |= {f"LEARND_{name.upper()}": str(value) for name, value in ({"warm_up": False} | settings).items()}

    def command(self):
        return [sys.executable, "-m", "app", "serve", f"--port={self.port}", f"--data-dir={self.folder / 'data'}"]

    def start(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command(), cwd=ROOT, env=self.env, stdout=log, stderr=log, start_new_session=True
            )
        self.http = httpx.Client(base_url=self.url, timeout=300, trust_env=False, headers={"prefer": "wait=280"})
        wait_until(self._is_up, seconds=180)
        return self

    def _is_up(self):
        assert self.process.poll() is None, f"The server stopped:\n{self.log.read_text()}"
        try:
            return self.http.get("/health").is_success
        except httpx.TransportError:
            return False

    def kill(self):
        """With its workers and without warning, as a power cut would."""
        self.http.close()
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def restart(self):
        self.kill()
        return self.start()

    def empty(self):
        for path in ("/v1/rl/sessions", "/v1/models", "/v1/datasets"):
            while ids := [each["id"] for each in self.get(path)["items"] if not each["id"].startswith("builtin")]:
                for id in ids:
                    self.call("DELETE", f"{path}/{id}")

    def call(self, method, path, body=None, **options):
        reply = self.http.request(method, path, json=body, **options)
        assert reply.is_success, f"{method} {path}: {reply.status_code} {reply.text[:1000]}"
        return json.loads(reply.content, parse_constant=_not_json) if reply.content else None

    def get(self, path, **params):
        return self.call("GET", path, params=params or None)

    def post(self, path, body=None, **options):
        return self.call("POST", path, body, **options)

    def refusal(self, path, body=None, status=422, method="POST", **options):
        """The problem document of a request that must be refused with `status`."""
        reply = self.http.request(method, path, json=body, **options)
        assert reply.status_code == status, f"{method} {path}: {reply.status_code} {reply.text[:1000]}"
        assert reply.headers["content-type"] == "application/problem+json"
        return reply.json()


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return outcome
