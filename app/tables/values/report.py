"""Collects the warnings about one column while it is typed."""

import polars as pl

from app.errors import shown
from app.messages import Message, tr
from app.schema import Notice
from app.tables.values.cells import (
    SPREADSHEET_ERRORS,
    misfit_rows,
)
from app.tables.values.wording import at_rows


class Report:
    def __init__(self, name: str) -> None:
        self.name = name
        self.notices: list[Notice] = []

    @property
    def shown_name(self) -> str:
        return shown(self.name)

    def warn(self, code: str, detail: Message) -> None:
        self.notices.append(Notice(code=code, detail=detail))

    def accepts_misfits(self, cells: pl.Series, values: pl.Series, kind: Message) -> bool:
        """Whether so few cells failed to parse that they can be read as missing. Warns of them either way."""
        if values.count() == cells.count():
            return True
        rows = misfit_rows(cells, values)
        few = len(rows) <= max(values.count() / 50, min(2, values.count() / 4)) and cells.gather(rows).n_unique() <= 10
        if not few:
            detail = tr(
                "Column {name} is mostly {kind} but stays as written, because of {examples}. "
                'Correct those cells, or make them missing with a cast step and "misfits": "missing".',
                name=self.shown_name,
                kind=kind,
                examples=at_rows(cells, rows),
            )
            self.warn("mixed_values", detail)
            return False
        if len(rows):
            detail = tr(
                "Column {name} holds {kind}, except for {examples}, read as missing. "
                "To keep every cell as written, declare it a category in `types`.",
                name=self.shown_name,
                kind=kind,
                examples=at_rows(cells, rows),
            )
            self.warn("unreadable_values", detail)
        if len(errors := cells.is_in(list(SPREADSHEET_ERRORS)).arg_true()):
            detail = tr(
                "Column {name} has the spreadsheet error {examples}, read as missing.",
                name=self.shown_name,
                examples=at_rows(cells, errors),
            )
            self.warn("unreadable_values", detail)
        return True
