"""Unpacks gzip, and bounds what any compressed input may unpack to."""

import gzip
import zlib
from io import BytesIO

from app.errors import InvalidInput, OverLimit, shown
from app.limits import Limits
from app.messages import tr

GZIP_START = b"\x1f\x8b"
_CHUNK_BYTES = 2**20


def check_unpacked(size: int, limits: Limits) -> None:
    if size > limits.max_unpacked_bytes:
        raise OverLimit(
            tr(
                "The data unpacks to at least {size:,} bytes, and max_unpacked_bytes is {limit:,}.",
                size=size,
                limit=limits.max_unpacked_bytes,
            )
        )


def gunzip(data: bytes, limits: Limits) -> bytes:
    """Decompresses gzip within the size limit. The size that a file states cannot be trusted, so it is counted."""
    unpacked = BytesIO()
    try:
        with gzip.GzipFile(fileobj=BytesIO(data)) as packed:
            while chunk := packed.read(_CHUNK_BYTES):
                check_unpacked(unpacked.tell() + len(chunk), limits)
                unpacked.write(chunk)
    except (OSError, EOFError, zlib.error) as error:
        detail = tr("The gzip data is damaged or cut short: {cause}. Compress it again.", cause=shown(str(error), 120))
        raise InvalidInput(detail, code="unreadable_file") from None
    return unpacked.getvalue()
