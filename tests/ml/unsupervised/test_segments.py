"""Heavy-tailed amounts, and rows without groups."""

from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris, load_wine, make_blobs, make_circles
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import StandardScaler

from app.services.plots.of_unsupervised import ClustererPictures
from app.services.plots.pictures import PlotOptions, spec_of
from app.tables.stored import table_from_bytes, table_to_bytes
from tests.ml.unsupervised.training import train
from tests.support.training import ask, codes, table_of
from tests.tables.steps.test_derive import run


def clustered(columns, algorithm="kmeans", scale="auto", **params):
    return train("clusterer", columns, algorithm, params, preprocess={"scale": scale})


def customers(currency=1.0):
    """Returns three kinds of customer, whose orders and spending differ by factors, and each one's kind."""
    random, kinds = np.random.default_rng(0), np.repeat([0, 1, 2], [150, 110, 40])
    orders = np.ceil(np.array([2, 12, 90])[kinds] * random.lognormal(0, 0.35, 300))
    spend = orders * random.lognormal(3, 0.4, 300) * currency
    spend[-3:] *= 12
    return {
        "days": np.array([300, 90, 20])[kinds] + random.uniform(-20, 20, 300),
        "orders": orders,
        "spend": spend,
    }, kinds


@pytest.mark.parametrize("currency", [1, 1e-6])
@pytest.mark.parametrize("algorithm", ["kmeans", "hierarchical"])
def test_big_spenders_do_not_hide_the_kinds_of_customer(algorithm, currency):
    columns, kinds = customers(currency)
    model = clustered(columns, algorithm, n_clusters=3)
    assert model.description.preprocess == {"scale": "standard", "log": ["orders", "spend"]}
    assert adjusted_rand_score(kinds, model.labels) > 0.95
    assert ask(model, np.column_stack(list(columns.values())))["predictions"] == model.labels.tolist()
    assert all(profile["marks"] for profile in model.summary["profiles"])


def test_centres_are_those_of_scikit_learn_on_the_documented_scale_in_the_datas_units():
    columns, _ = customers()
    x = np.column_stack(list(columns.values()))
    units = np.quantile(x[:, 1:], 0.05, axis=0)
    x[:, 1:] = np.log1p(x[:, 1:] / units)
    scaler = StandardScaler().fit(x)
    right = scaler.inverse_transform(KMeans(3, n_init=10, random_state=0).fit(scaler.transform(x)).cluster_centers_)
    right[:, 1:] = np.expm1(right[:, 1:]) * units
    assert np.array(clustered(columns, n_clusters=3).summary["centers"]) == pytest.approx(right)


@pytest.mark.parametrize(("gap", "is_halved"), [(0, False), (6, True)])
def test_amounts_are_split_in_two_only_if_there_are_two_kinds(gap, is_halved):
    random = np.random.default_rng(0)
    orders = random.lognormal(2 + gap * (np.arange(300) < 90), 0.8)
    columns = {"orders": orders, "spend": orders * random.lognormal(3, 0.6, 300)}
    columns["days"] = random.uniform(0, 100, 300) + 50 * gap * (np.arange(300) >= 90)
    assert (clustered(columns).summary["n_clusters"] == 2) == is_halved


def shoppers(n_refunded=0):
    """Returns customers of no distinct kinds. The first few have only returned things."""
    random = np.random.default_rng(1)
    spend = random.lognormal(5, 1.5, 400)
    spend[:n_refunded] = -random.uniform(5, 80, n_refunded)
    return {"days": random.integers(365, size=400), "orders": 1 + random.poisson(abs(spend) ** 0.5 / 6), "spend": spend}


@pytest.mark.parametrize("n_refunded", [10, 26, 120])
def test_refunds_do_not_give_the_big_spenders_a_segment_against_all_others(n_refunded):
    description = (model := clustered(shoppers(n_refunded))).description
    assert description.preprocess["log"] == ["orders", "spend"]
    assert max(model.summary["sizes"]) < 0.6 * 400


def test_a_ledger_of_negative_amounts_has_the_same_segments():
    columns, kinds = customers(currency=-1)
    model = clustered(columns, n_clusters=3)
    assert adjusted_rand_score(kinds, model.labels) > 0.95
    mirrored = np.array(clustered(customers()[0], n_clusters=3).summary["centers"]) * [1, 1, -1]
    assert np.array(model.summary["centers"]) == pytest.approx(mirrored)


def test_signed_measurements_and_scores_under_a_ceiling_keep_their_scale():
    random = np.random.default_rng(0)
    columns = customers()[0] | {
        "celsius": random.normal(8, 9, 300),
        "z": random.normal(size=300),
        "high": np.r_[random.normal(size=299), 60],
        "low": np.r_[random.normal(2, 1, 299), -60],
        "score": 100 - random.exponential(5, 300),
    }
    assert clustered(columns, n_clusters=3).description.preprocess["log"] == ["orders", "spend"]


def test_a_refund_a_zero_and_a_missing_amount_get_a_cluster():
    columns, _ = customers()
    model = clustered(columns, n_clusters=3)
    answers = ask(model, [[300, 1, -40], [300, 0, 0], [300, 1, None]])["predictions"]
    assert answers == [model.labels[0]] * 3


@pytest.mark.parametrize(
    "options",
    [
        {"scale": "standard", "n_clusters": 3},
        {"init": [[300, 2, 40], [20, 90, 2000]]},
        {"algorithm": "hierarchical", "distance_threshold": 9},
        {"algorithm": "hierarchical", "metric": "manhattan"},
        {"algorithm": "dbscan"},
    ],
)
def test_no_log_is_taken_where_the_user_says_how_to_measure(options):
    assert clustered(customers()[0], **options).description.preprocess == {"scale": "standard"}


