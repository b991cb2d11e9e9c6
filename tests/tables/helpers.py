import atexit

import pytest

from app.errors import InvalidInput
from app.jobs.fork_server import ForkServer
from app.jobs.processes import Processes
from app.limits import Limits
from app.tables.output import to_records
from app.tables.reading import sandbox
from app.tables.reading.file import read_file
from app.tables.reading.inline import InlineTable, read_inline
from app.tables.reading.options import ReadOptions

_READERS = Processes(ForkServer([sandbox.__name__], low_priority=False))
atexit.register(_READERS.close)


def read(file, expected=None, limits=None, **options):
    data = file.encode() if isinstance(file, str) else file
    return read_file(data, ReadOptions(**options), limits or Limits(), expected, _READERS)


def table_of(types=None, **columns):
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    return read_inline(InlineTable(columns=list(columns), rows=rows, types=types or {}), Limits()).table


def cells(source):
    """A reading or a table as {column: values}, as a client would see them."""
    table = getattr(source, "table", source)
    rows = to_records(table.frame)
    return {name: [row[name] for row in rows] for name in table.types}


def warned(reading):
    return {notice.code: notice.detail for notice in reversed(reading.warnings)}


def refusal(action, *arguments, **options):
    with pytest.raises(InvalidInput) as caught:
        action(*arguments, **options)
    return caught.value.detail
