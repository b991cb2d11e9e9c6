"""Turns a file into a table. The format is told from the bytes, never from a file name."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import charset_normalizer
from python_calamine import PasswordError

from app.errors import InvalidInput, LearndError, shown
from app.limits import Limits
from app.tables.assemble import Expected, assemble
from app.tables.delimited import read_delimited
from app.tables.grid import empty_file
from app.tables.json_file import is_json, read_json
from app.tables.parquet import read_parquet
from app.tables.reading import ReadAs, Reading, ReadOptions
from app.tables.workbook import read_workbook

__all__ = ["ReadAs", "ReadOptions", "Reading", "read_file"]

_WORKBOOKS: dict[bytes, Literal["xlsx", "xls"]] = {b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xls"}
_OTHER_FORMATS = {
    b"\x89PNG": "a PNG picture",
    b"\xff\xd8\xff": "a JPEG picture",
    b"%PDF-": "a PDF document",
    b"\x1f\x8b": "compressed with gzip",
    b"7z\xbc\xaf": "a 7-Zip archive",
    b"Rar!\x1a": "a RAR archive",
    b"SQLite format 3": "an SQLite database",
    b"ARROW1\0": "an Arrow file",
}
_ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp950", "cp1252"]
_MARKUP = re.compile(rb"\s*<(?:\?xml|!doctype|html|table|meta|head)\b", re.IGNORECASE)
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x19]")
_CODE_FENCE = re.compile(rb"\s*```\w*(?=[\r\n])")


def read_file(data: bytes, options: ReadOptions, limits: Limits, expected: Expected = None) -> Reading:
    """With `expected`, a model's columns, the header is found by their names and text is left untyped."""
    types = options.column_types()
    if kind := _WORKBOOKS.get(data[:4]):
        with _refusing("an Excel workbook"):
            source = read_workbook(data, kind, options, limits, expected)
    elif data.startswith(b"PAR1") and b"\0" in data:
        with _refusing("Parquet"):
            return assemble(read_parquet(data, limits), options, types, expected)
    else:
        text, encoding = _as_utf8(data, options.encoding)
        if is_json(text) and not options.delimiter:
            source, declared = read_json(text, encoding, options, limits)
            types = declared | types
        else:
            source = read_delimited(text, encoding, options, limits, expected)
    return assemble(source, options, types, expected)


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


def _as_utf8(data: bytes, stated: str | None) -> tuple[bytes, str]:
    """The text in UTF-8, and the encoding that it came in."""
    if not data:
        raise empty_file()
    for start, what in _OTHER_FORMATS.items():
        if data.startswith(start):
            raise _not_a_table(what)
    if stated:
        text, encoding = _transcoded(data, stated), stated
    else:
        matches = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=1.0)
        # Bytes are hardly ever valid UTF-8 by chance. Among the rest the library ranks, and a tie goes by the list:
        # a word or two of Chinese reads as well in Big5 as in GBK.
        ranked = sorted(sorted(matches, key=lambda each: _ENCODINGS.index(each.encoding)))
        match = min(ranked, key=lambda each: each.encoding != "utf_8", default=None)
        if match is None:
            raise _not_a_table("not text, or needs the option encoding")
        encoding = match.encoding
        text = data if encoding in ("utf_8", "ascii") else str(match).encode()
    text = text.removeprefix(codecs.BOM_UTF8)
    head = text[:8_192]
    if len(_CONTROL.findall(head)) > max(2, len(head) / 50) or head.count(0) > len(head) / 4:
        raise _not_a_table("not text, or needs the option encoding")
    if _MARKUP.match(head):
        raise _not_a_table("HTML or XML, as some programs export under the name .xls")
    if fence := _CODE_FENCE.match(head):
        text = text[fence.end() :].rstrip().removesuffix(b"```")
    return text.removesuffix(b"\x1a"), codecs.lookup(encoding).name


def _transcoded(data: bytes, encoding: str) -> bytes:
    try:
        return data.decode(encoding).encode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        detail = f"Line {line} is not valid {encoding}. Give another encoding, or leave the option out."
        raise InvalidInput(detail, code="unreadable_file") from None
    except (LookupError, ValueError):
        raise InvalidInput(f"encoding is {shown(encoding)}. Give one like utf-8, gbk, shift_jis or cp1251.") from None
