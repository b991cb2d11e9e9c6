"""Runs a reader in a process of its own. On some damaged files, calamine and Polars abort the one they are in."""

import multiprocessing
import os
import resource
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import TypeVar, cast

import psutil

from app.errors import LearndError, OverLimit
from app.limits import Limits

T = TypeVar("T")


def isolated(read: Callable[[], T], limits: Limits) -> T:
    """`read` returns, or raises a LearndError. It starts from the workers' fork server, with the libraries loaded."""
    context = multiprocessing.get_context("forkserver")
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=_read, args=(read, limits.max_reading_bytes, theirs), daemon=True)
    with ours:
        with theirs:
            process.start()
        try:
            if not ours.poll(limits.max_reading_seconds):
                raise OverLimit(f"Reading the file took over max_reading_seconds ({limits.max_reading_seconds:g}).")
            outcome = ours.recv()
        except (EOFError, OSError):
            raise OverLimit(
                f"The file is damaged, or reading it takes more memory than max_reading_bytes "
                f"({limits.max_reading_bytes:,}). Save it again, or as CSV."
            ) from None
        finally:
            process.kill()
            process.join()
    if isinstance(outcome, LearndError):
        raise outcome
    return cast(T, outcome)


def _read(read: Callable[[], object], most_bytes: int, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":
        with suppress(ValueError):  # The operator has set a lower one.
            most_bytes += psutil.Process().memory_info().data
            resource.setrlimit(resource.RLIMIT_DATA, (most_bytes, most_bytes))
    try:
        pipe.send(read())
    except LearndError as error:
        pipe.send(error)
    except MemoryError:
        os._exit(1)


def end_with_parent() -> None:
    """A process inside native code would otherwise outlive a server that was killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