@pytest.mark.parametrize(
    ("algorithm", "draw", "shape"),
    [("kmeans", "random", (80, 2)), ("hierarchical", "random", (300, 4)), ("kmeans", "standard_normal", (200, 3))],
)
def test_random_rows_get_a_warning_and_no_marks(algorithm, draw, shape):
    model = clustered(getattr(np.random.default_rng(1), draw)(shape), algorithm, n_clusters=3)
    assert codes(model.description.warnings) == ["no_structure"]
    assert [profile["marks"] for profile in model.summary["profiles"]] == [[]] * 3


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("n_columns", "is_rounded"), [(2, False), (5, False), (4, True)])
def test_one_cloud_of_correlated_columns_has_no_structure(n_columns, is_rounded, seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=(400, 1)) + random.normal(0, 0.6, (400, n_columns))
    model = clustered(np.round(x) if is_rounded else x, n_clusters=3)
    assert codes(model.description.warnings) == ["no_structure"]


@pytest.mark.parametrize(("seed", "numbers"), [(3, "ab"), (4, "ab"), (5, "a")])
def test_a_category_beside_even_numbers_is_no_structure(seed, numbers):
    random = np.random.default_rng(seed)
    columns = {name: random.random(400) for name in numbers} | {"c": random.choice(["x", "y"], 400).tolist()}
    assert codes(clustered(columns).description.warnings) == ["no_structure"]


@pytest.mark.parametrize(("gap", "expected"), [(0, ["no_structure"]), (8, [])])
def test_hundreds_of_rare_levels_neither_make_nor_hide_groups(gap, expected):
    random = np.random.default_rng(0)
    x = random.normal(size=(2, 1_500)) + gap * (np.arange(1_500) % 2)
    columns = {"a": x[0], "b": x[1], "shop": [f"s{each}" for each in random.permutation(1_500) % 250]}
    model = clustered(columns, n_clusters=2)
    assert (model.encoder.width, codes(model.description.warnings)) == (252, expected)


def test_many_common_levels_do_not_crowd_out_those_that_mark_the_groups():
    random, kinds = np.random.default_rng(0), np.array(list("abc") * 100)
    columns = {f"noise{at}": random.choice(["low", "high"], 300).tolist() for at in range(55)}
    model = clustered(columns | {f"kind{at}": kinds.tolist() for at in range(10)}, n_clusters=3)
    assert (adjusted_rand_score(kinds, model.labels), codes(model.description.warnings)) == (1, [])


@pytest.mark.parametrize(
    ("n_groups", "spread", "params", "expected"),
    [(16, 0.01, {}, ["more_clusters"]), (9, 0.01, {}, []), (10, 0, {}, []), (16, 0.01, {"n_clusters": 10}, [])],
)
def test_a_choice_of_the_most_clusters_tried_says_that_there_may_be_more(n_groups, spread, params, expected):
    x = make_blobs(320, centers=np.c_[np.divmod(np.arange(n_groups), 4)], cluster_std=spread, random_state=0)[0]
    assert codes(clustered({"a": x[:, 0], "b": x[:, 1]}, **params).description.warnings) == expected


def two_groups_among_noise():
    x = np.random.default_rng(0).normal(size=(400, 6))
    x[:200, 0] += 5
    return x / x.std(axis=0)


@pytest.mark.parametrize(
    ("x", "options"),
    [
        (load_wine().data, {"n_clusters": 3}),
        (load_iris().data, {"n_clusters": 3}),
        (shoppers(), {}),
        (two_groups_among_noise(), {"n_clusters": 2}),
        (make_blobs(150, random_state=1)[0], {"n_clusters": 9}),
        (
            make_circles(200, noise=0.03, factor=0.5, random_state=0)[0],
            {"algorithm": "hierarchical", "linkage": "single"},
        ),
    ],
)
def test_rows_with_groups_keep_their_marks_even_if_the_number_asked_for_is_wrong(x, options):
    assert codes(clustered(x, **options).description.warnings) == []


def test_the_number_that_rows_were_grouped_by_is_no_feature():
    columns, _ = customers()
    orders = table_of({"card": np.arange(300) * 7 + 1000, "amount": columns["spend"], "days": columns["days"]})
    figures = {"spend": {"as": "sum", "of": "amount"}, "days": {"as": "min", "of": "days"}}
    renaming = {"op": "rename", "names": {"card": "holder"}}
    grouped = run({"op": "group", "by": "card", "columns": figures}, renaming, table=orders).table
    description = train("clusterer", table_from_bytes(table_to_bytes(grouped))).description
    assert [each.name for each in description.ignored] == ["holder"]


@pytest.mark.parametrize(("name", "is_id"), [("Customer", True), ("顾客", True), ("spend per customer", False)])
def test_a_number_for_each_customer_is_an_id_by_its_name(name, is_id):
    description = clustered(customers()[0] | {name: np.arange(300) * 7 + 1000}, n_clusters=3).description
    assert [each.name for each in description.ignored] == [name] * is_id


def test_the_picture_does_not_spend_both_axes_on_orders_and_spend():
    random, kinds = np.random.default_rng(0), np.arange(300) % 3
    orders = random.normal(np.array([10, 10, 40])[kinds], 2)
    days = random.normal(np.array([10, 40, 25])[kinds], 5)
    model = clustered({"days": days, "orders": orders, "spend": orders + random.normal(0, 0.5, 300)}, n_clusters=3)
    pictures = list(ClustererPictures(model, SimpleNamespace()).listed())
    assert "'title': 'days'" in str(spec_of(pictures, "scatter", PlotOptions()))
