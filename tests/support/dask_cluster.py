"""A real Dask scheduler and worker, started with Dask's own commands and bound to loopback."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.server import ROOT, wait_until

LOOPBACK = "127.0.0.1"


class Cluster:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        with socket.create_server((LOOPBACK, 0)) as free:
            self._port = free.getsockname()[1]
        self.address = f"tcp://{LOOPBACK}:{self._port}"
        self._started = []

    def start_scheduler(self):
        self.scheduler = self._start("scheduler", f"--port={self._port}", ready="Scheduler at:", code=self.folder)

    def start_worker(self, *options, code=ROOT):
        """`code` is the folder in which the worker finds learnd."""
        options = (self.address, "--nthreads=2", *options)
        self.worker = self._start("worker", *options, ready="Registered to:", code=code)

    def kill(self, process):
        """With whatever it started."""
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        self._started.remove(process)

    def stop(self):
        for process in list(self._started):
            self.kill(process)

    def _start(self, role, *options, ready, code):
        # Without a host, Dask listens on every interface, and finds its address by aiming a socket at a public one.
        local = [f"--host={LOOPBACK}", f"--dashboard-address={LOOPBACK}:0", "--no-dashboard"]
        command = [sys.executable, "-m", "dask", role, *local, *options]
        log = self.folder / f"{role}.log"
        with log.open("wb") as file:
            env = os.environ | {"PYTHONPATH": str(code), "DASK_TEMPORARY_DIRECTORY": str(self.folder)}
            process = subprocess.Popen(
                command, cwd=self.folder, env=env, stdout=file, stderr=file, start_new_session=True
            )
        self._started.append(process)

        def is_up():
            assert process.poll() is None, f"The {role} stopped:\n{log.read_text()}"
            return ready in log.read_text()

        wait_until(is_up, seconds=180)
        return process


@contextmanager
def dask_cluster(folder):
    cluster = Cluster(folder)
    try:
        cluster.start_scheduler()
        cluster.start_worker()
        yield cluster
    finally:
        cluster.stop()
