"""Answers for rows, however they were sent, and scores of those answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from app.errors import InvalidInput, OverLimit, listed, shown
from app.limits import Limits
from app.ml.model import Asked, FrozenModel, Reply, TableModel
from app.ml.rows import JsonRows, Rows, TableRows
from app.ml.supervised.models import SupervisedModel
from app.schema import Notice
from app.services.datasets import DatasetService
from app.services.downloads import beside
from app.services.models import ModelEntry, ModelService
from app.tables.convert import natural_type
from app.tables.inline import InlineTable
from app.tables.read import ReadOptions, read_file
from app.tables.table import ColumnType, Table

_QUICK_COST = 500_000
"""About a fifth of a millisecond: less than handing the work to a thread would take."""
_ROWS_ALIKE = Notice(
    code="rows_alike",
    detail="Many training rows are alike and have no id, so `n_seen` is an estimate. Compare on rows known to be new.",
)


@dataclass(frozen=True)
class File:
    data: bytes
    options: ReadOptions


Source = list[Any] | str | InlineTable | File
"""JSON rows, a dataset's id or name, an inline table, or a file."""


@dataclass(frozen=True)
class Question:
    source: Source
    asked: Asked = field(default_factory=Asked)
    keep: Sequence[str] | None = None


class PredictionService:
    """Its methods may take long, and belong in a thread unless `is_quick` says otherwise."""

    def __init__(self, models: ModelService, datasets: DatasetService, limits: Limits) -> None:
        self._models, self._datasets, self._limits = models, datasets, limits

    def is_quick(self, entry: ModelEntry, question: Question) -> bool:
        model, rows = entry.loaded, question.source
        if not isinstance(model, TableModel) or not isinstance(rows, list) or question.asked.explain or question.keep:
            return False
        return len(rows) * model.form.cost <= _QUICK_COST

    def predict(self, entry: ModelEntry, question: Question) -> Reply:
        model = self._table_model(entry)
        rows, warnings = self._rows(model, question.source)
        if len(rows) > self._limits.max_json_predictions:
            raise OverLimit(
                f"{len(rows):,} rows are over the limit max_json_predictions ({self._limits.max_json_predictions:,}). "
                "Ask for CSV with `Accept: text/csv`, or send fewer at a time."
            )
        reply: Reply = {"model": entry.id} | model.answer(rows, question.asked)
        reply["warnings"] = warnings + reply["warnings"]
        if question.keep:
            reply["kept"] = rows.records(question.keep)
        return reply

    def predict_table(self, entry: ModelEntry, question: Question) -> tuple[pl.DataFrame, list[Notice]]:
        """The rows, or their columns in `keep`, with the answers beside them."""
        if question.asked.explain:
            raise InvalidInput("Explanations do not fit in a CSV file. Ask for JSON.", pointer="/explain")
        model = self._table_model(entry)
        rows, warnings = self._rows(model, question.source)
        reply = model.answer(rows, question.asked)
        return beside(rows.frame(question.keep or rows.names()), model.as_columns(reply)), warnings + reply["warnings"]

    def answer_columns(self, reference: str, table: Table) -> tuple[Table, list[Notice]]:
        model = self._table_model(self._models.ready(reference))
        reply = model.answer(TableRows.of(table), Asked())
        frame = model.as_columns(reply)
        types: dict[str, ColumnType] = {column.name: natural_type(column) or "category" for column in frame}
        return Table(frame, types | model.column_types), reply["warnings"]

    def evaluate(self, entry: ModelEntry, question: Question) -> Reply:
        if question.asked.explain or question.keep:
            raise InvalidInput("`explain` and `keep` belong to predict: evaluate answers with scores, not rows.")
        model = _supervised(self._models.registry.content(entry), entry)
        rows, warnings = self._rows(model, question.source, model.target)
        metrics, found = model.evaluate(rows, question.asked)
        if n_seen := int(model.seen.holds(rows).sum()):
            detail = f"{n_seen:,} of these {len(rows):,} rows were trained on, which flatters the scores."
            found.append(Notice(code="seen_rows", detail=detail))
        return {"model": entry.id, **metrics.model_dump(), "n_seen": n_seen, "warnings": warnings + found}

    def compare(self, references: Sequence[str], dataset: str | InlineTable) -> list[Reply]:
        entries = [self._models.ready(reference) for reference in references]
        models = [_supervised(self._models.registry.content(entry), entry) for entry in entries]
        if len(jobs := {_job(model) for model in models}) > 1:
            raise InvalidInput(f"These models do different jobs: {listed(sorted(jobs))}.", pointer="/models")
        sent = [self._rows(model, dataset, model.target) for model in models]
        seen = np.any([model.seen.holds(rows) for model, (rows, _) in zip(models, sent, strict=True)], axis=0)
        if seen.all():
            detail = f"Each of the {len(seen):,} rows trained one of the models, so no unseen row is left to score."
            raise InvalidInput(f"{detail} Use newer rows, or hold some out with `split`.", code="no_unseen_rows")
        items = []
        for entry, model, (rows, warnings) in zip(entries, models, sent, strict=True):
            metrics, found = model.evaluate(rows, Asked(), among=~seen)
            found += [] if model.seen.is_certain else [_ROWS_ALIKE]
            scores = {"metrics": metrics, "n_rows": metrics.n_rows, "n_seen": int(seen.sum())}
            items.append({"model": entry.id, "name": entry.name, **scores, "warnings": warnings + found})
        return items

    def _table_model(self, entry: ModelEntry) -> TableModel:
        model = entry.loaded or self._models.registry.content(entry)
        if not isinstance(model, TableModel):
            raise InvalidInput(
                f"{shown(entry.name or entry.id)} is a {model.description.family}, which answers no rows."
            )
        return model

    def _rows(self, model: TableModel, source: Source, target: str | None = None) -> tuple[Rows, list[Notice]]:
        order = model.reader.names if target is None else [*model.reader.names, target]
        if isinstance(source, list):
            return JsonRows(source, order), []
        if isinstance(source, InlineTable) and source.rows is not None:
            # Not as a dataset, whose types and gaps would be worked out without the model.
            rows = JsonRows(source.rows, source.columns).objects() if source.columns else source.rows
            return JsonRows(rows, order), []
        if not isinstance(source, File):
            _, table, warnings = self._datasets.given(source)
            return TableRows.of(table), warnings
        reading = read_file(source.data, source.options, self._limits, model.source_columns)
        frame, read_as = reading.table.frame, reading.read_as
        if read_as and read_as.header is False and not source.options.columns:
            frame = frame.rename(dict(zip(frame.columns, _names_by_position(model, order, frame.width), strict=True)))
        return TableRows(frame, (read_as and read_as.decimal) or ".", source.options.day_first), reading.warnings


