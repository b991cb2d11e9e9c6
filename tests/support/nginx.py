"""A real nginx on loopback, with the `location` block of the manual and nginx's default buffers."""

import os
import re
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress

import pytest

from tests.support.server import ROOT, wait_until

_CONFIG = """
daemon off; master_process off; pid nginx.pid; events {}
http {
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    server { listen 127.0.0.1:%d; %s }
}
"""


def program(name):
    """Returns a program's path. Without it the test is skipped, or in CI fails."""
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    return found or (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed.")


@contextmanager
def nginx_before(server, passes_prefix=False):
    """Yields the URL, ending in /ml, under which nginx offers the server."""
    (block,) = re.findall(r"```nginx\n(.*?)```", (ROOT / "docs" / "running.md").read_text(), re.DOTALL)
    block = block.replace("http://127.0.0.1:8000/", server.url if passes_prefix else f"{server.url}/")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (server.folder / "nginx.conf").write_text(_CONFIG % (port, block))

    def is_up():
        assert process.poll() is None, "nginx stopped"
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen([program("nginx"), "-p", server.folder, "-c", "nginx.conf", "-e", "stderr"]) as process:
        try:
            wait_until(is_up)
            yield f"http://127.0.0.1:{port}/ml"
        finally:
            process.kill()
