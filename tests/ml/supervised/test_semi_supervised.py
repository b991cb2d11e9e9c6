import numpy as np
import pandas as pd
import polars as pl
import pytest
from pydantic import ValidationError
from scipy.spatial.distance import cdist
from sklearn import datasets, semi_supervised
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from app.errors import InvalidInput, OverLimit
from app.limits import Limits
from app.ml.features.rows import TableRows
from app.ml.frozen.spread_labels import SpreadLabels
from app.ml.model import PredictOptions
from tests.support import training

RAW = {"scale": "none"}
UNBALANCED = {"balance": False}
AS_SCIKIT_LEARN = {"label_spreading": {}, "self_training": UNBALANCED}
SETTLED = {"alpha": 0.9, "max_iter": 2_000, "tol": 1e-13}


def frame_of(x):
    return x if isinstance(x, pd.DataFrame) else pd.DataFrame(x).add_prefix("x")


def trained(x, labels, algorithm, params=None, limits=None, **options):
    columns = {name: [None if pd.isna(cell) else cell for cell in cells] for name, cells in frame_of(x).items()}
    table = training.table_of(columns | {"y": labels}, **({"note": "text"} if "note" in columns else {}))
    return training.trained("classifier", table, algorithm, params, limits, **options)


def answer(model, x):
    return model.predict(TableRows(pl.DataFrame(frame_of(x).to_dict("list"))), PredictOptions())


def with_blanks(known):
    return [None if label < 0 else label for label in known.tolist()]


def blobs(seed=0):
    x, y = datasets.make_blobs(240, 3, centers=[[0, 0, 0], [3, 0, 1], [0, 3, 1]], random_state=seed)
    return x[:200], np.where(np.arange(200) < 30, y[:200], -1), x[200:]


def codes(model):
    return training.codes(model.description.warnings)


def spreading(**params):
    return semi_supervised.LabelSpreading(**{"kernel": "knn", "n_neighbors": 10} | SETTLED | params)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("params", [{}, {"n_neighbors": 7, "alpha": 0.2}, {"kernel": "rbf", "gamma": 3.0}])
def test_label_spreading_is_scikit_learns(params, seed):
    x, known, new = blobs(seed)
    model = trained(x, with_blanks(known), "label_spreading", params, validation=training.NO_VALIDATION)
    expected = make_pipeline(StandardScaler(), spreading(**params)).fit(x, known).predict_proba(new)
    assert answer(model, new)["probabilities"] == pytest.approx(expected, abs=1e-5)
    assert (model.summary["n_labelled"], model.summary["n_unlabelled"]) == (30, 170)


def test_label_spreading_reaches_the_closed_form_solution():
    """Zhou et al. (2004): F = (I − αS)⁻¹Y, where S = D^−½ W D^−½."""
    x, known, new = blobs()
    params = {"kernel": "rbf", "gamma": 0.5, "alpha": 0.8}
    model = trained(x, with_blanks(known), "label_spreading", params, preprocess=RAW, validation=training.NO_VALIDATION)
    links = np.exp(-0.5 * cdist(x, x, "sqeuclidean")) - np.eye(len(x))
    degrees = links.sum(axis=1)
    spread = np.linalg.solve(
        np.eye(len(x)) - 0.8 * links / np.sqrt(np.outer(degrees, degrees)), known[:, None] == [0, 1, 2]
    )
    votes = np.exp(-0.5 * cdist(new, x, "sqeuclidean")) @ (spread / spread.sum(axis=1, keepdims=True))
    assert answer(model, new)["probabilities"] == pytest.approx(votes / votes.sum(axis=1, keepdims=True), abs=1e-6)


@pytest.mark.parametrize("params", [{}, {"kernel": "rbf"}])
def test_a_spreading_model_that_predicts_wrongly_fails_verification(params, monkeypatch):
    x, known, _ = blobs()
    predict = SpreadLabels.predict
    monkeypatch.setattr(SpreadLabels, "predict", lambda self, x: predict(self, x)[:, ::-1])
    with pytest.raises(InvalidInput) as refusal:
        trained(x, with_blanks(known), "label_spreading", params, validation=training.NO_VALIDATION)
    assert refusal.value.code == "unstable_fit"


