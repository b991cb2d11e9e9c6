"""Which columns are used, how they are encoded, and how rows to predict are read."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from app.errors import InvalidInput
from app.ml.features.choice import choose_features
from app.ml.features.text import terms_of
from tests.support.training import NO_VALIDATION, ask, codes, table_of, trained

RANDOM = np.random.default_rng(0)
UNIQUE = RANDOM.permutation(40) * 37 + 1000


@pytest.mark.parametrize(
    ("name", "values", "is_ignored"),
    [
        *[
            (name, UNIQUE, True)
            for name in ("id", "PassengerId", "CUSTOMER_ID", "customerid", "编号", "订单号", "Order No.")
        ],
        *[(name, UNIQUE, False) for name in ("income", "paid", "acid", "width", "c1", "收入", "price_index")],
        ("c1", np.arange(1, 41), True),
        ("c1", RANDOM.permutation(60)[:40], True),
        ("c1", np.arange(1981, 2021), False),
        ("day", np.arange(1, 41), False),
        ("store_id", UNIQUE % 5, False),
        ("code", [f"A-{number}" for number in UNIQUE], True),
        ("same", [3] * 39 + [None], True),
        ("empty", [None] * 40, True),
        ("ticked", ["x", None] * 20, False),
        ("ticked", [1, None] * 20, False),
        ("row number", np.arange(40)[::-1], True),
    ],
)
def test_identifiers_and_constants_are_left_out_unless_named(name, values, is_ignored):
    table = table_of({name: values, "c2": RANDOM.normal(size=40)})
    assert [each.name for each in choose_features(table, None, [], {})[1]] == [name] * is_ignored
    assert [each.name for each in choose_features(table, [name], [], {})[0]] == [name]


def test_no_usable_column_is_refused_with_the_reasons():
    with pytest.raises(InvalidInput, match=r"'id' is left out \(identifier"):
        trained("regressor", table_of({"id": UNIQUE, "y": UNIQUE}), "linear")


def test_terms():
    assert terms_of("Don't call ０１２３４５６: £5!") == ["don", "t", "call", "#######", "£", "5"]
    assert terms_of("很好吃ok") == ["很", "好", "吃", "很好", "好吃", "ok"]
    assert terms_of("हिन्दी भाषा") == ["हिन्दी", "भाषा"]


@given(st.text(st.characters(codec="ascii")) | st.text("aZ0123456789_$ "))
def test_ascii_text_has_the_terms_that_it_has_beside_other_letters(text):
    assert [*terms_of(text), "é"] == terms_of(f"{text} é")


def test_chinese_text_is_learned():
    texts = ["送餐很快味道很好", "味道很好下次再来", "太难吃了送餐太慢", "太慢了而且难吃"]
    table = table_of({"评论": texts, "y": ["好评", "好评", "差评", "差评"]}, 评论="text")
    model = trained("classifier", table, "naive_bayes", validation=NO_VALIDATION)
    assert ask(model, [["真难吃"], ["很好"]])["predictions"] == ["差评", "好评"]


def test_dates_give_a_trend_and_their_parts():
    days = np.arange("2023-01-01", "2024-09-01", 3, dtype="datetime64[D]")
    y = [day.item().isoweekday() * 10 + day.item().month + 0.5 * (day - days[0]).astype(int) for day in days]
    model = trained("regressor", table_of({"sold": days.astype(str), "y": y}), "linear")
    weights = model.summary["coefficients"]
    steps = [weights[f"sold.{part}=3"] - weights[f"sold.{part}=2"] for part in ("month", "weekday")]
    assert [weights["sold"], weights["sold.day"], *steps] == approx([0.5, 0, 1, 10], abs=1e-6)
    assert ask(model, [["2025-01-01"], ["2025年1月1日"]])["predictions"] == approx([30 + 1 + 365.5] * 2)


@pytest.mark.parametrize(
    ("end", "algorithm"), [("2023-02-01", "linear"), ("2024-01-01", "linear"), ("2024-01-01", "ridge")]
)
def test_a_trend_goes_on_past_the_end_of_the_month_and_the_year(end, algorithm):
    days = np.arange("2023-01-01", end, dtype="datetime64[D]")
    y = 100 + np.arange(len(days)) + np.random.default_rng(0).normal(0, len(days) / 20, len(days))
    model = trained("regressor", table_of({"on": days.astype(str), "y": y}), algorithm)
    assert ask(model, [[end]])["predictions"] == approx([100 + len(days)], rel=0.03)


def test_a_column_of_ones_and_blanks_is_a_flag():
    model = trained("classifier", table_of({"ticked": [1, None] * 10, "y": ["a", "b"] * 10}), "decision_tree")
    assert ask(model, [[1], [None], [0]])["predictions"] == ["a", "b", "b"]


def test_the_index_of_a_sample_is_left_out():
    table = table_of({"c1": UNIQUE, "x": RANDOM.normal(size=40)})
    assert [each.name for each in choose_features(table, None, [], {})[1]] == ["c1"]


def test_a_date_far_from_those_of_training_draws_a_warning():
    model = trained("regressor", table_of({"on": ["2024-01-01", "2024-01-05", "2024-01-31"], "y": [1, 2, 3]}), "ridge")
    assert ask(model, [["2024-02-05"]])["warnings"] == []
    (warning,) = ask(model, [["2042-02-05"]])["warnings"]
    assert "2042-02-05 in row 0, far outside 2024-01-01 to 2024-01-31" in warning.detail


@pytest.mark.parametrize(
    ("y", "code"), [(list(range(30)) * 2, "many_classes"), (["a", "b"] * 29 + ["a", "c"], "rare_classes")]
)
def test_a_doubtful_target_draws_a_warning(y, code):
    model = trained("classifier", table_of({"x": RANDOM.normal(size=60), "y": y}), "decision_tree")
    assert codes(model.description.warnings) == [code, "no_skill"]


def test_a_date_to_predict_is_read_in_the_order_of_its_training_column():
    table = table_of({"on": ["25/01/2024", "26/02/2024", "27/03/2024"], "y": [1, 2, 3]})
    model = trained("regressor", table, "linear", validation=NO_VALIDATION)
    first, second = ask(model, [["01/02/2024"]])["predictions"], ask(model, [["2024-02-01"]])["predictions"]
    assert first == second


def test_rare_levels_are_pooled_and_common_ones_kept():
    shops = [f"s{number}" for number in range(50)] * 4 + [f"once{number}" for number in range(20)]
    y = list(range(50)) * 4 + [-5] * 20
    model = trained("regressor", table_of({"shop": shops, "y": y}), "linear", validation=NO_VALIDATION)
    assert len(model.summary["coefficients"]) == 51
    assert ask(model, [["s42"], ["once3"], ["never"]])["predictions"] == approx([42, -5, -5])


@pytest.fixture(scope="module")
def model():
    columns = {
        "size": [1.5, 2, 3, 4, 5, 6],
        "land": ["NA", "DE", "NA", "DE", "FR", None],
        "zip": ["007", "010", "007", "010", "007", "010"],
        "new": [True, False, False, True, True, False],
        "^y$": [1, 5, 2, 8, 3, 9],
    }
    return trained("regressor", table_of(columns), "ridge", target="^y$", validation=NO_VALIDATION)


ROW = {"size": 2, "land": "DE", "zip": "007", "new": True}


@pytest.mark.parametrize(
    ("spelled", "plain"),
    [
        ({"size": " 2.0 "}, {}),
        ({"size": "NA"}, {"size": None}),
        ({"size": None}, {"size": 3.5}),
        ({"land": " de"}, {}),
        ({"land": "?"}, {"land": None}),
        ({"zip": 7}, {}),
        ({"zip": "7.0"}, {}),
        ({"new": "TRUE"}, {}),
        ({"new": 1}, {}),
        ({"unknown": {"nested": 1}}, {}),
    ],
)
def test_spellings_of_one_value_give_one_answer(model, spelled, plain):
    reply = ask(model, [ROW | spelled, list((ROW | plain).values())])
    assert reply["predictions"][0] == approx(reply["predictions"][1])
    assert codes(reply["warnings"]) == ["unexpected_gaps"] * (spelled.get("size", 0) in ("NA", None))


def test_namibia_is_not_a_gap(model):
    namibia, gap = ask(model, [ROW | {"land": "NA"}, ROW | {"land": None}])["predictions"]
    assert namibia != approx(gap)


@pytest.mark.parametrize(
    ("row", "named"),
    [
        (ROW | {"size": "big"}, "'size'.*'big'.*row 1"),
        (ROW | {"size": True}, "'size'"),
        (ROW | {"size": "inf"}, "'size'"),
        (ROW | {"size": [1]}, "'size'"),
        (ROW | {"land": {"a": 1}}, "'land'"),
        (ROW | {"new": "perhaps"}, "'new'"),
        ({"Sise": 1, "land": "DE", "zip": "007", "new": True}, "Row 1 has no 'size'.*'Sise'"),
        ([1, "DE"], "Row 1 has 2 values"),
        (5, "Row 1 is 5"),
    ],
)
def test_a_value_that_does_not_fit_is_refused(model, row, named):
    with pytest.raises(InvalidInput, match=named):
        ask(model, [ROW, row])


def test_unusual_values_are_answered_with_a_warning(model):
    assert codes(ask(model, [ROW | {"land": "XX", "size": 600}])["warnings"]) == ["unseen_category", "out_of_range"]


@pytest.mark.parametrize("labels", [[2, 10], [False, True], ["2", "10"], ["否", "是"], [0.5, 1.5]])
def test_labels_come_back_in_the_type_they_were_given(labels):
    table = table_of({"x": [1, 2, 3, 4], "y": [labels[0]] * 2 + [labels[1]] * 2})
    predictions = ask(trained("classifier", table, "decision_tree"), [[1], [4]])["predictions"]
    assert [(type(each), each) for each in predictions] == [(type(each), each) for each in labels]
