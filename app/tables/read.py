"""Turns a file into a table. The format is told from the bytes, never from a file name."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Literal

from python_calamine import PasswordError

from app.errors import InvalidInput, LearndError, shown
from app.limits import Limits
from app.tables.assemble import Expected, assemble
from app.tables.compression import GZIP_START, check_unpacked, gunzip
from app.tables.decoding import Decoded, decoded
from app.tables.delimited import read_delimited
from app.tables.grid import empty_file
from app.tables.isolated import isolated
from app.tables.json_file import is_json, read_json
from app.tables.parquet import read_parquet
from app.tables.reading import ReadAs, Reading, ReadOptions
from app.tables.table import text_bytes
from app.tables.workbook import read_workbook

__all__ = ["ReadAs", "ReadOptions", "Reading", "read_file"]

_WORKBOOKS: dict[bytes, Literal["xlsx", "xls"]] = {b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xls"}
_OTHER_FORMATS = {
    b"\x89PNG": "a PNG picture",
    b"\xff\xd8\xff": "a JPEG picture",
    b"%PDF-": "a PDF document",
    GZIP_START: "compressed with gzip twice",
    b"\xfd7zXZ": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    b"7z\xbc\xaf": "a 7-Zip archive",
    b"Rar!\x1a": "a RAR archive",
    b"SQLite format 3": "an SQLite database",
    b"ARROW1\0": "an Arrow file",
}
_NOT_TEXT = "not text, or needs the option encoding (if it should be UTF-8, encoding=utf-8 names the line at fault)"
_MARKUP = re.compile(rb"\s*<(?:\?xml|!doctype|html|table|meta|head)\b", re.IGNORECASE)
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x19]")
_CODE_FENCE = re.compile(rb"\s*```\w*(?=[\r\n])")


def read_file(data: bytes, options: ReadOptions, limits: Limits, expected: Expected = None) -> Reading:
    """With `expected`, a model's columns, the header is found by their names and text is left untyped."""
    types = options.column_types()
    if data.startswith(GZIP_START):
        data = gunzip(data, limits)
    if data[:4] in _WORKBOOKS or (data.startswith(b"PAR1") and b"\0" in data):
        return isolated(partial(_read_binary, data, options, limits, expected), limits)
    text, encoding, notices = _as_utf8(data, options.encoding)
    if is_json(text) and not options.delimiter:
        source, declared = read_json(text, encoding, options, limits)
        types = declared | types
    else:
        source = read_delimited(text, encoding, options, limits, expected)
    source.notices[:0] = notices
    return assemble(source, options, types, expected)


def _read_binary(data: bytes, options: ReadOptions, limits: Limits, expected: Expected) -> Reading:
    kind = _WORKBOOKS.get(data[:4])
    with _refusing("an Excel workbook" if kind else "Parquet"):
        source = read_workbook(data, kind, options, limits, expected) if kind else read_parquet(data, limits)
        # Both formats can store a text once for any number of cells.
        check_unpacked(sum(map(text_bytes, source.columns)), limits)
        return assemble(source, options, options.column_types(), expected)


@contextmanager
def _refusing(kind: str) -> Iterator[None]:
    """A damaged binary file can raise anything in its reader, Rust's panics included, which are not Exceptions."""
    try:
        yield
    except (LearndError, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except PasswordError:
        raise InvalidInput("The workbook has a password. Save it without one.", code="unreadable_file") from None
    except BaseException as error:
        detail = f"The file starts as {kind} but is damaged: {shown(str(error), 120)}. Save it again."
        raise InvalidInput(detail, code="unreadable_file") from error


def _not_a_table(what: str) -> InvalidInput:
    formats = "CSV or other delimited text, XLSX, XLS, Parquet, JSON or JSON Lines"
    return InvalidInput(f"The file is {what}. Send {formats}.", code="unreadable_file")


def _as_utf8(data: bytes, stated: str | None) -> Decoded:
    if not data:
        raise empty_file()
    for start, what in _OTHER_FORMATS.items():
        if data.startswith(start):
            raise _not_a_table(what)
    if (found := decoded(data, stated)) is None:
        raise _not_a_table(_NOT_TEXT)
    text = found.text.removeprefix(codecs.BOM_UTF8)
    head = text[:8_192]
    if len(_CONTROL.findall(head)) > max(2, len(head) / 50) or head.count(0) > len(head) / 4:
        raise _not_a_table(_NOT_TEXT)
    if _MARKUP.match(head):
        raise _not_a_table("HTML or XML, as some programs export under the name .xls")
    if fence := _CODE_FENCE.match(head):
        text = text[fence.end() :].rstrip().removesuffix(b"```")
    return found._replace(text=text.removesuffix(b"\x1a"))
