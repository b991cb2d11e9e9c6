"""The checks that every algorithm of every family must pass. A new one is tested here without any edit."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import orjson
import polars as pl
import pytest
from pytest import approx

from app.errors import InvalidInput
from app.limits import Limits
from app.ml import stored
from app.ml.families import FAMILIES, load_model
from app.ml.frozen.linear import Linear
from app.ml.job import Job, train
from app.ml.model import TableModel
from app.ml.recommenders.models import Recommender
from app.ml.rules.algorithm import RuleMiner
from app.ml.rules.rules import RuleParams
from app.ml.unsupervised.algorithm import Fitted, Unsupervised
from app.schema import Input
from app.services.baskets import coded
from app.services.plots.of_models import GROUPS
from app.services.plots.pictures import PlotOptions, spec_of
from tests.support.training import ask, codes, table_of

N_ROWS = 60
EVERY = [(family.name, name) for family in FAMILIES.values() for name in family.algorithms]
OF_TABLES = [case for case in EVERY if issubclass(FAMILIES[case[0]].model, TableModel)]
for_every = pytest.mark.parametrize(("family", "algorithm"), EVERY)
for_table_models = pytest.mark.parametrize(("family", "algorithm"), OF_TABLES)


def mixed_columns():
    random, group = np.random.default_rng(0), np.arange(N_ROWS) % 3
    return {
        "size": np.where(np.arange(N_ROWS) == 7, np.nan, random.normal(10 * group)),
        "age": random.normal(size=N_ROWS),
        "city": [None, *np.array(["Lima", "Oslo", "北京"])[group[1:]].tolist()],
        "sold": (group == 0).tolist(),
        "day": [f"2024-03-{day:02}" for day in random.integers(1, 29, N_ROWS)],
        "note": [f"{('good', 'bad', '好吃')[each]} {random.choice(['house', 'flat'])}" for each in group],
    }, group


COLUMNS, GROUP = mixed_columns()
ROWS = pl.DataFrame(COLUMNS).fill_nan(None).head(8).to_dicts()
BASKETS = [["city=Lima"], [], ["sold"], ["sold", "city=Oslo"]]


def table_for(family):
    return table_of(COLUMNS | ({"y": GROUP} if FAMILIES[family].has_target else {}), note="text")


def fit(family, algorithm):
    target = {"target": "y"} if FAMILIES[family].has_target else {}
    # With a holdout, `auto` searches once instead of in every fold.
    holdout = {"validation": {"method": "holdout"}} if target and algorithm == "auto" else {}
    items = {"features": ["city", "sold"]} if FAMILIES[family].verb == "recommend" else {}
    job = Job(family, {"algorithm": algorithm} | target | holdout | items, table_for(family), "ds", [], Limits())
    return train(job, lambda progress: None)


saved = cache(fit)


@cache
def model_of(family, algorithm):
    return load_model(saved(family, algorithm))


def cases_for(model):
    return ROWS if isinstance(model, TableModel) else BASKETS


def answers(model, cases):
    """Returns a frame with a row for each row or basket."""
    if isinstance(model, TableModel):
        return model.as_columns(ask(model, cases))
    if isinstance(model, Recommender):
        return model.as_columns(model.recommend(model.for_lists(*coded(cases)), 3))
    return model.as_columns(model.recommend(*coded(cases), 3))


def check_explains(model):
    reply = ask(model, ROWS[:3], explain=True)
    assert len(reply["explanations"]) == 3
    assert all(each and orjson.loads(orjson.dumps(each)) == each for each in reply["explanations"])
    assert all(set(each.get("contributions", model.reader.names)) == set(COLUMNS) for each in reply["explanations"])
    assert model.as_columns(reply).equals(answers(model, ROWS[:3]))


@for_every
def test_trains_with_defaults_and_describes_itself(family, algorithm):
    description = model_of(family, algorithm).description
    assert (description.family, description.status, description.n_rows) == (family, "ready", N_ROWS)
    assert description.algorithm == algorithm or algorithm == "auto"
    assert description.progress.done == description.progress.total
    named = "auto" if description.algorithm == "ensemble" else description.algorithm
    FAMILIES[family].algorithms[named].params.model_validate(description.params)


@for_every
def test_its_words_can_be_translated_after_loading(family, algorithm):
    description, summary = model_of(family, algorithm).description, model_of(family, algorithm).summary
    texts = [description.progress.stage, *(each.detail for each in description.warnings)]
    texts += [each.reason for each in description.ignored] + summary.get("rules", []) + summary.get("top_rules", [])
    texts += [mark for profile in summary.get("profiles", []) for mark in profile["marks"]]
    texts += [description.evaluation.advice] if description.evaluation else []
    assert [text for text in texts if getattr(text, "template", None) is None] == []


@for_every
def test_the_same_seed_gives_the_same_file(family, algorithm):
    assert fit(family, algorithm) == saved(family, algorithm)


@for_every
def test_survives_saving_and_loading(family, algorithm):
    model = model_of(family, algorithm)
    again = load_model(stored.save(model))
    assert answers(again, cases_for(model)).equals(answers(model, cases_for(model)))
    assert (again.description, again.summary) == (model.description, model.summary)


@for_every
def test_a_batch_equals_its_rows_one_by_one(family, algorithm):
    model = model_of(family, algorithm)
    batch = answers(model, cases_for(model))
    for case, expected in zip(cases_for(model), batch.rows(), strict=True):
        assert answers(model, [case]).row(0) == tuple(
            approx(cell, abs=1e-9) if isinstance(cell, float) else cell for cell in expected
        )


@for_every
def test_zero_rows_give_the_same_columns(family, algorithm):
    model = model_of(family, algorithm)
    empty = answers(model, [])
    assert (empty.height, empty.columns) == (0, answers(model, cases_for(model)).columns)


@for_every
def test_results_can_be_listed_and_flattened(family, algorithm):
    model = model_of(family, algorithm)
    results = model.results()
    assert model.flattened(results).height == results.height > 0
    if isinstance(model, TableModel):
        assert results["row"].to_list() == list(range(N_ROWS))


@for_every
def test_the_example_of_the_row_schema_is_answered(family, algorithm):
    model = model_of(family, algorithm)
    schema = model.row_schema()
    if isinstance(model, TableModel):
        assert schema["required"] == list(schema["properties"]) == list(schema["examples"][0]) == list(COLUMNS)
    assert answers(model, schema["examples"]).height == 1


@for_every
def test_every_picture_draws(family, algorithm):
    model, datasets = model_of(family, algorithm), SimpleNamespace(resolve=lambda name: (name, table_for(family)))
    pictures = [picture for group in FAMILIES[family].pictures for picture in GROUPS[group](model, datasets)]
    assert pictures
    for picture in pictures:
        assert "vega" in spec_of(pictures, picture.kind, PlotOptions())["$schema"]


@for_table_models
def test_missing_values_are_answered_with_a_warning(family, algorithm):
    model = model_of(family, algorithm)
    reply = ask(model, [dict.fromkeys(COLUMNS)])
    assert model.as_columns(reply).height == 1
    assert {warning.code for warning in reply["warnings"]} == {"unexpected_gaps", "nothing_known"}


@for_table_models
def test_an_unseen_category_is_answered_with_a_warning(family, algorithm):
    model = model_of(family, algorithm)
    reply = ask(model, [ROWS[1] | {"city": "Atlantis"}])
    assert (model.as_columns(reply).height, codes(reply["warnings"])) == (1, ["unseen_category"])


@for_table_models
def test_explains_each_row(family, algorithm):
    check_explains(model_of(family, algorithm))
    assert ask(model_of(family, algorithm), [], explain=True)["explanations"] == []


@for_table_models
def test_a_threshold_needs_two_classes(family, algorithm):
    with pytest.raises(InvalidInput, match="two classes"):
        ask(model_of(family, algorithm), ROWS, threshold=0.5)


def add_algorithm(monkeypatch, algorithm):
    family = FAMILIES[algorithm.family]
    monkeypatch.setitem(FAMILIES, family.name, type(family)({**family.algorithms, algorithm.name: algorithm}))


def test_a_second_ruleset_algorithm_is_the_one_that_runs(monkeypatch):
    eclat = FAMILIES["ruleset"].algorithms["association_rules"]

    class Singles(RuleMiner):
        """Finds single items only."""

        name, params = "singles", RuleParams

        def mine(self, params, baskets, limits):
            return eclat.mine(params.model_copy(update={"max_length": 1}), baskets, limits)

    add_algorithm(monkeypatch, Singles())
    assert load_model(fit("ruleset", "singles")).summary["n_rules"] == 0
    assert load_model(fit("ruleset", "association_rules")).summary["n_rules"] > 0


def test_a_clusterer_that_declares_no_explanation_is_refused_one(monkeypatch):
    class OneCluster(Unsupervised):
        """Puts every row in cluster 0."""

        family, name, params = "clusterer", "one_cluster", Input

        def fit(self, params, data):
            frozen = Linear(weights=np.zeros((data.encoder.width, 1)), bias=np.zeros(1))
            return Fitted(frozen, params, np.zeros(data.n_rows, int), frozen.predict)

    add_algorithm(monkeypatch, OneCluster())
    model = load_model(fit("clusterer", "one_cluster"))
    assert ask(model, ROWS[:2])["predictions"] == [0, 0]
    with pytest.raises(InvalidInput, match="cannot explain") as refusal:
        check_explains(model)
    assert refusal.value.pointer == "/explain"
