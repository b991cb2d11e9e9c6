"""How a table becomes histories: ids, repeats, missing values, ratings, time and baskets."""

import numpy as np
import pytest

from app.errors import InvalidInput
from app.limits import Limits
from app.ml.families import load_model
from app.ml.job import Job, train
from tests.ml.recommenders.shops import history, items, orders, trained
from tests.support.training import codes, table_of


@pytest.mark.parametrize(
    "ids",
    [
        [1, 0, -5, 2**63 - 1],
        [1.5, 2.25, 3.5, 4.75],
        ["1", "2", "30", "4"],
        ["007", "07", "7", "0"],
        ["aB", "Ab", "ab", "AB"],
        ["北京", "кофе", "قهوة", "😀"],
    ],
)
def test_ids_come_back_as_given(ids):
    model = trained([(ids[user], ids[(user + step) % 4]) for user in range(4) for step in range(3)])
    assert repr(items(model, ids)) == repr([[ids[user - 1]] for user in range(4)])
    assert repr(items(model, baskets=[ids[1:]])) == repr([ids[:1]])
    assert repr(model.results()["user"].to_list()) == repr(ids)


def test_a_number_and_its_text_are_one_id():
    model = trained([(1, 10), (1, 20), (2, 10)])
    assert items(model, [2, "2", 2.0, "2.0", " 2"]) == [[20]] * 5
    assert items(model, ["new"], exclude=["10"]) == [[20]]


def test_ids_that_were_read_as_decimals_are_warned_of():
    assert "respelled_ids" in codes(trained([("ann", "1.10"), ("ann", "2.5")]).description.warnings)


def test_a_repeated_purchase_counts_once_at_its_first_position():
    model = trained([("ann", "tea"), ("ann", "jam"), *[("ann", "tea")] * 5, ("bo", "jam")])
    assert history(model, "ann") == [("tea", True), ("jam", True)]
    assert items(model, ["new", "bo"]) == [["jam", "tea"], ["tea"]]


def test_users_with_one_item_each_get_the_popular_items():
    model = trained([(0, "tea"), (1, "jam"), (2, "jam"), (3, "egg")])
    assert (model.description.algorithm, model.description.evaluation) == ("popular", None)
    assert codes(model.description.warnings) == ["no_skill"]
    assert items(model, [0]) == [["jam", "egg"]]


def test_rows_without_an_id_are_named_and_left_out():
    rows = [("ann", "tea", 1), (None, "jam", 1), ("bo", None, 1), ("ann", "egg", 1)]
    model = trained(rows, "amount")
    first, second = (each.detail for each in model.description.warnings if each.code == "rows_without_id")
    assert ("'user' has no value in row 1 " in first, "'item' has no value in row 2 " in second) == (True, True)
    assert items(model, ["bo", None]) == [["egg", "tea"]] * 2
    with pytest.raises(InvalidInput, match="No row has both"):
        trained(rows[1:3], "amount")


@pytest.mark.parametrize(
    ("ratings", "least"),
    [
        ([1, 3, 4, 4, 5], 4),
        ([5, 5, 5, 4, 1], 4),
        ([0.5, 3, 3.5, 4, 4, 4, 5], 4),
        ([0, 0, 0, 1], 1),
        ([-1, -1, 1], 1),
        ([1, 1, 2, 3, 900], 2),
        ([3, 3], 3),
    ],
)
def test_the_default_min_rating(ratings, least):
    model = trained([("ann", f"film{at}", each) for at, each in enumerate(ratings)], "stars", rating="stars")
    assert model.summary["min_rating"] == least


def test_a_disliked_item_is_neither_learned_from_nor_offered_and_the_last_rating_counts():
    rows = [("ann", "a", 5), ("ann", "b", 1), ("ann", "c", 5), ("ann", "c", 2), ("ann", "a", None), ("ann", "d", None)]
    model = trained([*rows, ("bo", "e", 4), ("cy", "b", 1)], "stars", rating="stars", min_rating=4)
    assert history(model, "ann") == [("a", True), ("b", False), ("c", False), ("d", False)]
    assert items(model, ["ann", "new"], limit=2) == [["e"], ["a", "e"]]


DAYS = [("ann", "b", "2024-03-02"), ("ann", "c", "2024-03-01"), ("bo", "b", "2024-01-09"), ("ann", "a", "2024-03-02")]


