"""Answers for rows, however they were sent, and scores of those answers."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from app.errors import InvalidInput, OverLimit, listed, shown
from app.limits import Limits
from app.ml.features.rows import JsonRows, RawRows, TableRows
from app.ml.model import FrozenModel, PredictOptions, Reply, TableModel
from app.ml.supervised.models import SupervisedModel
from app.schema import Notice
from app.services.datasets import DatasetService
from app.services.downloads import beside
from app.services.models import ModelEntry, ModelService
from app.tables.reading.file import read_file
from app.tables.reading.inline import InlineTable, read_inline
from app.tables.reading.options import ReadOptions
from app.tables.table import ColumnType, Table, check_size
from app.tables.values.convert import natural_type

_QUICK_COST = 500_000
"""About a fifth of a millisecond: less than handing the work to a thread would take."""
_COST_OF_A_BYTE_OF_TEXT = 200
_MOST_QUICK_FEATURES = 100
"""A column that has to be converted, as numbers in quotes must be, takes a fifth of a millisecond on its own."""
_ROWS_ALIKE = Notice(
    code="rows_alike",
    detail="Many training rows are alike and have no id, so `n_seen` is an estimate. Compare on rows known to be new.",
)


class File(NamedTuple):
    data: bytes
    options: ReadOptions


Source = list[Any] | RawRows | str | InlineTable | File
"""JSON rows, rows that are read already, a dataset's id or name, an inline table, or a file."""


class PredictionQuery(NamedTuple):
    source: Source
    asked: PredictOptions = PredictOptions()
    keep: Sequence[str] | None = None


class LoadedModel(NamedTuple):
    id: str
    model: TableModel

    def is_quick(self, question: PredictionQuery, n_bytes: int) -> bool:
        rows, model = question.source, self.model
        if not isinstance(rows, (list, RawRows)) or question.asked.explain or question.keep:
            return False
        if len(model.encoder.features) > _MOST_QUICK_FEATURES:
            return False
        reading = n_bytes * _COST_OF_A_BYTE_OF_TEXT if model.encoder.vocabularies else 0
        return len(rows) * model.form.cost + reading <= _QUICK_COST


class Predictor:
    """Needs no registry, so a worker can run it. Its methods belong in a thread unless `is_quick` says otherwise."""

    def __init__(self, limits: Limits, dataset: Callable[[str], Table]) -> None:
        self._limits, self._dataset = limits, dataset

    def predict(self, served: LoadedModel, question: PredictionQuery) -> Reply:
        model, keep = served.model, list(dict.fromkeys(question.keep)) if question.keep else ()
        rows, warnings = self._rows(model, question.source)
        self._check_reply(len(rows), model.n_answers + len(keep))
        reply = {"model": served.id, **model.predict(rows, question.asked)}
        if warnings:
            reply["warnings"][:0] = warnings
        if keep:
            reply["kept"] = rows.records(keep)
        return reply

    def predict_table(self, served: LoadedModel, question: PredictionQuery) -> tuple[pl.DataFrame, list[Notice]]:
        """The rows, or their columns in `keep`, with the answers beside them."""
        if question.asked.explain:
            raise InvalidInput("Explanations do not fit in a CSV file. Ask for JSON.", pointer="/explain")
        rows, warnings = self._rows(served.model, question.source)
        answers, found = self._as_columns(served.model, rows, question.asked)
        return beside(rows.frame(question.keep or rows.names()), answers), warnings + found

    def evaluate(self, served: LoadedModel, question: PredictionQuery) -> Reply:
        if question.asked.explain or question.keep:
            raise InvalidInput("`explain` and `keep` belong to predict: evaluate answers with scores, not rows.")
        model = _supervised(served.model, served.id)
        rows, warnings = self._rows(model, question.source, model.target)
        check_size(len(rows), model.n_answers, self._limits)
        metrics, found = model.evaluate(rows, question.asked)
        if n_seen := int(model.seen.holds(rows).sum()):
            detail = f"{n_seen:,} of these {len(rows):,} rows were trained on, which flatters the scores."
            found.append(Notice(code="seen_rows", detail=detail))
        return {"model": served.id, **metrics.model_dump(), "n_seen": n_seen, "warnings": warnings + found}

    def _as_columns(self, model: TableModel, rows: RawRows, asked: PredictOptions) -> tuple[pl.DataFrame, list[Notice]]:
        check_size(len(rows), model.n_answers, self._limits)
        reply = model.predict(rows, asked)
        return model.as_columns(reply), reply["warnings"]

    def _check_reply(self, n_rows: int, n_columns: int) -> None:
        limits = self._limits
        if n_rows > limits.max_json_predictions:
            found = f"{n_rows:,} rows are over the limit max_json_predictions ({limits.max_json_predictions:,})."
        elif n_rows * n_columns > limits.max_reply_cells:
            found = f"{n_rows:,} rows of {n_columns:,} answers are over max_reply_cells ({limits.max_reply_cells:,})."
        else:
            return
        raise OverLimit(f"{found} Send fewer at a time, or ask /v1 for CSV with `Accept: text/csv`.")

    def _rows(self, model: TableModel, source: Source, target: str | None = None) -> tuple[RawRows, list[Notice]]:
        order = model.reader.names if target is None else [*model.reader.names, target]
        if isinstance(source, list):
            return JsonRows(source, order), []
        if isinstance(source, RawRows):
            return source, []
        if isinstance(source, str):
            return TableRows.of(self._dataset(source)), []
        if isinstance(source, InlineTable) and source.rows is not None:
            # Not as a dataset, whose types and gaps would be worked out without the model.
            rows = JsonRows(source.rows, source.columns).objects() if source.columns else source.rows
            return JsonRows(rows, order), []
        if isinstance(source, InlineTable):
            reading = read_inline(source, self._limits)
            return TableRows.of(reading.table), reading.warnings
        reading = read_file(source.data, source.options, self._limits, model.source_columns)
        frame, read_as = reading.table.frame, reading.read_as
        if read_as and read_as.header is False and not source.options.columns:
            frame = frame.rename(dict(zip(frame.columns, _names_by_position(model, order, frame.width), strict=True)))
        return TableRows(frame, (read_as and read_as.decimal) or ".", source.options.day_first), reading.warnings