@pytest.mark.parametrize(
    ("params", "base"),
    [
        ({}, LogisticRegression()),
        ({"threshold": 0.9, "max_iter": 2}, LogisticRegression()),
        ({"criterion": "k_best", "k_best": 15, "max_iter": 4}, LogisticRegression()),
        ({"base": {"algorithm": "naive_bayes"}, "max_iter": None}, GaussianNB()),
        ({"base": {"algorithm": "knn", "params": {"n_neighbors": 7}}}, KNeighborsClassifier(7)),
        (
            {"base": {"algorithm": "random_forest", "params": {"n_estimators": 7}}},
            RandomForestClassifier(7, random_state=0),
        ),
    ],
)
def test_self_training_is_scikit_learns(params, base):
    x, known, new = blobs()
    model = trained(x, with_blanks(known), "self_training", params | UNBALANCED, validation=training.NO_VALIDATION)
    scale = (
        StandardScaler().fit(x).transform if isinstance(base, LogisticRegression | KNeighborsClassifier) else np.array
    )
    own = {name: value for name, value in params.items() if name != "base"}
    expected = semi_supervised.SelfTrainingClassifier(base, **own).fit(scale(x), known)
    assert answer(model, new)["probabilities"] == pytest.approx(expected.predict_proba(scale(new)), abs=1e-6)
    assert model.summary["added_per_round"] == np.bincount(expected.labeled_iter_.clip(0))[1:].tolist()


REFERENCES = {
    "label_spreading": spreading,
    "self_training": lambda: semi_supervised.SelfTrainingClassifier(LogisticRegression()),
}


@pytest.mark.parametrize("algorithm", REFERENCES)
def test_missing_values_and_unseen_categories(algorithm):
    x, known, new = blobs()
    frame, rows = frame_of(x).assign(shop=["a", "b", None, "c"] * 50), frame_of(new).assign(shop=["a", "new"] * 20)
    frame.loc[::9, "x0"], rows.loc[::3, "x1"] = np.nan, np.nan
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    columns = make_column_transformer((numbers, ["x0", "x1", "x2"]), (OneHotEncoder(handle_unknown="ignore"), ["shop"]))
    expected = make_pipeline(columns, REFERENCES[algorithm]()).fit(frame, known).predict_proba(rows)
    model = trained(frame, with_blanks(known), algorithm, AS_SCIKIT_LEARN[algorithm], validation=training.NO_VALIDATION)
    reply = answer(model, rows)
    assert reply["probabilities"] == pytest.approx(expected, abs=1e-5)
    assert "'new'" in reply["warnings"][0].detail


@pytest.mark.parametrize("algorithm", REFERENCES)
def test_scores_come_from_labelled_rows_that_the_fit_never_saw(algorithm):
    x, known, _ = blobs()
    model, expected = trained(x, with_blanks(known), algorithm, AS_SCIKIT_LEARN[algorithm]), np.zeros((30, 3))
    for _, test in StratifiedKFold(5, shuffle=True, random_state=0).split(x[:30], known[:30]):
        fold = make_pipeline(StandardScaler(), REFERENCES[algorithm]())
        expected[test] = fold.fit(np.delete(x, test, axis=0), np.delete(known, test)).predict_proba(x[test])
    results, scores = model.results(), model.description.evaluation
    assert np.array(results["probabilities"][:30].to_list()) == pytest.approx(expected, abs=1e-5)
    assert (scores.test.n_rows, scores.train.n_rows, len(results), results["actual"].null_count()) == (30, 30, 200, 170)
    assert scores.test.accuracy == pytest.approx(np.mean(expected.argmax(axis=1) == known[:30]))


@pytest.mark.parametrize("algorithm", REFERENCES)
def test_two_labels_are_enough_and_minus_one_is_one_of_them(algorithm):
    x, y = datasets.make_blobs(100, centers=[[0, 0], [9, 9]], shuffle=False, random_state=0)
    model = trained(x, [{0: -1, 50: 1}.get(row) for row in range(100)], algorithm)
    assert answer(model, x)["predictions"] == (2 * y - 1).tolist()
    assert model.description.evaluation.test is None
    assert "not_validated" in codes(model)


def test_labels_travel_further_than_a_float_can_fade():
    """Two parallel lines, each thousands of links long, and closer to each other than to their own labels."""
    along = np.arange(12_000.0)
    x = np.column_stack([np.tile(along, 2), np.repeat([0, 20], len(along))])
    labels = ["low", *[None] * (len(x) - 2), "high"]
    model = trained(x, labels, "label_spreading", {"alpha": 0.5}, preprocess=RAW)
    assert model.results()["prediction"].to_list() == ["low"] * len(along) + ["high"] * len(along)


@pytest.mark.parametrize("params", [{}, {"kernel": "rbf"}])
def test_rows_that_no_label_reaches_take_after_the_nearest_that_one_does(params):
    x = datasets.make_blobs(90, centers=[[0, 0], [20, 0], [60, 0]], cluster_std=0.2, shuffle=False, random_state=0)[0]
    model = trained(x, [{0: "a", 30: "b"}.get(row) for row in range(90)], "label_spreading", params, preprocess=RAW)
    assert model.summary["n_unreached"] == 30
    assert "unreached_rows" in codes(model)
    reply = answer(model, [[60, 0], [-1e6, 0], [1e9, 1e3]])
    assert reply["predictions"] == ["b", "a", "b"]
    assert reply["probabilities"].sum(axis=1) == pytest.approx(1)


