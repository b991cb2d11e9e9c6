import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.errors import InvalidInput
from app.limits import Limits
from app.tables.builtin import builtin_table
from app.tables.reading.file import read_file
from app.tables.reading.options import ReadOptions
from tests.ml.rules.mining import all_itemsets, itemsets_of, table_of, trained

ITEMS = ["啤酒", "^a$", "*", "007"]


@settings(max_examples=15)
@given(st.lists(st.lists(st.sampled_from(ITEMS), min_size=1, max_size=5), min_size=1, max_size=12), st.randoms())
def test_every_layout_gives_the_same_itemsets(baskets, random):
    expected = all_itemsets(baskets, 0)
    lines = [[number, item] for number, basket in enumerate(baskets) for item in basket]
    random.shuffle(lines)
    long = table_of(columns=["order", "product"], rows=lines, types={"product": "category"})
    assert itemsets_of(trained(long, basket="order", item="product")) == expected
    for yes, no in ((True, False), (1, 0), (1, None)):
        rows = [[yes if item in basket else no for item in ITEMS] for basket in baskets]
        assert itemsets_of(trained(table_of(columns=ITEMS, rows=rows))) == expected


def people():
    rows = [[f"p{at}", "fm"[at % 2], at % 2, 1 + at % 3, "EU", None if at else "gold"] for at in range(12)]
    return table_of(columns=["name", "sex", "saved", "class", "zone", "card"], rows=rows)


def test_an_ordinary_table_gives_flags_and_categories():
    model = trained(people(), params={"min_support": 0.05, "max_length": 1})
    assert itemsets_of(model) == {("sex=f",): 6, ("sex=m",): 6, ("saved",): 6, ("card=gold",): 1}
    reasons = {each.name: each.reason.split()[0] for each in model.description.ignored}
    assert reasons == {"name": "identifier:", "class": "numbers", "zone": "constant:"}
    assert model.description.warnings[0].code == "no_rules"


def test_a_named_column_is_always_used():
    model = trained(people(), features=["class", "zone"], params={"max_length": 1})
    assert itemsets_of(model) == {("class=1",): 4, ("class=2",): 4, ("class=3",): 4, ("zone=EU",): 12}
    assert ("saved",) not in itemsets_of(trained(people(), exclude=["saved"]))


def test_two_columns_of_lists_keep_their_items_apart():
    table = table_of(rows=[{"seen": ["a", "b"], "bought": ["a"]}, {"seen": ["a"], "bought": None}])
    assert itemsets_of(trained(table, params={"max_length": 1})) == {("seen=a",): 2, ("seen=b",): 1, ("bought=a",): 1}


def test_gaps_in_a_long_table():
    table = table_of(columns=["order", "sku"], rows=[["x", 7], ["x", 8], [None, 7], ["y", None]])
    model = trained(table, basket="order", item="sku")
    assert itemsets_of(model) == {("7",): 1, ("8",): 1, ("7", "8"): 1}
    assert model.summary["n_baskets"] == 2
    assert [notice.code for notice in model.description.warnings] == ["rows_without_basket", "few_recommendations"]


def test_an_item_is_the_same_in_whichever_column_of_a_padded_file():
    file = b"milk,bread,eggs,jam\nbread,milk,,\neggs,jam,milk,\njam,eggs,bread,\nmilk,,,\n" * 3
    table = read_file(file, ReadOptions(header=False), Limits()).table
    assert trained(table).description.warnings[0].code == "looks_like_baskets"
    assert itemsets_of(trained(table)) == all_itemsets(
        [line.strip(",").split(",") for line in file.decode().split()], 0
    )
    assert itemsets_of(trained(table, features=list(table.types)))[(f"{next(iter(table.types))}=milk",)] == 6


def test_columns_beside_a_spread_list_stay_categories():
    rows = [["x", "a", "b", "c", "cash"], ["x", "b", "c", None, "card"], ["y", "c", None, None, "cash"]] * 2
    model = trained(table_of(columns=["shop", "i1", "i2", "i3", "paid"], rows=rows))
    assert list(model.layout.roles.values()) == ["value", "item", "item", "item", "value"]


@pytest.mark.parametrize(
    "rows",
    [
        [["good", "good", "bad"], ["bad", "good", None], ["good", None, None], ["bad", "bad", "good"]],
        [["Lima", "Oslo", None], ["Oslo", "Rome", None], ["Rome", "Lima", "Oslo"]],
        [["a", "b", "x"], ["b", "a", None], ["a", None, None]],
    ],
    ids=["answers", "flights", "other values"],
)
def test_columns_that_only_share_values_are_no_list(rows):
    model = trained(table_of(columns=["p", "q", "r"], rows=rows * 3))
    assert set(model.layout.roles.values()) == {"value"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "No column gives items"),
        ({"features": ["specis"]}, "Did you mean 'species'"),
        ({"basket": "species", "item": "species"}, "another"),
        ({"basket": "order", "item": "species"}, "no column 'order'"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(InvalidInput, match=cause):
        trained(builtin_table("iris"), **options)
