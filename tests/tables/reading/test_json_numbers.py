"""Rows of numbers are read as orjson reads them, or are left to it."""

import numpy as np
import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.limits import Limits
from app.tables.reading.json_numbers import read_number_rows

LIMITS = Limits()
SPACES = st.sampled_from(["", "", " ", "\n\t ", "\r\n"])
NUMBERS = st.from_regex(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]{1,20})?([eE][-+]?[0-9]{1,2})?", fullmatch=True)


def bits(values):
    return np.array(values, float).view(np.uint64).tolist()


@given(st.lists(st.tuples(NUMBERS, NUMBERS), min_size=1, max_size=3), SPACES)
def test_every_spelling_of_a_number_is_read_as_by_orjson(rows, space):
    listed = ",".join(f"_[_{first}_,_{second}_]_" for first, second in rows)
    text = f'_{{_"rows"_:_[{listed}]_}}_'.replace("_", space).encode()
    assert bits(read_number_rows(text, 2, LIMITS)) == bits(orjson.loads(text)["rows"])


@pytest.mark.parametrize("cell", ["null", "true", '"1"', "[1]", "[]", "{}", "NaN", "01", "1.", "", "1e999", "1" * 25])
def test_other_cells_are_left(cell):
    assert read_number_rows(b'{"rows": [[1, 2], [3, %s]]}' % cell.encode(), 2, LIMITS) is None


@pytest.mark.parametrize(
    "rest",
    [
        *["[]]}", "[1,2,3],[4]]}", "[1,2],3,4]}", '[1,2],"ab"]}', '[1,2],{"a":1,"b":2}]}', "[1,2]]", "[1,2]]}}"],
        *["[1,2,[3,4]]]}", "[1,2,[3]],4]}", "[1,2],[[3,4]]]}", "[1,2],[3,4],5]}", '[1,2]],"more":[3,4]}'],
        *['[1,2]],"explain":true}', '[1,2]],"rows":null}', "[" * 2_000 + "]" * 2_001 + "}"],
    ],
    ids=lambda rest: rest[:30],
)
def test_other_shapes_are_left(rest):
    assert read_number_rows(b'{"rows":[' + rest.encode(), 2, LIMITS) is None


@settings(max_examples=300)
@given(st.data())
def test_a_damaged_text_is_read_only_if_orjson_reads_the_same(data):
    whole = '{"rows": [[1.5,-20], [0,3e-2]]}'
    start = data.draw(st.integers(0, len(whole)))
    stop, patch = start + data.draw(st.integers(0, 2)), data.draw(st.text('[]{},-+.019eEn" \f', max_size=2))
    text = (whole[:start] + patch + whole[stop:]).encode()
    values = read_number_rows(text, 2, LIMITS)
    assert values is None or bits(values) == bits(orjson.loads(text)["rows"])


@settings(max_examples=300)
@given(
    st.lists(st.recursive(st.integers(0, 9), lambda inner: st.lists(inner, max_size=2), max_leaves=3)), st.booleans()
)
def test_nested_arrays_are_read_only_if_they_are_a_table(later, is_narrow):
    width = 1 if is_narrow else 2
    rows = [[7] * width, *later]
    is_table = all(isinstance(row, list) and list(map(type, row)) == [int] * width for row in rows)
    values = read_number_rows(orjson.dumps({"rows": rows}), width, LIMITS)
    assert values.tolist() == rows if is_table else values is None


def test_the_limits_hold():
    text = b'{"rows":[[1,2],[3,4]]}'
    assert read_number_rows(text, 2, Limits(max_json_depth=3, max_json_values=7)).tolist() == [[1, 2], [3, 4]]
    assert read_number_rows(text, 2, Limits(max_json_depth=2)) is None
    assert read_number_rows(text, 2, Limits(max_json_values=6)) is None
