"""Reads a sheet of an Excel workbook."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from io import BytesIO
from itertools import islice, zip_longest
from typing import Literal

from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from app.errors import InvalidInput, listed, shown, suggestion
from app.limits import Limits
from app.messages import tr
from app.schema import Notice
from app.tables.reading.assemble import Expected, Source
from app.tables.reading.compression import check_unpacked
from app.tables.reading.grid import basket_source, collect, empty_file, plan_table, table_source
from app.tables.reading.options import ReadAs, ReadOptions
from app.tables.reading.records import Record
from app.tables.table import check_size
from app.tables.values.cells import cell_text, clean_text
from app.tables.values.numbers import find_decimal_mark

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Za-z]{1,7})(\d{1,10})["'][^<>]*(?<!/)>""")


def read_workbook(
    data: bytes, kind: Literal["xlsx", "xls"], options: ReadOptions, limits: Limits, expected: Expected
) -> Source:
    if kind == "xlsx":
        _check_archive(data, limits)
    with CalamineWorkbook.from_filelike(BytesIO(data)) as book:
        sheet, notices = _choose_sheet(book, options.sheet)
    check_size(0, sheet.width, limits)
    if (sheet.height - 1) * sheet.width > limits.max_cells:
        check_size(sheet.height, sheet.width, limits)
    # Only numbers stored as text have a decimal mark. The real ones are then spelled to match.
    first_rows = islice(sheet.iter_rows(), (sheet.start or (0, 0))[0], (sheet.start or (0, 0))[0] + 300)
    texts = ([clean_text(c) for c in cells if isinstance(c, str)] for cells in islice(zip_longest(*first_rows), 200))
    decimal = find_decimal_mark(texts, options.decimal)
    read_as = ReadAs(format=kind, sheet=sheet.name)
    if options.layout == "baskets":
        source = basket_source(_records(sheet, "."), read_as, options, limits)
    else:
        plan = plan_table(_records(sheet, decimal.mark), options, limits, expected)
        source = table_source(plan, collect(_records(sheet, decimal.mark), plan, limits), read_as, options, expected)
    source.notices += notices
    source.decimal = replace(decimal, fixed=True)
    return source


def _check_archive(data: bytes, limits: Limits) -> None:
    with zipfile.ZipFile(BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            names = listed(archive.namelist(), 3)
            detail = tr("The file is a ZIP archive of {names}. Send the table as CSV or XLSX.", names=names)
            raise InvalidInput(detail, code="unreadable_file")
        check_unpacked(sum(entry.file_size for entry in archive.infolist()), limits)
        for entry in archive.infolist():
            if entry.filename.endswith(".xml") and "sheet" in entry.filename.lower():
                _check_area(archive, entry, limits)


def _check_area(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, limits: Limits) -> None:
    """Refuses a sheet whose cells span too large an area.

    Calamine allocates the whole rectangle around the cells, so one far-off cell could exhaust the memory.
    """
    last_row = last_column = 0
    with archive.open(entry) as sheet:
        overlap = b""
        while chunk := sheet.read(2**18):
            if cells := _FILLED_CELL.findall(overlap + chunk):
                letters, rows = map(set, zip(*cells, strict=True))
                last_row = max(last_row, *map(int, rows))
                last_column = max(last_column, *map(_column_number, letters))
            overlap = chunk[-500:]
            if last_row * last_column > limits.max_cells + limits.max_columns:
                check_size(last_row, last_column, limits)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters.upper())))


def _choose_sheet(book: CalamineWorkbook, wanted: str | None) -> tuple[CalamineSheet, list[Notice]]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if wanted is not None:
        names = {str(position): sheet.name for position, sheet in enumerate(sheets, 1)}
        names |= {sheet.name: sheet.name for sheet in sheets}
        if wanted not in names:
            hint = suggestion(wanted, names.values())
            detail = tr("The workbook has no sheet {name}. {hint}", name=shown(wanted), hint=hint)
            raise InvalidInput(detail, code="unknown_sheet")
        visible = [names[wanted]]
    else:
        visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    chosen, filled = None, []
    for sheet in (book.get_sheet_by_name(name, load_merged_cells=True) for name in visible):
        if sheet.height:
            filled.append(sheet.name)
            if chosen is None or (
                _looks_like_notes(chosen) and sheet.height * sheet.width > chosen.height * chosen.width
            ):
                chosen = sheet
    if chosen is None:
        raise empty_file()
    filled.remove(chosen.name)
    detail = tr(
        "Read the sheet {name}. The option sheet picks another: {others}.",
        name=shown(chosen.name),
        others=listed(filled),
    )
    return chosen, [Notice(code="other_sheets", detail=detail)] if filled else []


def _looks_like_notes(sheet: CalamineSheet) -> bool:
    return sheet.height < 2 or (sheet.width < 2 and sheet.height < 30)


def _records(sheet: CalamineSheet, decimal: str) -> Iterator[Record]:
    """Yields the sheet's rows as text. A cell that is merged downwards gives its value to every row that it spans."""
    left = (sheet.start or (0, 0))[1]
    merges: dict[int, list[tuple[int, int]]] = {}
    for (top, column), (bottom, right) in sheet.merged_cell_ranges or ():
        if column == right and 0 <= column - left < sheet.width:
            merges.setdefault(top, []).append((column - left, bottom))
    spanning: dict[int, tuple[str, int]] = {}
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for index, row in enumerate(rows):
        cells = [cell.value if isinstance(cell, CellError) else cell_text(cell, decimal) for cell in row]
        spanning = {column: span for column, span in spanning.items() if index <= span[1]}
        for column, (text, _) in spanning.items():
            cells[column] = cells[column] or text
        spanning |= {column: (cells[column], bottom) for column, bottom in merges.get(index, ())}
        yield Record(index + 1, cells)
