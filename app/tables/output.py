"""Writes rows as JSON objects or as a CSV file."""

import codecs
import re
from io import BytesIO
from typing import Any

import polars as pl

from app.budget import reserve
from app.errors import OverLimit
from app.limits import BYTES_PER_CELL, BYTES_PER_JSON_VALUE, Limits
from app.messages import tr
from app.tables.table import text_bytes
from app.tables.values.convert import as_text
from app.tables.values.numbers import finite
from app.tables.values.zones import iso_text

_FORMULA_START = r"'*[=+\-@\t\r＝＋－＠]"
_FORMULA = f"^({_FORMULA_START})"
GUARDED_FORMULA = f"^'({_FORMULA_START})"
_NEGATIVE_NUMBERS = r"^-[0-9]+(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?$"


def check_reply(n_rows: int, n_columns: int, limits: Limits) -> None:
    if n_rows * n_columns > limits.max_reply_cells:
        raise OverLimit(
            tr(
                "The reply would have {rows:,} rows of {columns:,} values, and max_reply_cells is {limit:,}. "
                "Ask for fewer rows, or for CSV with `Accept: text/csv`.",
                rows=n_rows,
                columns=n_columns,
                limit=limits.max_reply_cells,
            )
        )
    reserve("reply", n_rows * n_columns * BYTES_PER_JSON_VALUE)


def to_records(frame: pl.DataFrame) -> list[dict[str, Any]]:
    """Returns a dict per row. Dates are ISO strings, and a number that is not finite is null."""
    columns = [_json_ready(series.alias("")).to_list() for series in frame]
    names = frame.columns
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _json_ready(values: pl.Series) -> pl.Series:
    if values.dtype.is_float():
        return finite(values)
    if values.dtype == pl.Datetime:
        return iso_text(values)
    if isinstance(values.dtype, pl.List) and values.dtype.inner.is_float():
        return values.list.eval(pl.when(pl.element().is_finite()).then(pl.element()))
    return values.cast(pl.String) if values.dtype.is_temporal() else values


def to_csv(frame: pl.DataFrame) -> bytes:
    """Writes UTF-8 CSV. Excel needs a byte-order mark to see that, so a file gets one if it is not plain ASCII."""
    reserve("reply", frame.height * frame.width * BYTES_PER_CELL + 3 * sum(map(text_bytes, frame)))
    cells = pl.DataFrame({str(index): _csv_ready(series.alias("")) for index, series in enumerate(frame)})
    if cells.width and all(series.has_nulls() for series in cells):
        # Readers skip a blank row, so a row whose values are all missing starts with N/A.
        blank = pl.all_horizontal(pl.all().is_null())
        cells = cells.with_columns(pl.when(blank).then(pl.lit("N/A")).otherwise(pl.nth(0).cast(pl.String)).alias("0"))
    names = {str(index): [re.sub(_FORMULA, r"'\1", name)] for index, name in enumerate(frame.columns)}
    file = BytesIO()
    for part in (pl.DataFrame(names), cells):
        part.write_csv(file, include_header=False, quote_style="non_numeric" if _needs_quotes(part) else "necessary")
    data = file.getvalue()
    return data if data.isascii() else codecs.BOM_UTF8 + data


def _needs_quotes(frame: pl.DataFrame) -> bool:
    """Whether text must be quoted because it holds another delimiter.

    A spreadsheet that splits at semicolons or tabs could find a formula behind one, and a file of one column could be
    read as several.
    """
    risky = r"[;\t|]" if frame.width == 1 else r"[;\t] *[=+\-@]"
    return any(map(any, frame.select(pl.col(pl.String).str.contains(risky).any()).rows()))


def _csv_ready(values: pl.Series) -> pl.Series:
    values = _json_ready(values)
    if isinstance(values.dtype, pl.List):
        values = as_text(values)
    if values.dtype != pl.String or not values.str.contains(_FORMULA).any():
        return values
    return values.zip_with(values.str.contains(_NEGATIVE_NUMBERS).fill_null(True), values.str.replace(_FORMULA, "'$1"))
