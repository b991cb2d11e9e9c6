"""Real clients that offer HTTP/2 over a plain connection."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.support.nginx import program


def output(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=200, **options).stdout


@pytest.fixture
def step(api):
    return f"{api.url}/v1/rl/sessions/{api.post('/v1/rl/sessions', {'environment': {'kind': 'line'}})['id']}/step"


@pytest.mark.parametrize("framing", [[], ["-H", "Transfer-Encoding: chunked"]])
def test_curl(api, step, framing):
    curl = [program("curl"), "--http2", "--noproxy", "*", *framing, "--data-binary"]
    assert len(json.loads(output(*curl, '{"count": 7}', step))["transitions"]) == 7
    table = "a,b\n" + "1,2\n" * 300_000  # Above a megabyte, curl also waits for 100 Continue.
    assert json.loads(output(*curl, "@-", f"{api.url}/v1/datasets", input=table))["n_rows"] == 300_000


def test_javas_http_client(step):
    program("javac")  # Running a source file needs the compiler.
    replies = output(program("java"), Path(__file__).with_name("Post.java"), step, '{"count": 7}').splitlines()
    assert [len(json.loads(reply)["transitions"]) for reply in replies] == [7, 7]
