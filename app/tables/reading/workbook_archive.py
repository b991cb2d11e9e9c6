"""Checks the parts of a zipped workbook for what calamine does not tell: their size, and formulas with no value."""

import html
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator
from io import BytesIO

from app.limits import Limits
from app.tables.reading.compression import check_unpacked
from app.tables.table import check_size

Position = tuple[int, int]
"""A cell's row and column, from 0."""

_CELL = rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Za-z]{1,7})(\d{1,10})["']([^<>]*)(?<!/)>"""
_FILLED_CELL = re.compile(_CELL)
_FORMULA = re.compile(_CELL + rb"\s*<(?:\w+:)?f\b(?:[^<>]*/>|[^<>]*>[^<]*<[^<>]*>)\s*(<(?:\w+:)?v\b[^<>]*>([^<]*))?")
_RECALCULATE = re.compile(rb"""fullCalcOnLoad=["'](?:1|true)""")
_ATTRIBUTE = re.compile(r"""(\w{1,20})=(["'])(.*?)\2""")
_CHUNK_BYTES = 2**18


class Archive:
    """A workbook's ZIP archive. Opening it refuses one that is over a limit."""

    def __init__(self, data: bytes, limits: Limits) -> None:
        self._data = memoryview(data)
        with zipfile.ZipFile(BytesIO(data)) as archive:
            entries = archive.infolist()
        self._entries = {part_name(entry.filename): entry for entry in entries}
        size = 0
        for entry in entries:
            last_row = last_column = 0
            for chunk, text in self._chunks(entry):
                check_unpacked(size := size + len(chunk), limits)
                if cells := _FILLED_CELL.findall(text):
                    letters, rows, _ = map(set, zip(*cells, strict=True))
                    last_row = max(last_row, *map(int, rows))
                    last_column = max(last_column, *map(_column_number, letters))
                # Calamine allocates the whole rectangle around the cells, so one far-off cell could exhaust the memory.
                if last_row * last_column > limits.max_cells + limits.max_columns:
                    check_size(last_row, last_column, limits)

    def uncalculated(self, sheet: str) -> set[Position]:
        """Finds the formulas of an XLSX sheet that were saved without being calculated.

        Libraries save no value, or else 0 for every formula and a request to calculate them on opening.
        """
        book = self._part("workbook.xml")
        link = _element(book, "sheet", "name", sheet).get("id")
        target = _element(self._part("workbook.xml.rels"), "Relationship", "Id", link).get("Target", "")
        blank, zero, has_values = set[Position](), set[Position](), False
        for text in self._texts(part_name(target).lstrip("./")):
            for match in _FORMULA.finditer(text) if b"f>" in text or b"f " in text else ():
                letters, row, attributes, tag, value = match.groups(b"")
                position = int(row) - 1, _column_number(letters) - 1
                if value == b"0":
                    zero.add(position)
                elif value or (tag and b"str" in attributes):
                    has_values = True
                elif text.find(b">", match.end()) >= 0:  # Otherwise the value may be in the next chunk.
                    blank.add(position)
        return blank | zero if _RECALCULATE.search(book) and not has_values else blank

    def has_uncalculated_ods_cells(self) -> bool:
        cell = re.compile(rb"<table:table-cell\s(?=[^<>]*table:formula=)(?![^<>]*value-type=)[^<>]*/>")
        return any(map(cell.search, self._texts("content.xml")))

    def _part(self, name: str) -> bytes:
        return b"".join(chunk for entry in self._named(name) for chunk, _ in self._chunks(entry))

    def _texts(self, name: str) -> Iterator[bytes]:
        return (text for entry in self._named(name) for _, text in self._chunks(entry))

    def _named(self, name: str) -> list[zipfile.ZipInfo]:
        return [entry for path, entry in self._entries.items() if f"/{path}".endswith(f"/{name}")][:1]

    def _chunks(self, entry: zipfile.ZipInfo) -> Iterator[tuple[bytes, bytes]]:
        """Yields each unpacked chunk, alone and after the end of the one before, where an element may have begun.

        zipfile would stop at the size that the archive states, and rejects flaws that calamine and Excel accept.
        """
        start = entry.header_offset + 30 + sum(struct.unpack_from("<HH", self._data, entry.header_offset + 26))
        packed, overlap = self._data[start : start + entry.compress_size], b""
        inflater = zlib.decompressobj(-zlib.MAX_WBITS)
        for offset in range(0, len(packed), _CHUNK_BYTES):
            rest = bytes(packed[offset : offset + _CHUNK_BYTES])
            while rest and not inflater.eof:
                if entry.compress_type == zipfile.ZIP_DEFLATED:
                    chunk, rest = inflater.decompress(rest, _CHUNK_BYTES), inflater.unconsumed_tail
                else:
                    chunk, rest = rest, b""
                yield chunk, (text := overlap + chunk)
                overlap = text[-10_000:]


def part_name(path: str) -> str:
    return path.replace("\\", "/").lower()


def _element(xml: bytes, tag: str, key: str, value: str | None) -> dict[str, str]:
    """Returns the attributes, without their prefixes, of the element that has this value under `key`."""
    for match in re.finditer(rf"<(?:\w+:)?{tag}\s[^<]*", xml.decode(errors="replace")):
        attributes = {name: html.unescape(text) for name, _, text in _ATTRIBUTE.findall(match[0])}
        if attributes.get(key) == value:
            return attributes
    return {}


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters.upper())))
