"""Turns a file into a table. The format is told from the bytes, never from a file name."""

import codecs
import operator
import re
from collections.abc import Callable
from dataclasses import replace

from app.budget import reserve
from app.errors import InvalidInput
from app.jobs.processes import Processes
from app.limits import Limits
from app.messages import tr
from app.schema import Notice
from app.tables.reading.arff import is_arff, read_arff
from app.tables.reading.assemble import Expected, assemble
from app.tables.reading.compression import GZIP_START, gunzip, unzip
from app.tables.reading.decoding import Decoded, decoded
from app.tables.reading.json import is_json, read_json
from app.tables.reading.layout.find import empty_file
from app.tables.reading.options import Reading, ReadOptions
from app.tables.reading.sandbox import is_binary, read_binary
from app.tables.reading.text.delimited import read_delimited
from app.tables.table import ColumnType

# Each pattern is matched at the start of the file.
_OTHER_FORMATS = {
    rb"\x89PNG": tr("a PNG picture"),
    rb"\xff\xd8\xff": tr("a JPEG picture"),
    rb"%PDF-": tr("a PDF document"),
    GZIP_START: tr("compressed twice"),
    rb"\xfd7zXZ": tr("compressed with xz"),
    rb"BZh[1-9]1AY&SY": tr("compressed with bzip2"),
    rb"\(\xb5/\xfd": tr("compressed with Zstandard"),
    rb"7z\xbc\xaf": tr("a 7-Zip archive"),
    rb"Rar!\x1a": tr("a RAR archive"),
    rb"(?s).{257}ustar(?:\x00|  \x00)": tr("a tar archive"),
    rb"SQLite format 3": tr("an SQLite database"),
    rb"ARROW1\x00": tr("an Arrow file"),
    rb"\$FL[23]@\(#\)|(?s:.{40})ASCII SPSS PORT FILE": tr("an SPSS data file"),
    rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\x00": tr("a Stata data file"),
    rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB|\*\*COMPRESSED\*\* ": tr("a SAS data file"),
    rb"RD[XA][23]\n|X\n\x00\x00\x00[\x02\x03]": tr("an R data file"),
}
_NOT_TEXT = tr("not text, or needs the option encoding (if it should be UTF-8, encoding=utf-8 names the line at fault)")
_MARKUP = re.compile(rb"\s*<(?:\?xml|!doctype|html|table|meta|head)\b", re.IGNORECASE)
_CONTROL = re.compile(rb"[\x01-\x08\x0e-\x19]")
_CODE_FENCE = re.compile(rb"\s*```\w*(?=[\r\n])")


def read_file(
    data: bytes,
    options: ReadOptions,
    limits: Limits,
    expected: Expected = None,
    readers: Processes | None = None,
    run_json_reader: Callable[..., Reading] = operator.call,
) -> Reading:
    """Reads a file of any format. `readers` are the processes for the formats that `may_need_sandbox`.

    With `expected`, a model's columns, the header is found by their names and text is left untyped.
    `run_json_reader(function, text, *arguments)` may call the function in another process.
    """
    types = options.column_types()
    if data.startswith(GZIP_START):
        data = gunzip(data, limits)
    data, of_archive = unzip(data, limits)
    if is_binary(data):
        assert readers is not None
        reading = read_binary(data, options, limits, expected, readers)
        return replace(reading, warnings=of_archive + reading.warnings)
    text, encoding, notices = _as_utf8(data, options.encoding)
    reserve("text", 2 * len(text))
    run: Callable[..., Reading] = run_json_reader if is_json(text) and not options.delimiter else operator.call
    return run(_read_text, text, encoding, options, types, limits, expected, of_archive + notices)


def _read_text(
    text: bytes,
    encoding: str,
    options: ReadOptions,
    types: dict[str, ColumnType],
    limits: Limits,
    expected: Expected,
    notices: list[Notice],
) -> Reading:
    if is_json(text) and not options.delimiter:
        source, declared = read_json(text, encoding, options, limits)
    elif is_arff(text):
        source, declared = read_arff(text, encoding, limits)
    else:
        source, declared = read_delimited(text, encoding, options, limits, expected), {}
    if stated := options.column_names():
        renamed = dict(zip(source.names, stated, strict=False))
        declared = {name if name in stated else renamed.get(name, name): kind for name, kind in declared.items()}
    source.notices[:0] = notices
    return assemble(source, options, declared | types, expected)


def may_need_sandbox(data: bytes) -> bool:
    """Whether this is a workbook or a Parquet file, or an archive that could hold one."""
    return is_binary(data) or data.startswith(GZIP_START)


def _not_a_table(what: str) -> InvalidInput:
    return InvalidInput(
        tr("The file is {what}. Send CSV or other delimited text, a workbook, Parquet, ARFF or JSON.", what=what),
        code="unreadable_file",
    )


def _as_utf8(data: bytes, stated: str | None) -> Decoded:
    if not data:
        raise empty_file()
    for start, what in _OTHER_FORMATS.items():
        if re.match(start, data):
            raise _not_a_table(what)
    if (found := decoded(data, stated)) is None:
        raise _not_a_table(_NOT_TEXT)
    text = found.text.removeprefix(codecs.BOM_UTF8)
    head = text[:8_192]
    if len(_CONTROL.findall(head)) > max(2, len(head) / 50) or head.count(0) > len(head) / 4:
        raise _not_a_table(_NOT_TEXT)
    if _MARKUP.match(head):
        raise _not_a_table(tr("HTML or XML, as some programs export under the name .xls"))
    if fence := _CODE_FENCE.match(head):
        text = text[fence.end() :].rstrip().removesuffix(b"```")
    return found._replace(text=text.removesuffix(b"\x1a"))
