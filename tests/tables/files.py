"""Binary files, made in memory."""

import zipfile
from io import BytesIO

import openpyxl
import xlwt


def saved(save):
    save(file := BytesIO())
    return file.getvalue()


def xlsx(merged=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    for area in merged:
        book.active.merge_cells(area)
    return saved(book.save)


def xls(rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for row, values in enumerate(rows):
        for position, value in enumerate(values):
            sheet.write(row, position, value)
    return saved(book.save)


def zipped(parts):
    with zipfile.ZipFile(file := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()
