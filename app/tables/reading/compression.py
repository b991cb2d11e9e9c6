"""Unpacks gzip and ZIP, and bounds what any compressed input may unpack to."""

import gzip
import re
import zlib
from io import BufferedIOBase, BytesIO
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from app.budget import reserve
from app.errors import InvalidInput, OverLimit, listed, shown
from app.limits import Limits
from app.messages import tr
from app.schema import Notice

GZIP_START = b"\x1f\x8b"
_ZIP_STARTS = (b"PK\x03\x04", b"PK\x05\x06")
_ZIP_ENTRY = b"PK\x01\x02"
_MAX_ENTRIES = 10_000
_IS_ENCRYPTED = 1
_CHUNK_BYTES = 2**20
_OFFICE_PART = re.compile(r"(?i)\[Content_Types\]\.xml|mimetype|content\.xml|(?:.*[/\\])?workbook\.(?:xml|bin)")
_SYSTEM_FILE = re.compile(r"(?i)(?:^|/)(?:__MACOSX/|\.[^./]|~\$|thumbs\.db$|desktop\.ini$)")
_DOCUMENTATION = re.compile(
    r"(?i)(?:^|/)(?:read_?me|licen[cs]e|metadata|codebook|citation|datapackage|index$|说明)[^/]*$"
    r"|\.(?:names|info|md|pdf|docx?|rtf|html?|png|jpe?g|py|r|ipynb)$"
)


def check_unpacked(size: int, limits: Limits) -> None:
    if size > limits.max_unpacked_bytes:
        raise OverLimit(
            tr(
                "The data unpacks to at least {size:,} bytes, and max_unpacked_bytes is {limit:,}.",
                size=size,
                limit=limits.max_unpacked_bytes,
            )
        )
    reserve("text", 2 * size)


def gunzip(data: bytes, limits: Limits) -> bytes:
    try:
        with gzip.GzipFile(fileobj=BytesIO(data)) as packed:
            return _read_within_limit(packed, limits)
    except (OSError, EOFError, zlib.error) as error:
        detail = tr(
            "The gzip data is damaged or cut short: {diagnostic}. Compress it again.", diagnostic=shown(str(error), 120)
        )
        raise InvalidInput(detail, code="unreadable_file") from None


def unzip(data: bytes, limits: Limits) -> tuple[bytes, list[Notice]]:
    """Returns the one table in a ZIP archive. Any other data is returned as it is, a workbook included."""
    # Listing an archive takes memory for each entry, so a long list is left to the sandbox.
    if not data.startswith(_ZIP_STARTS) or data.count(_ZIP_ENTRY) > _MAX_ENTRIES:
        return data, []
    try:
        with ZipFile(BytesIO(data)) as archive:
            if any(map(_OFFICE_PART.fullmatch, archive.namelist())):
                return data, []
            table, notices = _choose_table(archive.infolist())
            with archive.open(table) as packed:
                return _read_within_limit(packed, limits), notices
    except (BadZipFile, OSError, EOFError, ValueError, OverflowError, NotImplementedError, zlib.error) as error:
        detail = tr(
            "The workbook or ZIP archive is damaged or cut short: {diagnostic}. Save it again.",
            diagnostic=shown(str(error), 120),
        )
        raise InvalidInput(detail, code="unreadable_file") from None


def _choose_table(entries: list[ZipInfo]) -> tuple[ZipInfo, list[Notice]]:
    files = [entry for entry in entries if entry.file_size and not _SYSTEM_FILE.search(entry.filename)]
    tables = [entry for entry in files if not _DOCUMENTATION.search(entry.filename[-200:])] or files
    if len(tables) != 1:
        names = listed([entry.filename for entry in tables], 5) or tr("no file")
        detail = tr("The file is a ZIP archive of {names}. Send one table at a time.", names=names)
        raise InvalidInput(detail, code="unreadable_file")
    table = tables[0]
    if table.flag_bits & _IS_ENCRYPTED:
        raise InvalidInput(tr("The ZIP archive has a password. Send its table without one."), code="unreadable_file")
    # zipfile puts no bound on what one read of bzip2 or LZMA unpacks to.
    if table.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        detail = tr("The ZIP archive is not compressed with Deflate, the usual method. Send its table unpacked.")
        raise InvalidInput(detail, code="unreadable_file")
    others = [entry.filename for entry in files if entry is not table]
    detail = tr("Read {name} from the archive, and not {others}.", name=shown(table.filename), others=listed(others, 5))
    return table, [Notice(code="other_files", detail=detail)] if others else []


def _read_within_limit(packed: IO[bytes] | BufferedIOBase, limits: Limits) -> bytes:
    """Reads a stream to its end. The size that a file states cannot be trusted, so it is counted."""
    unpacked = BytesIO()
    while chunk := packed.read(_CHUNK_BYTES):
        check_unpacked(unpacked.tell() + len(chunk), limits)
        unpacked.write(chunk)
    return unpacked.getvalue()