@pytest.mark.parametrize("fields", [{"time": "day"}, {}])
def test_time_orders_the_items_and_is_found_if_left_out(fields):
    model = trained(DAYS, "day", **fields)
    assert [item for item, _ in history(model, "ann")] == ["c", "b", "a"]
    assert (model.description.evaluation.order_by, model.summary["order"]) == ("day", "time")


def test_a_row_without_a_time_is_the_oldest():
    model = trained([*DAYS, ("ann", "d", None)], "day", time="day")
    assert history(model, "ann")[0] == ("d", True)
    assert "rows_without_time" in codes(model.description.warnings)


@pytest.mark.parametrize(("name", "is_time"), [("timestamp", True), ("price", False)])
def test_a_number_is_a_time_only_by_its_name(name, is_time):
    model = trained([(user, item, int(day[-1])) for user, item, day in DAYS], name)
    assert model.summary["order"] == ("time" if is_time else "rows")


def test_an_items_own_date_is_no_time():
    released = {"a": "2001-01-01", "b": "2002-01-01", "c": "2003-01-01"}
    model = trained([(user, item, released[item]) for user, item, _ in DAYS], "released")
    assert [item for item, _ in history(model, "ann")] == ["b", "c", "a"]


@pytest.mark.parametrize("reverse", [False, True])
def test_rows_sorted_by_item_are_not_taken_to_be_in_order_of_time(reverse):
    plain, by_item = trained(orders()), trained(sorted(orders(), reverse=reverse))
    assert (plain.summary["order"], by_item.summary["order"]) == ("rows", "random")
    for scores in ("test", "baseline"):
        expected, found = (getattr(each.description.evaluation, scores).ndcg for each in (plain, by_item))
        assert found == pytest.approx(expected, abs=0.06)


def test_items_in_order_of_both_id_and_time_stay_in_order():
    model = trained([(user, item, item) for user, item in sorted(orders())], "week", time="week")
    assert history(model, 3) == sorted(history(model, 3))


def of_table(columns, **fields):
    return load_model(train(Job("recommender", fields, table_of(columns), None, [], Limits()), lambda progress: None))


def test_three_layouts_of_baskets_give_the_same_offers():
    pairs, fields = orders(), {"algorithm": "ease", "params": {"regularization": 10, "equal_users": 0, "novelty": 0}}
    fields["params"] |= {"popularity": 0.001, "recency": 0}
    baskets = [[f"i{item}" for user, item in pairs if user == each] for each in range(150)]
    flags = {f"i{item}": [int(f"i{item}" in basket) for basket in baskets] for item in range(60)}
    long = {"order": np.repeat(np.arange(150), 8), "item": [item for basket in baskets for item in basket]}
    models = [of_table({"items": baskets}, **fields), of_table(flags, **fields)]
    models.append(of_table(long, basket="order", item="item", **fields))
    first, *others = (items(model, baskets=baskets[:5]) for model in models)
    assert others == [first, first]
    with pytest.raises(InvalidInput, match="knows no users"):
        items(models[0], [0])


def test_a_row_may_hold_a_users_list_of_items():
    model = of_table({"who": ["ann", "bo", "ann"], "cart": [[1, 2], [2], [3]]}, user="who", item="cart")
    assert items(model, ["ann", "bo"]) == [[], [1, 3]]


@pytest.mark.parametrize(
    ("fields", "pointer", "cause"),
    [
        ({}, "/user", "name `user` and `item`"),
        ({"user": "who", "item": "who"}, "/item", "named twice"),
        ({"user": "who", "item": "thing"}, "/item", "thing"),
        ({"user": "who", "item": "what", "rating": "note"}, "/rating", "cannot take"),
        ({"user": "who", "item": "what", "time": "note"}, "/time", "cannot take"),
        ({"user": "who", "item": "what", "rating": "stars", "min_rating": 6}, "/min_rating", "highest is 5"),
    ],
)
def test_columns_that_cannot_work_are_refused(fields, pointer, cause):
    columns = {"who": list("aabb"), "what": list("xyxz"), "note": list("ppqq"), "stars": [5, 4, 2, 3]}
    with pytest.raises(InvalidInput, match=cause) as refusal:
        of_table(columns, **fields)
    assert refusal.value.pointer == pointer
