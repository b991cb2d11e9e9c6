"""The use cases. They know nothing of HTTP, and every transport calls them."""

import asyncio

from app.ml.training.pool import native_threads
from app.services.datasets import DatasetService
from app.services.models import ModelService
from app.services.plots import PlotService
from app.services.predictions import PredictionService
from app.services.recommendations import RecommendationService
from app.services.sessions.service import SessionService
from app.services.stats import Stats
from app.services.trainings import TrainingService
from app.settings import Settings
from app.storage.replies import Replies
from app.storage.store import Store, open_database


class Services:
    def __init__(self, settings: Settings) -> None:
        self.limits = settings.limits
        self._store = Store(open_database(settings), self.limits.max_loaded_bytes)
        self.replies = Replies(self._store)
        self.datasets = DatasetService(self._store, self.limits)
        self.models = ModelService(self._store, self.datasets)
        self.trainings = TrainingService(self._store, self.models, self.datasets, settings)
        self.predictions = PredictionService(self.models, self.datasets, self.limits)
        self.recommendations = RecommendationService(self.models, self.datasets, self.limits)
        self.sessions = SessionService(self._store, self.limits)
        self.plots = PlotService(self.datasets, self.models, self.sessions, self.trainings.processes, self.limits)
        # Requests already run side by side, and BLAS threads that spin would take the processor from them.
        native_threads().limit(limits=1)

    def stats(self) -> Stats:
        """Cheap enough for the event loop."""
        objects = {"dataset": len(self.datasets), "model": len(self.models.registry), "session": len(self.sessions)}
        budget = self._store.budget
        return Stats(objects, budget.used_bytes, budget.evictions, *self.trainings.count(), dict(self.trainings.ended))

    def stop_work(self) -> None:
        """So that the requests that wait for it get an answer before the server goes."""
        self.trainings.stop_all()
        self.sessions.stop_all()

    async def close(self) -> None:
        self.plots.close()
        await asyncio.to_thread(self.trainings.close)
        await self.sessions.close()
        await asyncio.to_thread(self._store.close)
