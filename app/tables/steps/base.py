"""What every step has."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import AfterValidator, Field

from app.errors import InvalidInput, shown
from app.limits import Limits
from app.schema import Input, Notice
from app.tables.table import Column, Table

Score = Callable[[str, Table], tuple[Table, list[Notice]]]
"""From a model's id or name and a table, to the model's answers as columns."""


def _not_blank(name: str) -> str:
    if not name.strip():
        raise ValueError("a column needs a name")
    return name


NewName = Annotated[str, AfterValidator(_not_blank)]
Names = Annotated[list[str], Field(min_length=1)]


@dataclass
class Context:
    score: Score
    limits: Limits
    notices: list[Notice] = field(default_factory=list)

    def warn(self, code: str, detail: str) -> None:
        self.notices.append(Notice(code=code, detail=detail))


class BaseStep(Input):
    @abstractmethod
    def run(self, table: Table, context: Context) -> Table: ...


def with_columns(table: Table, *changed: Column) -> Table:
    """Each takes the place of the column of its name, or else comes last."""
    columns = {column.name: column for column in (*table.columns(), *changed)}
    return Table.of(list(columns.values()), table.label)


def number_column(table: Table, name: str) -> Column:
    column = table.described(name)
    if column.type != "number":
        raise InvalidInput(f"Column {shown(name)} is of type {column.type}, and this step needs numbers.")
    return column
