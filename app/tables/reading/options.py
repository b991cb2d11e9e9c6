"""The options for reading a file, and the report of how it was read."""

import re
from dataclasses import dataclass, field
from typing import Literal, Self, cast, get_args

from pydantic import ConfigDict, Field, model_validator

from app.errors import InvalidInput, shown
from app.messages import tr
from app.schema import Input, Notice, Output
from app.tables.table import ColumnType, Table
from app.tables.values.cells import clean_text

_DECLARATION = re.compile(rf"(.+?): *({'|'.join(get_args(ColumnType))}) *(?:,|$)")
_MAX_PER_CODE = 10


class ReadOptions(Input):
    """Options for reading a file. An option that is left out is detected from the file."""

    model_config = ConfigDict(strict=False)

    header: bool | None = None
    """Whether the first row of the table names the columns."""
    header_line: int | None = Field(None, ge=1, examples=[4])
    """The line of the header, from 1. With `header=false`, the line of the first row."""
    last_line: int | None = Field(None, ge=1)
    """The line of the table's last row. Whatever follows is ignored."""
    keep_all_rows: bool = False
    """Keeps the rows that are evidently not data: totals, units, a repeated header and a footer."""
    columns: str | None = Field(None, min_length=1, examples=["age,income,bought"])
    """Comma-separated names for the columns, in place of the file's own."""
    delimiter: str | None = Field(None, min_length=1, max_length=10, examples=[";"])
    """What separates the cells: a character, `tab`, `whitespace`, or `none` for a single column."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark."""
    day_first: bool | None = None
    """Whether 01/02/2024 is the first of February."""
    encoding: str | None = Field(None, min_length=1, max_length=40, examples=["shift_jis"])
    """The text encoding. Needed for a file that is not UTF-8, UTF-16, GBK, Big5, Shift-JIS or Windows-1252."""
    sheet: str | None = None
    """A sheet of a workbook, by name or by position from 1."""
    types: str | None = Field(None, examples=["zip:category,note:text"])
    """Types for some of the columns, as comma-separated `column:type` pairs."""
    missing: str | None = Field(None, min_length=1, max_length=200, examples=["-1,9999"])
    """Comma-separated codes that stand for a missing value, or `none` to keep every number."""
    layout: Literal["table", "baskets"] = "table"
    """`baskets` reads each line as one basket of items."""

    @model_validator(mode="after")
    def _check_lines(self) -> Self:
        if self.header_line and self.last_line and self.last_line < self.header_line:
            raise ValueError(tr("last_line must not be less than header_line"))
        return self

    def column_names(self) -> list[str] | None:
        return [clean_text(name) for name in self.columns.split(",")] if self.columns else None

    def missing_codes(self) -> tuple[str, ...] | None:
        if self.missing is None:
            return None
        codes = dict.fromkeys(filter(None, map(clean_text, self.missing.split(","))))
        return () if self.missing == "none" else tuple(codes)

    def column_types(self) -> dict[str, ColumnType]:
        types, position, text = {}, 0, self.types or ""
        while position < len(text):
            if not (match := _DECLARATION.match(text, position)):
                raise InvalidInput(
                    tr(
                        "types has {text}. Write column:type, as in zip:category,note:text. The types are {types}.",
                        text=shown(text[position:]),
                        types=", ".join(get_args(ColumnType)),
                    )
                )
            types[clean_text(match[1])], position = cast(ColumnType, match[2]), match.end()
        return types


class ReadAs(Output):
    """How the data was read. Fields that do not apply to its format are null."""

    format: Literal["csv", "xlsx", "xlsb", "xls", "ods", "parquet", "arff", "json", "jsonl"]
    """The file format. `csv` stands for all delimited text."""
    encoding: str | None = None
    delimiter: str | None = None
    """What separates the cells. A space stands for runs of whitespace. Null in a file of one column."""
    decimal: str = "."
    header: bool | None = None
    header_line: int | None = None
    """The line on which the header starts, from 1."""
    last_line: int | None = None
    """The line on which the last row starts."""
    skipped_rows: int = 0
    """The number of rows skipped above the table, such as titles and the blank rows around them."""
    sheet: str | None = None
    layout: Literal["table", "baskets"] = "table"


@dataclass(frozen=True)
class Reading:
    """A table, with how it was read and the warnings that this gave."""

    table: Table
    read_as: ReadAs | None = None
    """None for a table that was made from other tables."""
    warnings: list[Notice] = field(default_factory=list)
    decimal_is_guess: bool = False
    """Whether columns were left untyped for a model, and nothing in the file settles their decimal mark."""


def abridged(notices: list[Notice]) -> list[Notice]:
    """Keeps the first few warnings of each code, so that 10,000 columns do not give 10,000 warnings."""
    by_code: dict[str, list[Notice]] = {}
    for notice in notices:
        by_code.setdefault(notice.code, []).append(notice)
    for code, alike in by_code.items():
        if (more := len(alike) - _MAX_PER_CODE) > 1:
            detail = tr("There are {count:,} more warnings of this kind.", count=more)
            alike[_MAX_PER_CODE:] = [Notice(code=code, detail=detail)]
    return [notice for alike in by_code.values() for notice in alike]
