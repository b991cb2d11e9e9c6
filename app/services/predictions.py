"""Predicts for rows, however they were sent, and scores the predictions."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from app.budget import reserve
from app.errors import InvalidInput, OverLimit, listed, shown
from app.limits import BYTES_PER_JSON_VALUE, Limits
from app.messages import joined, tr
from app.ml.arrays import CHUNK_CELLS
from app.ml.features.rows import ArrayRows, JsonRows, RawRows, TableRows
from app.ml.model import PredictOptions, Reply, TableModel
from app.ml.supervised.comparison import standings
from app.ml.supervised.models import SupervisedModel
from app.ml.supervised.uncertainty import intervals_of
from app.schema import Notice
from app.services.downloads import Download, beside, refuse_explanations_in_csv
from app.services.models import LoadedModel, ModelService
from app.services.sources import File, Sources
from app.tables.output import check_reply
from app.tables.reading.inline import InlineTable, read_inline
from app.tables.reading.json_numbers import read_number_rows
from app.tables.table import ColumnType, Table, check_size
from app.tables.values.convert import natural_type

_QUICK_COST = 500_000
"""About a fifth of a millisecond: less than handing the work to a thread would take."""
_COST_OF_A_BYTE_OF_TEXT = 200
_COST_OF_AN_INTERVAL = 5_000
_MOST_QUICK_FEATURES = 100
"""A column that has to be converted, as numbers in quotes must be, takes a fifth of a millisecond on its own."""
_MOST_EXPLAINED_VALUES = 1_000_000
_ROWS_ALIKE = Notice(
    code="rows_alike",
    detail=tr(
        "Many training rows are alike and have no id, so `n_seen` is an estimate. Compare on rows known to be new."
    ),
)
_POSITIVES_DIFFER = Notice(
    code="positives_differ",
    detail=tr("The models differ in `positive`, so compare precision, recall and F1 in `per_class`."),
)


Source = list[Any] | RawRows | str | InlineTable | File
"""JSON rows, rows that are read already, a dataset's id or name, an inline table, or a file."""


class PredictionQuery(NamedTuple):
    source: Source
    options: PredictOptions = PredictOptions()
    keep: Sequence[str] | None = None


def table_model(loaded: LoadedModel) -> TableModel:
    """Returns the model, and refuses one that does not take rows."""
    if not isinstance(model := loaded.model, TableModel):
        family = model.description.family
        raise InvalidInput(
            tr("{model} is a {family}, which answers no rows.", model=shown(loaded.reference), family=family)
        )
    return model


def number_rows(loaded: LoadedModel, body: bytes, limits: Limits) -> ArrayRows | None:
    """Returns the rows of a JSON request, if it has nothing but arrays of numbers for a model of numbers."""
    if not isinstance(model := loaded.model, TableModel) or not (reader := model.reader).reads_only_numbers:
        return None
    values = read_number_rows(body, len(reader.names), limits)
    return None if values is None else ArrayRows(values, reader.names)


def is_quick(loaded: LoadedModel, query: PredictionQuery, n_bytes: int) -> bool:
    """Whether `predict` may run on the event loop. Everything else here belongs in a thread or a worker."""
    rows, model = query.source, loaded.model
    if not isinstance(model, TableModel) or not isinstance(rows, (list, RawRows)):
        return False
    if query.options.explain or query.keep:
        return False
    if len(model.encoder.features) > _MOST_QUICK_FEATURES:
        return False
    reading = n_bytes * _COST_OF_A_BYTE_OF_TEXT if model.encoder.vocabularies else 0
    cost = model.form.cost if query.options.interval is None else model.form.cost + _COST_OF_AN_INTERVAL
    return len(rows) * cost + reading <= _QUICK_COST


def is_single(query: PredictionQuery) -> bool:
    return isinstance(query.source, list | RawRows) and len(query.source) <= 1


def predict(loaded: LoadedModel, query: PredictionQuery, sources: Sources) -> Reply:
    model, keep = table_model(loaded), list(dict.fromkeys(query.keep)) if query.keep else ()
    rows, warnings = _read_rows(model, query.source, sources)
    if (n_rows := len(rows)) > sources.limits.max_json_predictions:
        raise _too_many_for_json(n_rows, sources.limits)
    check_reply(n_rows, model.n_answers + len(keep) + 2 * (query.options.interval is not None), sources.limits)
    if query.options.explain or not isinstance(query.source, list):
        _reserve_for(model, rows, query.options)
    reply = {"model": loaded.id, **model.predict(rows, query.options, partial(sources.tallies.observe, loaded.id))}
    if warnings:
        reply["warnings"][:0] = warnings
    if keep:
        reply["kept"] = rows.records(keep)
    return reply


