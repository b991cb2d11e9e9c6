"""Baskets, and how a table's rows become them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import polars as pl
from scipy import sparse

from app.errors import InvalidInput, listed
from app.messages import tr, trn
from app.ml.arrays import Array, Matrix
from app.ml.stored import Stored
from app.schema import Notice
from app.tables.table import Table
from app.tables.values.convert import converted

Role = Literal["items", "item", "flag", "value"]
"""What a cell gives: the items that it lists, itself, the column's name if it is true or above 0, or `column=value`."""


@dataclass(frozen=True)
class Baskets:
    items: list[str]
    holds: Matrix
    """Sparse and boolean: a row per basket, a column per item."""
    ids: pl.Series | None = None
    """From a long table, each basket's value in the basket column."""
    warnings: list[Notice] = field(default_factory=list)

    def __len__(self) -> int:
        return int(self.holds.shape[0])


class LongLayout(Stored):
    """A row per item in a basket. Baskets come in the order of their first rows."""

    basket: str
    item: str

    @property
    def columns(self) -> list[str]:
        return [self.basket, self.item]

    def read(self, table: Table) -> Baskets:
        keys = table.values(self.basket, "/basket")
        cells = table.values(self.item, "/item")
        if self.basket == self.item or isinstance(keys.dtype, pl.List):
            raise InvalidInput(
                tr("`basket` must name a column of single values, and `item` another."), pointer="/basket"
            )
        cells, known = cells.filter(keys.is_not_null()), keys.drop_nulls()
        ids = known.unique(maintain_order=True)
        owners = known.replace_strict(ids, np.arange(len(ids)), return_dtype=pl.Int32).to_numpy()
        rows, items = _cells(self.item, cells, "items" if isinstance(cells.dtype, pl.List) else "value")
        detail = trn(
            "Left out for having no {name}: {n} row.",
            "Left out for having no {name}: {n:,} rows.",
            keys.null_count(),
            name=listed([self.basket]),
        )
        warnings = [Notice(code="rows_without_basket", detail=detail)] if keys.has_nulls() else []
        return Baskets(*_joined([_coded(owners[rows], items, "")], len(ids)), ids.alias(self.basket), warnings)


class RowLayout(Stored):
    """A row per basket."""

    roles: dict[str, Role]

    @property
    def columns(self) -> list[str]:
        return list(self.roles)

    def read(self, table: Table) -> Baskets:
        has_one_list = list(self.roles.values()).count("items") == 1
        parts = []
        for name, role in self.roles.items():
            if role == "flag":
                rows = _flags(name, table.values(name)).arg_true().to_numpy()
                parts.append((rows, np.zeros(len(rows), np.int32), [name]))
            else:
                prefix = "" if role == "item" or (role == "items" and has_one_list) else f"{name}="
                parts.append(_coded(*_cells(name, table.values(name), role), prefix))
        return Baskets(*_joined(parts, table.frame.height))


Layout = LongLayout | RowLayout
_Part = tuple[Array, Array, list[str]]
"""Pairs of a basket and an index into the names, and those names."""


def is_flag(values: pl.Series) -> bool:
    return values.dtype == pl.Boolean or (values.dtype == pl.Int64 and values.is_between(0, 1).all())


def _flags(name: str, values: pl.Series) -> pl.Series:
    if values.dtype.is_numeric():
        return values > 0
    if values.dtype != pl.String:
        return converted(name, values, "boolean").values
    # The cells of a file to recommend for are untyped.
    counts = converted(name, values, "number", misfits_missing=True).values
    return (counts > 0).fill_null(converted(name, values.set(counts.is_not_null(), None), "boolean").values)


def _cells(name: str, values: pl.Series, role: Role) -> tuple[Array, pl.Series]:
    """Returns the row of every item, and the item as text."""
    if role != "items":
        texts = converted(name, values, "category").values
        return texts.is_not_null().arg_true().to_numpy(), texts.drop_nulls()
    lists = values if values.dtype == pl.List(pl.String) else converted(name, values, "items").values
    lengths = lists.list.len().fill_null(0)
    items = lists.filter(lengths > 0).explode()
    rows = np.repeat(np.arange(len(lists), dtype=np.int32), lengths.to_numpy())
    return rows[items.is_not_null().to_numpy()], items.drop_nulls()


def _coded(rows: Array, items: pl.Series, prefix: str) -> _Part:
    names = items.unique().sort()
    return rows, items.cast(pl.Enum(names)).to_physical().to_numpy(), [prefix + name for name in names.to_list()]


def _joined(parts: Sequence[_Part], n_baskets: int) -> tuple[list[str], Matrix]:
    """Merges the parts into item names and a basket-by-item matrix. A repeated item counts once."""
    items = sorted({name for _, _, names in parts for name in names})
    indices = {name: index for index, name in enumerate(items)}
    rows = np.concatenate([rows for rows, _, _ in parts], dtype=np.int32)
    columns = np.concatenate(
        [np.array([indices[name] for name in names], np.int32)[codes] for _, codes, names in parts]
    )
    return items, sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape=(n_baskets, len(items)))
