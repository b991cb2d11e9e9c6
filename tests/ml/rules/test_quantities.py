"""Columns of counts in a table of baskets."""

import numpy as np
import pytest

from tests.ml.rules.mining import all_itemsets, itemsets_of, table_of, trained

N = 60
RANDOM = np.random.default_rng(0)
MILK = RANDOM.integers(0, 2, N).tolist()
TEA, JAM = RANDOM.poisson([[1.0], [2.0]], (2, N)).tolist()


def table(types=None, **columns):
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    return table_of(columns=list(columns), rows=rows, types=types or {})


def expected(**columns):
    rows = zip(*columns.values(), strict=True)
    return all_itemsets([[name for name, n in zip(columns, row, strict=True) if (n or 0) > 0] for row in rows], 0)


def blanked(counts):
    return [count or None for count in counts]


@pytest.mark.parametrize(
    "columns",
    [
        {"milk": MILK, "tea": TEA},
        {"milk": list(map(bool, MILK)), "tea": TEA},
        {"milk": MILK, "tea": list(map(float, TEA))},
        {"milk": MILK, "tea": [None, None, *TEA[2:]]},
        {"milk": MILK, "tea": [240, -1, *TEA[2:]]},
        {"milk": MILK, "tea": [6 * count for count in TEA]},
        {"jam": JAM, "tea": TEA},
        {"milk": blanked(MILK), "tea": blanked(TEA)},
        {"jam": blanked(TEA[::-1]), "tea": blanked(TEA), "salt": [2] + [None] * (N - 1)},
    ],
    ids=["flags", "booleans", "floats", "missing", "bulk and return", "packs", "only counts", "ticks", "pivot"],
)
def test_a_count_is_its_item_above_zero(columns):
    model = trained(table(**columns))
    assert itemsets_of(model) == expected(**columns)
    assert model.summary["quantities"] == [name for name in columns if name != "milk"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Pclass", [1, 2, 3] * 20),
        ("Pclass", [1, 2, 3, 1, None] * 12),
        ("taste", [1, 2, 3, 4, 5] * 12),
        ("age", [at % 50 for at in range(N)]),
        ("satisfaction", [at % 11 for at in range(N)]),
        ("discount", [0, 0, 0.5, 1.5] * 15),
        ("paid", [0, 0, 250, 480] * 15),
        ("trend", [-1, 0, 1] * 20),
        ("store_id", [0, 1, 2] * 20),
        ("order_dow", [0, 1, 2, 3, 4, 5] * 10),
        ("评分", [0, 1, 2, 3, 4, 5] * 10),
    ],
)
def test_other_numbers_are_no_items(name, values):
    model = trained(table(milk=MILK, tea=TEA, **{name: values}))
    assert [each.name for each in model.description.ignored] == [name]
    assert itemsets_of(model) == expected(milk=MILK, tea=TEA)


def test_ratings_with_blanks_are_no_pivot_table():
    model = trained(table(seen=blanked(MILK), alien=[None, 5, 4, 3, 1, 4] * 10))
    assert [each.name for each in model.description.ignored] == ["alien"]


def test_counts_in_a_table_of_people_are_no_items():
    people = table(sex=["f", "m"] * 30, city=["a", "b", "c"] * 20, children=TEA, cars=JAM)
    assert [each.name for each in trained(people).description.ignored] == ["children", "cars"]


def test_a_named_count_is_its_item_unless_it_is_a_category():
    named = trained(table(milk=MILK, tea=TEA, jam=JAM), features=["milk", "tea"])
    assert itemsets_of(named) == expected(milk=MILK, tea=TEA)
    assert itemsets_of(trained(table({"tea": "category"}, milk=MILK, tea=TEA)))["tea=2",] == TEA.count(2)


def test_new_rows_may_hold_any_quantity(api):
    rows = [[2, 1, 0], [1, 1, 0], [3, 1, 1], [0, 0, 1], [1, 1, 0], [0, 0, 1]]
    model = api.post("/v1/rulesets", {"dataset": {"columns": ["tea", "milk", "jam"], "rows": rows}})["id"]
    new = [{"tea": tea, "milk": milk, "jam": 0} for tea, milk in ((7, 0), (0, 2), (None, 0.5), (0, -1))]
    as_file = "tea,milk,jam\n7,0,0\n0,2,0\n,0.5,0\n0,-1,0\n"
    path = f"/v1/rulesets/{model}/recommend"
    for reply in (api.post(path, {"rows": new}), api.post(path, content=as_file, headers={"content-type": "text/csv"})):
        assert [[each["item"] for each in offers] for offers in reply["recommendations"]] == [
            ["milk"],
            ["tea"],
            ["tea"],
            [],
        ]
