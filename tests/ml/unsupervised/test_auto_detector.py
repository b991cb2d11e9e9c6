"""The default detector: extreme values in one column, and odd combinations."""

import numpy as np
import pytest
from pytest import approx
from sklearn import datasets, ensemble, neighbors
from sklearn.metrics import roc_auc_score

from app.limits import Limits
from app.ml.families import load_model
from app.ml.job import Job, train
from app.services.plots.of_unsupervised import DetectorPictures
from app.services.plots.pictures import PlotOptions, spec_of
from tests.support.training import ask, table_of

N = 400
SHAPES = {
    "even": lambda random: random.uniform(18, 120, N),
    "skewed": lambda random: random.lognormal(3, 1.2, N),
    "mostly zero": lambda random: random.lognormal(4, 0.5, N) * (random.random(N) < 0.1),
    "constant": lambda random: np.full(N, 9.99),
    "zero": lambda random: np.zeros(N),
    "counts": lambda random: random.poisson(0.5, N).astype(float),
    "missing": lambda random: np.where(random.random(N) < 0.6, np.nan, random.uniform(18, 120, N)),
}


def detector(columns, params=None, **options):
    options["params"] = {"n_estimators": 20} | (params or {})
    return load_model(train(Job("detector", options, table_of(columns), None, [], Limits()), lambda progress: None))


def customers(shape):
    random = np.random.default_rng(0)
    levels = {f"c{at}": random.choice(["a", "b", "c"], N, p=[0.7, 0.25, 0.05]) for at in range(12)}
    return {"charge": SHAPES[shape](random), "age": random.normal(40, 10, N)} | levels


def row_of(columns, **changed):
    return {name: values[0].item() for name, values in columns.items()} | changed


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("wild", [[99_999], [99_999, -99_999, 99_999, 30_000]])
def test_extreme_values_rank_first_and_alone_score_above_one(shape, wild):
    columns = customers(shape)
    columns["charge"][5 : 5 + len(wild)] = wild
    model = detector(columns)
    assert np.flatnonzero(model.scores > 1).tolist() == list(range(5, 5 + len(wild)))
    assert model.results()["anomaly"][5 : 5 + len(wild)].all()
    reply = ask(model, [row_of(columns, charge=charge) for charge in (50_000, -50_000)])
    assert (reply["scores"] > 1).all()


def test_extreme_values_do_not_hide_each_other():
    columns = customers("even")
    columns["charge"][:16] = 400 * 1.5 ** np.arange(16)
    assert np.argsort(-detector(columns).scores)[:16].tolist() == list(range(15, -1, -1))


@pytest.mark.parametrize("scale", ["auto", "standard", "minmax"])
def test_a_new_value_scores_higher_the_farther_out_it_is(scale):
    columns = customers("even")
    model = detector(columns, preprocess={"scale": scale})
    for charges in ([70, 121, 160, 300, 99_999, 1e90], [70, 17, -20, -200, -99_999, -1e90]):
        scores = ask(model, [row_of(columns, charge=charge) for charge in charges])["scores"]
        assert (np.diff(scores) > 0).all()
        assert scores[1] < model.scores.max() < 1 < scores[3]


def test_the_explanation_names_the_column():
    columns = customers("even")
    reply = ask(detector(columns), [row_of(columns, charge=99_999)], explain=True)
    (explanation,) = reply["explanations"]
    assert explanation["contributions"]["charge"] > 0.9 * (reply["scores"][0] - explanation["base"])
    assert explanation["base"] + sum(explanation["contributions"].values()) == approx(reply["scores"][0])


def test_the_projection_does_not_depend_on_units():
    x = np.random.default_rng(0).normal(size=(60, 12))

    def axis_title(x):
        model = detector({f"x{at}": column for at, column in enumerate(x.T)})
        return spec_of(list(DetectorPictures(model, None).listed()), "scatter", PlotOptions())["layer"][0]["encoding"][
            "x"
        ]["title"]

    assert "principal component" in axis_title(x) == axis_title(x * 10.0 ** np.arange(12))


