"""A blend is a model like any other. An algorithm that exists only here blends two with different scaling."""

from types import SimpleNamespace

import numpy as np
import pytest
from pytest import approx
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from app.errors import InvalidInput
from app.ml import stored
from app.ml.families import FAMILIES, load_model
from app.ml.frozen.blend import Blend, Member
from app.ml.supervised.algorithm import Supervised
from app.ml.supervised.blending import FittedMember, blended, fit_member
from app.schema import Input
from app.services.plots.of_models import model_pictures
from app.services.plots.pictures import PlotOptions, spec_of
from tests.support.shapley import brute_force
from tests.support.training import NO_VALIDATION, ask, numbered, saved, table_of, trained
from tests.system.fuzz.forging import forged

RANDOM = np.random.default_rng(0)
X, NEW = RANDOM.normal([100, 0, 5], [30, 1, 0.1], (2, 120, 3))
Y = np.digitize(X[:, 1] + RANDOM.normal(0, 0.3, 120), [-0.5, 0.5])
LOGISTIC, FOREST = (FAMILIES["classifier"].algorithms[name] for name in ("logistic", "random_forest"))


class BlendParams(Input):
    depth: int = 1


class Blended(Supervised):
    """Three parts of a logistic regression, and one of a forest."""

    family, name, params = "classifier", "blended", BlendParams

    def fit(self, params, examples):
        logistic = fit_member(LOGISTIC, LOGISTIC.params(), examples)
        forest = fit_member(FOREST, FOREST.params(n_estimators=10), examples)
        fitted = blended([logistic, forest], [3, 1], params)
        for _ in range(params.depth - 1):
            fitted = blended([FittedMember(examples.encoder, fitted)], [1], params)
        return fitted


@pytest.fixture(scope="module", autouse=True)
def _offer_the_blend():
    family = FAMILIES["classifier"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(FAMILIES, "classifier", type(family)({**family.algorithms, "blended": Blended()}))
        yield


@pytest.fixture(scope="module")
def file():
    return saved("classifier", numbered(X, Y), "blended")


def expected(x, y, new):
    logistic = make_pipeline(StandardScaler(), LogisticRegression(solver="lbfgs")).fit(x, y)
    forest = RandomForestClassifier(10, random_state=0).fit(x, y)
    return 0.75 * logistic.predict_proba(new) + 0.25 * forest.predict_proba(new)


def test_predicts_the_weighted_mean_after_export_and_import(file):
    model = load_model(stored.save(load_model(file)))
    assert ask(model, NEW)["probabilities"] == approx(expected(X, Y, NEW), abs=1e-6)
    assert ask(model, NEW[:1])["probabilities"] == approx(expected(X, Y, NEW[:1]), abs=1e-6)
    assert ask(model, [])["probabilities"].shape == (0, 3)
    assert [member.encoder.scale for member in model.form.members] == [approx(X.std(axis=0)), approx([1, 1, 1])]
    assert model.form.cost > sum(member.estimator.cost for member in model.form.members)


def test_validation_fits_each_members_encoder_inside_the_fold(file):
    held_out = np.zeros((len(X), 3))
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, Y):
        held_out[test] = expected(X[train], Y[train], X[test])
    assert load_model(file).result_outputs == approx(held_out, abs=1e-6)


def test_contributions_are_the_exact_shapley_values(file):
    model = load_model(file)
    reply = ask(model, NEW[:3], explain=True)
    for row, label, explanation in zip(NEW[:3].tolist(), reply["predictions"], reply["explanations"], strict=True):
        base, values = brute_force(model, X.tolist(), row, label)
        assert (explanation["base"], explanation["contributions"]) == (approx(base), approx(values, abs=1e-9))


def test_text_is_ranked_and_explained_as_one_feature():
    notes = [f"{('good', 'bad', 'dull')[each]} house" for each in Y]
    table = table_of({"noise": X[:, 0], "kind": list("ab") * 60, "note": notes, "y": Y}, note="text")
    model = trained("classifier", table, "blended", validation=NO_VALIDATION)
    assert model.summary["importances"]["note"] > 0.9
    reply = ask(model, [[90, "a", "bad house"], [None, None, None]], explain=True)
    with_text, without = (each["contributions"] for each in reply["explanations"])
    assert next(iter(with_text)) == "note"
    assert [[term["term"] for term in each["terms"]] for each in reply["explanations"]] == [
        ["bad", "house", "(absent)"],
        ["(absent)"],
    ]
    assert reply["explanations"][1]["terms"][0]["contribution"] == without["note"]
    assert reply["explanations"][0]["base"] + sum(with_text.values()) == approx(reply["probabilities"][0, 1])


def test_has_the_pictures_of_a_classifier(file):
    pictures = model_pictures(load_model(file), SimpleNamespace())
    assert {each.kind for each in pictures} >= {"confusion_matrix", "roc", "decision_boundary", "importances"}
    assert all("vega" in spec_of(pictures, each.kind, PlotOptions())["$schema"] for each in pictures)


def test_a_blend_that_differs_from_its_libraries_is_not_served(monkeypatch):
    monkeypatch.setattr(Blend, "predict", lambda self, x: np.full((len(x.feature_values), 3), 1 / 3))
    with pytest.raises(InvalidInput, match="unstable"):
        saved("classifier", numbered(X, Y), "blended", validation=NO_VALIDATION)


def test_blends_nest_to_a_bounded_depth():
    model = trained("classifier", numbered(X, Y), "blended", {"depth": 3}, validation=NO_VALIDATION)
    assert ask(model, NEW)["probabilities"] == approx(expected(X, Y, NEW), abs=1e-6)
    with pytest.raises(ValueError, match="nested too deeply"):
        Blend(members=[Member(weight=1, encoder=model.encoder, estimator=model.form)])


def one_output(members, arrays):
    linear = members[0]["estimator"]
    arrays[linear["weights"]], arrays[linear["bias"]] = arrays[linear["weights"]][:, :1].copy(), np.zeros(1)


FORGERIES = {
    "at least 1": lambda members, _: members.clear(),
    "add up": lambda members, _: members[0].update(weight=0.5),
    "greater than 0": lambda members, _: members[0].update(weight=-0.25),
    "is missing": lambda members, _: members.append(members[0]),
    "is unknown": lambda members, _: members[0]["estimator"].update(kind="pickle"),
    "not fit the features": lambda members, _: members[0]["encoder"]["features"].reverse(),
    "not fit its features": lambda members, arrays: arrays[members[1]["estimator"]["columns"]].put(0, 3),
    "differ in their outputs": one_output,
}


@pytest.mark.parametrize("reason", FORGERIES)
def test_a_forged_blend_is_refused(file, reason):
    data = forged(file, lambda document, arrays: FORGERIES[reason](document["form"]["members"], arrays))
    with pytest.raises(InvalidInput, match=reason) as refusal:
        load_model(data)
    assert refusal.value.code == "damaged_model"
