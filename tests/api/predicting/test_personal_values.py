"""The predict key is shown no value that could identify someone, and cannot test for one by a warning."""

from types import SimpleNamespace

import numpy as np
import orjson
import pytest

from app.errors import Conflict, InvalidInput
from app.limits import Limits
from app.ml.families import load_model
from app.ml.features.privacy import could_identify
from app.ml.job import Job, train
from app.services.models import LoadedModel, _check_usable
from app.services.recommendations import RecommendQuery, recommend
from app.services.sources import Sources
from app.tables.reading.inline import InlineTable
from tests.support.server import Server
from tests.support.training import NO_VALIDATION, ask, codes, table_of, trained

EMAILS = [f"person{at % 60}@example.com" for at in range(180)]
TOWNS = [f"town{at % 60}" for at in range(1_200)]
KEY = {"authorization": "Bearer ask"}


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ([1] * 50, False),
        ([19] * 51, True),
        ([20] * 500, False),
        ([100_000] + [1] * 50, True),
        ([1_000] * 300 + [1] * 51, True),
        ([1_000] * 60 + [1] * 10, False),
    ],
)
def test_which_columns_could_identify_someone(counts, expected):
    assert could_identify(np.array(counts)) is expected


def linear(values, kind="category"):
    table = table_of({"who": values, "y": np.arange(len(values)) % 7}, who=kind)
    return trained("regressor", table, "ridge", features=["who"], validation=NO_VALIDATION)


def test_a_personal_column_is_hidden_and_predicts_the_same():
    model = linear(EMAILS)
    view = model.restricted
    assert "person" not in str(view.row_schema())
    for value in ("nobody", EMAILS[7], EMAILS[7].upper()):
        assert ask(view, [[value]])["warnings"] == []
        assert ask(view, [[value]])["predictions"] == ask(model, [[value]])["predictions"]
    assert codes(ask(view, [[None]])["warnings"]) == ["unexpected_gaps", "nothing_known"]
    assert "unseen_category" in codes(ask(model, [["nobody"]])["warnings"])
    assert len(model.row_schema()["properties"]["who"]["enum"]) == 60


def test_a_word_cannot_be_tested_for():
    model = linear([f"name{at % 60}" for at in range(180)], "text")
    assert codes(ask(model, [["nobody"]])["warnings"]) == ["nothing_known"]
    assert ask(model.restricted, [["nobody"]])["warnings"] == ask(model.restricted, [["name7"]])["warnings"] == []


def test_common_levels_are_shown_unless_they_were_never_counted():
    model = linear(TOWNS)
    assert model.restricted.row_schema() == model.row_schema()
    assert "unseen_category" in codes(ask(model.restricted, [["nowhere"]])["warnings"])
    (feature,) = model.encoder.features
    assert type(feature)(**feature.model_dump(exclude={"is_public"})).is_personal


@pytest.mark.parametrize(("items", "is_hidden"), [(EMAILS, True), (TOWNS, False)])
def test_a_rulesets_items(items, is_hidden):
    table = table_of({"items": [[item, "bread"] for item in items]})
    job = Job("ruleset", {"params": {"min_support": 0.01}}, table, None, [], Limits())
    view = load_model(train(job, lambda progress: None)).restricted
    offers = view.recommend(["nobody", items[0]], np.array([0, 2]), np.arange(2), 1)
    assert (items[0] not in str(view.row_schema()), not offers.warnings) == (is_hidden, is_hidden)


def test_items_that_are_columns_are_not_listed_in_a_refusal():
    table = table_of({who: [each == who for each in EMAILS] for who in EMAILS[:60]} | {"bread": [True] * 180})
    model = load_model(train(Job("ruleset", {"params": {"min_support": 0.01}}, table, None, [], Limits()), print))
    query = RecommendQuery(InlineTable(rows=[{"x": 1}]), 1)
    for view in (model, model.restricted):
        with pytest.raises(InvalidInput) as refusal:
            recommend(LoadedModel("id", "m", view), query, Sources(Limits()))
        assert (refusal.value.code, "person" in refusal.value.detail) == ("missing_column", view is model)


@pytest.mark.parametrize("has_predict_key", [False, True])
def test_why_a_training_failed_is_hidden(has_predict_key):
    entry = SimpleNamespace(record={"family": "classifier", "status": "failed", "error": {"detail": EMAILS[0]}})
    with pytest.raises(Conflict) as refusal:
        _check_usable(entry, "m", None, has_predict_key)
    assert (refusal.value.code, EMAILS[0] in refusal.value.detail) == ("failed", not has_predict_key)


@pytest.mark.system
def test_every_way_of_asking(tmp_path):
    api = Server(tmp_path, predict_key="ask").start()
    try:
        rows = [{"who": who, "boss": f"boss{at % 60}", "x": at % 60} for at, who in enumerate(EMAILS)]
        training = {"name": "m", "dataset": {"rows": rows}, "target": "boss", "features": ["who", "x"]}
        api.post("/v1/classifiers", training | {"algorithm": "decision_tree", "validation": NO_VALIDATION})
        path, body = "/v1/classifiers/m/predict", orjson.dumps({"rows": [["nobody", 3]]})
        inputs = [
            {"name": "who", "datatype": "BYTES", "shape": [1], "data": ["nobody"]},
            {"name": "x", "datatype": "FP64", "shape": [1], "data": [3]},
        ]

        def replies(key):
            yield from (api.http.get(each, headers=key) for each in ("/v1/models/m/schema", "/v2/models/m"))
            yield from (api.http.post(path, content=body + b" " * padding, headers=key) for padding in (0, 2**20))
            yield api.http.post(path, content="who,x\nnobody,3\n", headers=key | {"accept": "text/csv"})
            yield api.http.post("/v2/models/m/infer", json={"inputs": inputs}, headers=key)

        for key in (KEY, {}, KEY):
            for reply in replies(key):
                shown = reply.raise_for_status().text + str(reply.headers)
                assert ("person" in shown or shown.count("boss") > 1) == (not key), shown
        assert api.post(path, content=body, headers=KEY)["predictions"] == api.post(path, content=body)["predictions"]
    finally:
        api.kill()
