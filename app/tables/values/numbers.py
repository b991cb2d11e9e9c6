"""Parses numbers such as 1,234.5 and 1.234,5, （１２）, $5, 12%."""

import math
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple, cast

import polars as pl

from app.tables.values.cells import LARGEST_EXACT, half_width, is_missing_word, map_distinct, null_where

OTHER_MARK = {".": ",", ",": "."}
CODE = r"^(?:[0０][0-9０-９]+|[0-9]{16,}|\+[0-9]{10,})$"
"""007, an account number too long for a float, a telephone number."""
DIGITS_AROUND_E = r"^[0-9]+[eE][0-9]+$"
"""A number such as 1e3, or a code such as 24E101."""
YEAR_POINT_MONTH = r"^(?:1[6-9]|2[01])[0-9]{2}\.(?:0?[1-9]|1[0-2])$"


def _spelling(decimal: str) -> re.Pattern[str]:
    point, comma = re.escape(decimal), re.escape(OTHER_MARK[decimal])
    thousands = rf"[1-9]\d{{0,2}}(?:(?:{comma}\d{{3}})+|(?:[ '’]\d{{3}})+)"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if decimal == "." else ""
    return re.compile(
        rf"(?P<sign>[-+]?)(?:(?P<before>[$€£¥₹₩]) ?)?(?P<inner_sign>-?)(?={point}?\d)"
        rf"(?P<whole>{thousands}{lakhs}|\d*)(?:{point}(?P<fraction>\d*))?(?P<exponent>[eE][-+]?\d+)?"
        r"(?P<scale>[万萬亿億]?)(?P<late_sign>-?)(?: ?(?P<after>[$€£¥₹₩元%]))?",
        re.ASCII,
    )


_SPELLINGS = {decimal: _spelling(decimal) for decimal in OTHER_MARK}
_POWERS = {"": 0, "万": 4, "萬": 4, "亿": 8, "億": 8}
_PLAIN_FRACTION = re.compile(r"-?[0-9]{1,15}([.,])(?![0-9]{3}$)[0-9]{1,20}")
_OPTION = r"(?:1?[1-9]|[12]0)"
# A survey also has codes such as -3 and 99 for a question that was skipped.
_ANSWER = re.compile(rf"{_OPTION}(?:, ?{_OPTION})+|-?[0-9]{{1,2}}")
_FEWEST_ANSWERS = 8
_FEW = 1_000
_NO_DIGIT = "[^0-9０-９eE．，]"
_SHORT_DIGITS = f"^{_NO_DIGIT}*(?:[0-9]{_NO_DIGIT}*){{1,15}}$"
"""Up to 15 digits, which a float holds, with no exponent and no full-width digit, point or comma."""
_TO_SHAPE = dict.fromkeys("23456789", "1")
"""Zeros stay, since 0,123 is no group of thousands."""
_GROUP_MARKS = str.maketrans("", "", ",. '’")


class Number(NamedTuple):
    value: float
    unit: str
    """A currency sign, a percent sign, or nothing."""
    accounting: bool
    """Whether it was written as negative with brackets or a trailing minus."""
    power: int
    """The power of ten that 万, 亿 or % stands for."""


def parse_number(text: str, decimal: str) -> Number | None:
    text = half_width(text)
    bracketed = text.startswith("(") and text.endswith(")")
    match = _SPELLINGS[decimal].fullmatch(text[1:-1] if bracketed else text)
    if not match:
        return None
    signs = "-" * bracketed + match["sign"] + match["inner_sign"] + match["late_sign"]
    if len(signs) > 1 or (match["before"] and match["after"]):
        return None
    unit = match["before"] or match["after"] or ""
    value = float(f"{signs}{match['whole'].translate(_GROUP_MARKS)}.{match['fraction'] or 0}{match['exponent'] or ''}")
    if power := _POWERS[match["scale"]] - 2 * (unit == "%"):
        value = float(f"{value * 10**power if power > 0 else value / 10**-power:.15g}")
    return Number(value, unit, bracketed or bool(match["late_sign"]), power) if math.isfinite(value) else None


def is_number(text: str) -> bool:
    return any(parse_number(text, decimal) for decimal in OTHER_MARK)


def are_choices(texts: Collection[str]) -> bool:
    """Whether the texts may be answers that list the numbers of the chosen options, as 1,2 and 2,4 do."""
    lists = set()
    for text in map(half_width, texts):
        if _ANSWER.fullmatch(text):
            lists.add(tuple(map(int, text.split(","))))
        elif is_number(text):
            return False
    lists = {options for options in lists if len(options) > 1}
    if any(len(set(options)) < len(options) for options in lists):
        return False
    # No number has two decimal commas. Pairs must rise, and not all be halves such as 1,5 and 2,5.
    return any(len(options) > 2 for options in lists) or (
        all(first < second for first, second in lists) and any(second != 5 for _, second in lists)
    )


