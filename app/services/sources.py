"""Gives a prediction the table that its request names or brings."""

from dataclasses import dataclass, field
from typing import NamedTuple

from app.errors import TooLarge
from app.limits import Limits
from app.messages import tr
from app.services.datasets import DatasetService
from app.services.parsers import Parsers
from app.services.tallies import Tallies
from app.tables.reading.assemble import Expected
from app.tables.reading.file import read_file
from app.tables.reading.options import Reading, ReadOptions
from app.tables.table import Table


class File(NamedTuple):
    data: bytes
    options: ReadOptions


@dataclass(frozen=True)
class Sources:
    """In a batch worker it has only the limits: there are no stored datasets there, and no further processes."""

    limits: Limits
    datasets: DatasetService | None = None
    parsers: Parsers | None = None
    tallies: Tallies = field(default_factory=Tallies)
    """Where predicted rows are counted. A batch worker sends its own back with the reply."""

    def dataset(self, reference: str) -> Table:
        if self.datasets is None:
            raise TooLarge(tr("A request that names a dataset may have 1 MiB at most."))
        return self.datasets.resolve(reference)[1]

    def read(self, file: File, expected: Expected) -> Reading:
        if self.parsers is None:
            return read_file(file.data, file.options, self.limits, expected)
        return self.parsers.read_file(file.data, file.options, expected)
