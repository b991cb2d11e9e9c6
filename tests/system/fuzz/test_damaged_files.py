"""A damaged file of any format becomes a dataset that works, or is refused."""

import gzip
import re
import zipfile
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from io import BytesIO

import polars as pl
import pytest

from tests.system.fuzz.campaign import ROUNDS, damaged, random_for
from tests.tables.files import saved, xls, xlsx, zipped
from tests.tables.reading.test_more_formats import ARFF, SAMPLES

FRAME = pl.DataFrame(
    {
        "n": [1, 2, None, 4] * 3,
        "x": [1.5, -2.25, 1e9, None] * 3,
        "城市": ["北京", 'a "b", c', None, "NA"] * 3,
        "day": [date(2024, 3, 5), None, date(1999, 12, 31), date(2024, 1, 2)] * 3,
        "ok": [True, False, None, True] * 3,
    }
)
NESTED = FRAME.with_columns(
    bag=pl.Series([["a", "b"], [], None, ["c"]] * 3),
    at=datetime(2024, 1, 2, 3),
    money=Decimal("1.50"),
    kind=pl.col("城市").cast(pl.Categorical),
)
CSV = FRAME.write_csv().encode()
SHEET = [["Title"], FRAME.columns, *FRAME.rows()]
TEXT_WORDS = [
    *(sign.encode() for sign in '",;|，\\[]{}:-%(=９²万٣\ufeff'),
    *(b'""', b"1e999", b"-0", b"NaN", b"null", b"1,234.5"),
    *(b"\n", b"\r", b"\t", b" ", b"\0", b"9" * 30, b"9" * 5_000, b"[" * 300, b"\\ud800", b"sep=", b"```", b"[1,[2]]"),
    *(b"0000-00-00", b"9999-12-31T23:59:60-23:59", b"31/02/2024", b'"rows":', b'"types":', b'"baskets":[[]],'),
]
XML_VALUES = [b"", b"0", b"-1", b"1e308", b"NaN", b"4294967295", b"9" * 20, b"XFD1048576", b"A1:XFD1048576", b"B9:A1"]
XML_VALUES += [b"A0", b"ZZZZZZZ1", b"s", b"e", b"d", b"b", b"str", b"inlineStr", b"hidden", b"2958466", b"&#0;"]
OPTIONS = [
    *[{}] * 8,
    *({"header": each} for each in ("true", "false")),
    *({"delimiter": each} for each in ("whitespace", "none", "，", "]", "^")),
    *({"types": f"x:{each}"} for each in ("number", "category", "boolean", "text", "datetime", "time", "items")),
    *({"encoding": each} for each in ("utf-16", "gbk", "unicode_escape", "utf-7")),
    {"layout": "baskets"},
    {"missing": "1,NA,2024-03-05"},
    {"decimal": ",", "day_first": "true"},
]


def in_text(data, chance):
    return damaged(data, chance, TEXT_WORDS)


def in_gzip(data, chance):
    """Its checksum catches nearly all damage, so half of the time the text is changed and packed again."""
    if chance.random() < 0.5:
        return damaged(data, chance)
    return gzip.compress(in_text(gzip.decompress(data), chance), mtime=0)


def in_zip(data, chance):
    return damaged(data, chance) if chance.random() < 0.7 else zipped({"t.csv": in_text(CSV, chance)})


def in_arff(data, chance):
    return damaged(data, chance, [*TEXT_WORDS, b"'", b"?", b"@data\n", b"@attribute z ", b"{9 1}", b"relational"])


def in_archive(data, chance):
    """The archive's checksums would stop damage at the door, so a part is changed and packed again."""
    with zipfile.ZipFile(BytesIO(data)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    name = chance.choice([name for name in parts if "xl/" in name and "theme" not in name] + [*parts][3:4] * 6)
    if chance.random() < 0.3:
        return zipped(parts | {name: damaged(parts[name], chance)})
    start, end = chance.choice([each.span() for each in re.finditer(rb'(?<==")[^"]*|(?<=>)[^<]+', parts[name])])
    return zipped(parts | {name: parts[name][:start] + chance.choice(XML_VALUES) + parts[name][end:]})


def in_records(data, chance):
    """Most of a small XLS file is padding."""
    at = chance.choice([at for at in range(len(data) - 8) if data[at] not in b"\0 \xff"])
    return data[:at] + damaged(data[at : at + 8], chance)[:8].ljust(8, b"\0") + data[at + 8 :]


SEEDS = {
    "csv": (CSV, in_text),
    "semicolons": (b"Title\r\n\r\n" + FRAME.write_csv(separator=";", decimal_comma=True).encode("gbk"), in_text),
    "utf-16": (FRAME.write_csv(separator="\t").encode("utf-16"), damaged),
    "json": (NESTED.head(4).write_json().encode(), in_text),
    "json columns": (b'{"n":{"0":1,"1":2},"x":{"0":"a","1":null}}', in_text),
    "jsonl": (NESTED.head(4).write_ndjson().encode(), in_text),
    "nested json": (b'{"data":[{"a":NaN,"u":{"b":1,"c":{"d":"8:15"}},"o":[{"e":1}]},{"a":-999,"u":null}]}', in_text),
    "arff": (ARFF.encode(), in_arff),
    "zip": (zipped({"README.md": "A table.", "t.csv": CSV}), in_zip),
    "parquet int96": ((SAMPLES / "int96.parquet").read_bytes(), damaged),
    "parquet zones and uuids": ((SAMPLES / "zones_and_uuids.parquet").read_bytes(), damaged),
    "gzip": (gzip.compress(CSV, mtime=0), in_gzip),
    "xlsx": (xlsx(["C3:C4"], data=SHEET, more=[[1]]), damaged),
    "xlsx parts": (xlsx(["C3:C4"], data=SHEET, more=[[1]]), in_archive),
    "xls": (xls(SHEET), in_records),
    "parquet": (saved(partial(NESTED.write_parquet, compression="uncompressed")), damaged),
    "parquet zstd": (saved(partial(NESTED.write_parquet, row_group_size=5)), damaged),
}


@pytest.mark.parametrize("name", SEEDS)
def test_a_damaged_file_is_read_or_refused(campaign, name):
    (seed, damage), chance = SEEDS[name], random_for(name)
    assert campaign.server.post("/v1/datasets", content=seed)["n_rows"] > 1
    for _ in campaign.attempts(25 * ROUNDS):
        options = chance.choice(OPTIONS)
        if dataset := campaign.begin(damage(seed, chance), "/v1/datasets", options, **options):
            path = f"/v1/datasets/{dataset['id']}"
            for accept in ("application/json", "text/csv"):
                assert campaign.send("GET", f"{path}/rows", headers={"accept": accept}).is_success, campaign.faults
            campaign.outcomes["used"] += 1
            campaign.send("DELETE", path)
    campaign.finish()
