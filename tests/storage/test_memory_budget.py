import gc
import re
import sqlite3
import tracemalloc
import weakref
from contextlib import closing

import numpy as np
import polars as pl
import pytest

from app.errors import StorageFailed
from app.ml.families import load_model
from app.services.sizing import size_of
from app.storage.registry import Registry
from app.storage.sqlite import InMemory, Sqlite
from app.storage.store import Store
from tests.rl.worlds import LINE, session_at

KB = 1_000


def arrays(store, kind="array"):
    return Registry(store, kind, lambda payload, _: np.frombuffer(payload, np.uint8).copy(), lambda each: each.nbytes)


def add(registry, number, size=100 * KB):
    content = np.full(size, number, np.uint8)
    return registry.add({}, content.tobytes(), content)


@pytest.fixture
def store(tmp_path):
    with closing(Store(Sqlite(tmp_path), 300 * KB)) as opened:
        yield opened


def test_one_budget_drops_what_was_used_longest_ago_and_reads_it_again(store):
    tables, models = arrays(store, "table"), arrays(store, "model")
    first, second, third = add(tables, 1), add(models, 2), add(tables, 3)
    tables.content(first)
    fourth = add(tables, 4)
    assert [entry.loaded is not None for entry in (first, second, third, fourth)] == [True, False, True, True]
    assert set(models.content(second)) == {2}
    assert (third.loaded, store.budget.used_bytes, store.budget.evictions) == (None, 300 * KB, 2)


def test_an_object_over_the_whole_budget_stays_until_the_next(store):
    registry = arrays(store)
    large = add(registry, 1, 400 * KB)
    registry.rename(large, "large")
    assert large.loaded is not None
    add(registry, 2)
    assert (large.loaded, store.budget.used_bytes) == (None, 100 * KB)


def test_dropped_and_deleted_content_is_freed_without_the_cycle_collector(store):
    registry = arrays(store)
    gc.disable()
    try:
        entries = [add(registry, number) for number in range(3)]
        contents = [weakref.ref(entry.loaded) for entry in entries]
        add(registry, 3)
        registry.delete(entries[2])
        assert [content() is None for content in contents] == [True, False, True]
    finally:
        gc.enable()
    assert store.budget.used_bytes == 200 * KB


def test_in_memory_refuses_loses_nothing_and_has_room_again_after_a_deletion():
    with closing(Store(InMemory(1_000 * KB), 1_000 * KB)) as store:
        registry = arrays(store)
        entries = [add(registry, number) for number in range(8)]
        with pytest.raises(StorageFailed, match="max_loaded_bytes"):
            add(registry, 8, 150 * KB)
        for number, entry in enumerate(entries):
            assert set(registry.content(entry)) == {number}
            assert 800 * KB < store.budget.used_bytes <= 1_000 * KB
        for entry in entries[:2]:
            registry.delete(entry)
        add(registry, 8, 150 * KB)


def test_a_table_weighs_its_numbers_and_its_texts_with_their_slots():
    n_rows = 100_000
    frame = pl.DataFrame({"number": np.arange(n_rows), "text": ["x" * 20] * n_rows, "items": [["y" * 20] * 2] * n_rows})
    # Arrow's layouts: 8 bytes for a number or a list's offset, and 16 for a text beside its characters.
    assert size_of(frame) == pytest.approx(n_rows * (8 + (16 + 20) + 8 + 2 * (16 + 20)), rel=0.1)


@pytest.mark.parametrize("algorithm", ["random_forest", "knn", "svm"])
def test_a_model_weighs_about_what_loading_it_allocates_and_is_freed_when_dropped(api, algorithm):
    model = api.post("/v1/classifiers", {"dataset": "digits", "target": "target", "algorithm": algorithm})
    data = api.http.get(f"/v1/models/{model['id']}/export").content
    load_model(data)
    tracemalloc.start()
    try:
        loaded = load_model(data)
        allocated = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert size_of(loaded) == pytest.approx(allocated, rel=0.25)
    gc.disable()
    try:
        parts = [weakref.ref(part) for part in (loaded, loaded.form, loaded.encoder)]
        del loaded
        assert [part() for part in parts] == [None] * 3
    finally:
        gc.enable()


@pytest.mark.system
def test_a_server_answers_the_same_from_what_it_had_dropped_and_names_what_is_damaged(new_server):
    api = new_server(max_loaded_bytes=1)
    dataset = api.post("/v1/datasets/generate", {"kind": "blobs", "name": "points"})
    rows = api.get("/v1/datasets/points/rows")
    answers = {}
    for name in ("kmeans", "hierarchical"):
        api.post("/v1/clusterers", {"dataset": "points", "algorithm": name, "name": name})
        answers[name] = api.post(f"/v1/clusterers/{name}/predict", {"rows": rows["items"]})
    for name, answer in answers.items():
        assert api.post(f"/v1/clusterers/{name}/predict", {"rows": rows["items"]}) == answer
    assert api.get(f"/v1/datasets/{dataset['id']}/rows") == rows
    assert re.search(r"^learnd_evictions_total [1-9]", api.http.get("/metrics").text, re.M)

    with closing(sqlite3.connect(api.folder / "data" / "learnd.db")) as database, database:
        database.execute("UPDATE chunks SET data = substr(data, 1, length(data) - 9)")
    damaged = api.refusal("/v1/clusterers/kmeans/predict", {"rows": rows["items"]}, status=507)
    assert (damaged["code"], "'kmeans' is damaged" in damaged["detail"]) == ("damaged_in_store", True)
    api.call("DELETE", "/v1/models/kmeans")


@pytest.mark.system
def test_sessions_and_kept_replies_count_in_memory(new_server):
    api = new_server(in_memory=True, max_loaded_bytes=400 * KB)
    session = session_at(api, LINE)

    def keyed_step(number):
        return api.http.post(f"{session}/step", json={"count": 100}, headers={"idempotency-key": str(number)})

    replies = [keyed_step(number) for number in range(40)]
    taken = sum(reply.is_success for reply in replies)
    assert {reply.status_code for reply in replies} <= {200, 507}
    assert api.get(session)["steps"] == 100 * taken
    assert keyed_step(0).content == replies[0].content
    refusal = api.refusal("/v1/datasets/generate", {"kind": "blobs", "n_rows": 3_000}, status=507)
    assert (refusal["code"], "max_loaded_bytes" in refusal["detail"]) == ("memory_full", True)
