"""The registry of models: finding, naming, moving and reading them. What may wait for the disk says so."""

from contextlib import suppress
from typing import Any

import polars as pl

from app.errors import Conflict, NotFound, StorageFailed, shown
from app.ml.description import Description, Failure, Progress
from app.ml.families import load_model
from app.ml.model import FrozenModel
from app.services.datasets import DatasetService
from app.services.downloads import beside
from app.storage.database import Database
from app.storage.registry import Entry, Record, Registry

ModelEntry = Entry[FrozenModel]


def record_of(description: Description, pending_name: str | None = None, **changes: Any) -> Record:
    return description.model_copy(update=changes).model_dump() | {"pending_name": pending_name}


class ModelService:
    def __init__(self, database: Database, datasets: DatasetService) -> None:
        self.registry: Registry[FrozenModel] = Registry(database, "model", lambda data, _: load_model(data))
        self.running: dict[str, Progress] = {}
        """Of the models that a worker has now. It is not worth a write to the disk."""
        self._datasets = datasets
        for entry in self.registry.entries():
            if entry.record["status"] == "queued":
                self.fail(
                    entry, Failure(code="interrupted", detail="The server stopped during this training. Train again.")
                )

    def get(self, reference: str) -> ModelEntry:
        """A name that no model holds yet stands for the newest training that asked for it."""
        if entry := self.registry.find(reference):
            return entry
        waiting = (entry for entry in self.registry.entries() if entry.record["pending_name"] == reference)
        return next(waiting, None) or self.registry.get(reference)

    def ready(self, reference: str, family: str | None = None) -> ModelEntry:
        entry = self.get(reference)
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

    async def serving(self, reference: str, family: str | None = None) -> ModelEntry:
        """As `ready`, for the event loop. Every prediction starts here, so a model that is ready costs no wait."""
        return self.ready(reference, family)

    def brief(self, entry: ModelEntry) -> Record:
        progress = self.running.get(entry.id)
        described = entry.describe()
        is_running = progress is not None and described["status"] == "queued"
        return described | {"status": "training", "progress": progress} if is_running else described

    def briefs(self, family: str | None, status: str | None) -> list[Record]:
        briefs = map(self.brief, self.registry.entries())
        return [each for each in briefs if family in (None, each["family"]) and status in (None, each["status"])]

    def describe(self, entry: ModelEntry) -> Record:
        """With its summary, which may wait for the disk, as all the methods below may."""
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
        record = entry.record | {"status": "failed", "error": failure.model_dump()}
        try:
            self.registry.replace(entry, record)
        except StorageFailed:
            # On disk it stays queued, which the next start takes for a failure too.
            entry.record = record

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
