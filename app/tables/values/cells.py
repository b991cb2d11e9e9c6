"""Cleans the text of cells, and recognises the spellings of a missing value."""

import unicodedata
from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from typing import Any, Literal

import numpy as np
import polars as pl

# Unicode's spaces, and what is as invisible: NUL padding, the zero-width space, direction marks, a stray BOM.
PADDING = " \t\n\r\v\f\0\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x200C)))
PADDING += "\u200e\u200f\u202a\u202c\u202d"
SHORT_COLUMN = 500
"""Up to this many cells, plain Python is faster than a call to Polars. That matters with 10,000 columns."""
_FEW_LEVELS = 50
_LONG_TEXT = 2_000
LARGEST_EXACT = 2**53
"""The bound up to which a float holds every integer exactly."""

SPREADSHEET_ERRORS = frozenset({"#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"})
# Case matters among labels: Na is sodium, and Nan is a name.
MISSING_WORDS = SPREADSHEET_ERRORS | {"NA", "na", "N/A", "n/a", "N/a", "N.A.", "n.a.", "#N/A", "<NA>", "\\N"}
MISSING_WORDS |= {"NaN", "nan", "NAN", "NaT", "NULL", "null", "Null", "(null)"}
MISSING_SIGNS = frozenset({"?", "??", "？", "-", "--", "---", "–", "—", "——", ".", "..", "...", "…", "/"})
_MISSING_AMONG_NUMBERS = {word.lower() for word in MISSING_WORDS | MISSING_SIGNS} | {
    "",
    "none",
    "nil",
    "missing",
    "unknown",
}
_MISSING_AMONG_NUMBERS |= {"undefined", "-nan", "无", "暂无", "空", "空值", "缺失", "缺", "未知", "不详", "無"}

_HALF_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x2212: 0x2D, 0x2013: 0x2D, 0xFFE5: 0xA5}
_HALF_WIDTH |= dict.fromkeys((0x2009, 0x202F, 0x3000), 0x20)


def clean_text(value: str) -> str:
    """Trims the text, replaces no-break spaces with plain ones, and composes accents (NFC)."""
    value = value.strip(PADDING)
    return value if value.isascii() else normalized("NFC", value.replace("\xa0", " "))


def clean_texts(values: Sequence[str]) -> list[str]:
    """Applies `clean_text` to each cell of a row, most of which have nothing to clean."""
    whole = "".join(values)
    return list(values if whole.isascii() and whole.isprintable() and " " not in whole else map(clean_text, values))


def normalized(form: Literal["NFC", "NFKC"], text: str) -> str:
    """Applies Unicode normalisation. Long text goes to Polars, as Python sorts a run of accents in quadratic time."""
    return (
        str(pl.Series([text]).str.normalize(form)[0]) if len(text) > _LONG_TEXT else unicodedata.normalize(form, text)
    )


def clean_cells(cells: pl.Series) -> pl.Series:
    """Applies `clean_text` to every cell. A blank cell becomes null."""
    if len(cells) > _FEW_LEVELS and are_clean(few_levels(cells)):
        return cells
    if len(cells) <= SHORT_COLUMN:
        return pl.Series([(cell and clean_text(cell)) or None for cell in cells.to_list()], dtype=pl.String)
    if len(cells) > 20_000 and cells.head(4_000).n_unique() < 2_000:
        distinct = cells.unique()
        cleaned = _cleaned(distinct)
        return cells if cleaned.equals(distinct) else cells.replace_strict(distinct, cleaned)
    return _cleaned(cells)


def are_clean(levels: dict[Any, int] | None) -> bool:
    """Whether `few_levels` found a column's values, and `clean_cells` would change none."""
    return levels is not None and all(level and clean_text(level) == level for level in levels)


