"""What the server holds, and whether it grows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import psutil

from benchmarks.processes import across_tree

_GROWTH_ALLOWED = 0.05
_LEAST_ALLOWED = 4
"""Pools add a thread or a connection when a busy moment asks for it."""


class Usage(NamedTuple):
    server_megabytes: float
    tree_megabytes: float
    threads: float
    files: float


TITLES = ("server, MB", "with its workers, MB", "threads", "open files")


def sample(pid: int) -> Usage:
    """The tree's memory is proportional: a page that forked workers share is counted once."""

    def of(process: psutil.Process) -> tuple[float, float, int, int]:
        memory = process.memory_full_info()
        return memory.rss / 1e6, memory.pss / 1e6, process.num_threads(), process.num_fds()

    resident, proportional, threads, files = zip(*across_tree(pid, of), strict=True)
    return Usage(resident[0], sum(proportional), sum(threads), sum(files))


def at_rest(samples: Sequence[Usage]) -> Usage:
    """The lowest tenth. Workers and requests come and go, but a leak lifts even the quiet moments."""
    return Usage(*np.quantile(samples, 0.1, axis=0).tolist())


def is_flat(earlier: float, later: float) -> bool:
    return later - earlier <= max(_GROWTH_ALLOWED * earlier, _LEAST_ALLOWED)


FLAT = f"flat: up by at most {_GROWTH_ALLOWED:.0%}, or by {_LEAST_ALLOWED}"
