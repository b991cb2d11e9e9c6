"""Warnings and refusals about tables are translated whole, with their inner phrases."""

import re

import pytest
from pydantic import TypeAdapter

from app.limits import Limits
from app.messages import translate
from app.tables.steps.derive import Step, derive
from app.tables.steps.merge import merge
from tests.support.language import plain_arguments, pseudo_language, untranslated_words
from tests.tables.helpers import read, refusal, table_of, warned


@pytest.fixture(autouse=True)
def _in_a_pseudo_language(tmp_path):
    with pseudo_language(tmp_path):
        yield


def assert_translated(message):
    text = translate(message)
    assert untranslated_words(text) == []
    assert re.sub("[⟦⟧]", "", text) == message
    for argument in plain_arguments(message):
        assert not re.search("[A-Za-z] | [A-Za-z]", re.sub("'[^']*'", "", argument)), "An English phrase is passed on."


def column(*cells):
    return "id|v\n" + "".join(f"{row}|{cell}\n" for row, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("file", "code"),
    [
        ("Report\n\na,b,c\n1,2,3\n4,5,6\n", "skipped_rows"),
        ("a,b\n1,2\n\n\n3,4\n", "blank_rows"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "short_rows"),
        ("a,a\n1,2\n", "duplicate_names"),
        ("a,b\n1,2\n3,4\na,b\n5,6\n", "repeated_header"),
        ("a,b\nx,1\ny,2\nTotal,3\n", "totals_row"),
        ("a,b\n1,2\n-,-\n3,4\n", "rows_of_gaps"),
        ('a,b\n1,"x\n2,y\n', "stray_quotes"),
        ("ann,rome\nbob,oslo\n", "header_guessed"),
        ("a,b\n1,café\n".encode("cp1252"), "encoding_guessed"),
        (column("$1", "€2", "3"), "mixed_values"),
        (column(*range(9), *"vwxyz"), "mixed_values"),
        (column(*range(20), "x"), "unreadable_values"),
        (column("12%", "5%"), "numbers_with_units"),
        (column("1,234", "5"), "ambiguous_numbers"),
        (column("01/02/2024", "03/04/2024"), "ambiguous_dates"),
        (column("13/02/2024", "02/13/2024"), "ambiguous_dates"),
        (column("red", "Red", "red", "blue", "Blue"), "similar_categories"),
    ],
)
def test_the_warnings_of_an_awkward_file(file, code):
    warnings = warned(read(file))
    assert code in warnings
    for detail in warnings.values():
        assert_translated(detail)


@pytest.mark.parametrize(
    ("file", "options"),
    [
        ("", {}),
        ("a,b\n", {}),
        ("a,b\n1,2\n3,4\n5,6,7\n", {}),
        ("a,b\n1,2\n", {"columns": "x"}),
        ("a,b\n1,2\n", {"types": "c:number"}),
        ("a,b\n1,x\n", {"types": "b:number"}),
        ("a,b\n1,2\n", {"delimiter": "??"}),
        ("a,b\n1,2\n", {"encoding": "runes"}),
        ("a,b\n1,2\n3,4\n5,6\n", {"limits": Limits(max_rows=2)}),
        (b"\x1f\x8bnot gzip", {}),
        ("[[1, 2], [3]]", {}),
        ('[{"a": [{"b": 1}]}]', {}),
        ('{"rows": [[1]], "baskets": [["x"]]}', {}),
    ],
)
def test_the_refusal_of_a_bad_file(file, options):
    assert_translated(refusal(read, file, **options))


@pytest.mark.parametrize(
    "step",
    [
        {"op": "select", "columns": ["nope"]},
        {"op": "filter", "column": "a", "value": "x"},
        {"op": "cast", "column": "b", "type": "datetime"},
    ],
)
def test_the_refusal_of_a_step(step):
    steps = [TypeAdapter(Step).validate_python(step)]
    assert_translated(refusal(derive, table_of(a=[1, 2], b=["x", "y"]), steps, Limits(), None))


def test_the_warnings_of_a_merge():
    left, right = table_of(k=[1, 2], v=[1, 2]), table_of(k=["1", "1", "x", "y", "z"], v=[3, 4, 5, 6, 7])
    warnings = warned(merge([left, right], "left", ["k"], Limits()))
    assert set(warnings) == {"mixed_types", "unmatched_rows", "repeated_keys", "duplicate_names"}
    for detail in warnings.values():
        assert_translated(detail)
