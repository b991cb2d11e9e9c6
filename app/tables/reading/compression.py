"""Unpacks gzip, and bounds what any compressed input may unpack to."""

import gzip
import zlib
from io import BytesIO

from app.errors import InvalidInput, OverLimit, shown
from app.limits import Limits

GZIP_START = b"\x1f\x8b"
_CHUNK_BYTES = 2**20


def check_unpacked(size: int, limits: Limits) -> None:
    if size > limits.max_unpacked_bytes:
        raise OverLimit(
            f"The data unpacks to at least {size:,} bytes, and max_unpacked_bytes is {limits.max_unpacked_bytes:,}."
        )


def gunzip(data: bytes, limits: Limits) -> bytes:
    """The size that a gzip file states cannot be trusted, so it is counted while unpacking."""
    unpacked = BytesIO()
    try:
        with gzip.GzipFile(fileobj=BytesIO(data)) as packed:
            while chunk := packed.read(_CHUNK_BYTES):
                check_unpacked(unpacked.tell() + len(chunk), limits)
                unpacked.write(chunk)
    except (OSError, EOFError, zlib.error) as error:
        detail = f"The gzip data is damaged or cut short: {shown(str(error), 120)}. Compress it again."
        raise InvalidInput(detail, code="unreadable_file") from None
    return unpacked.getvalue()
