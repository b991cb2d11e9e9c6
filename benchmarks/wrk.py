"""One request, sent once to read its reply or over and over by wrk."""

import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import httpx
import orjson

# A server that was paused drops its idle connections on waking, so none is kept.
_client = httpx.Client(trust_env=False, timeout=300, limits=httpx.Limits(max_keepalive_connections=0))


@dataclass(frozen=True)
class Load:
    requests: int
    seconds: float
    errors: int
    """Replies with a status of 400 or more, broken connections and time-outs."""
    p50_ms: float
    p99_ms: float
    longest_ms: float

    @property
    def rate(self) -> float:
        return self.requests / self.seconds


@dataclass(frozen=True)
class Post:
    url: str
    body: bytes = field(repr=False)
    headers: dict[str, str]

    @classmethod
    def json(cls, url: str, document: Any) -> Self:
        return cls(url, orjson.dumps(document), {"Content-Type": "application/json"})

    def send(self) -> httpx.Response:
        reply = _client.post(self.url, content=self.body, headers=self.headers)
        if not reply.is_success:
            raise httpx.HTTPStatusError(
                f"{self.url}: {reply.status_code} {reply.text[:1000]}", request=reply.request, response=reply
            )
        return reply

    def load(self, connections: int, seconds: int) -> Load:
        with tempfile.NamedTemporaryFile() as body:
            body.write(self.body)
            body.flush()
            command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=30s"]
            command += [f"--header={name}: {value}" for name, value in self.headers.items()]
            command += [f"--script={Path(__file__).with_suffix('.lua')}", self.url, "--", body.name]
            output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
        return Load(**orjson.loads(output.splitlines()[-1]))

    def faultless_load(self, connections: int, seconds: int) -> Load:
        load = self.load(connections, seconds)
        if load.errors or not load.requests:
            raise SystemExit(f"{self.url}: wrk saw {load.errors} errors in {load.requests} replies.")
        return load