class PredictionService(Predictor):
    def __init__(self, models: ModelService, datasets: DatasetService, limits: Limits) -> None:
        super().__init__(limits, lambda reference: datasets.resolve(reference)[1])
        self._models = models

    def in_memory(self, entry: ModelEntry) -> LoadedModel | None:
        model = entry.loaded
        return LoadedModel(entry.id, model) if isinstance(model, TableModel) else None

    def served(self, entry: ModelEntry) -> LoadedModel:
        model = self._models.registry.content(entry)
        if not isinstance(model, TableModel):
            family = model.description.family
            raise InvalidInput(f"{shown(entry.name or entry.id)} is a {family}, which answers no rows.")
        return LoadedModel(entry.id, model)

    def answer_columns(self, reference: str, table: Table) -> tuple[Table, list[Notice]]:
        model = self.served(self._models.ready(reference)).model
        frame, warnings = self._as_columns(model, TableRows.of(table), PredictOptions())
        types: dict[str, ColumnType] = {column.name: natural_type(column) or "category" for column in frame}
        return Table(frame, types | model.column_types), warnings

    def compare(self, references: Sequence[str], dataset: str | InlineTable) -> list[Reply]:
        entries = [self._models.ready(reference) for reference in references]
        models = [_supervised(self._models.registry.content(entry), entry.name or entry.id) for entry in entries]
        if len(jobs := {_job(model) for model in models}) > 1:
            raise InvalidInput(f"These models do different jobs: {listed(sorted(jobs))}.", pointer="/models")
        sent = [self._rows(model, dataset, model.target) for model in models]
        seen = np.any([model.seen.holds(rows) for model, (rows, _) in zip(models, sent, strict=True)], axis=0)
        if seen.all():
            detail = f"Each of the {len(seen):,} rows trained one of the models, so no unseen row is left to score."
            raise InvalidInput(f"{detail} Use newer rows, or hold some out with `split`.", code="no_unseen_rows")
        items = []
        for entry, model, (rows, warnings) in zip(entries, models, sent, strict=True):
            metrics, found = model.evaluate(rows, PredictOptions(), among=~seen)
            found += [] if model.seen.is_certain else [_ROWS_ALIKE]
            scores = {"metrics": metrics, "n_rows": metrics.n_rows, "n_seen": int(seen.sum())}
            items.append({"model": entry.id, "name": entry.name, **scores, "warnings": warnings + found})
        return items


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


def _supervised(model: FrozenModel, reference: str) -> SupervisedModel:
    if not isinstance(model, SupervisedModel):
        raise InvalidInput(f"{shown(reference)} is a {model.description.family}, with no target to score.")
    return model
