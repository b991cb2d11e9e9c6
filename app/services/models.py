"""The registry of models: finding, naming, moving and reading them. What may wait for the disk says so."""

import asyncio
import time
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import polars as pl

from app.errors import Conflict, InvalidInput, NotFound, StorageFailed, shown
from app.ml.description import Description, Failure
from app.ml.families import load_model
from app.ml.model import FrozenModel
from app.services.datasets import DatasetService
from app.services.downloads import beside
from app.services.sizing import size_of
from app.storage.registry import Entry, Record, Registry
from app.storage.store import Store

ModelEntry = Entry[FrozenModel]


def record_of(description: Description, pending_name: str | None = None, **changes: Any) -> Record:
    return description.model_copy(update=changes).model_dump() | {"pending_name": pending_name}


def _usable(entry: ModelEntry, reference: str, family: str | None) -> ModelEntry:
    record = entry.record
    if family not in (None, record["family"]):
        actual = record["family"]
        raise NotFound(f"{shown(reference)} is a {actual}, not a {family}: use /v1/{actual}s.", code="wrong_family")
    if record["status"] == "failed":
        raise Conflict(f"The training of {shown(reference)} failed: {record['error']['detail']}", code="failed")
    if record["status"] != "ready":
        raise Conflict(
            f"{shown(reference)} is not ready yet. GET /v1/models/{entry.id} shows its progress.", code="not_ready"
        )
    return entry


class ModelService:
    def __init__(self, store: Store, datasets: DatasetService) -> None:
        self.registry: Registry[FrozenModel] = Registry(store, "model", lambda data, _: load_model(data), size_of)
        self._store, self._datasets = store, datasets
        self._fetched: WeakSet[ModelEntry] = WeakSet()
        self._names_held: WeakKeyDictionary[ModelEntry, set[str]] = WeakKeyDictionary()
        if store.is_shared:
            store.repeat(self._fetch_ahead)

    async def serving(self, reference: str, family: str | None = None) -> ModelEntry:
        """As `ready`, for the event loop. Every prediction starts here, so a model that is ready costs no wait."""
        entry = self.registry.find(reference)
        if entry is None or entry.record["status"] != "ready":
            entry = await asyncio.to_thread(self.get, reference)
        entry.used_at = time.monotonic()
        return _usable(entry, reference, family)

    async def serving_version(self, name: str, version: str) -> ModelEntry:
        """The model whose id is `version`, if it has held the name. The database is asked that at most once."""
        entry = self.registry.find(version)
        if entry is None or entry.id != version or name not in (entry.name, *self._names_held.get(entry, ())):
            held = [each["id"] for each in await asyncio.to_thread(self.versions, name)]
            if version not in held:
                raise NotFound(f"{shown(name)} has no version {shown(version)}. A version is an id, like {held[0]}.")
        entry = await self.serving(version)
        self._names_held.setdefault(entry, set()).add(name)
        return entry

    def brief(self, entry: ModelEntry) -> Record:
        # Progress is not worth a write to the disk, so it goes with the training's lease.
        progress = self._store.leases.note(entry.id)
        described = entry.describe()
        is_running = progress is not None and described["status"] == "queued"
        return described | {"status": "training", "progress": progress} if is_running else described

    def get(self, reference: str) -> ModelEntry:
        """It may wait for the database, as all the methods below may.

        A name that no model holds yet stands for the newest training that asked for it.
        """
        self.registry.catch_up(reference)
        if entry := self.registry.find(reference):
            return entry
        waiting = (entry for entry in self.registry.entries() if entry.record["pending_name"] == reference)
        return next(waiting, None) or self.registry.get(reference)

    def ready(self, reference: str, family: str | None = None) -> ModelEntry:
        return _usable(self.get(reference), reference, family)

    def briefs(self, family: str | None, status: str | None) -> list[Record]:
        self.registry.catch_up()
        briefs = map(self.brief, self.registry.entries())
        return [each for each in briefs if family in (None, each["family"]) and status in (None, each["status"])]

    def describe(self, entry: ModelEntry) -> Record:
        """With its summary."""
        brief = self.brief(entry)
        return brief | {"summary": self.registry.content(entry).summary if brief["status"] == "ready" else None}

    def frozen(self, reference: str) -> FrozenModel:
        return self.registry.content(self.ready(reference))

    def versions(self, reference: str) -> list[Record]:
        return [self.brief(entry) for entry in self.registry.versions(reference) or [self.get(reference)]]

    def rename(self, reference: str, name: str | None) -> Record:
        entry = self.ready(reference)
        self.registry.rename(entry, name)
        return self.describe(entry)

    def restore(self, data: bytes, name: str | None) -> Record:
        model = load_model(data)
        return self.describe(self.registry.add(record_of(model.description, status="ready"), data, model, name))

    def fail(self, entry: ModelEntry, failure: Failure) -> None:
        """Unless its training has ended otherwise, which another replica may know first."""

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
        """All that can be sorted and filtered by, and the columns to show of it.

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

    def _fetch_ahead(self) -> None:
        """So that named models answer at once on every replica, and while the database is away."""
        for entry in self.registry.named():
            if self._store.budget.used_bytes > self._store.budget.max_bytes / 2:
                return
            if entry not in self._fetched:
                with suppress(NotFound, StorageFailed, InvalidInput):
                    self.registry.content(entry)
                self._fetched.add(entry)
