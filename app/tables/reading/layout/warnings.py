"""The warnings that say where the table was found, and which lines were left out."""

from collections.abc import Sequence

from app.errors import listed, shown
from app.messages import Message, joined, tr, trn
from app.schema import Notice
from app.tables.reading.layout.block import Row
from app.tables.reading.layout.header_rows import Header

_MAX_LINES_NAMED = 50
_BELOW_HEADER = {
    "units": ("units_row", tr("Left out as units or a rule below the header")),
    "translation": ("repeated_header", tr("Left out as the header in another language")),
}


def of_left_out(code: str, reason: Message, lines: Sequence[tuple[int, str]]) -> Notice:
    """Names the lines that were left out, each with its number and its first cell."""
    named = [
        tr("line {line} ({text})", line=line, text=shown(text)) if text else tr("line {line}", line=line)
        for line, text in lines[:_MAX_LINES_NAMED]
    ]
    examples = joined(named, ", ")
    if len(lines) > len(named):
        examples = tr("{examples} and {count:,} more", examples=examples, count=len(lines) - len(named))
    detail = tr("{reason}: {lines}. To keep every row, set keep_all_rows=true.", reason=reason, lines=examples)
    return Notice(code=code, detail=detail)


def of_skipped_rows(first: Row, top: Row) -> Notice:
    detail = trn(
        "Skipped {n:,} row above the table, starting with {text}. If it starts elsewhere, set header_line.",
        "Skipped {n:,} rows above the table, starting with {text}. If it starts elsewhere, set header_line.",
        top.line - 1,
        text=shown(first.first),
    )
    return Notice(code="skipped_rows", detail=detail)


def of_footer(rows: Sequence[Row]) -> Notice:
    return of_left_out("footer_rows", tr("Left out as notes below the table"), [(row.line, row.first) for row in rows])


def of_other_table(first: Row) -> Notice:
    detail = tr(
        "Left out as another table: line {line} ({text}) and all below it. To read that table, name its header in "
        "header_line. To keep every row, set keep_all_rows=true.",
        line=first.line,
        text=shown(first.first),
    )
    return Notice(code="footer_rows", detail=detail)


def of_possible_table(header: Row) -> Notice:
    detail = tr(
        "Line {line} ({cells}) was read as data. If it starts another table, set last_line={above} for the table "
        "above it, or header_line={line} for that one.",
        line=header.line,
        cells=listed(header.cells, 4),
        above=header.line - 1,
    )
    return Notice(code="header_guessed", detail=detail)


def of_possible_header(row: Row) -> Notice:
    detail = tr(
        "Line {line} ({cells}) was read as data. If it holds the column names, set header_line={line}.",
        line=row.line,
        cells=listed(row.cells, 4),
    )
    return Notice(code="header_guessed", detail=detail)


def of_header(header: Header) -> list[Notice]:
    notices = [of_left_out(*_BELOW_HEADER[kind], [(row.line, row.first)]) for kind, row in header.left_out]
    if len(header.rows) > 1:
        detail = tr(
            "Lines {first} to {last} were joined into the column names. To take one alone, set header_line={last}.",
            first=header.rows[0].line,
            last=header.rows[-1].line,
        )
        notices.append(Notice(code="joined_header", detail=detail))
    return notices


def of_guess(row: Row, has_header: bool) -> Notice:
    line, cells = row.line, listed(row.cells, 4)
    if has_header:
        detail = tr(
            "Line {line} ({cells}) was read as the column names. If it holds data, set header=false.",
            line=line,
            cells=cells,
        )
    else:
        detail = tr(
            "Line {line} ({cells}) was read as data. If it holds names, set header=true.", line=line, cells=cells
        )
    return Notice(code="header_guessed", detail=detail)
