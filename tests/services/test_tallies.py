"""Counting predicted rows: what adds up, what is saved, and what is left after a deletion."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from types import SimpleNamespace

import numpy as np
import pytest
from sqlalchemy import func, select

from app.errors import InvalidInput, StorageFailed
from app.limits import Limits
from app.ml import stored
from app.ml.families import load_model
from app.ml.features.rows import JsonRows
from app.ml.model import PredictOptions
from app.services import drift, predictions, tallies
from app.services.drift import DriftService
from app.services.models import ModelService
from app.services.predictions import PredictionQuery
from app.services.sources import Sources
from app.storage.drift_counts import DriftCounts
from app.storage.schema import drift_counts
from app.storage.sqlite import Sqlite
from app.storage.store import Store
from tests.support.training import saved, table_of

ROWS = [[x % 100, ["red car", "big blue van", None][x % 3]] for x in range(300)]
CHANGED = [[x * 12, note] for x, note in ROWS]


@pytest.fixture(scope="module")
def file():
    columns = {"x": [x for x, _ in ROWS], "note": [note for _, note in ROWS], "y": [x > 70 for x, _ in ROWS]}
    return saved("classifier", table_of(columns, note="text"), "logistic")


@pytest.fixture
def start(tmp_path, file):
    """Starts the services on the one data folder, after closing any earlier ones."""
    with ExitStack() as opened:

        def start():
            opened.close()
            store, sources = opened.enter_context(closing(Store(Sqlite(tmp_path), 2**30))), Sources(Limits())
            models = ModelService(store, None)
            service = opened.enter_context(closing(DriftService(store, models, sources.tallies)))
            if not models.registry.find("m"):
                models.restore(file, "m")

            def predict(rows, **options):
                return predictions.predict(models.load("m"), PredictionQuery(rows, PredictOptions(**options)), sources)

            return SimpleNamespace(database=store.database, models=models, drift=service, predict=predict)

        yield start


def save(services):
    services.drift._save()


def n_stored(services):
    return services.database.read(lambda connection: connection.scalar(select(func.count()).select_from(drift_counts)))


def test_single_rows_from_many_threads_add_up_to_their_batch_and_survive_a_restart(start):
    services = start()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda row: services.predict([row]), CHANGED[:200]))
    save(services)
    services.predict(CHANGED[200:])
    services = start()
    model = (loaded := services.models.load("m")).model
    values = model.reader.read(JsonRows(CHANGED, model.reader.names))[0]
    batch = model.sketch.count(values, model.predict_values(values, PredictOptions())["predictions"])
    assert services.drift.recent(loaded).counts.tolist() == batch.tolist()


def test_another_threshold_is_no_drift_of_the_answers(start):
    services = start()
    assert services.predict(ROWS, threshold=0.0)["warnings"] == []
    report = services.drift.report("m", 7)
    assert (report["n_rows"], report["drifted"]) == (300, False)


def test_days_leave_the_report_the_gauge_and_at_last_the_database(start, monkeypatch):
    services, first = start(), drift.today()

    def go_to(day):
        save(services)
        monkeypatch.setattr(drift, "today", lambda: first + day)
        save(services)

    go_to(0)
    services.predict(CHANGED)
    go_to(7)
    assert [services.drift.report("m", days)["n_rows"] for days in (6, 7)] == [0, 300]
    assert services.drift.n_drifting() == 1
    go_to(8)
    assert (services.drift.n_drifting(), n_stored(services)) == (0, 1)
    go_to(91)
    assert n_stored(services) == 0


def test_a_model_that_was_replaced_leaves_the_gauge(start, file):
    services = start()
    services.predict(CHANGED)
    save(services)
    assert services.drift.n_drifting() == 1
    services.models.restore(file, "m")
    save(services)
    assert services.drift.n_drifting() == 0


def test_counts_wait_while_they_cannot_be_saved(start, monkeypatch):
    services = start()

    def refuse(change):
        raise StorageFailed("The disk is full.")

    with monkeypatch.context() as patched:
        patched.setattr(services.database, "write", refuse)
        for _ in range(2):
            services.predict(ROWS)
            asyncio.run(services.drift.refresh())
        assert (services.drift.report("m", 7)["n_rows"], n_stored(services)) == (600, 0)
    assert start().drift.report("m", 7)["n_rows"] == 600


def test_counts_take_bounded_memory(file, monkeypatch):
    monkeypatch.setattr(tallies, "_MOST_BYTES", 2**20)
    sketch, held = load_model(file).sketch, tallies.Tallies()
    for number in range(10_000):
        held.add(f"m{number}", sketch, sketch.training)
    assert 0 < len(held.held()) * sketch.training.nbytes < 2**20


def test_counts_go_with_their_model_and_a_late_save_does_not_bring_them_back(start):
    services = start()
    services.predict(ROWS)
    save(services)
    services.predict(ROWS)
    assert n_stored(services) == 1
    services.models.registry.delete(entry := services.models.get("m"))
    save(services)
    DriftCounts(services.database).add(entry.id, drift.today(), np.ones(3), 0, lambda total: True)
    assert n_stored(services) == 0


def test_a_model_without_a_sketch_predicts_and_names_retrain(start, file):
    services = start()
    services.models.restore(stored.save(load_model(file).model_copy(update={"sketch": None})), "m")
    assert len(services.predict(CHANGED)["predictions"]) == 300
    with pytest.raises(InvalidInput, match="`retrain`"):
        services.drift.report("m", 7)
