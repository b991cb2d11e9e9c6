"""Adding, finding and deriving datasets. Every method may wait for the disk, and belongs in a thread."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from functools import cached_property
from typing import Self

from pydantic import InstanceOf

from app.budget import reserve
from app.errors import Conflict, LearndError, NotFound
from app.limits import BYTES_PER_CELL, Limits
from app.messages import joined, tr
from app.schema import Notice
from app.services.parsers import Parsers
from app.services.sizing import size_of
from app.storage.database import Unavailable
from app.storage.registry import Entry, Record, Registry
from app.storage.store import Store
from app.tables.builtin import BUILTIN_NAMES, builtin_tables
from app.tables.generate import Recipe, generate
from app.tables.profile import profile
from app.tables.reading.inline import InlineTable, read_inline
from app.tables.reading.options import Reading, ReadOptions
from app.tables.steps.derive import Score, Step, derive
from app.tables.steps.merge import How, merge
from app.tables.stored import table_from_bytes, table_to_bytes
from app.tables.table import Table

_BUILTIN_PREFIX = "builtin_"
_BUILTIN_CREATED = "1970-01-01T00:00:00.000000Z"


class ReadTable(InlineTable):
    """Stands in a request for an inline table that was read where the request was parsed."""

    reading: InstanceOf[Reading]

    @classmethod
    def of(cls, inline: InlineTable, limits: Limits, options: ReadOptions | None = None) -> Self:
        return cls(name=inline.name, rows=[], reading=read_inline(inline, limits, options))


def _record(reading: Reading) -> Record:
    return {
        "n_rows": reading.table.frame.height,
        "columns": [column.model_dump() for column in profile(reading.table)],
        "read_as": reading.read_as and reading.read_as.model_dump(),
        "warnings": [notice.model_dump() for notice in reading.warnings],
    }


class DatasetService:
    def __init__(self, store: Store, limits: Limits, parsers: Parsers) -> None:
        self._limits, self._parsers = limits, parsers
        self._registry: Registry[Table] = Registry(store, "dataset", lambda data, _: table_from_bytes(data), size_of)

    def __len__(self) -> int:
        return len(self._registry)

    def resolve(self, reference: str) -> tuple[str, Table]:
        """Returns the id and table of a stored or built-in dataset. An id always stands for the same table."""
        entry = self._entry(reference)
        if entry.loaded is None:
            reserve("table", entry.record["n_rows"] * len(entry.record["columns"]) * BYTES_PER_CELL)
        return entry.id, self._registry.content(entry)

    def given(self, dataset: str | InlineTable) -> tuple[str | None, Table, list[Notice]]:
        """As `resolve`, for a request's `dataset`. An inline table has no id, and warnings that nobody has seen yet."""
        if isinstance(dataset, str):
            return *self.resolve(dataset), []
        reading = dataset.reading if isinstance(dataset, ReadTable) else read_inline(dataset, self._limits)
        return None, reading.table, reading.warnings

    def describe(self, reference: str) -> Record:
        return self._entry(reference).describe()

    def describe_all(self, builtin: bool) -> list[Record]:
        if builtin:
            return [entry.describe() for entry in self._builtin.values()]
        self._registry.catch_up()
        return [entry.describe() for entry in self._registry.entries()]

    def add_file(self, data: bytes, options: ReadOptions, name: str | None) -> Record:
        return self._add(self._parsers.read_file(data, options), name)

    def add_inline(self, inline: ReadTable, name: str | None) -> Record:
        return self._add(inline.reading, inline.name or name)

    def generate(self, recipe: Recipe, name: str | None) -> Record:
        return self._add(Reading(generate(recipe, self._limits)), name)

    def merge(self, references: Sequence[str], how: How, on: Sequence[str] | None, name: str | None) -> Record:
        return self._add(merge([self.resolve(reference)[1] for reference in references], how, on, self._limits), name)

    def derive(self, reference: str, steps: Sequence[Step], score: Score, name: str | None) -> Record:
        return self._add(derive(self.resolve(reference)[1], steps, self._limits, score), name)

    def rename(self, reference: str, name: str | None) -> Record:
        entry = self._own_entry(reference)
        self._registry.rename(entry, name)
        return entry.describe()

    def delete(self, reference: str) -> None:
        self._registry.delete(self._own_entry(reference))

    def _add(self, reading: Reading, name: str | None) -> Record:
        with ThreadPoolExecutor(1) as beside:
            payload = beside.submit(table_to_bytes, reading.table)
            return self._registry.add(_record(reading), payload.result(), reading.table, name).describe()

    @cached_property
    def _builtin(self) -> dict[str, Entry[Table]]:
        try:  # A worker has scikit-learn already. Importing it here takes a second, and keeps its memory.
            tables = self._parsers.in_worker(builtin_tables)
        except LearndError:  # Workers are the first to go when memory is short.
            tables = builtin_tables()
        return {
            name: Entry(_BUILTIN_PREFIX + name, name, _BUILTIN_CREATED, _record(Reading(table)), loaded=table)
            for name, table in tables.items()
        }

    def _entry(self, reference: str) -> Entry[Table]:
        name = reference.removeprefix(_BUILTIN_PREFIX)
        with suppress(Unavailable) if name in BUILTIN_NAMES else nullcontext():
            self._registry.catch_up(reference)
        # A user's dataset can take a built-in one's name, but not its id.
        if name in BUILTIN_NAMES and (name != reference or not self._registry.find(name)):
            return self._builtin[name]
        try:
            return self._registry.get(reference)
        except NotFound as error:
            raise NotFound(joined([error.detail, tr("Built in: {names}.", names=", ".join(BUILTIN_NAMES))])) from None

    def _own_entry(self, reference: str) -> Entry[Table]:
        entry = self._entry(reference)
        if entry.id.startswith(_BUILTIN_PREFIX):
            raise Conflict(tr("{name} is built in, so it cannot be renamed or deleted.", name=entry.name))
        return entry
