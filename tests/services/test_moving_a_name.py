"""A model that is deleted while a request loads it by name gives way to the name's new holder."""

import asyncio

import pytest

from app.errors import NotFound
from app.services.datasets import DatasetService
from app.services.models import ModelService
from app.settings import Settings
from app.storage.store import Store, open_database
from tests.support.training import saved, table_of

FINDERS = {
    "serving": lambda models, name: asyncio.run(models.serving(name, "regressor", False)).model,
    "load": lambda models, name: models.load(name).model,
    "frozen": lambda models, name: models.frozen(name),
}


@pytest.mark.parametrize("find", FINDERS.values(), ids=FINDERS)
@pytest.mark.parametrize("by_name", [True, False])
def test_a_model_is_replaced_while_it_is_loaded(monkeypatch, find, by_name):
    settings = Settings(in_memory=True)
    store = Store(open_database(settings), settings.max_loaded_bytes)
    models = ModelService(store, DatasetService(store, settings.limits, None))
    registry, file = models.registry, saved("regressor", table_of({"x": [1, 2, 4], "y": [2, 4, 8]}), "linear")
    old, new = (registry.get(models.restore(file, name)["id"]) for name in ("live", None))
    registry.unload(old)

    def content_after_the_move(entry):
        monkeypatch.undo()
        registry.rename(new, "live")
        registry.delete(old)
        return registry.content(entry)

    monkeypatch.setattr(registry, "content", content_after_the_move)
    if by_name:
        assert find(models, "live") is new.loaded
    else:
        with pytest.raises(NotFound):
            find(models, old.id)
    store.close()