def test_a_label_on_a_row_that_is_nobodys_neighbour_still_spreads():
    x = datasets.make_blobs(60, centers=[[0, 0], [6, 0]], cluster_std=0.2, shuffle=False, random_state=0)[0]
    x[0] = [-20, 0]
    model = trained(x, [{0: "a", 30: "b"}.get(row) for row in range(60)], "label_spreading", preprocess=RAW)
    assert answer(model, x)["predictions"] == ["a"] * 30 + ["b"] * 30


def test_a_label_is_not_lost_among_copies_of_its_row():
    frame = pd.DataFrame({"colour": ["red", "green"] * 40})
    model = trained(frame, [None] * 78 + ["stop", "go"], "label_spreading")
    assert answer(model, frame)["predictions"] == ["stop", "go"] * 40


@pytest.mark.parametrize(
    ("algorithm", "params"), [("label_spreading", {}), ("self_training", {"base": {"algorithm": "naive_bayes"}})]
)
def test_text_learns_from_unlabelled_rows(algorithm, params):
    random = np.random.default_rng(0)
    texts = [" ".join(f"{'ab'[row % 2]}{word}" for word in random.zipf(1.2, 12) % 400) for row in range(200)]
    without_a_known_word = [f"once{row}" for row in range(12)]
    model = trained(
        pd.DataFrame({"note": texts + without_a_known_word}), ["a", "b"] * 4 + [None] * 204, algorithm, params
    )
    assert model.encoder.is_sparse
    assert answer(model, pd.DataFrame({"note": texts}))["predictions"] == ["a", "b"] * 100


def test_defaults_adapt_to_a_tiny_table_and_explicit_values_do_not():
    x, labels = [[0.0], [1], [2], [10], [11], [12]], ["a", None, None, "b", None, None]
    model = trained(x, labels, "label_spreading")
    assert (model.description.params["n_neighbors"], answer(model, x)["predictions"]) == (3, list("aaabbb"))
    with pytest.raises(InvalidInput, match="n_neighbors"):
        trained(x, labels, "label_spreading", {"n_neighbors": 7})
    with pytest.raises(InvalidInput) as refusal:
        trained(x, labels, "self_training", {"base": {"algorithm": "knn", "params": {"n_neighbors": 3}}})
    assert refusal.value.pointer == "/params/base/params/n_neighbors"


def test_warnings_and_limits():
    x, known, _ = blobs()
    assert codes(trained(x, with_blanks(known), "self_training", {"threshold": 0.99999})) == ["no_confident_rows"]
    lopsided = trained(np.arange(60.0)[:, None] % 7, ["a"] * 19 + ["b"] + [None] * 40, "self_training", UNBALANCED)
    assert "one_sided_labels" in codes(lopsided)
    assert "not_converged" in codes(trained(x, with_blanks(known), "label_spreading", {"max_iter": 2}))
    with pytest.raises(OverLimit, match="100 rows would fit"):
        trained(x, with_blanks(known), "label_spreading", {"kernel": "rbf"}, Limits(max_training_bytes=800_000))


def test_a_search_can_choose_the_base():
    x, known, _ = blobs()
    stump = {"algorithm": "decision_tree", "params": {"max_depth": 1}}
    search = {"grid": {"base": [stump, {"algorithm": "naive_bayes"}]}, "folds": 2}
    model = trained(x, with_blanks(known), "self_training", search=search, validation=training.NO_VALIDATION)
    assert model.description.params["base"]["algorithm"] == "naive_bayes"


@pytest.mark.parametrize(
    ("algorithm", "params", "cause"),
    [
        ("self_training", {"base": {"algorithm": "self_training"}}, "Unknown algorithm"),
        ("self_training", {"base": {"algorithm": "knn", "params": {"n_neighbours": 3}}}, "'n_neighbors'"),
        ("self_training", {"k_best": 3}, "belongs to the criterion 'k_best'"),
        ("label_spreading", {"gamma": 3.0}, "belongs to the kernel 'rbf'"),
    ],
)
def test_parameters_are_typed(algorithm, params, cause):
    with pytest.raises(ValidationError, match=cause):
        trained([[0.0], [1]], ["a", "b"], algorithm, params)


def test_no_share_is_rounded_past_one():
    x, y = datasets.load_iris(return_X_y=True)
    model = trained(x, with_blanks(np.where(np.arange(150) % 5, -1, y)), "label_spreading", {"kernel": "rbf"})
    assert np.max(answer(model, x)["probabilities"]) == 1
