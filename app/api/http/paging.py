"""Lists as `{items, total}`, and tables as such lists or as CSV."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Generic, TypeVar

import polars as pl
from fastapi import Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from app.api.http.replies import Json, csv_reply, wants_csv
from app.api.http.state import limits_of
from app.errors import OverLimit
from app.messages import tr
from app.schema import Output
from app.tables.output import check_reply, to_records
from app.tables.selection import select_rows

T = TypeVar("T")

_PAGE_SIZE = 100
_LARGEST_PAGE = 10_000


class Page(Output, Generic[T], use_attribute_docstrings=False):  # Pydantic would search in vain for Page[X]'s source.
    items: list[T]
    total: int = Field(description="The number of items on all pages.")


class Paging(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    limit: int | None = Field(None, ge=0, le=_LARGEST_PAGE)
    """The number of items to return. 100 if left out."""
    offset: int = Field(0, ge=0, lt=2**32)

    @property
    def size(self) -> int:
        return _PAGE_SIZE if self.limit is None else self.limit

    def reply(self, items: Sequence[object]) -> Response:
        return Json({"items": items[self.offset : self.offset + self.size], "total": len(items)})


class ListQuery(Paging):
    search: str = ""
    """Keeps the items whose name holds this text, in any case. An id counts as the name of an item that has none."""

    def found(self, items: Iterable[Mapping[str, Any]]) -> Response:
        text = self.search.casefold()
        return self.reply([each for each in items if text in self.searched_in(each).casefold()])

    def searched_in(self, item: Mapping[str, Any]) -> str:
        return str(item["name"] or item["id"])


class RowQuery(Paging):
    limit: int | None = Field(None, ge=0, lt=2**32)
    """The number of rows: 100 if left out, and up to 10,000. A CSV download takes any number, and all if left out."""
    sort: str | None = None
    """A field to sort by; `-field` puts the largest first."""
    where: list[str] = []
    """`field:value`, repeatable. A list field matches if it holds the value."""


PagingDep = Annotated[Paging, Query()]


def rows_reply(frame: pl.DataFrame, query: RowQuery, request: Request, columns: Sequence[str] = ()) -> Response:
    """Replies with the selected rows, in all columns or only `columns`. Call it in a thread: it can be slow."""
    frame = select_rows(frame, query.sort, query.where)
    frame = pl.DataFrame([frame.get_column(name) for name in columns]) if columns else frame
    if wants_csv(request):
        return csv_reply(frame.slice(query.offset, query.limit))
    if query.size > _LARGEST_PAGE:
        raise OverLimit(
            tr(
                "`limit` is {largest_page:,} at most. With `Accept: text/csv` it can be any number.",
                largest_page=_LARGEST_PAGE,
            )
        )
    page = frame.slice(query.offset, query.size)
    check_reply(*page.shape, limits_of(request))
    return Json({"items": to_records(page), "total": frame.height})
