"""Adding, finding and deriving datasets. Every method may wait for the disk, and belongs in a thread."""

from app.limits import Limits
from app.storage.database import Database
from app.tables.table import Table


class DatasetService:
    def __init__(self, database: Database, limits: Limits) -> None:
        self._database, self._limits = database, limits

    def resolve(self, reference: str) -> tuple[str, Table]:
        """The id and table of a stored or built-in dataset. That id resolves to the same table while it exists."""
        raise NotImplementedError
