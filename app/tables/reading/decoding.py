"""Detects the encoding of a text file, and converts it to UTF-8."""

import codecs
import re
from contextlib import suppress
from typing import NamedTuple

import charset_normalizer
import numpy as np
import polars as pl

from app.errors import InvalidInput, shown
from app.messages import tr
from app.schema import Notice

_ENCODINGS = ["utf_16", "gb18030", "cp1252", "cp932"]
_FEW_BYTES = 8
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]")


class Decoded(NamedTuple):
    text: bytes
    encoding: str
    notices: list[Notice]


def decoded(data: bytes, stated: str | None) -> Decoded | None:
    """Converts the bytes to UTF-8 from the stated encoding, or else from a detected one. None if none fits."""
    if stated:
        return Decoded(_transcoded(data, stated), codecs.lookup(stated).name, [])
    with suppress(pl.exceptions.ComputeError):
        # Polars validates UTF-8 five times as fast as Python decodes it.
        if data.isascii() or len(pl.Series([data]).cast(pl.String)):
            return Decoded(data, "utf-8", [])
    # A word or two reads as well in Big5 as in GBK, which is far more common. The detector would take Big5.
    is_brief = np.count_nonzero(np.frombuffer(data, np.uint8) > 127) <= _FEW_BYTES
    encodings = _ENCODINGS if is_brief else [*_ENCODINGS, "cp950"]
    if (match := charset_normalizer.from_bytes(data, cp_isolation=encodings, threshold=1.0).best()) is None:
        return None
    text, encoding = str(match), codecs.lookup(match.encoding).name
    return Decoded(text.encode(), encoding, [] if encoding == "utf-16" else [_encoding_warning(encoding, text)])


def _encoding_warning(encoding: str, text: str) -> Notice:
    first = _BEYOND_ASCII.search(text)
    offset = first.start() if first else 0
    sample = text[max(offset - 10, text.rfind("\n", 0, offset) + 1) : offset + 20].partition("\n")[0].rstrip("\r")
    detail = tr(
        "The file is not valid UTF-8, and was read as {encoding}: {sample}. If that is garbled, send it with "
        "encoding=gbk, big5, shift_jis, cp1251 or the like; encoding=utf-8 names the line that is not UTF-8.",
        encoding=encoding,
        sample=shown(sample),
    )
    return Notice(code="encoding_guessed", detail=detail)


def _transcoded(data: bytes, encoding: str) -> bytes:
    try:
        # These take time in proportion to the square of the length, and no file is saved in them.
        if codecs.lookup(encoding).name in ("punycode", "idna"):
            raise LookupError
        return data.decode(encoding).encode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        detail = tr(
            "Line {line} is not valid {encoding}. Correct it, or give another encoding.", line=line, encoding=encoding
        )
        raise InvalidInput(detail, code="unreadable_file") from None
    except (LookupError, ValueError):
        detail = tr("encoding is {encoding}. Give one like utf-8, gbk, shift_jis or cp1251.", encoding=shown(encoding))
        raise InvalidInput(detail) from None
