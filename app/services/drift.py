"""Saves the counts of predicted rows in the background, and compares rows or counts with a model's training rows."""

import asyncio
import logging
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue

from app.errors import InvalidInput, LearndError, shown
from app.messages import tr
from app.ml.drift.report import Comparison
from app.ml.drift.sketch import Sketch, answers_of
from app.ml.model import PredictOptions, Reply, TableModel
from app.services import predictions
from app.services.models import LoadedModel, ModelService
from app.services.predictions import PredictionQuery
from app.services.sources import Sources
from app.services.tallies import Tallies
from app.storage.drift_counts import DriftCounts
from app.storage.store import Store

DEFAULT_DAYS, KEPT_DAYS = 7, 90

_SAVE_SECONDS = 5
_METRICS_WAIT_SECONDS = 1
_CLOSING_SECONDS = 5


def today() -> int:
    """Returns the number of days since 1970, in UTC."""
    return int(time.time() // 86_400)


def compare_rows(loaded: LoadedModel, query: PredictionQuery, sources: Sources) -> Reply:
    """Reports on the rows of a request, which are not counted as predicted."""
    if query.options.explain or query.keep:
        raise InvalidInput(tr("`explain` and `keep` belong to predict: drift answers with a report, not rows."))
    model, sketch = _sketched(loaded)
    rows, warnings = predictions.rows_to_predict(model, query.source, sources)
    feature_values, found = model.reader.read(rows)
    counts = sketch.count(feature_values, answers_of(model.predict_values(feature_values, PredictOptions())))
    report = Comparison(sketch, model.encoder.features, counts, feature_values, repeats=model.repeats_in(rows)).report()
    return {"model": loaded.id, **report.model_dump(), "warnings": warnings + found}


def _sketched(loaded: LoadedModel) -> tuple[TableModel, Sketch]:
    model = predictions.table_model(loaded)
    if model.sketch is None:
        detail = tr(
            "An earlier version of learnd trained {model}, and kept no sketch of its training rows to compare with. "
            "`retrain` it to get one.",
            model=shown(loaded.reference),
        )
        raise InvalidInput(detail, code="needs_retrain")
    return model, model.sketch


class DriftService:
    def __init__(self, store: Store, models: ModelService, tallies: Tallies) -> None:
        self._stored, self._models, self._tallies = DriftCounts(store.database), models, tallies
        self._drifting: set[str] = set()
        self._cleared_on = 0
        # Held while counts are on their way from memory to the database, so that a report finds them exactly once.
        self._moving = threading.Lock()
        self._requests: SimpleQueue[Future[None] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._keep_saving, name="drift", daemon=True)
        self._thread.start()

    def recent(self, loaded: LoadedModel, days: int = DEFAULT_DAYS) -> Comparison:
        """Compares the rows that were predicted today, and on the `days` before. It waits for the database."""
        (model, sketch), since = _sketched(loaded), today() - days
        with self._moving:
            counts = self._stored.total(loaded.id, since, len(sketch.training))
            unsaved = self._tallies.of_model(loaded.id)
        return Comparison(sketch, model.encoder.features, counts if unsaved is None else counts + unsaved)

    def report(self, reference: str, days: int) -> Reply:
        loaded = self._models.load(reference)
        return {"model": loaded.id, **self.recent(loaded, days).report().model_dump(), "warnings": []}

    def n_drifting(self) -> int:
        return sum(self._models.registry.find(model_id) is not None for model_id in self._drifting)

    async def refresh(self) -> None:
        """Brings `n_drifting` up to date, unless the database takes too long."""
        done: Future[None] = Future()
        self._requests.put(done)
        await asyncio.wait([asyncio.wrap_future(done)], timeout=_METRICS_WAIT_SECONDS)

    def close(self) -> None:
        """Saves what has been counted."""
        self._requests.put(None)
        self._thread.join(_CLOSING_SECONDS)

    def _keep_saving(self) -> None:
        requests: list[Future[None] | None] = []
        while None not in requests:
            requests = []
            with suppress(Empty):
                requests.append(self._requests.get(timeout=_SAVE_SECONDS))
                while True:
                    requests.append(self._requests.get_nowait())
            try:
                with suppress(LearndError):  # The database is away. The next round tries again.
                    self._save()
            except Exception:
                logging.getLogger(__name__).exception("The counts of predicted rows were not saved")
            for done in filter(None, requests):
                done.set_result(None)

    def _save(self) -> None:
        day = today()
        with self._moving:
            for model_id in self._tallies.held():
                self._save_one(model_id, day)
            self._drifting = self._stored.drifting(day - DEFAULT_DAYS)
        if self._cleared_on != day:
            self._stored.delete_before(day - KEPT_DAYS)
            self._cleared_on = day

    def _save_one(self, model_id: str, day: int) -> None:
        sketch, counts = self._tallies.pop(model_id)
        if self._models.registry.find(model_id) is None or not counts.any():
            return
        try:
            self._stored.add(model_id, day, counts, day - DEFAULT_DAYS, sketch.has_drifted)
        except LearndError as error:
            # Counts that may have been saved are dropped, rather than added twice.
            if error.code != "outcome_unknown":
                self._tallies.add(model_id, sketch, counts)
