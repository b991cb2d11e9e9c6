"""The encoding that an ensemble's members share, and the linear models on it."""

from dataclasses import replace

import numpy as np
import pytest
from pydantic import TypeAdapter, ValidationError
from pytest import approx
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC

from app.ml.arrays import dense
from app.ml.background import choose_background
from app.ml.explain import explain
from app.ml.features.encoder import MISSING_NUMBER, Effects, Encoder
from app.ml.features.feature import describe_feature
from app.ml.features.fit import Recipe, fit_encoder
from app.ml.features.grams import Grams
from app.ml.features.reader import FeatureReader
from app.ml.features.rows import JsonRows
from app.ml.features.text import Bag
from app.ml.frozen.additive import Additive
from app.ml.frozen.explainer import ExplainContext
from app.ml.frozen.steps import Steps
from app.ml.stored import load, save
from app.ml.supervised.algorithm import Examples
from app.ml.supervised.basis import fit_basis
from app.ml.supervised.effects import Backfit
from app.ml.supervised.encoding import compact
from app.ml.supervised.splits import Splitter
from app.ml.supervised.text_effects import term_effects
from tests.support.training import table_of


def values_of(features, rows):
    reader = FeatureReader(features)
    return reader.read(JsonRows([list(row) for row in rows], reader.names))[0]


def examples_of(columns, y, classes=(), **types):
    table = table_of(columns, **types)
    features = [describe_feature(table, name) for name in columns]
    values = values_of(features, table.frame.rows())
    encoder = fit_encoder(features, values, Recipe("none", True, 100, 2**30))
    rows = np.arange(len(y))
    return Examples(encoder.transform(values), y, classes, classes, rows, values, encoder, "auto", 0, 1, 2**30)


def encoded(encoder, *rows):
    return encoder.transform(values_of(encoder.features, rows))


def sales(n_rows=900, n_shops=90, is_class=False):
    """Returns examples, and the true effect of each row's shop."""
    random = np.random.default_rng(0)
    shop, size, praise = random.integers(0, n_shops, n_rows), random.normal(size=n_rows), random.random(n_rows) < 0.5
    effect, words = random.normal(size=n_shops)[shop], random.integers(0, 50, (n_rows, 3))
    y = 5 * size + effect + 2 * praise + random.normal(0, 0.5, n_rows)
    columns = {
        "size": size,
        "age": np.where(random.random(n_rows) < 0.2, np.nan, random.normal(size=n_rows)),
        "kind": random.choice(["a", "b"], n_rows),
        "shop": [f"s{each}" for each in shop],
        "note": [f"w{a} w{b} w{c} {'fine' if good else 'poor'}" for (a, b, c), good in zip(words, praise, strict=True)],
    }
    target = (np.digitize(y, [-2, 4]), list("xyz")) if is_class else (y, ())
    return examples_of(columns, *target, shop="category", note="text"), effect


def test_each_feature_is_about_one_column():
    shared = compact(sales()[0], Splitter(0))
    encoder = load(save(shared.encoder), TypeAdapter(Encoder))
    assert [(column.name, column.kind) for column in encoder.columns] == [
        *[("size", "number"), ("age", "number"), ("kind", "code"), ("shop", "code")],
        *[("shop", "effect"), *[("note", "effect")] * 6],
    ]
    known, unknown = encoded(encoder, [1.5, 2, "b", "s1", "fine"], [None, None, "c", "new", "strange"])
    assert known[:3].tolist() == [1.5, 2, 2]
    assert known[5] > 0
    assert unknown[[1, 2, 4, 5]].tolist() == [MISSING_NUMBER, 0, 0, 0]
    assert unknown[0] == approx(np.median(shared.x[:, 0]))
    assert np.isnan(encoder.with_nan(shared.x)).any(axis=0).tolist() == encoder.may_be_missing.tolist()


def test_a_levels_effect_is_found_beside_a_far_larger_one():
    examples, effect = sales()
    # The shops' plain means have a correlation of about 0.5 with their effects.
    assert np.corrcoef(compact(examples, Splitter(0)).x[:, 4], effect)[0, 1] > 0.85