def _names_by_position(model: TableModel, order: list[str], width: int) -> list[str]:
    """A file without a header is laid out as the training table was, or as a row that is an array."""
    everything = list(model.source_columns)
    layouts = (everything, [name for name in everything if name != model.description.target], order)
    fitting = [names for names in layouts if len(names) == width]
    had_no_header = everything == [f"c{position + 1}" for position in range(len(everything))]
    if fitting and (had_no_header or all(names == fitting[0] for names in fitting)):
        return fitting[0]
    if fitting:
        detail = f"The file has no header, and its columns could be {listed(fitting[0])} or {listed(fitting[-1])}."
        raise InvalidInput(f"{detail} Name them in order with ?columns=", code="ambiguous_columns")
    raise InvalidInput(
        f"The file has {width} columns and no header that names the model's. "
        f"It needs a header with {listed(order)}, or just those {len(order)} columns in that order.",
        code="missing_column",
    )


def _job(model: SupervisedModel) -> str:
    positive = model.description.positive
    return f"{model.description.family} of {model.target}" + ("" if positive is None else f" = {positive}")


def _supervised(model: FrozenModel, entry: ModelEntry) -> SupervisedModel:
    if not isinstance(model, SupervisedModel):
        raise InvalidInput(f"{shown(entry.name or entry.id)} is a {model.description.family}, with no target to score.")
    return model
