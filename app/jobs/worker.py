"""The main function of a worker: for each job, it reads it and reports its progress and its outcome."""

import io
import os
import pickle
import socket
import threading
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NoReturn

from app.errors import LearndError, OverLimit
from app.jobs import pickling
from app.jobs.fork_server import die_with
from app.messages import tr


def work(lifeline: int, channel: int, *pipes: int) -> NoReturn:
    try:
        die_with(lifeline)
        # For other systems than Linux, and for a lifeline that was closed before this worker began.
        threading.Thread(target=_exit_after, args=[lifeline], daemon=True).start()
        with suppress(OSError):  # When memory runs out, Linux kills this process before any other.
            Path("/proc/self/oom_score_adj").write_text("1000")
        file = socket.socket(fileno=channel).makefile("rwb")
        while file.read(1):  # The server announces each job with a byte.
            _answer(file, list(pipes))
    finally:
        os._exit(0)


def _exit_after(lifeline: int) -> None:
    os.read(lifeline, 1)
    os._exit(1)


def _answer(channel: io.BufferedIOBase, pipes: list[int]) -> None:
    one_at_a_time = threading.Lock()

    def send(kind: str, value: object) -> None:
        with one_at_a_time:
            pickling.dump((kind, value), channel)

    pickling.dump(os.getpid(), channel)
    try:
        function, arguments = pickle.load(channel)
        arguments = [Connection(pipes.pop(0)) if each is Connection else each for each in arguments]
        send("result", function(*arguments, lambda progress: send("progress", progress)))
    except LearndError as error:
        send("error", error)
    except MemoryError:
        send("error", OverLimit(tr("The work ran out of memory. Try fewer rows or a smaller model.")))
    except BaseException as error:  # Polars' panics are no Exception.
        detail = tr(
            "A fault in learnd stopped the work ({kind}). The server's log has the details.", kind=type(error).__name__
        )
        fault = LearndError(detail, code="internal")
        fault.add_note(traceback.format_exc())
        send("error", fault)