def test_a_sparse_matrix_is_scored_too():
    columns = {"charge": [99_999, *range(1, 1000)], "shop": [f"s{at % 330}" for at in range(1000)]}
    model = detector(columns)
    assert model.encoder.is_sparse
    assert np.flatnonzero(model.scores > 1).tolist() == [0]
    assert ask(model, [[99_999, "s0"], [7, "s7"]])["scores"] == approx(model.scores[[0, 7]])


def test_long_tails_rare_flags_and_second_groups_are_not_extreme():
    random = np.random.default_rng(0)
    columns = {f"tail{at}": random.lognormal(0, 1.5, 1000) for at in range(5)}
    columns |= {"flag": np.arange(1000) // 998, "fee": 50 * (np.arange(1000) % 30 == 0)}
    columns["spend"] = random.normal(100, 10, 1000) * np.where(np.arange(1000) % 10, 1, 1000)
    assert detector(columns).scores.max() < 1


def test_a_long_tail_does_not_drown_odd_combinations():
    random = np.random.default_rng(0)
    height = random.normal(size=1000)
    weight = height + random.normal(0, 0.2, 1000)
    height[:4], weight[:4] = [1.8, -1.8, 1.6, -1.6], [-1.8, 1.8, -1.6, 1.6]
    model = detector({"height": height, "weight": weight, "spend": random.lognormal(0, 2, 1000)}, {"n_estimators": 100})
    assert {0, 1, 2, 3} <= set(np.argsort(-model.scores)[:15])


def test_later_dates_are_ordinary_but_a_mistyped_year_is_not():
    model = detector({"day": [f"2024-03-{1 + at % 28:02}" for at in range(100)], "amount": np.arange(100) % 17})
    scores = ask(model, [[day, 8] for day in ("2024-03-28", "2027-06-01", "2204-03-05", "1900-01-01")])["scores"]
    assert scores[1] < scores[0] + 0.05
    assert (scores[2:] > 1).all()


@pytest.mark.parametrize("load", [datasets.load_wine, datasets.load_breast_cancer, datasets.load_diabetes])
def test_rows_mixed_from_others_are_found_better_than_by_an_isolation_forest(load):
    x = load().data.copy()
    x[:15] = np.random.default_rng(0).permuted(x, axis=0)[:15]
    is_mixed = np.arange(len(x)) < 15
    model = detector({f"x{at}": column for at, column in enumerate(x.T)}, {"n_estimators": 100})
    forest = -ensemble.IsolationForest(random_state=0).fit(x).score_samples(x)
    assert roc_auc_score(is_mixed, model.scores) > roc_auc_score(is_mixed, forest)


def test_the_score_is_the_mean_of_the_librarys_forest_and_distance():
    x = np.random.default_rng(0).normal(size=(101, 2))
    offsets = x - np.median(x, axis=0)
    z = np.arcsinh(offsets / (3 * np.sort(abs(offsets), axis=0)[50]))
    distances = neighbors.NearestNeighbors(n_neighbors=10).fit(z / z.std(axis=0)).kneighbors()[0].mean(axis=1)
    forest = -ensemble.IsolationForest(n_estimators=20, max_samples=50, random_state=0).fit(z).score_samples(z)
    model = detector({"a": x[:, 0], "b": x[:, 1]}, {"max_samples": 50})
    assert model.description.algorithm == "auto"
    assert model.scores == approx((forest + distances / (distances + distances.mean())) / 2)


def test_contamination_sets_the_threshold():
    columns = customers("even")
    columns["charge"][:3] = [1e4, 1e5, 1e6]
    assert [detector(columns, {"contamination": each}).summary["n_anomalies"] for each in (0.005, 0.1)] == [2, 40]
    assert detector(columns).summary["n_anomalies"] == 20
    assert detector(columns, {"contamination": "auto"}).threshold == 0.65


def test_the_default_share_lets_no_extreme_value_pass():
    model = detector({"charge": [20, 31, 45, 52, 38, 27, 60, 41, 99_999, 99_999]})
    assert model.results()["anomaly"].to_list() == [False] * 8 + [True] * 2
