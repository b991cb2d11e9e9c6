"""The base classes of trained models, which hold only data and no code."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import polars as pl
from pydantic import model_validator

from app.errors import InvalidInput, shown
from app.messages import tr
from app.ml.arrays import Array
from app.ml.description import Description
from app.ml.drift.fit import fit_sketch
from app.ml.drift.sketch import Answers, Sketch, answers_of, rows_per_entity
from app.ml.features.encoder import Encoder
from app.ml.features.reader import FeatureReader, FeatureValues
from app.ml.features.rows import JsonRows, RawRows
from app.ml.features.schema import row_schema
from app.ml.features.seen import hash_column
from app.ml.features.spellings import ColumnSpelling
from app.ml.frozen import AnyEstimator
from app.ml.frozen.base import FrozenEstimator
from app.ml.stored import Stored, require
from app.schema import Notice
from app.tables.table import ColumnType, Table

Reply = dict[str, Any]


class PredictOptions(NamedTuple):
    """The options of a prediction."""

    explain: bool = False
    threshold: float | None = None
    interval: float | None = None


class FrozenModel(Stored):
    description: Description
    summary: dict[str, Any]
    request: dict[str, Any]
    """How it was trained, less the name and the dataset."""

    @cached_property
    def is_restricted(self) -> bool:
        return False

    @cached_property
    def restricted(self) -> Self:
        """The model for the predict key: its schema and warnings tell nothing of values that could identify someone.

        It shares this model's data, and is saved as this model is.
        """
        view = self.model_copy()
        vars(view).pop("reader", None)
        vars(view)["is_restricted"] = True
        return view

    @abstractmethod
    def results(self) -> pl.DataFrame:
        """Returns the model's results: usually a row per training row, with its index in `row`."""

    @abstractmethod
    def self_check(self) -> None:
        """Predicts once, which loads compiled code and shows whether an imported model's parts fit together."""

    @abstractmethod
    def row_schema(self) -> dict[str, Any]:
        """Returns the JSON Schema of one input row or basket."""

    def sketched(self, table: Table) -> Self:
        """Returns the model with a sketch of its training rows, if its family has one."""
        return self

    def flattened(self, results: pl.DataFrame) -> pl.DataFrame:
        """Returns `results` for a spreadsheet, with each list of numbers split into columns."""
        return results

    def results_of(self, kind: str) -> pl.DataFrame:
        raise InvalidInput(
            tr(
                "A {family} has one kind of results, and no {kind}: leave out `of`.",
                family=self.description.family,
                kind=shown(kind),
            )
        )


