"""Parses large JSON in a worker process. A parser holds the GIL throughout, which would stall every other request."""

import math
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from app.jobs.processes import Processes
from app.limits import Limits
from app.messages import language
from app.tables.reading.assemble import Expected
from app.tables.reading.file import read_file
from app.tables.reading.json_text import checked_json
from app.tables.reading.options import Reading, ReadOptions

T = TypeVar("T")

LARGE_BODY_BYTES = 2**20


class Parsers:
    """Its methods block, and belong in a thread."""

    def __init__(self, processes: Processes, file_readers: Processes, limits: Limits) -> None:
        self._processes, self._file_readers, self._limits = processes, file_readers, limits

    def parse(self, function: Callable[..., T], data: bytes, *arguments: Any) -> T:
        """Returns `function(data, *arguments)`, from a worker if the JSON in `data` is large.

        The result comes back through a socket in small pieces, between which other threads run.
        """
        if len(data) <= LARGE_BODY_BYTES:
            return function(data, *arguments)
        checked_json(data, self._limits)
        return self.in_worker(function, data, *arguments)

    def in_worker(self, function: Callable[..., T], *arguments: Any) -> T:
        job = (function, language.get(), arguments)
        result: T = self._processes.run(_call, job, lambda _: None, math.inf, threading.Event())
        return result

    def read_file(self, data: bytes, options: ReadOptions, expected: Expected = None) -> Reading:
        return read_file(data, options, self._limits, expected, self._file_readers, self.parse)


def _call(function: Callable[..., T], reply_language: str, arguments: tuple[Any, ...], _report: object) -> T:
    language.set(reply_language)
    return function(*arguments)
