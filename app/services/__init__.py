"""The use cases. They know nothing of HTTP, and every transport calls them."""

import asyncio
from collections.abc import Sequence

from app.budget import Budget
from app.memory import use_one_heap
from app.ml.threads import native_threads
from app.services.datasets import DatasetService
from app.services.drift import DriftService
from app.services.models import ModelService
from app.services.plots import PlotService
from app.services.predictions import PredictionService
from app.services.sessions.service import SessionService
from app.services.sources import Sources
from app.services.stats import Stats
from app.services.trainings import TrainingService
from app.services.workers import Workers
from app.settings import Settings
from app.storage.database import Database
from app.storage.replies import Replies
from app.storage.store import Store


class Services:
    def __init__(self, settings: Settings, database: Database, preload: Sequence[str]) -> None:
        use_one_heap()
        self.limits = settings.limits
        self._store = Store(database, self.limits.max_loaded_bytes)
        self.budget = Budget(self.limits)
        self.workers = Workers(settings, self.budget, preload)
        self.budget.reclaimers += [lambda _: self.workers.end_idle(), self._store.budget.release]
        self.replies = Replies(self._store)
        self.datasets = DatasetService(self._store, self.limits, self.workers.parsers)
        self.sources = Sources(self.limits, self.datasets, self.workers.parsers)
        self.models = ModelService(self._store, self.datasets)
        self.trainings = TrainingService(
            self._store, self.models, self.datasets, self.workers.trainers, self.budget, settings
        )
        self.predictions = PredictionService(self.models, self.sources)
        self.drift = DriftService(self._store, self.models, self.sources.tallies)
        self.sessions = SessionService(self._store, self.limits)
        self.plots = PlotService(
            self.datasets, self.models, self.drift, self.sessions, self.workers.renderers, self.limits
        )
        # Requests already run side by side, and BLAS threads that spin would take the processor from them.
        native_threads().limit(limits=1)

    def stats(self) -> Stats:
        """Counts what the metrics show. It never blocks."""
        objects = {"dataset": len(self.datasets), "model": len(self.models.registry), "session": len(self.sessions)}
        budget = self._store.budget
        trainings = *self.trainings.count(), dict(self.trainings.ended)
        return Stats(objects, budget.used_bytes, budget.evictions, *trainings, self.drift.n_drifting())

    def stop_work(self) -> None:
        """Stops all trainings, so that the requests that wait for them get a reply before the server ends."""
        self.trainings.stop_all()
        self.sessions.stop_all()

    async def close(self) -> None:
        self.workers.stop_calls()
        self.plots.close()
        await asyncio.to_thread(self.trainings.close)
        await asyncio.to_thread(self.workers.close)
        await self.sessions.close()
        await asyncio.to_thread(self.drift.close)
        await asyncio.to_thread(self._store.close)
