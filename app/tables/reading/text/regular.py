"""Reads the rows of a regular file quickly: its text with Polars, and its plain numbers with `numbers`."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

import numpy as np
import polars as pl

from app.limits import Limits
from app.tables.reading.grid import Body
from app.tables.reading.layout.find import Layout
from app.tables.reading.records import WHITESPACE
from app.tables.reading.text.numbers import likely_numbers, parse_numbers
from app.tables.reading.text.scan import IRREGULAR, count_line_ends, count_short_rows
from app.tables.table import check_size
from app.tables.values.cells import PADDING

UNUSED_SEPARATOR = "\x1f"
LONE_CR = re.compile(rb"\r(?!\n)")
_LARGE_BYTES = 2**18


def read_regular(
    data: bytes, delimiter: str, layout: Layout, limits: Limits, n_lines: int, may_parse: bool
) -> Body | None:
    """Reads the rows. With `may_parse`, a column of plain numbers may come as numbers.

    Returns None wherever Polars might read the file differently from `Records`, or could not name the line at fault.
    """
    separator = delimiter or UNUSED_SEPARATOR
    start, width = start_of_line(data, layout.first_line), len(layout.names)
    if is_cut := layout.last_line < len(data):
        data = data[: start_of_line(data, layout.last_line + 1)]
    if delimiter == WHITESPACE or not separator.isascii() or start >= len(data):
        return None
    if b"\r" in data and LONE_CR.search(data, 0, len(data) if is_cut else start):
        return None
    text = np.frombuffer(data, np.uint8, offset=start)
    scan = cache(lambda: count_short_rows(text, ord(separator), layout.named_width))
    quoted = data.find(b'"', start) >= 0
    if (quoted or b"\r" in data) and scan() == IRREGULAR:
        return None
    max_rows = min(limits.max_rows, limits.max_cells // width, n_lines) + 1
    read_texts = partial(_read_texts, data, separator, quoted, layout, max_rows)
    may_parse &= len(text) > _LARGE_BYTES and separator in ",;|\t"
    tried = likely_numbers(text, ord(separator), width) if may_parse else []
    numbers, unfilled = dict[int, pl.Series](), None
    try:
        with ThreadPoolExecutor(1) as beside:
            parsing = beside.submit(parse_numbers, text, ord(separator), width, tried, max_rows) if tried else None
            texts = read_texts(sorted(set(range(width)).difference(tried)))
        if parsing:
            numbers, unfilled = parsing.result()
            # A row with too many cells leaves no numbers, and Polars reports it only when it reads every column.
            texts |= read_texts([at for at in tried if at not in numbers] if numbers else range(width))
    except pl.exceptions.PolarsError:
        return None
    columns = [cells for _, cells in sorted((texts | numbers).items())]
    n_rows = len(columns[0])
    if any(len(cells) != n_rows for cells in columns):
        return None
    blank = _blank_rows([*texts.values()], unfilled if numbers else None)
    check_size(n_rows - len(blank), width, limits)
    if n_rows == max_rows:
        return None
    lines = pl.int_range(layout.first_line, layout.first_line + n_rows, eager=True)
    if quoted and texts and count_line_ends(text) >= n_rows:
        frame = pl.DataFrame([*texts.values()])
        breaks = frame.select(pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))).to_series()
        lines += breaks.cum_sum() - breaks
    body = Body(columns, lines, lines.gather(blank), 0)
    if len(blank):
        body.drop(blank)
    body.short_rows = scan() if body.columns[layout.named_width - 1].has_nulls() else 0
    return body


def _read_texts(
    data: bytes, separator: str, quoted: bool, layout: Layout, max_rows: int, indices: Sequence[int]
) -> dict[int, pl.Series]:
    if not indices:
        return {}
    width = len(layout.names)
    frame = pl.read_csv(
        data,
        has_header=False,
        separator=separator,
        quote_char='"' if quoted else None,
        skip_lines=layout.first_line - 1,
        schema=dict.fromkeys(map(str, range(width)), pl.String),
        columns=indices if len(indices) < width else None,
        missing_columns="insert",
        n_rows=max_rows,
    )
    return dict(zip(indices, frame.get_columns(), strict=True))


def start_of_line(data: bytes, line: int) -> int:
    above = line <= len(data) and re.match(rb"(?:[^\n]*+\n){%d}+" % (line - 1), data)
    return above.end() if above else len(data)


def _blank_rows(texts: list[pl.Series], rows: pl.Series | None) -> pl.Series:
    """Returns the rows in which all these columns are blank, among `rows` if they are given."""
    blank = pl.all().str.strip_chars(PADDING).str.len_bytes().fill_null(0) == 0
    if rows is None:
        rows = texts[0].to_frame().select(blank).to_series().arg_true()
    if rows.is_empty() or not texts:
        return rows
    return rows.filter(pl.DataFrame(texts)[rows].select(pl.all_horizontal(blank)).to_series())
