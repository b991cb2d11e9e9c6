"""Starting a server, waiting for its first answer, and keeping it still while another is measured."""

import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil

from benchmarks.processes import across_tree

HOST = "127.0.0.1"
_PATIENCE_SECONDS = 180


def free_port() -> int:
    with socket.create_server((HOST, 0)) as free:
        return free.getsockname()[1]


@contextmanager
def launched(command: Sequence[str | Path], folder: Path, env: Mapping[str, str]) -> Iterator[int]:
    """Gives the process id. The server's output is shown only with a failure."""
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log, start_new_session=True)
        try:
            yield process.pid
        except Exception as error:
            log.seek(0)
            error.add_note(f"{' '.join(map(str, command))} wrote:\n{log.read()[-2_000:].decode(errors='replace')}")
            raise
        finally:
            across_tree(process.pid, psutil.Process.kill)
            process.wait()


def first_answer(pid: int, ask: Callable[[], object]) -> None:
    """Error replies are waited out too: MLServer listens before it has loaded its models."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            ask()
        except httpx.HTTPError:
            if time.monotonic() > deadline or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                raise
            time.sleep(0.02)
        else:
            return


def pause(pid: int) -> None:
    across_tree(pid, psutil.Process.suspend)


def resume(pid: int) -> None:
    across_tree(pid, psutil.Process.resume)


@contextmanager
def awake(pid: int) -> Iterator[None]:
    resume(pid)
    yield
    pause(pid)