def few_levels(cells: pl.Series) -> dict[Any, int] | None:
    """Counts each value that is not null, if there are few different ones. Python then outruns calls to Polars."""
    if cells.head(_FEW_LEVELS * 2).n_unique() > _FEW_LEVELS:
        return None
    levels, counts = cells.value_counts(name="_").get_columns()
    if len(levels) > SHORT_COLUMN:
        return None
    return {level: count for level, count in zip(levels.to_list(), counts.to_list(), strict=True) if level is not None}


def _cleaned(cells: pl.Series) -> pl.Series:
    cells = cells.str.strip_chars(PADDING)
    sizes = cells.str.len_bytes()
    if sizes.sum() != cells.str.len_chars().sum():
        cells = cells.str.replace_all("\xa0", " ", literal=True).str.normalize("NFC")
    return null_where(cells, sizes == 0) if sizes.min() == 0 else cells


def null_where(values: pl.Series, where: pl.Series) -> pl.Series:
    """Returns the values with null wherever the mask is true."""
    return values.set(where, None) if where.any() else values


def without_nulls(values: pl.Series) -> pl.Series:
    """As `drop_nulls`, without starting Polars' query engine, which takes longer than a short column does."""
    return values.filter(values == values) if values.has_nulls() else values


def is_missing_word(value: str) -> bool:
    """Whether the text means a missing value in a column of numbers, dates or booleans."""
    return clean_text(value).lower() in _MISSING_AMONG_NUMBERS


def half_width(text: str) -> str:
    """Converts full-width digits and signs to ASCII. NFKC would go too far: it turns 10² into 102."""
    return text if text.isascii() else text.translate(_HALF_WIDTH)


def cell_text(value: object, decimal: str = ".") -> str:
    """Formats a typed value from JSON or a workbook as a text file would spell it."""
    match value:
        case None:
            return ""
        case bool():
            return "true" if value else "false"
        case float() if value.is_integer() and abs(value) <= LARGEST_EXACT:
            return str(int(value))
        case float():
            return repr(value).replace(".", decimal)
        case datetime() if value.time() == time() and value.tzinfo is None:
            return value.date().isoformat()
        case date() | time():
            return value.isoformat()
        case timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return f"{'-' * (value.days < 0)}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return str(value)


def map_distinct(cells: pl.Series, read: Callable[[str], object], dtype: pl.DataType) -> pl.Series:
    """Maps a Python function over a column, calling it once per distinct value."""
    if len(cells) <= SHORT_COLUMN:
        texts = cells.to_list()
        known = {text: read(text) for text in set(texts) - {None}}
        return pl.Series(list(map(known.get, texts)), dtype=dtype)
    distinct = cells.drop_nulls().unique()
    if distinct.is_empty():
        return pl.Series(dtype=dtype).extend_constant(None, len(cells))
    results = pl.Series([read(text) for text in distinct], dtype=dtype)
    return cells.replace_strict(distinct, results, default=None, return_dtype=dtype)


def spread_sample(cells: pl.Series, size: int = 200) -> list[str]:
    """Returns cleaned, non-blank values sampled evenly over a column."""
    present = without_nulls(cells)
    if len(present) > size:
        present = present[_spread_rows(len(present), size)]
    texts = present.to_list()
    cleaned = {text: clean_text(text) for text in set(texts)}
    return list(filter(None, map(cleaned.get, texts)))


@lru_cache(16)
def _spread_rows(n_rows: int, size: int) -> pl.Series:
    # Steps of the golden ratio cover the column evenly and fall in with no period of the data.
    return pl.Series((np.arange(size) * 0.6180339887 % 1 * n_rows).astype(np.uint32))


def misfit_rows(cells: pl.Series, values: pl.Series) -> pl.Series:
    """Returns the indices of the cells that failed to parse and do not spell a missing value."""
    if values.null_count() == cells.null_count():
        return pl.Series(dtype=pl.UInt32)
    rows = (values.is_null() & cells.is_not_null()).arg_true()
    return rows.filter(~cells.gather(rows).str.to_lowercase().is_in(list(_MISSING_AMONG_NUMBERS)))
