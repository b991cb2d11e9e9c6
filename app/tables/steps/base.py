"""The base class of the steps, and the helpers that they share."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Annotated

from pydantic import AfterValidator, Field

from app.errors import InvalidInput, shown
from app.limits import Limits
from app.messages import Message, tr
from app.schema import Input, Notice
from app.tables.table import Column, Table

Score = Callable[[str, Table, float | None], tuple[Table, list[Notice]]]
"""Takes a model's id or name, a table and any `interval`. Returns the predictions as columns, with any warnings."""


def _not_blank(name: str) -> str:
    if not name.strip():
        raise ValueError(tr("a column needs a name"))
    return name


NewName = Annotated[str, AfterValidator(_not_blank)]
Names = Annotated[list[str], Field(min_length=1)]


@dataclass
class Context:
    score: Score
    limits: Limits
    notices: list[Notice] = field(default_factory=list)

    def warn(self, code: str, detail: Message) -> None:
        self.notices.append(Notice(code=code, detail=detail))


class BaseStep(Input):
    @abstractmethod
    def run(self, table: Table, context: Context) -> Table: ...


def with_columns(table: Table, *changed: Column) -> Table:
    """Returns the table with these columns. Each replaces the column of its name, or else is appended."""
    new, names = Table.of(changed), {column.name for column in changed}
    return replace(
        table,
        frame=table.frame.with_columns(new.frame.get_columns()),
        types=table.types | new.types,
        quoted=(table.quoted - names) | new.quoted,
        day_first={name: each for name, each in table.day_first.items() if name not in names} | new.day_first,
        spellings={name: each for name, each in table.spellings.items() if name not in names} | new.spellings,
        keys=(table.keys - names) | new.keys,
    )


def number_column(table: Table, name: str) -> Column:
    column = table.described(name)
    if column.type != "number":
        raise InvalidInput(
            tr("Column {name} is of type {type}, and this step needs numbers.", name=shown(name), type=column.type)
        )
    return column


def date_column(table: Table, name: str) -> Column:
    column = table.described(name)
    if column.type != "datetime":
        raise InvalidInput(
            tr("Column {name} is of type {type}, and this step needs dates.", name=shown(name), type=column.type)
        )
    return column


def single_valued(table: Table, name: str) -> Column:
    column = table.described(name)
    if column.type == "items":
        raise InvalidInput(
            tr("Column {name} holds lists of items, and this step needs single values.", name=shown(name))
        )
    return column
