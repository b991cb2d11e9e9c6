"""Rows of numbers are read as orjson reads them, or are left to it."""

import json

import numpy as np
import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.limits import Limits
from app.tables.reading.json_numbers import read_number_rows

LIMITS = Limits()
SPACES = st.sampled_from(["", "", " ", "\n\t ", "\r\n"])
NUMBERS = st.from_regex(r"-?(0|[1-9][0-9]{0,8})(\.[0-9]{1,6})?([eE][-+]?[0-9])?", fullmatch=True) | st.just("null")


def bits(values):
    return np.array(values, float).view(np.uint64).tolist()


def parsed(text):
    document = orjson.loads(text)
    return document["rows"] if isinstance(document, dict) else document


@given(st.lists(st.tuples(NUMBERS, NUMBERS), min_size=1, max_size=3), SPACES, st.sampled_from(["%s", '{_"rows"_:_%s}']))
def test_every_spelling_of_a_number_is_read_as_by_orjson(rows, space, request):
    listed = ",".join(f"_[_{first}_,_{second}_]_" for first, second in rows)
    text = ("_" + request % f"[{listed}]_" + "_").replace("_", space).encode()
    values = read_number_rows(text, 2, LIMITS)
    if values is None:
        assert max(abs(cell or 0) for row in parsed(text) for cell in row) > 2**53
    else:
        assert bits(values) == bits(parsed(text))


def test_long_numbers_are_rounded_as_by_python():
    random = np.random.default_rng(0)
    floats = random.normal(size=20_000) * 10.0 ** random.choice([*range(-180, 12), *range(25, 200)], 20_000)
    texts = [spelling % each for each in floats.tolist() for spelling in ("%r", "%.17e", "%.15g")]
    values = read_number_rows(f"[[{','.join(texts)}]]".encode(), len(texts), LIMITS)
    assert bits(values) == bits([list(map(float, texts))])


@pytest.mark.parametrize("number", ["0", "-0", "-0.0", "-0e0", "0.000123456789012345678", "9007199254740994", "1e22"])
def test_numbers_at_the_edges(number):
    assert bits(read_number_rows(f"[[{number}]]".encode(), 1, LIMITS)) == bits([[json.loads(number)]])


@pytest.mark.parametrize(
    "cell",
    [
        *["9007199254740993", "1e23", "1" * 19, "0." + "1" * 30, "1e201", "1e-320", "1e" + "9" * 30],
        *[
            "01",
            "-",
            "+1",
            "1.",
            ".5",
            "1.e2",
            "1e",
            "1e+",
            "--1",
            "1 2",
            "",
            "nul",
            "-null",
            "NaN",
            "true",
            '"1"',
            "[1]",
        ],
    ],
)
def test_ties_extremes_and_other_cells_are_left(cell):
    assert read_number_rows(f"[[1],[{cell}]]".encode(), 1, LIMITS) is None


@pytest.mark.parametrize(
    "text",
    [
        *[
            "[]",
            "[[]]",
            "[[1,2],[3]]",
            "[[1,2,3],[4]]",
            "[[1,2]",
            "[[1,2],]",
            "[[1,2]]]",
            "[[1,2]]}",
            "[[1,2][3,4]]",
            "[[",
        ],
        *['{"rows":[[1,2]]', '{"rows":[[1,2]],"explain":true}', '{"rows":[[1,2]],"keep":["a"]}', '{"row":[[1,2]]}'],
    ],
)
def test_other_shapes_are_left(text):
    assert read_number_rows(text.encode(), 2, LIMITS) is None


@settings(max_examples=300)
@given(st.data())
def test_a_damaged_text_is_read_only_if_orjson_reads_the_same(data):
    whole = '{"rows": [[1.5,-20], [null,3e-2]]}'
    start = data.draw(st.integers(0, len(whole)))
    stop, patch = start + data.draw(st.integers(0, 2)), data.draw(st.text('[]{},-+.019eEn" \f', max_size=2))
    text = (whole[:start] + patch + whole[stop:]).encode()
    values = read_number_rows(text, 2, LIMITS)
    assert values is None or bits(values) == bits(parsed(text))


@pytest.mark.parametrize(("name", "least"), [("max_json_depth", 3), ("max_json_values", 7)])
def test_json_over_a_limit_is_left(name, least):
    text = b'{"rows":[[1,2],[3,4]]}'
    assert read_number_rows(text, 2, Limits(**{name: least})).tolist() == [[1, 2], [3, 4]]
    assert read_number_rows(text, 2, Limits(**{name: least - 1})) is None
