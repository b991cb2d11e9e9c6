"""Data folders and exported models that earlier versions made still give the answers that they gave then."""

import gzip
import json
import sqlite3
import time
from contextlib import closing

import pytest

from app.ml.families import FAMILIES, load_model
from app.ml.frozen import ESTIMATORS
from app.ml.model import TableModel
from tests.support.server import Server
from tests.system.compatibility.make_fixtures import SETS

each_set = pytest.mark.parametrize("made", sorted(SETS.iterdir()), ids=lambda path: path.name)


def unpacked(path):
    return gzip.decompress(path.read_bytes())


def check_same(now, then, where):
    """A later version may add fields, and reword a `detail`."""
    if isinstance(then, dict):
        for key in then.keys() - {"detail"}:
            check_same(now[key], then[key], f"{where} {key}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for pair in zip(now, then, strict=True):
            check_same(*pair, where)
    else:
        assert now == (pytest.approx(then, rel=1e-9, abs=1e-12) if isinstance(then, float) else then), where


@each_set
def test_a_data_folder_opens(made, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "learnd.db").write_bytes(unpacked(made / "learnd.db.gz"))
    with closing(sqlite3.connect(tmp_path / "data" / "learnd.db")) as database, database:
        database.execute("UPDATE replies SET started_at = ?", [time.time()])  # A reply is kept for a day.
    api = Server(tmp_path).start()
    try:
        for request, then in json.loads(unpacked(made / "answers.json.gz")):
            now = api.http.request(**request).raise_for_status().json()
            if request["url"].endswith("/versions"):  # Earlier versions listed a model's tables by class too.
                now["items"] = [api.get(f"/v1/models/{each['id']}") for each in now["items"]]
            check_same(now, then, request["url"])
    finally:
        api.kill()


@each_set
def test_exported_models_import(made, api):
    answers = json.loads(unpacked(made / "answers.json.gz"))
    for file in made.glob("*.model.gz"):
        name, model = file.name.split(".")[0], api.post("/v1/models/import", content=unpacked(file))["id"]
        ((request, then),) = (each for each in answers if each[0]["method"] == "POST" and f"/{name}/" in each[0]["url"])
        now = api.post(request["url"].replace(f"/{name}/", f"/{model}/"), request["json"])
        check_same(now, then | {"model": model}, name)


def test_every_frozen_form_and_every_family_has_a_fixture():
    models = [load_model(unpacked(file)) for file in SETS.glob("*/*.model.gz")]
    assert {model.form.kind for model in models if isinstance(model, TableModel)} == set(ESTIMATORS)
    assert {model.description.family for model in models} == set(FAMILIES)
