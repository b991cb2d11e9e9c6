"""Measures the memory at hand, and how much of it the server and its child processes use."""

import ctypes
import gc
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import psutil

_LIMIT_FILES = {"cgroup": ["memory.limit_in_bytes"], "cgroup2": ["memory.max", "memory.high"]}
_M_ARENA_MAX = -8
_CHILDREN_SECONDS = 2
_SHARING_SECONDS = 1


def memory_at_hand(root: Path = Path("/")) -> int:
    """Returns the machine's memory, or the lowest limit of this process's cgroup and of those above it."""
    limits = [psutil.virtual_memory().total]
    with suppress(OSError):  # Only Linux has cgroups.
        for file in _limit_files(root):
            with suppress(OSError, ValueError):  # The file is absent, or says "max".
                limits.append(int(file.read_text()))
    return int(min(limits))


def _limit_files(root: Path) -> Iterator[Path]:
    groups = {}
    for line in (root / "proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            groups["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    for line in (root / "proc/self/mountinfo").read_text(errors="replace").splitlines():
        mount, _, source = line.partition(" - ")
        if (kind := source.partition(" ")[0]) in groups:
            mounted, folder = mount.split()[3:5]
            # A container may see only its own group, mounted as the top one.
            own = groups[kind].relative_to(mounted) if groups[kind].is_relative_to(mounted) else PurePosixPath()
            for group in (own, *own.parents):
                yield from (root / folder.lstrip("/") / group / name for name in _LIMIT_FILES[kind])


def use_one_heap() -> None:
    """Keeps glibc from giving each thread a heap of its own, of which up to 64 MB can never be given back."""
    with suppress(AttributeError):  # Another C library.
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def give_back_freed_memory() -> None:
    gc.collect()  # A refusal's traceback keeps its request's data in a cycle.
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)


class ProcessFamily:
    """This process, its fork servers and their workers. Measuring them takes no lock, so that it is never late."""

    def __init__(self) -> None:
        self._server = psutil.Process()
        self._children: list[psutil.Process] = []
        self._children_expire = 0.0
        self._workers: dict[psutil.Process, _Sharing] = {}

    def add(self, worker: psutil.Process) -> None:
        """Adds a worker that has just been forked, and so shares all its pages."""
        self._workers[worker] = _Sharing(_anonymous_bytes(worker), time.monotonic() + _SHARING_SECONDS)
        if worker.ppid() not in [child.pid for child in self._children]:
            self._children = self._server.children()

    def remove(self, worker: psutil.Process) -> None:
        self._workers.pop(worker, None)

    def find_children(self) -> None:
        if (now := time.monotonic()) >= self._children_expire:
            self._children, self._children_expire = self._server.children(), now + _CHILDREN_SECONDS

    def measure_sharing(self, worker: psutil.Process) -> None:
        """Finds how much a worker still shares with its fork server. That takes milliseconds, so it is done seldom."""
        if (sharing := self._workers.get(worker)) and (now := time.monotonic()) >= sharing.expires:
            sharing.expires = now + _SHARING_SECONDS
            with suppress(OSError, KeyError):
                sizes = dict(re.findall(r"(\w+): +(\d+) kB", Path(f"/proc/{worker.pid}/smaps_rollup").read_text()))
                sharing.n_bytes = 1024 * max(0, int(sizes["Anonymous"]) - int(sizes["Private_Dirty"]))

    def worker_bytes(self) -> dict[psutil.Process, int]:
        """Returns the memory that ending each worker would free."""
        workers = self._workers.copy()
        return {worker: max(0, _anonymous_bytes(worker) - sharing.n_bytes) for worker, sharing in workers.items()}

    def used_bytes(self) -> int:
        """Returns the memory that the kernel cannot take back, which leaves out the pages of files."""
        return sum(map(_anonymous_bytes, [self._server, *self._children])) + sum(self.worker_bytes().values())


@dataclass
class _Sharing:
    n_bytes: int
    expires: float


def _anonymous_bytes(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        info = process.memory_info()
        return int(info.rss - getattr(info, "shared", 0))
    return 0
