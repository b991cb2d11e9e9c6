"""The ids of users or of items, which come back as they were given."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Annotated, Self

import polars as pl
from pydantic import Field, StrictFloat, StrictInt, StrictStr, model_validator

from app.ml.arrays import Array
from app.ml.stored import Stored, require
from app.tables.table import Column
from app.tables.values.cells import cell_text, clean_text
from app.tables.values.convert import converted

Id = int | float | str
UNKNOWN = -1

_Int64 = Annotated[StrictInt, Field(ge=-(2**63), lt=2**63)]


class Ids(Stored):
    values: list[StrictStr] | list[_Int64] | list[StrictFloat] = Field(union_mode="left_to_right")

    @model_validator(mode="after")
    def _are_distinct(self) -> Self:
        require(len(self._indices) == len(self.values) > 0, "ids are repeated or missing")
        return self

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def _indices(self) -> dict[str, int]:
        values: Sequence[Id] = self.values
        return {_text(value): index for index, value in enumerate(values)}

    @cached_property
    def series(self) -> pl.Series:
        return pl.Series(self.values)

    def find(self, ids: Sequence[Id | None]) -> list[int]:
        """Returns each id's index, or UNKNOWN. 7 and "7" are one id. Case matters: `aB` and `Ab` may be two."""
        indices = self._indices
        return [indices[text] if text in indices else self._respelled(text) for text in map(_text, ids)]

    def _respelled(self, text: str) -> int:
        """Looks up an id as the training table would have read it: trimmed, and among numbers with 7.0 as 7."""
        text = clean_text(text)
        if text not in self._indices and not isinstance(self.values[0], str):
            with suppress(ValueError):
                text = cell_text(float(text))
        return self._indices.get(text, UNKNOWN)


def _text(value: Id | None) -> str:
    return cell_text(value) if value is None or isinstance(value, float) else str(value)


def as_given(column: Column) -> pl.Series:
    """Returns a column of ids as numbers if its source gave numbers, and otherwise as text."""
    if column.values.dtype.is_numeric() and not column.quoted:
        return column.values
    return converted(column.name, column.values, "category").values


def numbered(ids: pl.Series) -> tuple[pl.Series, Array]:
    """Returns the distinct ids in the order of their first rows, and each row's index among them. None may be null."""
    distinct = ids.unique(maintain_order=True)
    return distinct, ids.replace_strict(distinct, pl.int_range(len(distinct), eager=True)).cast(pl.Int32).to_numpy()
