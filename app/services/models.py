"""Finds, names, imports and reads the models in the registry."""

import asyncio
import time
from contextlib import suppress
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary, WeakSet

import polars as pl

from app.budget import reserve
from app.errors import Conflict, Forbidden, InvalidInput, NotFound, StorageFailed, shown
from app.messages import tr
from app.ml.description import Description, Failure
from app.ml.families import FAMILIES, load_model
from app.ml.metrics import PER_CLASS_FIELDS
from app.ml.model import FrozenModel
from app.services.datasets import DatasetService
from app.services.downloads import beside
from app.services.sizing import size_of
from app.storage.registry import Entry, Record, Registry
from app.storage.store import Store

ModelEntry = Entry[FrozenModel]


class LoadedModel(NamedTuple):
    id: str
    reference: str
    """The name or id by which the request knows it."""
    model: FrozenModel


def record_of(description: Description, pending_name: str | None = None, **changes: Any) -> Record:
    return description.model_copy(update=changes).model_dump() | {"pending_name": pending_name}


def _check_usable(entry: ModelEntry, reference: str, family: str | None, has_predict_key: bool = False) -> None:
    record, actual = entry.record, entry.record["family"]
    if has_predict_key and not FAMILIES[actual].allows_predict_key:
        raise Forbidden(tr("This key may not use a {actual}.", actual=actual))
    if family not in (None, actual):
        raise NotFound(
            tr(
                "{reference} is a {actual}, not a {family}: use /v1/{actual}s.",
                reference=shown(reference),
                actual=actual,
                family=family,
            ),
            code="wrong_family",
        )
    if record["status"] == "failed":
        # The reason may quote cells of the training table.
        reason = tr("The main key can read why.") if has_predict_key else record["error"]["detail"]
        raise Conflict(
            tr("The training of {reference} failed: {reason}", reference=shown(reference), reason=reason), code="failed"
        )
    if record["status"] != "ready":
        raise Conflict(
            tr(
                "{reference} is not ready yet. GET /v1/models/{id} shows its progress.",
                reference=shown(reference),
                id=entry.id,
            ),
            code="not_ready",
        )


def _no_such_model() -> NotFound:
    """The refusal for the predict key, which may not learn the names or ids of other models."""
    return NotFound(tr("There is no such model."))


