"""Steps that select, rename or add whole columns."""

from collections import Counter
from dataclasses import replace
from typing import Literal

from app.errors import InvalidInput, shown
from app.messages import tr
from app.schema import Level
from app.tables.steps.base import BaseStep, Context, Names, NewName
from app.tables.steps.merge import append_columns
from app.tables.table import Table, check_size


class Select(BaseStep):
    """Keeps these columns, in this order."""

    op: Literal["select"]
    columns: Names

    def run(self, table: Table, context: Context) -> Table:
        return Table.of([table.described(name) for name in dict.fromkeys(self.columns)], table.label)


class Drop(BaseStep):
    """Removes these columns."""

    op: Literal["drop"]
    columns: Names

    def run(self, table: Table, context: Context) -> Table:
        dropped = {table.described(name).name for name in self.columns}
        if len(dropped) == len(table.types):
            raise InvalidInput(tr("No column would be left."), code="empty_table")
        return Table.of([column for column in table.columns() if column.name not in dropped], table.label)


class Rename(BaseStep):
    """Gives columns new names."""

    op: Literal["rename"]
    names: dict[str, NewName]
    """A map from old names to new names."""

    def run(self, table: Table, context: Context) -> Table:
        names = {name: name for name in table.types} | {
            table.described(old).name: new for old, new in self.names.items()
        }
        name, count = Counter(names.values()).most_common(1)[0]
        if count > 1:
            raise InvalidInput(tr("Two columns would be called {name}.", name=shown(name)))
        columns = [replace(column, name=names[column.name]) for column in table.columns()]
        return Table.of(columns, names.get(table.label or ""))


class Apply(BaseStep):
    """Adds a model's predictions as columns: `prediction`, `probability_<class>`, `score` or `coordinate_<n>`."""

    op: Literal["apply"]
    model: str
    interval: Level | None = None
    """For a regressor: adds `low` and `high`, which hold this share of new rows."""

    def run(self, table: Table, context: Context) -> Table:
        first, _ = context.score(self.model, replace(table, frame=table.frame.head(0)), self.interval)
        check_size(table.frame.height, table.frame.width + first.frame.width, context.limits)
        predictions, warnings = context.score(self.model, table, self.interval)
        context.notices.extend(warnings)
        return append_columns(table, predictions.columns(), context.notices)
