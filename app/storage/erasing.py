"""Removes the last traces of deleted rows from an SQLite file.

`secure_delete` zeroes a row where it lies. But the log still holds it, and when SQLite rebalances pages it leaves
copies of the rows that it moved in their unused space. VACUUM would clear those too, but rewrites the whole file.
The layout of a page is that of https://sqlite.org/fileformat.html.
"""

import os
import sqlite3
from collections.abc import Iterator
from struct import unpack_from

_INTERIOR_KINDS, _LEAF_KINDS = (2, 5), (10, 13)


def erase(connection: sqlite3.Connection, file: int) -> bool:
    """Empties the log and zeroes unused space. Returns False if another process, such as a backup, is in the way."""
    (patience,) = connection.execute("PRAGMA busy_timeout").fetchone()
    connection.execute("PRAGMA busy_timeout = 0")
    try:
        version = connection.execute("PRAGMA data_version").fetchone()
        if connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            return False
        connection.execute("BEGIN IMMEDIATE")
        # The file is the whole database only while the log is empty.
        if connection.execute("PRAGMA data_version").fetchone() != version:
            return False
        (page_bytes,) = connection.execute("PRAGMA page_size").fetchone()
        roots = [root for (root,) in connection.execute("SELECT rootpage FROM sqlite_master WHERE rootpage > 0")]
        _zero_unused(file, page_bytes, roots)
        return True
    finally:
        connection.rollback()
        connection.execute("PRAGMA shrink_memory")  # Its cached pages would bring the traces back.
        connection.execute(f"PRAGMA busy_timeout = {patience}")


def _zero_unused(file: int, page_bytes: int, roots: list[int]) -> None:
    """Walks the B-trees. It reads none of the overflow pages that hold large values, and changes no byte in use."""
    waiting, seen = roots.copy(), set()
    while waiting:
        number = waiting.pop()
        offset = (number - 1) * page_bytes
        page = os.pread(file, page_bytes, offset) if number > 1 and number not in seen else b""
        if len(page) != page_bytes or page[0] not in (*_INTERIOR_KINDS, *_LEAF_KINDS):
            raise sqlite3.DatabaseError(f"page {number} is damaged")
        seen.add(number)
        is_interior = page[0] in _INTERIOR_KINDS
        head_bytes, (n_cells,) = 12 if is_interior else 8, unpack_from(">H", page, 3)
        cells = unpack_from(f">{n_cells}H", page, head_bytes)
        for start, end in _unused(page, head_bytes + 2 * n_cells, cells):
            if start < end and page.count(0, start, end) < end - start:
                os.pwrite(file, bytes(end - start), offset + start)
        if is_interior:
            waiting += [unpack_from(">I", page, at)[0] for at in (8, *cells)]
    os.fsync(file)


def _unused(page: bytes, after_pointers: int, cells: tuple[int, ...]) -> Iterator[tuple[int, int]]:
    """Yields the space between a page's cell pointers and its cells, and the free blocks among the cells."""
    block, _, content = unpack_from(">3H", page, 1)
    yield after_pointers, min(content or len(page), len(page), *cells)
    while block:
        following, size = unpack_from(">2H", page, block)
        end = block + size
        if block < content or end > (following or len(page)) or size < 4 or any(block <= at < end for at in cells):
            raise sqlite3.DatabaseError("a page's list of free blocks is damaged")
        yield block + 4, end
        block = following