class ModelService:
    def __init__(self, store: Store, datasets: DatasetService) -> None:
        self.registry: Registry[FrozenModel] = Registry(store, "model", lambda data, _: load_model(data), size_of)
        self._store, self._datasets = store, datasets
        self._fetched: WeakSet[ModelEntry] = WeakSet()
        self._names_held: WeakKeyDictionary[ModelEntry, set[str]] = WeakKeyDictionary()
        if store.is_shared:
            store.repeat(self._fetch_ahead)

    async def serving(self, reference: str, family: str | None, has_predict_key: bool) -> LoadedModel:
        """Returns a ready model for a prediction. One that is in memory costs no wait."""
        entry = self.registry.find(reference)
        if entry is None or entry.record["status"] != "ready":
            entry = await asyncio.to_thread(self.get, reference, has_predict_key)
        _check_usable(entry, reference, family, has_predict_key)
        entry.used_at = time.monotonic()
        if (model := entry.loaded) is None:
            entry, model = await asyncio.to_thread(self._with_content, entry, reference, family, has_predict_key)
        return LoadedModel(entry.id, reference, model.restricted if has_predict_key else model)

    async def serving_version(self, name: str, version: str, has_predict_key: bool) -> LoadedModel:
        """Returns the model whose id is `version`, if it has held the name. The database is asked that only once."""
        entry = self.registry.find(version)
        if entry is None or entry.id != version or name not in (entry.name, *self._names_held.get(entry, ())):
            held = await asyncio.to_thread(self._versions, name, has_predict_key)
            entry = next((each for each in held if each.id == version), None)
            if entry is None and has_predict_key:
                raise _no_such_model()
            if entry is None:
                example = held[0].id
                raise NotFound(
                    tr(
                        "{name} has no version {version}. A version is an id, like {example}.",
                        name=shown(name),
                        version=shown(version),
                        example=example,
                    )
                )
        self._names_held.setdefault(entry, set()).add(name)
        return (await self.serving(version, None, has_predict_key))._replace(reference=name)

    def brief(self, entry: ModelEntry) -> Record:
        # Progress is not worth a write to the disk, so it goes with the training's lease.
        progress = self._store.leases.note(entry.id)
        described = entry.describe()
        is_running = progress is not None and described["status"] == "queued"
        return described | {"status": "training", "progress": progress} if is_running else described

    def get(self, reference: str, has_predict_key: bool = False) -> ModelEntry:
        """Finds a model in any state. This and the methods below may wait for the database.

        A name that no model holds yet stands for the newest training that asked for it.
        """
        self.registry.catch_up(reference)
        if entry := self.registry.find(reference):
            return entry
        waiting = (entry for entry in self.registry.entries() if entry.record["pending_name"] == reference)
        if (entry := next(waiting, None)) is None and has_predict_key:
            raise _no_such_model()
        return entry or self.registry.get(reference)

    def ready(self, reference: str, family: str | None = None, has_predict_key: bool = False) -> ModelEntry:
        entry = self.get(reference, has_predict_key)
        _check_usable(entry, reference, family, has_predict_key)
        return entry

    def load(self, reference: str) -> LoadedModel:
        entry, model = self._with_content(self.ready(reference), reference)
        return LoadedModel(entry.id, entry.name or entry.id, model)

    def briefs(self, family: str | None, status: str | None) -> list[Record]:
        self.registry.catch_up()
        briefs = map(self._listed, self.registry.entries())
        return [each for each in briefs if family in (None, each["family"]) and status in (None, each["status"])]

    def describe(self, entry: ModelEntry) -> Record:
        """Returns the model's description with its summary."""
        brief = self.brief(entry)
        return brief | {"summary": self.registry.content(entry).summary if brief["status"] == "ready" else None}

    def frozen(self, reference: str, has_predict_key: bool = False) -> FrozenModel:
        _, model = self._with_content(self.ready(reference, None, has_predict_key), reference, None, has_predict_key)
        return model.restricted if has_predict_key else model

    def versions(self, reference: str) -> list[Record]:
        return [self._listed(entry) for entry in self._versions(reference)]

    def rename(self, reference: str, name: str | None) -> Record:
        entry = self.ready(reference)
        self.registry.rename(entry, name)
        return self.describe(entry)

    def restore(self, data: bytes, name: str | None) -> Record:
        reserve("work", 3 * len(data))
        model = load_model(data)
        return self.describe(self.registry.add(record_of(model.description, status="ready"), data, model, name))

    def fail(self, entry: ModelEntry, failure: Failure) -> None:
        """Marks a training as failed, unless it has ended otherwise, which another replica may know first."""

        def failed(record: Record) -> Record:
            is_unfinished = record["status"] == "queued"
            return record | {"status": "failed", "error": failure.model_dump()} if is_unfinished else record

        try:
            with suppress(NotFound):
                self.registry.amend(entry, failed)
        except StorageFailed:
            # In the database it stays queued without a lease, which is taken for a failure too.
            entry.record = failed(entry.record)

    def results(self, reference: str, of: str | None, for_download: bool) -> tuple[pl.DataFrame, list[str]]:
        """Returns the results with every column that can be sorted or filtered by, and the names of those to show.

        A download shows a column for each answer, and the rows' own columns while their dataset exists.
        """
        model = self.frozen(reference)
        results = model.results() if of is None else model.results_of(of)
        flat = model.flattened(results)
        lists = [column for column in results if column.name not in flat.columns]
        everything = flat.hstack(lists)
        if "row" in results.columns and model.description.dataset is not None:
            with suppress(NotFound, pl.exceptions.OutOfBoundsError):
                own, rows = self._datasets.resolve(model.description.dataset)[1].frame, results["row"]
                everything = beside(own if own.height == len(rows) else own[rows], everything)
        return everything, everything.columns[: everything.width - len(lists)] if for_download else results.columns

    def _listed(self, entry: ModelEntry) -> Record:
        """Returns a brief without its tables by class: for 500 classes they take megabytes."""
        brief = self.brief(entry)
        if evaluation := brief["evaluation"]:
            scores = {part: found for part in ("train", "test", "baseline") if (found := evaluation.get(part))}
            short = {
                part: {key: each[key] for key in each if key not in PER_CLASS_FIELDS} for part, each in scores.items()
            }
            return brief | {"evaluation": evaluation | short}
        return brief

    def _with_content(
        self, entry: ModelEntry, reference: str, family: str | None = None, has_predict_key: bool = False
    ) -> tuple[ModelEntry, FrozenModel]:
        """Loads the model that `reference` found. If it is deleted meanwhile, loads the one that has its name now."""
        while True:
            try:
                return entry, self.registry.content(entry)
            except NotFound:
                deleted, entry = entry, self.ready(reference, family, has_predict_key)
                if entry is deleted:
                    raise

    def _versions(self, reference: str, has_predict_key: bool = False) -> list[ModelEntry]:
        return self.registry.versions(reference) or [self.get(reference, has_predict_key)]

    def _fetch_ahead(self) -> None:
        """Loads the named models, so that they answer at once on every replica, and while the database is away."""
        for entry in self.registry.named():
            if self._store.budget.used_bytes > self._store.budget.max_bytes / 2:
                return
            if entry not in self._fetched:
                with suppress(NotFound, StorageFailed, InvalidInput):
                    self.registry.content(entry)
                self._fetched.add(entry)
