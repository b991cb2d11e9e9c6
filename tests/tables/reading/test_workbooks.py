"""ODS and XLSB, unusual archives, and formulas that were never calculated."""

import re
import struct
import zipfile
from io import BytesIO

import pytest
import xlwt

from app.errors import OverLimit
from app.limits import Limits
from tests.tables.files import xls, xlsx, zipped
from tests.tables.helpers import cells, read, refusal, warned

ROWS = [["size", "price"], [1, 10], [2, 20]]
RIGHT = {"size": [1, 2], "price": [10, 20]}


def parts_of(file):
    with zipfile.ZipFile(BytesIO(file)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def ods(rows):
    def cell(value):
        if isinstance(value, int):
            return f'<table:table-cell office:value-type="float" office:value="{value}"/>'
        if value.startswith("="):
            return f'<table:table-cell table:formula="of:{value}"/>'
        return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'

    table = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    content = f'<office:spreadsheet><table:table table:name="data">{table}</table:table></office:spreadsheet>'
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": kind, "META-INF/manifest.xml": "<manifest:manifest/>", "content.xml": content})


def xlsb(rows):
    def record(number, body=b""):
        return bytes([number] if number < 128 else [number & 127 | 128, number >> 7]) + bytes([len(body)]) + body

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    sheet = record(129) + record(148, struct.pack("<4I", 0, len(rows) - 1, 0, len(rows[0]) - 1)) + record(145)
    for index, row in enumerate(rows):
        sheet += record(0, struct.pack("<I", index) + bytes(13))
        for column, value in enumerate(row):
            number, body = (6, text(value)) if isinstance(value, str) else (5, struct.pack("<d", value))
            sheet += record(number, struct.pack("<II", column, 0) + body)
    book = record(156, struct.pack("<II", 0, 1) + text("rId1") + text("data")) + record(144) + record(132)
    schemas = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = '<Relationships><Relationship Id="rId1" Type="{}/{}" Target="{}"/></Relationships>'
    return zipped(
        {
            "_rels/.rels": link.format(schemas, "officeDocument", "xl/workbook.bin"),
            "xl/workbook.bin": book,
            "xl/_rels/workbook.bin.rels": link.format(schemas, "worksheet", "worksheets/sheet1.bin"),
            "xl/worksheets/sheet1.bin": sheet + record(146) + record(130),
        }
    )


@pytest.mark.parametrize("save", [ods, xlsb])
def test_other_kinds_of_workbook(save):
    reading = read(save(ROWS))
    assert (cells(reading), reading.read_as.format, reading.warnings) == (RIGHT, save.__name__, [])
    with pytest.raises(OverLimit, match="max_unpacked_bytes"):
        read(save(ROWS * 200), limits=Limits(max_unpacked_bytes=20_000))


@pytest.mark.parametrize("rename", [str.upper, lambda name: name.replace("/", "\\")], ids=["capitals", "backslashes"])
def test_parts_with_unusual_names(rename):
    assert cells(read(zipped({rename(name): part for name, part in parts_of(xlsx(data=ROWS)).items()}))) == RIGHT


def test_the_size_that_an_archive_states_is_not_trusted():
    file = xlsx(data=[["a"], *[[1]] * 3_000])
    understated = re.sub(rb"(?s)(PK\x01\x02.{20}).{4}", lambda match: match[1] + struct.pack("<I", 9), file)
    assert "max_unpacked_bytes" in refusal(read, understated, limits=Limits(max_unpacked_bytes=100_000))


def test_a_document_is_no_workbook():
    assert "word/document.xml" in refusal(read, zipped({"word/document.xml": "x", "[Content_Types].xml": "x"}))


def with_formulas(*values):
    parts = parts_of(xlsx(notes=[["Read me"]], data=[["a", "b"], [1, "=A2-1"], [2, "=A3-1"]]))
    saved = iter(values)
    name = "xl/worksheets/sheet2.xml"
    parts[name] = re.sub(rb"<v ?/>|<v></v>", lambda _: next(saved), parts[name])
    return zipped(parts)


@pytest.mark.parametrize("value", [b"", b"<v/>", b"<v>0</v>"])
def test_formulas_that_were_never_calculated_are_missing(value):
    reading = read(with_formulas(value, value))
    assert cells(reading) == {"a": [1, 2], "b": [None, None]}
    assert "2 formulas, first on line 2" in warned(reading)["uncalculated_formulas"]


def test_a_formula_may_give_zero():
    reading = read(with_formulas(b"<v>0</v>", b"<v>1</v>"))
    assert cells(reading)["b"] == [0, 1]
    assert "uncalculated_formulas" not in warned(reading)


def test_uncalculated_formulas_in_the_other_formats():
    assert "uncalculated_formulas" in warned(read(ods([["a", "b"], [1, "=[.A2]"], [2, 3]])))
    assert "uncalculated_formulas" in warned(read(xls([["a", "b"], [1, xlwt.Formula("A2")], [2, 3]])))
    assert not read(xls(ROWS)).warnings