def predict_table(loaded: LoadedModel, query: PredictionQuery, sources: Sources) -> Download:
    """Returns the rows, or their columns in `keep`, with the predictions beside them."""
    refuse_explanations_in_csv(query.options.explain)
    model = table_model(loaded)
    rows, warnings = _read_rows(model, query.source, sources)
    columns, found = _predict_columns(loaded, rows, query.options, sources)
    return Download(beside(rows.frame(query.keep or rows.names()), columns), warnings + found)


def evaluate(loaded: LoadedModel, query: PredictionQuery, sources: Sources) -> Reply:
    if query.options.explain or query.keep:
        raise InvalidInput(tr("`explain` and `keep` belong to predict: evaluate answers with scores, not rows."))
    model = _supervised(loaded)
    rows, warnings = _read_rows(model, query.source, sources, model.target)
    check_size(len(rows), model.n_answers, sources.limits)
    _reserve_for(model, rows, query.options)
    metrics, estimates, of_intervals, found = model.evaluate(rows, query.options)
    found += model.worse_warnings(estimates, query.options)
    if n_seen := int(model.seen.holds(rows).sum()):
        detail = tr(
            "{n_seen:,} of these {n_rows:,} rows were trained on, which flatters the scores.",
            n_seen=n_seen,
            n_rows=len(rows),
        )
        found.append(Notice(code="seen_rows", detail=detail))
    scores = {**metrics.model_dump(), **of_intervals, "uncertainty": intervals_of(estimates)}
    return {"model": loaded.id, **scores, "n_seen": n_seen, "warnings": warnings + found}


def rows_to_predict(model: TableModel, source: Source, sources: Sources) -> tuple[RawRows, list[Notice]]:
    """Reads a request's rows, and reserves the memory to predict them."""
    rows, warnings = _read_rows(model, source, sources)
    check_size(len(rows), model.n_answers, sources.limits)
    _reserve_for(model, rows, PredictOptions())
    return rows, warnings


class PredictionService:
    """The uses of models that look them up themselves."""

    def __init__(self, models: ModelService, sources: Sources) -> None:
        self._models, self._sources = models, sources

    def prediction_columns(self, reference: str, table: Table, interval: float | None) -> tuple[Table, list[Notice]]:
        model = table_model(loaded := self._models.load(reference))
        rows, options = model.spelled(TableRows.of(table)), PredictOptions(interval=interval)
        frame, warnings = _predict_columns(loaded, rows, options, self._sources)
        types: dict[str, ColumnType] = {column.name: natural_type(column) or "category" for column in frame}
        return Table(frame, types | model.column_types), warnings

    def compare(self, references: Sequence[str], dataset: str | InlineTable) -> list[Reply]:
        entries = [self._models.ready(reference) for reference in references]
        models = [_supervised(self._models.load(entry.id)) for entry in entries]
        if len(jobs := {_job(model) for model in models}) > 1:
            raise InvalidInput(
                tr("These models do different jobs: {jobs}.", jobs=joined(sorted(jobs), ", ")), pointer="/models"
            )
        sent = [_read_rows(model, dataset, self._sources, model.target) for model in models]
        seen = np.any([model.seen.holds(rows) for model, (rows, _) in zip(models, sent, strict=True)], axis=0)
        if seen.all():
            detail = tr(
                "Each of the {n_seen:,} rows trained one of the models, so no unseen row is left to score. Use newer "
                "rows, or hold some out with `split`.",
                n_seen=len(seen),
            )
            raise InvalidInput(detail, code="no_unseen_rows")
        positives_differ = len({model.description.positive for model in models}) > 1
        # The same for all, since they are compared unit by unit: periods or groups, if any model knows of them.
        divided = (model.units_of(rows) for model, (rows, _) in zip(models, sent, strict=True))
        units, items, estimates = max(divided, key=lambda each: len(each.divisions)), [], []
        for entry, model, (rows, warnings) in zip(entries, models, sent, strict=True):
            _reserve_for(model, rows, PredictOptions())
            metrics, own, _, found = model.evaluate(rows, PredictOptions(), ~seen, units)
            estimates.append(own)
            found += [] if model.seen.is_certain else [_ROWS_ALIKE]
            found += [_POSITIVES_DIFFER] * positives_differ
            scores = {
                "metrics": metrics,
                "uncertainty": intervals_of(own),
                "n_rows": metrics.n_rows,
                "n_seen": int(seen.sum()),
            }
            items.append({"model": entry.id, "name": entry.name, **scores, "warnings": warnings + found})
        ids, names = [entry.id for entry in entries], [entry.name or entry.id for entry in entries]
        ranked = standings(ids, names, estimates, not positives_differ)
        return [item | {"standing": standing} for item, standing in zip(items, ranked, strict=True)]


