"""Measures the memory at hand, and how much of it the server and its child processes use."""

import re
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

_LIMIT_FILES = {"cgroup": ["memory.limit_in_bytes"], "cgroup2": ["memory.max", "memory.high"]}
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


class ProcessFamily:
    """This process, its fork servers and their workers. Thread-safe."""

    def __init__(self) -> None:
        self._server = psutil.Process()
        self._children: list[psutil.Process] = []
        self._workers: set[psutil.Process] = set()
        self._shared_bytes = 0
        self._children_expire = self._sharing_expires = 0.0
        self._lock = threading.Lock()

    def add(self, worker: psutil.Process) -> None:
        with self._lock:
            self._workers.add(worker)
            self._children_expire = self._sharing_expires = 0

    def remove(self, worker: psutil.Process) -> None:
        with self._lock:
            self._workers.discard(worker)
            self._sharing_expires = 0

    def used_bytes(self, exact_above: float = 0) -> int:
        """Returns the memory that the kernel cannot take back, which leaves out the pages of files.

        Finding the pages that processes share takes milliseconds. Up to `exact_above`, each process counts them.
        """
        with self._lock:
            now = time.monotonic()
            if now >= self._children_expire:
                self._children, self._children_expire = self._server.children(), now + _CHILDREN_SECONDS
            members = [self._server, *self._children, *self._workers]
            total = sum(map(_anonymous_bytes, members))
            if total <= exact_above:
                return total
            if now >= self._sharing_expires:
                self._shared_bytes = sum(map(_counted_by_others, members))
                self._sharing_expires = now + _SHARING_SECONDS
            return total - self._shared_bytes

    def largest_worker(self) -> psutil.Process | None:
        with self._lock:
            return max(self._workers, key=_anonymous_bytes, default=None)


def own_bytes(process: psutil.Process) -> int:
    """Returns the memory that ending the process would free."""
    with suppress(psutil.Error):
        return int(process.memory_full_info().uss)
    return 0


def _anonymous_bytes(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        info = process.memory_info()
        return int(info.rss - getattr(info, "shared", 0))
    return 0


def _counted_by_others(process: psutil.Process) -> int:
    """Returns how far a process's anonymous memory exceeds its proportional share of those pages."""
    with suppress(OSError, KeyError):
        sizes = dict(re.findall(r"(\w+): +(\d+) kB", Path(f"/proc/{process.pid}/smaps_rollup").read_text()))
        return 1024 * max(0, int(sizes["Anonymous"]) - int(sizes.get("Pss_Anon") or sizes["Pss"]))
    return 0