class TableModel(FrozenModel):
    """A model that predicts from the rows of a table."""

    encoder: Encoder
    form: AnyEstimator
    source_columns: dict[str, ColumnType]
    """All columns of the training table, by which a file's header or layout is recognised."""
    source_spellings: dict[str, ColumnSpelling] = {}  # noqa: RUF012
    sketch: Sketch | None = None
    """What drift is measured against. None in a model of format 1."""

    column_types: ClassVar[dict[str, ColumnType]] = {}
    """Overrides the types of columns from `as_columns`: a cluster number, for example, is a category."""

    @model_validator(mode="after")
    def _estimator_fits_encoder(self) -> Self:
        require(self.form.fits(self.encoder), "the estimator does not fit the features")
        require(self.sketch is None or self.sketch.fits(self.encoder.features), "the sketch does not fit the features")
        return self

    @cached_property
    def reader(self) -> FeatureReader:
        return FeatureReader(self.encoder.features, self.encoder.known_terms, self.is_restricted)

    @cached_property
    def n_answers(self) -> int:
        """The number of outputs for one row."""
        return len(self.description.classes or self._scores_of_missing_row[0])

    @abstractmethod
    def predict_values(self, feature_values: FeatureValues, options: PredictOptions) -> Reply:
        """Predicts rows that are already read, and returns the family's fields of the reply."""

    @abstractmethod
    def as_columns(self, reply: Reply) -> pl.DataFrame:
        """Converts a reply's predictions to columns that can be appended to the rows."""

    def spelled(self, rows: RawRows, missing: Sequence[str] | None = None) -> RawRows:
        """Makes the rows read as the training table was, or with the codes in `missing` instead of its own."""
        rows.spellings, rows.has_codes = self.source_spellings, self._has_codes
        if missing is not None:
            known = {name: self.source_spellings.get(name, ColumnSpelling()) for name in self.source_columns}
            rows.spellings = {name: spelling.with_codes(missing) for name, spelling in known.items()}
            rows.has_codes = bool(missing)
        return rows

    @cached_property
    def _has_codes(self) -> bool:
        return any(spelling.missing for spelling in self.source_spellings.values())

    def sketched(self, table: Table) -> Self:
        def predict(feature_values: FeatureValues) -> Answers:
            return answers_of(self.predict_values(feature_values, PredictOptions()))

        sketch = fit_sketch(self.encoder, self.description, table, self.results(), predict)
        return self.model_copy(update={"sketch": sketch})

    def repeats_in(self, rows: RawRows) -> float:
        """Returns how many of these rows an entity has, for `Sketch.compare`. Infinite if they lack its ids."""
        if self.sketch and (name := self.sketch.entity) is not None and name in self.source_columns:
            with suppress(InvalidInput):
                ids = hash_column(rows, name, self.source_columns[name], None)
                return rows_per_entity(np.unique(ids, return_counts=True)[1])
        return np.inf

    def predict(self, rows: RawRows, options: PredictOptions, observe: "Observer | None" = None) -> Reply:
        """Predicts, and shows `observe` the rows, their values and the reply, to which it may add warnings."""
        if options.interval is not None:
            self.check_interval(options.interval)
        feature_values, warnings = self.reader.read(rows)
        reply = self.predict_values(feature_values, options)
        reply["warnings"] = warnings + self.explain_warnings() if options.explain else warnings
        if observe:
            observe(self, rows, feature_values, options, reply)
        return reply

    def check_interval(self, level: float) -> None:
        """Refuses `interval`, unless the model can give intervals that hold this share of new rows."""
        raise InvalidInput(tr("`interval` is for a regressor."), pointer="/interval")

    def explain_warnings(self) -> list[Notice]:
        """Returns the warnings that go with any explanation by this model."""
        return []

    def raw_scores(self, feature_values: FeatureValues) -> Array:
        return (
            raw_scores(self.encoder, self.form, feature_values)
            if len(feature_values.values)
            else self._scores_of_missing_row[:0]
        )

    def row_schema(self) -> dict[str, Any]:
        return row_schema(self.encoder.features, self.is_restricted)

    def self_check(self) -> None:
        self.row_schema()
        self.results()
        self.as_columns(reply := self.predict_values(self._missing_row, PredictOptions()))
        if self.sketch is not None:
            self.sketch.compare(self.sketch.count(self._missing_row, answers_of(reply)))

    @cached_property
    def _missing_row(self) -> FeatureValues:
        return self.reader.read(JsonRows([dict.fromkeys(self.reader.names)], self.reader.names))[0]

    @cached_property
    def _scores_of_missing_row(self) -> Array:
        return self.raw_scores(self._missing_row)


Observer = Callable[[TableModel, RawRows, FeatureValues, PredictOptions, Reply], None]


@np.errstate(all="ignore")
def raw_scores(encoder: Encoder, estimator: FrozenEstimator, feature_values: FeatureValues) -> Array:
    """Returns the estimator's outputs, and refuses any that is not finite. Validation and serving both use it."""
    outputs = estimator.predict_values(encoder, feature_values)
    if 0 in np.isfinite(outputs).tobytes():  # On one row, a third of the time of `all`.
        row = int(np.isfinite(outputs).all(axis=1).argmin())
        raise InvalidInput(tr("Row {row} has no finite answer: its numbers are too large for this model.", row=row))
    return outputs


def refuse_threshold(options: PredictOptions) -> None:
    if options.threshold is not None:
        raise InvalidInput(tr("`threshold` is for a classifier with two classes."), pointer="/threshold")
