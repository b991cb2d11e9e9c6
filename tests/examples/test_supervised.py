"""The figures are those of hand arithmetic and of scikit-learn."""

import numpy as np
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

X, Y = load_iris(return_X_y=True)


def accuracy(estimator):
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    return cross_val_score(make_pipeline(StandardScaler(), estimator), X, Y, cv=folds).mean()


def test_debt_tree(example):
    printed = example("debt_tree")
    assert "left out: ['编号']" in printed
    assert "applicant: 是 because 年收入 <= 80 and 婚姻 != 已婚" in printed


def test_confusion_matrix(example):
    printed = example("confusion_matrix")
    for name, figure in {"accuracy": 7 / 10, "precision": 4 / 6, "recall": 4 / 5, "f1": 8 / 11}.items():
        assert f"{name}: {figure:.3f} by hand, {figure:.3f} from learnd" in printed


def test_best_k_on_iris(example):
    ks = range(1, 31, 2)
    scores = np.round([accuracy(KNeighborsClassifier(k)) for k in ks], 9)
    assert f"best k: {ks[scores.argmax()]}\n" in example("best_k_on_iris")


def test_svm_on_iris(example):
    printed = example("svm_on_iris")
    for kernel in ("linear", "poly", "rbf"):
        assert f"{kernel}: accuracy {accuracy(SVC(kernel=kernel, break_ties=True)):.3f}" in printed
    assert "a new flower: virginica" in printed


def test_advertising_regression(example):
    assert "销售量 = 1.8555 +0.0633·电视 +0.2374·网站 -0.0671·微信" in example("advertising_regression")


def test_setosa_logistic(example):
    reference = make_pipeline(StandardScaler(), LogisticRegression()).fit(X[:, :2], Y == 0)
    chance = reference.predict_proba([[5.0, 3.5]])[0, 1]
    assert f"[5.0, 3.5]: setosa with probability {chance:.2f}" in example("setosa_logistic")