@pytest.mark.parametrize("is_class", [False, True])
@pytest.mark.parametrize("kind", ["plain", "groups", "order"])
def test_no_effect_depends_on_the_target_of_its_own_row_group_or_future(kind, is_class):
    examples, _ = sales(400, 40, is_class)
    keys = np.random.default_rng(1).integers(0, 50, 400)
    splitter = Splitter(0, **({} if kind == "plain" else {kind: keys}))
    hidden = {"plain": np.arange(400) == 7, "groups": keys == 7, "order": keys >= 30}[kind]
    changed = examples.y.copy()
    changed[hidden] = (changed[hidden] + 1) % 3
    before, after = (compact(replace(examples, y=y), splitter).x[:, 4:] for y in (examples.y, changed))
    # A number is standardised by the deviation of all rows, which scales a whole column alike.
    after[:, [0, 1, 2, 4, 5]] *= 1 if is_class else changed.std() / examples.y.std()
    unmoved = keys <= 30 if kind == "order" else hidden
    assert after[unmoved] == approx(before[unmoved], abs=1e-6)
    assert before[unmoved].any()
    assert after[~unmoved] != approx(before[~unmoved], abs=1e-4)


def test_some_rows_in_any_order_are_cross_fitted_by_their_own_groups():
    examples, _ = sales()
    some = examples.take(np.random.default_rng(0).permutation(900)[:600])
    shops = examples.feature_values.values[:, 3]
    assert not compact(some, Splitter(0, groups=shops)).x[:, 4].any()


@pytest.mark.parametrize("n_rows", [1, 2, 3])
def test_a_few_rows_can_be_encoded(n_rows):
    shared = compact(sales()[0].take(np.arange(n_rows)), Splitter(0))
    assert np.isfinite(fit_basis(shared.encoder, shared.x, 5).transform(shared.x)).all()


@pytest.mark.parametrize("n_knots", [0, 6])
@pytest.mark.parametrize("is_sparse", [False, True])
def test_frozen_curves_give_the_linear_models_answers_also_along_steps(n_knots, is_sparse):
    shared = compact(sales(is_class=True)[0], Splitter(0))
    basis = replace(fit_basis(shared.encoder, shared.x, n_knots), is_sparse=is_sparse)
    ridge = Ridge().fit(dense(basis.transform(shared.x)), np.eye(3)[shared.y])
    frozen = load(save(basis.frozen(ridge.coef_.T, ridge.intercept_)), TypeAdapter(Additive))
    odd = encoded(shared.encoder, [1e9, None, None, "new", ""], [-40, 1e-9, "a", "s3", "poor w1"])
    x = np.vstack([odd, shared.x[:6]])
    assert frozen.predict(x) == approx(ridge.predict(basis.transform(x)))
    step_of = np.tile(shared.encoder.owners.astype(np.int32), (4, 1))
    for is_cumulative in (True, False):
        steps = Steps(shared.encoder, np.arange(x.shape[1]), x[:4], x[4:], step_of, 5, is_cumulative)
        assert frozen.predict_steps(steps).reshape(-1, 3) == approx(frozen.predict(steps.matrix(np.arange(24))))


def curve_of(x, y, n_knots):
    shared = compact(examples_of({"x": x}, y), Splitter(0))
    basis = fit_basis(shared.encoder, shared.x, n_knots)
    line = LinearRegression().fit(basis.transform(shared.x), y)
    frozen = basis.frozen(line.coef_[:, None], np.array([line.intercept_]))
    return lambda *values: frozen.predict(encoded(shared.encoder, *([each] for each in values)))[:, 0]


@pytest.mark.parametrize("unit", [1, 1e-170, 1e90])
def test_splines_follow_a_curve_and_a_missing_value_has_its_own_height(unit):
    x = np.linspace(-3, 3, 300)
    x[::10] = np.nan
    curve = curve_of(unit * x, np.where(np.isnan(x), 7, np.sin(x)), 8)
    assert curve(-2 * unit, 0.5 * unit, unit, None) == approx([np.sin(-2), np.sin(0.5), np.sin(1), 7], abs=0.03)


def test_a_wild_value_has_a_bounded_effect_in_training_and_in_a_new_row():
    x = np.append(np.linspace(-1, 1, 999), 1e12)
    usual, wild = curve_of(x, x.clip(max=1), 0)(0.5, 1e30)
    assert usual == approx(0.5, abs=0.03)
    assert 1 < wild < 2.5