def _predict_columns(
    loaded: LoadedModel, rows: RawRows, options: PredictOptions, sources: Sources
) -> tuple[pl.DataFrame, list[Notice]]:
    model = table_model(loaded)
    check_size(len(rows), model.n_answers + 2 * (options.interval is not None), sources.limits)
    _reserve_for(model, rows, options)
    reply = model.predict(rows, options, partial(sources.tallies.observe, loaded.id))
    return model.as_columns(reply), reply["warnings"]


def _reserve_for(model: TableModel, rows: RawRows, options: PredictOptions) -> None:
    """Reserves memory for the feature values, their encoded slices, and any explanations or intervals."""
    n_values = len(rows) * len(model.encoder.features)
    copied = 0 if options.interval is None else n_values + 8 * len(rows)
    explained = min(n_values, _MOST_EXPLAINED_VALUES) * BYTES_PER_JSON_VALUE if options.explain else 0
    reserve("work", 16 * (n_values + copied + min(len(rows) * model.encoder.width, CHUNK_CELLS)) + explained)


def _too_many_for_json(n_rows: int, limits: Limits) -> OverLimit:
    return OverLimit(
        tr(
            "{n_rows:,} rows are over the limit max_json_predictions ({max_json_predictions:,}). Send fewer at a "
            "time, or ask /v1 for CSV with `Accept: text/csv`.",
            n_rows=n_rows,
            max_json_predictions=limits.max_json_predictions,
        )
    )


def _read_rows(
    model: TableModel, source: Source, sources: Sources, target: str | None = None
) -> tuple[RawRows, list[Notice]]:
    order = model.reader.names if target is None else [*model.reader.names, target]
    if isinstance(source, list):
        return model.spelled(JsonRows(source, order)), []
    rows, warnings = _rows_as_sent(model, source, sources, order)
    return model.spelled(rows, source.options.missing_codes() if isinstance(source, File) else None), warnings


def _rows_as_sent(
    model: TableModel, source: RawRows | str | InlineTable | File, sources: Sources, order: list[str]
) -> tuple[RawRows, list[Notice]]:
    if isinstance(source, RawRows):
        return source, []
    if isinstance(source, str):
        return TableRows.of(sources.dataset(source)), []
    if isinstance(source, InlineTable) and source.rows is not None:
        # Not as a dataset, whose types and missing values would be inferred without the model.
        rows = JsonRows(source.rows, source.columns).objects() if source.columns else source.rows
        return JsonRows(rows, order), []
    if isinstance(source, InlineTable):
        reading = read_inline(source, sources.limits)
        return TableRows.of(reading.table), reading.warnings
    reading = sources.read(source, model.source_columns)
    frame, read_as = reading.table.frame, reading.read_as
    if read_as and read_as.header is False and not source.options.columns:
        frame = frame.rename(dict(zip(frame.columns, _names_by_position(model, order, frame.width), strict=True)))
    decimal = (read_as and read_as.decimal) or "."
    sent = TableRows(frame, decimal, source.options.day_first, decimal_is_guess=reading.decimal_is_guess)
    knows_mark = any(spelling.decimal for spelling in model.source_spellings.values())
    return sent, [each for each in reading.warnings if not (knows_mark and each.code == "ambiguous_numbers")]


def _names_by_position(model: TableModel, order: list[str], width: int) -> list[str]:
    """Names the columns of a file with no header, as in the training table or as in a row that is an array."""
    everything = list(model.source_columns)
    layouts = (everything, [name for name in everything if name != model.description.target], order)
    fitting = [names for names in layouts if len(names) == width]
    had_no_header = everything == [f"c{position + 1}" for position in range(len(everything))]
    if fitting and (had_no_header or all(names == fitting[0] for names in fitting)):
        return fitting[0]
    if fitting:
        first, second = listed(fitting[0]), listed(fitting[-1])
        detail = tr(
            "The file has no header, and its columns could be {first} or {second}. Name them in order with ?columns=",
            first=first,
            second=second,
        )
        raise InvalidInput(detail, code="ambiguous_columns")
    raise InvalidInput(
        tr(
            "The file has {width} columns and no header that names the model's. It needs a header with {order}, "
            "or just those {n_order} columns in that order.",
            width=width,
            order=listed(order),
            n_order=len(order),
        ),
        code="missing_column",
    )


def _job(model: SupervisedModel) -> str:
    return tr("{family} of {target}", family=model.description.family, target=shown(model.target))


def _supervised(loaded: LoadedModel) -> SupervisedModel:
    if not isinstance(model := loaded.model, SupervisedModel):
        raise InvalidInput(
            tr(
                "{model} is a {family}, with no target to score.",
                model=shown(loaded.reference),
                family=model.description.family,
            )
        )
    return model
