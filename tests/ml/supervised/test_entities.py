"""Columns of ids: as features, and as the groups of the default validation."""

import numpy as np
import pytest
from pytest import approx
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from app.limits import Limits
from app.ml.families import load_model
from app.ml.features.choice import choose_features
from app.ml.features.ids import is_id_name
from app.ml.job import Job, train
from tests.support.training import ask, codes, table_of, trained

IDS = "employee_id userId USER_ID id custid empid store_nbr InvoiceNo customer_number id_cliente 客户编号 用户ID 工号"
IDS += " batch_no 批次号 合同号 行号"
QUANTITIES = "NO NO2 amount_paid valid uric_acid humid kid resid grid bid n_ids id_count rooms_no price_index ID数量"
QUANTITIES += " lot_area 型号 信号"


def people(n_people, n_each=5, name="employee_id"):
    """Each person has a height and a target of their own, which have nothing to do with each other."""
    random = np.random.default_rng(0)
    person = random.permutation(np.repeat(np.arange(n_people), n_each))
    height, y = random.normal(size=(2, n_people))[:, person] + random.normal(0, 0.001, (2, len(person)))
    return {name: person + 100, "height": height, "y": y}


def types(model):
    return {feature.name: feature.type for feature in model.description.features}


def test_names_of_ids_are_told_from_names_of_quantities():
    assert [name for name in f"{IDS} {QUANTITIES}".split() if is_id_name(name)] == IDS.split()


@pytest.mark.parametrize("options", [{}, {"features": ["height"]}, {"exclude": ["employee_id"]}])
@pytest.mark.parametrize("as_text", [False, True])
def test_many_repeated_ids_are_left_out_and_grouped_by(options, as_text):
    columns = people(60)
    columns["employee_id"] = [f"E{each}" if as_text else each for each in columns["employee_id"].tolist()]
    model = trained("regressor", table_of(columns), "decision_tree", **options)
    assert (types(model), model.description.evaluation.group_by) == ({"height": "number"}, "employee_id")
    assert model.description.evaluation.test.r2 < 0


@pytest.mark.parametrize("name", ["customer", "Patient", "user_name", "客户", "买家会员名", "借款人"])
def test_many_values_under_a_word_for_a_person_are_ids_and_a_few_are_not(name):
    many, few = (trained("regressor", table_of(people(n, name=name)), "decision_tree") for n in (60, 4))
    assert (types(many), many.description.evaluation.group_by) == ({"height": "number"}, name)
    assert (types(few)[name], few.description.evaluation.group_by) == ("number", None)


@pytest.mark.parametrize(("first", "group_by"), [(13_800_000_000, "phone"), (2_000_000, None)])
def test_telephone_numbers_are_ids_and_counts_of_telephones_are_not(first, group_by):
    columns = people(60, name="phone")
    model = trained("regressor", table_of(columns | {"phone": columns["phone"] + first}), "decision_tree")
    assert (model.description.evaluation.group_by, "phone" in types(model)) == (group_by, group_by is None)


def test_a_search_keeps_each_person_on_one_side():
    model = trained("regressor", table_of(people(60)), "knn", search={"grid": {"n_neighbors": [1, 100]}})
    assert model.description.params["n_neighbors"] == 100


def test_an_explicit_validation_is_scikit_learns_and_warns():
    columns = people(60)
    model = trained("regressor", table_of(columns), "ridge", validation={"method": "cv"})
    folds = KFold(5, shuffle=True, random_state=0)
    expected = cross_val_predict(
        make_pipeline(StandardScaler(), Ridge()), columns["height"][:, None], columns["y"], cv=folds
    )
    assert model.results()["prediction"].to_numpy() == approx(expected)
    assert model.description.evaluation.group_by is None
    assert "split_entities" in codes(model.description.warnings)


def test_a_few_ids_are_a_category_whether_sent_as_numbers_or_text():
    columns = people(10, name="store_id")
    model = trained("regressor", table_of(columns), "linear", features=["store_id"])
    assert (types(model), model.description.evaluation.group_by) == ({"store_id": "category"}, None)
    expected = columns["y"][columns["store_id"] == 103].mean()
    for rows in ([[103]], [["103"]], [[103.0]], [[103], ["103"]]):
        reply = ask(model, rows)
        assert reply["predictions"] == approx(expected)
        assert not reply["warnings"]
    assert codes(ask(model, [[7]])["warnings"]) == ["unseen_category", "nothing_known"]


def test_a_repeated_quantity_is_neither():
    model = trained("regressor", table_of(people(60, name="amount_paid")), "ridge")
    assert (types(model)["amount_paid"], model.description.evaluation.group_by) == ("number", None)


def test_of_several_ids_the_one_that_holds_the_others_and_the_target_groups():
    columns = people(60, 8)
    order = columns["employee_id"] * 2 + np.arange(480) % 2
    table = table_of({"order_id": order, "product_id": np.arange(480) % 55} | columns)
    assert trained("regressor", table, "ridge").description.evaluation.group_by == "employee_id"


@pytest.mark.parametrize(
    ("ids", "others", "expected"),
    [
        (np.arange(200) % 60, {"x": np.arange(200) / 7}, {"x": "number"}),
        (np.arange(200) % 195, {"x": np.arange(200) / 7}, {"x": "number"}),
        (np.arange(200) % 10, {"x": np.arange(200) / 7}, {"user_id": "category", "x": "number"}),
        (np.arange(200) % 60, {}, {"user_id": "category"}),
    ],
)
def test_no_family_takes_an_id_for_a_quantity(ids, others, expected):
    features, _ = choose_features(table_of({"user_id": ids} | others), None, [], {})
    assert {feature.name: feature.type for feature in features} == expected


def test_a_cluster_is_not_described_by_the_mean_of_an_id():
    table = table_of({"user_id": np.arange(120) // 2, "store_id": np.arange(120) // 60, "x": np.arange(120) / 7})
    job = Job("clusterer", {"params": {"n_clusters": 2}}, table, None, [], Limits())
    for profile in load_model(train(job, lambda progress: None)).summary["profiles"]:
        assert (list(profile["means"]), list(profile["shares"])) == (["x"], ["store_id"])