def test_curves_by_hand_and_their_validation():
    fields = {"starts": [0, 2, 3], "knots": [1.0, 3, 0], "heights": [[10.0], [20], [5]], "bias": [1.0]}
    assert Additive(**fields).predict(np.array([[0.0, 9], [1.5, 0], [4, -9]]))[:, 0].tolist() == [16, 18.5, 26]
    for change in ({"starts": [0, 2, 4]}, {"starts": [0, 3, 3]}, {"knots": [3.0, 1, 0]}, {"heights": [[1.0]]}):
        with pytest.raises(ValidationError):
            Additive(**fields | change)


@pytest.mark.parametrize(("feature", "n_rows"), [(0, 1), (2, 3), (4, 2), (9, 4)])
def test_effects_that_do_not_fit_their_feature_are_refused(feature, n_rows):
    encoder = compact(sales(100)[0], Splitter(0)).encoder
    fields = {name: getattr(encoder, name) for name in Encoder.model_fields}
    with pytest.raises(ValidationError, match="effects differ"):
        Encoder(**fields | {"effects": [Effects(feature=feature, weights=np.ones((n_rows, 1)))]})


def test_runs_of_characters_are_weighed_as_by_scikit_learn():
    old, new = (
        ["Free prize!!", "a FREE day", "很好吃！", "不好吃!", "day😀", "😀"],
        ["free free!", "好吃😀", "", None, "§"],
    )
    grams = Grams.fit(Bag.of([[]] * len(old), old), 1000)
    reference = TfidfVectorizer(analyzer="char", ngram_range=(1, 3), min_df=2, sublinear_tf=True)
    reference.fit([f" {text.replace('！', '!')} " for text in old])
    order = [reference.vocabulary_[grams.spelled(index)] for index in range(len(grams.keys))]
    assert len(order) == len(reference.vocabulary_)
    expected = reference.transform([f" {text} " if text else "" for text in new]).toarray()[:, order]
    assert grams.transform(Bag.of([[]] * len(new), new)).toarray() == approx(expected)


def test_the_effects_of_terms_are_those_of_scikit_learns_models():
    examples, _ = sales(300)
    x = examples.encoder.vocabularies[0].transform(examples.feature_values.bags[4])
    numbers, classes = examples.y - examples.y.mean(), examples.y > 0
    fits = [Backfit(np.arange(300), np.arange(0), {}, numbers)]
    svm, bayes, length = term_effects(x, 1.0 * classes[:, None], True, fits, 0).weights.T
    assert svm == approx(LinearSVC(C=0.5, intercept_scaling=0.3).fit(x, classes).coef_[0], abs=0.05)
    assert bayes == approx(np.diff(MultinomialNB(alpha=0.1).fit(x, classes).feature_log_prob_, axis=0)[0])
    assert (length == 1).all()
    ridge = term_effects(x, numbers[:, None], False, fits, 0).weights[:, 0]
    assert np.corrcoef(ridge, Ridge().fit(x, numbers).coef_)[0, 1] > 0.99


def test_text_helps_beside_other_columns_and_its_words_explain_it():
    examples, _ = sales()
    shared, new = compact(examples.take(np.arange(700)), Splitter(0)), examples.take(np.arange(700, 900))
    basis, encoder = fit_basis(shared.encoder, shared.x, 6), shared.encoder
    ridge = Ridge().fit(basis.transform(shared.x), shared.y)
    frozen = basis.frozen(ridge.coef_[:, None], np.array([ridge.intercept_]))
    # The noise has a deviation of 0.5, and the word adds or takes 1.
    assert np.std(frozen.predict_values(encoder, new.feature_values)[:, 0] - new.y) < 0.85
    outputs = frozen.predict(shared.x)
    background = choose_background(lambda rows: [shared.x[rows]], outputs, outputs.mean(axis=0), 0)
    rows = values_of(encoder.features, [[0, 0, "a", "s1", f"w1 w2 w3 {word}"] for word in ("fine", "poor")])
    found = explain(frozen, ExplainContext("target", encoder, shared.x.mean(axis=0)), rows, background)
    for each, word, sign in zip(found, ("fine", "poor"), (1, -1), strict=True):
        assert each["contributions"]["note"] == approx(sign, abs=0.35)
        assert (each["terms"][0]["term"], each["terms"][0]["contribution"]) == (word, approx(sign, abs=0.35))
        assert sum(term["contribution"] for term in each["terms"]) == approx(each["contributions"]["note"])
