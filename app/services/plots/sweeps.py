"""Computes a model's predictions while one or two features vary and the others stay at typical values."""

from functools import cached_property

import numpy as np

from app.errors import InvalidInput, shown, suggestion
from app.messages import joined, tr, trn
from app.ml.features.feature import FIRST_LEVEL, Feature
from app.ml.features.reader import FeatureReader, FeatureValues
from app.ml.features.rows import JsonRows, TableRows
from app.ml.model import PredictOptions, TableModel
from app.plots.figure import Array
from app.plots.text import label
from app.plots.variables import MAX_LEVELS_ON_AN_AXIS, MILLISECONDS_A_DAY, Variable, padded
from app.tables.table import Table

_MAX_POINTS, _MIN_POINTS = 60_000, 1_600
_MAX_MULTIPLICATIONS = 3e9
"""How many multiplications a sweep may cost: about a second's worth."""
_BATCH_CELLS = 2_000_000


class Sweep:
    def __init__(self, model: TableModel) -> None:
        self._model = model
        self._column_indices = {feature.name: index for index, feature in enumerate(model.encoder.features)}
        self.features = {each.name: each for each in model.encoder.features if _can_vary(each)}

    @property
    def max_points(self) -> int:
        cost = self._model.form.cost + 30 * self._model.encoder.width + 30 * len(self._model.description.classes or ())
        return int(np.clip(_MAX_MULTIPLICATIONS / cost, _MIN_POINTS, _MAX_POINTS))

    def feature(self, name: str) -> Feature:
        if name not in self.features:
            detail = tr(
                "{name} is not a feature that this picture can vary: a number, a date, or a category of up to {limit} "
                "values. {hint}",
                name=shown(name),
                limit=MAX_LEVELS_ON_AN_AXIS,
                hint=suggestion(name, self.features),
            )
            raise InvalidInput(detail, code="unknown_column")
        return self.features[name]

    def variable(self, name: str, table: Table | None, rows: Array) -> Variable:
        """Returns the rows' values as the model reads them, or no values if the table is gone."""
        feature = self.feature(name)
        values = np.zeros(0)
        if table is not None:
            frame = table.column(name).to_frame()[rows]
            values = FeatureReader([feature]).read(TableRows(frame))[0].values[:, 0]
        if feature.has_levels:
            return Variable(name, np.where(values < FIRST_LEVEL, np.nan, values - FIRST_LEVEL), feature.levels)
        return Variable(name, values * _unit(feature), is_date=feature.type == "datetime")

    def extent(self, name: str) -> tuple[float, float]:
        feature = self.feature(name)
        if feature.span is None:
            return -0.5, len(feature.levels) - 0.5
        return padded(feature.span[0] * _unit(feature), feature.span[1] * _unit(feature))

    def steps(self, name: str, count: int) -> Array:
        """Returns the midpoints of equal intervals over the feature's extent, or one point for each level."""
        feature = self.feature(name)
        edges = np.linspace(*self.extent(name), (len(feature.levels) or count) + 1)
        middles = (edges[:-1] + edges[1:]) / 2
        if feature.type == "datetime" and edges[1] - edges[0] >= MILLISECONDS_A_DAY:
            # Keep one time of day, or the curve of a model that reads the hour would jump between points.
            time_of_day = self.typical.values[0, self._column_indices[name]] % 1
            middles = (middles // MILLISECONDS_A_DAY + time_of_day) * MILLISECONDS_A_DAY
        return middles

    def predictions(self, varied: dict[str, Array]) -> list[object]:
        model, names = self._model, self._model.reader.names
        n_points = len(next(iter(varied.values())))
        batch_size = max(1, _BATCH_CELLS // max(len(names), len(model.description.classes or ())))
        found: list[object] = []
        for start in range(0, n_points, batch_size):
            part = {name: values[start : start + batch_size] for name, values in varied.items()}
            found.extend(model.predict_values(self._inputs(part), PredictOptions())["predictions"])
        return found

    def fixed_features_note(self, varied: set[str]) -> str:
        others = [feature for feature in self._model.encoder.features if feature.name not in varied]
        if len(others) > 3 or any(feature.typical is None for feature in others):
            return trn(
                "With {n:,} other feature held at the median or the commonest value.",
                "With {n:,} other features held at the median or the commonest value.",
                len(others),
            )
        held = joined((f"{label(each.name, 24)} = {label(str(each.typical), 20)}" for each in others), ", ")
        return tr("With {values}.", values=held) if others else ""

    @cached_property
    def typical(self) -> FeatureValues:
        reader = self._model.reader
        return reader.read(JsonRows([[feature.typical for feature in reader.features]], reader.names))[0]

    def _inputs(self, varied: dict[str, Array]) -> FeatureValues:
        inputs = self.typical.take(np.zeros(len(next(iter(varied.values()))), np.intp))
        for name, values in varied.items():
            feature = self.features[name]
            inputs.values[:, self._column_indices[name]] = (
                np.round(values) + FIRST_LEVEL if feature.has_levels else values / _unit(feature)
            )
        return inputs


def _can_vary(feature: Feature) -> bool:
    return feature.span is not None if feature.is_numeric else 0 < len(feature.levels) <= MAX_LEVELS_ON_AN_AXIS


def _unit(feature: Feature) -> int:
    return MILLISECONDS_A_DAY if feature.type == "datetime" else 1
