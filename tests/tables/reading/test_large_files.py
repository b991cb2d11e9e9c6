"""A large file's numbers are parsed from its bytes. That must give what typing their text gives."""

import random

import pytest

from app.errors import InvalidInput
from app.tables.reading.text import regular
from tests.tables.helpers import cells, read

USUAL = [
    lambda rng: rng.randint(-50, 5_000),
    lambda rng: round(rng.gauss(0, 100), rng.randint(1, 12)),
    lambda rng: f"{rng.uniform(1, 9):.3f}",
    lambda rng: f"{rng.randint(1, 9)}.0",
    lambda rng: f"2023.{rng.randint(1, 12)}",
    lambda rng: rng.choice(["", "NA", "?", 1.5, 7, -9999]),
    lambda rng: rng.choice(["北京", "'=a", '"b,""c"""', '"d\ne"', '"1,5"']),
]
ODD = ["007", "-08.5", "1.250", "5.", ".5", "+3", "1e5", "-", "-0", " 4", '"4"', "#REF!", "x", "9" * 16, "\0", ""]
ODD_LINES = ["", ",", "NA", "3", "Total,4", "1,2,3,4,5,6,7", "a,b,c,d,e"]


def outcome(file, **options):
    try:
        reading = read(file, **options)
    except InvalidInput as refusal:
        return refusal.detail
    return cells(reading), reading.table.frame.schema, reading.table.spellings, reading.read_as, reading.warnings


@pytest.mark.parametrize("seed", range(40))
def test_parsing_bytes_changes_nothing(seed, monkeypatch):
    rng = random.Random(seed)
    makers = rng.choices(USUAL, k=rng.randint(2, 5))
    rows = [[str(make(rng)) for make in makers] for _ in range(30)]
    for _ in range(rng.randint(0, 2)):
        rng.choice(rows[20:])[rng.randrange(len(makers))] = rng.choice(ODD)
    if rng.random() < 0.5:
        rows.insert(rng.randint(20, 30), rng.choice(ODD_LINES).split(","))
    delimiter, line_end = rng.choice(",,;\t"), rng.choice(["\n", "\r\n"])
    file = line_end.join(delimiter.join(row) for row in ["abcde"[: len(makers)], *rows]) + rng.choice(["", line_end])
    options = rng.choice([{}, {}, {"missing": "7"}, {"last_line": 28}])
    from_text = outcome(file, **options)
    monkeypatch.setattr(regular, "_LARGE_BYTES", 0)
    assert outcome(file, **options) == from_text


def test_a_large_file_has_pythons_own_floats():
    rng = random.Random(0)
    texts = [f"{rng.uniform(-1e4, 1e4):.{rng.randint(1, 10)}f}" for _ in range(20_000)]
    table = read("n,x\n" + "".join(f"{row},{text}\n" for row, text in enumerate(texts))).table
    assert table.column("x").to_list() == [float(text) for text in texts]
    assert table.column("n").to_list() == list(range(20_000))
