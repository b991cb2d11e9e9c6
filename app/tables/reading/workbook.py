"""Reads a sheet of a workbook: XLSX, XLSB, XLS or ODS."""

import re
import zipfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial
from io import BytesIO
from itertools import islice, zip_longest
from typing import Literal

from python_calamine import CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from app.errors import InvalidInput, listed, shown, suggestion
from app.limits import Limits
from app.messages import joined, tr, trn
from app.schema import Notice
from app.tables.reading.assemble import Expected, Source
from app.tables.reading.grid import basket_source, collect, table_source
from app.tables.reading.layout.find import TAIL_LINES, empty_file, find_layout
from app.tables.reading.options import ReadAs, ReadOptions
from app.tables.reading.records import Record
from app.tables.reading.workbook_archive import Archive, Position, part_name
from app.tables.table import check_size
from app.tables.values.cells import cell_text, clean_text
from app.tables.values.numbers import find_decimal_mark

WorkbookKind = Literal["xlsx", "xlsb", "xls", "ods"]
_TAIL_CELLS = 100_000
# An XLS formula record whose result is empty text and whose flags are clear, as libraries write it.
_XLS_UNCALCULATED = re.compile(rb"\x06\0.{8}\x03\0{5}\xff\xff[\0-\x03]\0{5}", re.DOTALL)


def workbook_kind(data: bytes) -> WorkbookKind:
    """Tells the kind of a file that starts as a workbook does. Refuses any other ZIP archive."""
    if not data.startswith(b"PK"):
        return "xls"
    with zipfile.ZipFile(BytesIO(data)) as archive:
        paths = archive.namelist()
    parts = {part_name(path).rpartition("/")[2] for path in paths}
    if "content.xml" in parts:
        return "ods"
    if "workbook.bin" in parts:
        return "xlsb"
    if "workbook.xml" in parts or (".rels" in parts and parts.isdisjoint({"document.xml", "presentation.xml"})):
        return "xlsx"
    detail = tr("The file is a ZIP archive of {names}. Send the table as CSV or XLSX.", names=listed(paths, 3))
    raise InvalidInput(detail, code="unreadable_file")


def read_workbook(data: bytes, options: ReadOptions, limits: Limits, expected: Expected) -> Source:
    kind = workbook_kind(data)
    archive = None if kind == "xls" else Archive(data, limits)
    with CalamineWorkbook.from_filelike(BytesIO(data)) as book:
        sheet, notices = _choose_sheet(book, options.sheet, kind)
    uncalculated = archive.uncalculated(sheet.name) if archive and kind == "xlsx" else set()
    if uncalculated or (archive.has_uncalculated_ods_cells() if archive else _XLS_UNCALCULATED.search(data)):
        notices.append(_uncalculated_warning(uncalculated))
    check_size(0, sheet.width, limits)
    if (sheet.height - 1) * sheet.width > limits.max_cells:
        check_size(sheet.height, sheet.width, limits)
    # Only numbers stored as text have a decimal mark. The real ones are then spelled to match.
    first_rows = islice(sheet.iter_rows(), (sheet.start or (0, 0))[0], (sheet.start or (0, 0))[0] + 300)
    texts = ([clean_text(c) for c in cells if isinstance(c, str)] for cells in islice(zip_longest(*first_rows), 200))
    decimal = find_decimal_mark(texts, options.decimal)
    read_as = ReadAs(format=kind, sheet=sheet.name)
    records = partial(_records, sheet, None if kind == "ods" else sheet.merged_cell_ranges, uncalculated)
    if options.layout == "baskets":
        source = basket_source(records("."), read_as, options, limits)
    else:
        tail = list(
            records(
                decimal.mark, first_row=(sheet.end or (0, 0))[0] - min(TAIL_LINES, _TAIL_CELLS // max(1, sheet.width))
            )
        )
        layout = find_layout(records(decimal.mark), tail, options, limits, expected)
        source = table_source(layout, collect(records(decimal.mark), layout, limits), read_as, options, expected)
    source.notices += notices
    source.decimal = replace(decimal, fixed=True)
    return source


def _uncalculated_warning(cells: Collection[Position]) -> Notice:
    if cells:
        cause = trn(
            "{n:,} formula, on line {line}, was saved without its value and was read as missing.",
            "{n:,} formulas, first on line {line}, were saved without their values and were read as missing.",
            len(cells),
            line=min(cells)[0] + 1,
        )
    else:
        cause = tr("Some formulas were saved without their values and were read as missing.")
    advice = tr("Open the workbook in a spreadsheet program, recalculate it and save it again.")
    return Notice(code="uncalculated_formulas", detail=joined([cause, advice]))


def _choose_sheet(book: CalamineWorkbook, wanted: str | None, kind: WorkbookKind) -> tuple[CalamineSheet, list[Notice]]:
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
    for sheet in (book.get_sheet_by_name(name, load_merged_cells=kind != "ods") for name in visible):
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
        "Read the sheet {name}. The option `sheet` picks another: {others}.",
        name=shown(chosen.name),
        others=listed(filled),
    )
    return chosen, [Notice(code="other_sheets", detail=detail)] if filled else []


def _looks_like_notes(sheet: CalamineSheet) -> bool:
    return sheet.height < 2 or (sheet.width < 2 and sheet.height < 30)


def _records(
    sheet: CalamineSheet,
    merged: Sequence[tuple[Position, Position]] | None,
    uncalculated: Collection[Position],
    decimal: str,
    first_row: int = 0,
) -> Iterator[Record]:
    """Yields the sheet's rows as text. A cell that is merged downwards gives its value to every row that it spans."""
    left = (sheet.start or (0, 0))[1]
    merges: dict[int, list[tuple[int, int]]] = {}
    for (top, column), (bottom, right) in merged or ():
        if column == right and 0 <= column - left < sheet.width:
            merges.setdefault(top, []).append((column - left, bottom))
    spanning: dict[int, tuple[str, int]] = {}
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for index, row in islice(enumerate(rows), max(0, first_row), None):
        cells = [cell.value if isinstance(cell, CellError) else cell_text(cell, decimal) for cell in row]
        if uncalculated:
            cells = ["" if (index, column) in uncalculated else cell for column, cell in enumerate(cells, left)]
        spanning = {column: span for column, span in spanning.items() if index <= span[1]}
        for column, (text, _) in spanning.items():
            cells[column] = cells[column] or text
        spanning |= {column: (cells[column], bottom) for column, bottom in merges.get(index, ())}
        yield Record(index + 1, cells)
