"""Lists as `{items, total}`, and tables as such lists or as CSV."""

from collections.abc import Sequence
from typing import Annotated, Generic, TypeVar

import polars as pl
from fastapi import Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from app.api.replies import Json, csv_reply, wants_csv
from app.schema import Output
from app.tables.output import to_records
from app.tables.selection import select_rows

T = TypeVar("T")

_PAGE_SIZE = 100


class Page(Output, Generic[T]):
    items: list[T]
    total: int
    """Of all pages."""


class Paging(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    limit: int | None = Field(None, ge=0, le=10_000)
    """100 if left out, but all rows in a CSV download."""
    offset: int = Field(0, ge=0, lt=2**32)

    @property
    def size(self) -> int:
        return _PAGE_SIZE if self.limit is None else self.limit

    def reply(self, items: Sequence[object]) -> Response:
        return Json({"items": items[self.offset : self.offset + self.size], "total": len(items)})


class RowQuery(Paging):
    sort: str | None = None
    """A field to sort by; `-field` puts the largest first."""
    where: list[str] = []
    """`field:value`, repeatable. A list field matches if it holds the value."""


PagingDep = Annotated[Paging, Query()]
RowQueryDep = Annotated[RowQuery, Query()]


def rows_reply(frame: pl.DataFrame, query: RowQuery, request: Request) -> Response:
    """Slow for a large frame, so for a route that runs in a thread."""
    frame = select_rows(frame, query.sort, query.where)
    if wants_csv(request):
        return csv_reply(frame.slice(query.offset, query.limit))
    return Json({"items": to_records(frame.slice(query.offset, query.size)), "total": frame.height})
