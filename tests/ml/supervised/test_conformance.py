"""After save and load, every supervised algorithm answers as a pipeline built from scikit-learn alone."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import softmax
from sklearn import ensemble, linear_model, naive_bayes, neighbors, neural_network, svm, tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler

from tests.support.training import NO_VALIDATION, ask, codes, table_of, trained

SEED = {"random_state": 0}
UNSCALED = {"decision_tree", "random_forest", "gradient_boosting", "linear", "naive_bayes"}
NUMBERS, CATEGORIES = ["size", "price", "age"], ["city", "kind"]


def calibrated(**params):
    return CalibratedClassifierCV(svm.SVC(break_ties=True, **params), method="temperature", ensemble=False)


def standard_target(estimator):
    return TransformedTargetRegressor(estimator, transformer=StandardScaler())


def logistic(strength=1.0, **params):
    takes_alpha = "alpha" in linear_model.LogisticRegression().get_params()
    penalty = {"alpha": strength} if takes_alpha else {"C": 1 / strength if strength else np.inf}
    return linear_model.LogisticRegression(**{"solver": "lbfgs", "max_iter": 1000} | penalty | params, **SEED)


def same(algorithm, kind, *param_sets, **fixed):
    return [(algorithm, params, kind(**params, **fixed)) for params in param_sets]


def one_hot_boosting(kind, *param_sets):
    """test_native_categories.py has the default."""
    return [("gradient_boosting", params | {"categories": "one_hot"}, kind(**params, **SEED)) for params in param_sets]


KNN = [{}, {"n_neighbors": 3, "weights": "distance", "p": 1}, {"metric": "cosine"}, {"p": 3, "algorithm": "kd_tree"}]
KERNELS = [{}, {"kernel": "linear", "C": 0.5}, {"kernel": "poly", "degree": 2, "coef0": 1.0}]
KERNELS += [{"kernel": "sigmoid", "gamma": 0.01}]
NETWORKS = [{"max_iter": 30}, {"hidden_layer_sizes": [5, 4], "activation": "tanh", "max_iter": 30}]
BALANCED = {"class_weight": "balanced"}

CLASSIFIERS = [
    *same(
        "decision_tree", tree.DecisionTreeClassifier, {}, {"criterion": "entropy", "max_depth": 3} | BALANCED, **SEED
    ),
    *same("decision_tree", tree.DecisionTreeClassifier, {"max_features": 2, "min_samples_leaf": 0.02}, **SEED),
    *same("random_forest", ensemble.RandomForestClassifier, {}, {"n_estimators": 7} | BALANCED, **SEED),
    *one_hot_boosting(ensemble.HistGradientBoostingClassifier, {"max_iter": 9} | BALANCED),
    *same("knn", neighbors.KNeighborsClassifier, *KNN),
    *same("svm", calibrated, *KERNELS, BALANCED),
    *same("mlp", neural_network.MLPClassifier, *NETWORKS, **SEED),
    *same("logistic", logistic, {}, BALANCED, {"solver": "newton-cg", "fit_intercept": False}),
    ("logistic", {"C": 0.25, "penalty": "l1"}, logistic(4, l1_ratio=1, solver="saga")),
    ("logistic", {"penalty": "elasticnet"}, logistic(l1_ratio=0.5, solver="saga")),
    ("logistic", {"penalty": "none"}, logistic(0)),
]
REGRESSORS = [
    *same("linear", linear_model.LinearRegression, {}, {"positive": True, "fit_intercept": False}),
    *same("ridge", linear_model.Ridge, {}, {"alpha": 30.0}),
    *same("lasso", linear_model.Lasso, {}, {"alpha": 0.1}),
    *same("decision_tree", tree.DecisionTreeRegressor, {}, {"criterion": "absolute_error", "max_depth": 4}, **SEED),
    *same("random_forest", ensemble.RandomForestRegressor, {"n_estimators": 20}, **SEED),
    *one_hot_boosting(
        ensemble.HistGradientBoostingRegressor, {"loss": "poisson"}, {"loss": "quantile", "quantile": 0.9}
    ),
    *same("knn", neighbors.KNeighborsRegressor, *KNN),
    *[("svm", params, standard_target(svm.SVR(**params))) for params in KERNELS],
    *[("mlp", params, standard_target(neural_network.MLPRegressor(**params, **SEED))) for params in NETWORKS],
]


def houses(n_rows, seed, cities):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "size": random.normal(80, 20, n_rows).round(1),
            "price": random.lognormal(3, 0.5, n_rows).round(2),
            "age": random.normal(0, 1, n_rows).round(4),
            "city": random.choice(cities, n_rows).astype(object),
            "kind": random.choice(["flat", "house"], n_rows).astype(object),
        }
    )
    signal = frame["size"] / 20 + frame["age"] + (frame["city"] == "Oslo") + random.normal(0, 0.7, n_rows)
    for name in ("size", "price", "city"):
        frame[name] = frame[name].mask(random.random(n_rows) < 0.1)
    return frame, signal.to_numpy()


OLD, SIGNAL = houses(240, 1, ["Lima", "Oslo", "北京"])
NEW, _ = houses(80, 2, ["Lima", "Oslo", "北京", "Atlantis"])


def cells(frame):
    return frame.astype(object).where(frame.notna(), None)


def pipeline(estimator, scaler):
    numbers = make_pipeline(SimpleImputer(strategy="median"), scaler)
    levels = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_pipeline(make_column_transformer((numbers, NUMBERS), (levels, CATEGORIES)), estimator)


def answers(family, algorithm, params, y, **fields):
    table = table_of(cells(OLD).to_dict("list") | {"y": y})
    model = trained(family, table, algorithm, params, validation=NO_VALIDATION, **fields)
    reply = ask(model, cells(NEW).to_dict("records"))
    assert "unseen_category" in codes(reply["warnings"])
    return reply


def scaler_for(algorithm, params):
    return "passthrough" if algorithm in UNSCALED or params.get("metric") == "cosine" else StandardScaler()


def label(case):
    return case if isinstance(case, str) else ",".join(case) if isinstance(case, dict) else ""


@pytest.mark.parametrize("edges", [[4.5], [3.5, 4.5, 5.5]], ids=["two", "four"])
@pytest.mark.parametrize(("algorithm", "params", "estimator"), CLASSIFIERS, ids=label)
def test_classifier(algorithm, params, estimator, edges):
    y = np.array(list("abcd"))[np.digitize(SIGNAL, edges)]
    reference = pipeline(estimator, scaler_for(algorithm, params)).fit(OLD, y)
    reply = answers("classifier", algorithm, params, y)
    assert reply["probabilities"] == approx(reference.predict_proba(NEW), abs=1e-6)
    assert reply["predictions"] == reference.predict(NEW).tolist()


@pytest.mark.parametrize(("algorithm", "params", "estimator"), REGRESSORS, ids=label)
def test_regressor(algorithm, params, estimator):
    y = (1000 + 100 * SIGNAL).round(2)
    reference = pipeline(estimator, scaler_for(algorithm, params)).fit(OLD, y)
    assert answers("regressor", algorithm, params, y)["predictions"] == approx(reference.predict(NEW), rel=1e-6)


def test_naive_bayes_is_gaussian_for_numbers_and_categorical_for_levels():
    y = np.digitize(SIGNAL, [3.5, 5])
    fill = SimpleImputer(strategy="median").fit(OLD[NUMBERS])
    scores = (
        naive_bayes.GaussianNB()
        .fit(fill.transform(OLD[NUMBERS]), y)
        .predict_joint_log_proba(fill.transform(NEW[NUMBERS]))
    )
    for name in CATEGORIES:
        levels = {level: code for code, level in enumerate(OLD[name].fillna("gap").unique())}
        counted = naive_bayes.CategoricalNB().fit(OLD[[name]].fillna("gap").map(levels.get).to_numpy(), y)
        for row, level in enumerate(NEW[name].fillna("gap")):
            if level in levels:
                scores[row] += counted.feature_log_prob_[0][:, levels[level]]
    assert answers("classifier", "naive_bayes", {}, y)["probabilities"] == approx(softmax(scores, axis=1), abs=1e-6)


def test_minmax_scaling():
    reference = pipeline(linear_model.Ridge(), MinMaxScaler()).fit(OLD, SIGNAL)
    reply = answers("regressor", "ridge", {}, SIGNAL, preprocess={"scale": "minmax"})
    assert reply["predictions"] == approx(reference.predict(NEW))


def reviews(n_rows, seed):
    random = np.random.default_rng(seed)
    y = random.integers(3, size=n_rows)
    texts = [" ".join(f"w{word}" for word in random.integers(150 * each, 150 * each + 300, 25)) for each in y]
    return texts, y


@pytest.mark.parametrize(
    ("algorithm", "params", "estimator"),
    [
        ("logistic", {}, logistic()),
        ("naive_bayes", {}, naive_bayes.MultinomialNB()),
        ("svm", {}, calibrated()),
        ("knn", {"metric": "cosine"}, neighbors.KNeighborsClassifier(metric="cosine")),
        ("knn", {"weights": "distance"}, neighbors.KNeighborsClassifier(weights="distance")),
        ("random_forest", {"n_estimators": 10}, ensemble.RandomForestClassifier(10, **SEED)),
        ("mlp", {"max_iter": 5}, neural_network.MLPClassifier(max_iter=5, **SEED)),
    ],
    ids=label,
)
def test_text(algorithm, params, estimator):
    (texts, y), (new, _) = reviews(300, 1), reviews(40, 2)
    reference = make_pipeline(TfidfVectorizer(sublinear_tf=True, min_df=2), estimator).fit(texts, y)
    model = trained(
        "classifier", table_of({"note": texts, "y": y}, note="text"), algorithm, params, validation=NO_VALIDATION
    )
    assert model.encoder.is_sparse
    assert ask(model, [[text] for text in new])["probabilities"] == approx(reference.predict_proba(new), abs=1e-6)
