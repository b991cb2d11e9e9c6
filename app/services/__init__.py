"""The use cases. They know nothing of HTTP, and every transport calls them."""

from app.limits import Limits
from app.services.datasets import DatasetService
from app.services.sessions import SessionService
from app.settings import Settings
from app.storage.database import Database
from app.storage.replies import Replies


class Services:
    def __init__(self, settings: Settings) -> None:
        self.limits: Limits = settings
        self._database = Database(None if settings.in_memory else settings.data_dir)
        self.replies = Replies(self._database)
        self.datasets = DatasetService(self._database, self.limits)
        self.sessions = SessionService(self._database, self.limits)

    async def close(self) -> None:
        await self.sessions.close()
        self._database.close()
