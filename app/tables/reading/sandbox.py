"""Reads workbooks and Parquet in a process of their own: on some damaged files, their readers abort it."""

import os
import resource
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

import psutil
from pydantic import BaseModel
from python_calamine import PasswordError

from app.budget import reserve
from app.errors import InvalidInput, LearndError, OverLimit, shown
from app.jobs.processes import Processes, WorkerDied
from app.limits import Limits
from app.messages import tr
from app.tables.reading.assemble import Expected, assemble
from app.tables.reading.compression import check_unpacked
from app.tables.reading.options import Reading, ReadOptions
from app.tables.reading.parquet import read_parquet
from app.tables.reading.workbook import read_workbook
from app.tables.table import text_bytes

Model = TypeVar("Model", bound=BaseModel)

_READER_BYTES = 2**26
_BYTES_PER_FILE_BYTE = 10
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def is_binary(data: bytes) -> bool:
    return data[:4] in _WORKBOOKS or (data.startswith(b"PAR1") and b"\0" in data)


def read_binary(data: bytes, options: ReadOptions, limits: Limits, expected: Expected, readers: Processes) -> Reading:
    # What the file holds is known only to its reader. The table is then in both processes, and on its way between them.
    reserve("table", min(_READER_BYTES + _BYTES_PER_FILE_BYTE * len(data), limits.max_reading_bytes // 2))
    arguments, never = (data, _as(ReadOptions, options), _as(Limits, limits), expected), threading.Event()
    try:
        reading: Reading = readers.run(_read, arguments, lambda _: None, limits.max_reading_seconds, never)
    except TimeoutError:
        raise OverLimit(
            tr(
                "Reading the file took over max_reading_seconds ({max_reading_seconds:g}).",
                max_reading_seconds=limits.max_reading_seconds,
            )
        ) from None
    except WorkerDied:
        raise _out_of_memory(limits) from None
    return reading


def _as(kind: type[Model], given: Model) -> Model:
    """Converts to the base class. A subclass would make each reader import its module, and with it the whole API."""
    return kind.model_validate(given.model_dump(include=set(kind.model_fields)))


def _read(data: bytes, options: ReadOptions, limits: Limits, expected: Expected, _report: object) -> Reading:
    os.environ["RUST_BACKTRACE"] = "0"  # It takes seconds to make, and a damaged file is no fault to trace.
    _cap_memory(limits.max_reading_bytes)
    is_workbook = data.startswith(_WORKBOOKS)
    with _refusing(tr("a workbook") if is_workbook else "Parquet", limits):
        source = read_workbook(data, options, limits, expected) if is_workbook else read_parquet(data, limits)
        # Both formats can store a text once for any number of cells.
        check_unpacked(sum(map(text_bytes, source.columns)), limits)
        return assemble(source, options, options.column_types(), expected)


def _cap_memory(most_bytes: int) -> None:
    """Limits this process's memory. One allocation can exceed the machine, so watching would come too late."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":
        with suppress(ValueError):  # The operator has set a lower one.
            most_bytes += psutil.Process().memory_info().data
            resource.setrlimit(resource.RLIMIT_DATA, (most_bytes, most_bytes))


def _out_of_memory(limits: Limits) -> OverLimit:
    return OverLimit(
        tr(
            "The file is damaged, or reading it takes more memory than max_reading_bytes ({max_reading_bytes:,}). "
            "Save it again, or as CSV.",
            max_reading_bytes=limits.max_reading_bytes,
        )
    )


@contextmanager
def _refusing(kind: str, limits: Limits) -> Iterator[None]:
    """Turns whatever a damaged file raises into a refusal, including Rust's panics, which are not Exceptions."""
    try:
        yield
    except LearndError:
        raise
    except MemoryError:
        raise _out_of_memory(limits) from None
    except PasswordError:
        raise InvalidInput(tr("The workbook has a password. Save it without one."), code="unreadable_file") from None
    except BaseException as error:
        detail = tr(
            "The file starts as {kind} but is damaged: {diagnostic}. Save it again.",
            kind=kind,
            diagnostic=shown(str(error), 120),
        )
        raise InvalidInput(detail, code="unreadable_file") from None