def proved_marks(sample: Iterable[str]) -> set[str]:
    """Returns the decimal marks that a column of numbers proves: 1,5 proves a comma, and 1,234 proves nothing."""
    marks: set[str] = set()
    balance, texts = 0, list(sample)
    for text in texts:
        if text.isdigit():
            balance += 1
        elif plain := _PLAIN_FRACTION.fullmatch(text):
            balance += 1
            marks.add(plain[1])
        elif not is_missing_word(text):
            fitting = [decimal for decimal in OTHER_MARK if parse_number(text, decimal)]
            balance += 1 if fitting else -1
            # 192.168.100.200 is no proof of a decimal comma.
            if fitting == ["."] or (fitting == [","] and "," in half_width(text)):
                marks.update(fitting)
    # A few decimals, as in the rows sent to a model, may look like choices by chance.
    if marks == {","} and len(texts) >= _FEWEST_ANSWERS and are_choices(set(texts)):
        return set()
    return marks if balance >= 0 else set()


@dataclass(frozen=True)
class DecimalMark:
    mark: str = "."
    settled: bool = True
    """Whether the mark was stated, or proved by the file's own numbers."""
    fixed: bool = True
    """Whether every column must use it: the mark was stated, or typed numbers have been spelled with it."""
    mixed: bool = False
    """Whether the file's numbers prove both marks."""


def find_decimal_mark(samples: Iterable[Iterable[str]], stated: str | None, usual: str = ".") -> DecimalMark:
    if stated:
        return DecimalMark(stated)
    proved = {mark for sample in samples for mark in proved_marks(sample)}
    if len(proved) == 1:
        return DecimalMark(proved.pop(), fixed=False)
    return DecimalMark(usual, settled=False, fixed=False, mixed=bool(proved))


def plain_numbers(cells: pl.Series, decimal: str) -> pl.Series:
    """Parses the cells that hold only digits, a sign, the decimal mark and an exponent. The others give null."""
    if decimal == ",":
        cells = cells.str.replace_many([",", "."], [".", "x"])
    return finite(cells.cast(pl.Float64, strict=False))


def finite(values: pl.Series) -> pl.Series:
    """Replaces NaN and infinities with null."""
    return values if math.isfinite(values.sum()) else null_where(values, ~values.is_finite())


class Numbers(NamedTuple):
    values: pl.Series
    units: set[str]
    accounting: bool


def read_numbers(cells: pl.Series, decimal: str) -> Numbers:
    """Parses clean cells. A cell that is not a number gives null."""
    values = plain_numbers(cells, decimal)
    units = {""} if values.count() else set()
    spelled: list[Number] = []

    def read(text: str) -> Number | None:
        if number := parse_number(text, decimal):
            spelled.append(number)
        return number

    if values.null_count() > cells.null_count():
        others = null_where(cells, values.is_not_null())
        if others.count() > _FEW:
            is_short = others.str.contains(_SHORT_DIGITS)
            values = values.fill_null(_by_shape(null_where(others, ~is_short), decimal, read))
            others = null_where(others, is_short)
        values = values.fill_null(map_distinct(others, lambda text: (each := read(text)) and each.value, pl.Float64()))
    if magnitude(values) >= LARGEST_EXACT and (exact := cells.cast(pl.Int64, strict=False)).count() == values.count():
        values = exact
    units.update(number.unit for number in spelled)
    return Numbers(narrowed(values), units, any(number.accounting for number in spelled))


def _by_shape(cells: pl.Series, decimal: str, read: Callable[[str], Number | None]) -> pl.Series:
    """Parses cells with `_SHORT_DIGITS`. Python reads only each shape, such as ¥1,101.11, and Polars the digits."""
    shapes = cells.str.replace_many(_TO_SHAPE)
    numbers = {shape: number for shape in shapes.drop_nulls().unique() if (number := read(shape))}
    if not numbers:
        return pl.Series(dtype=pl.Float64).extend_constant(None, len(cells))
    signs, exponents = {}, {}
    for shape, number in numbers.items():
        signs[shape], exponents[shape] = math.copysign(1, number.value), f"e{number.power}"
    digits = cells.str.replace_all(f"[^0-9{decimal}]+", "") + shapes.replace_strict(exponents, default=None)
    return plain_numbers(digits, decimal) * shapes.replace_strict(signs, default=None)


def magnitude(values: pl.Series) -> float:
    """Returns the largest absolute value, or 0 if there is none."""
    return max(-cast(float, values.min() or 0), cast(float, values.max() or 0))


def narrowed(values: pl.Series) -> pl.Series:
    """Casts floats to Int64 if every value is an integer."""
    if not values.dtype.is_float() or any(value % 1 for value in values.head(8).to_list() if value):
        return values
    if magnitude(values) > LARGEST_EXACT:
        return values
    whole = values.cast(pl.Int64)
    return whole if (whole == values).all() else values
