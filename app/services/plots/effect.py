"""The picture of a feature's effect: the mean answer over training rows that are all given each of its values."""

from dataclasses import dataclass

import numpy as np

from app.errors import InvalidInput, shown, suggestion
from app.messages import Message, tr
from app.ml.features.feature import FIRST_LEVEL, Feature
from app.ml.features.reader import FeatureValues
from app.ml.features.rows import TableRows
from app.ml.metrics import positive_class
from app.ml.model import PredictOptions
from app.ml.supervised.models import SupervisedModel
from app.ml.supervised.targets import class_texts
from app.plots import means
from app.plots.figure import PALETTE, Array, Figure, commonest
from app.plots.text import label
from app.plots.variables import MAX_LEVELS_ON_AN_AXIS, MILLISECONDS_A_DAY, Variable
from app.services.plots.columns import sample
from app.services.plots.sweeps import Sweep
from app.tables.table import Table

_STEPS, _DATE_STEPS = 40, 240
"""A date takes more steps, so that a season shows over many years."""
_MOST_ROWS, _MOST_CELLS = 500, 2_000_000
_TAIL = 0.01
"""The share of the rows at each end that the axis leaves out, since one far value would squeeze the rest."""


@dataclass
class Effect:
    model: SupervisedModel
    sweep: Sweep
    importances: dict[str, float]

    @property
    def features(self) -> dict[str, int]:
        """The index of each feature that can vary, the most important first."""
        features = self.model.encoder.features
        indices = [
            index
            for index, each in enumerate(features)
            if (each.has_levels and each.levels) or each.name in self.sweep.features
        ]
        indices.sort(key=lambda index: -self.importances.get(features[index].name, 0))
        return {features[index].name: index for index in indices}

    def figure(self, name: str | None, table: Table | None) -> Figure:
        name = next(iter(self.features)) if name is None else name
        if name not in self.features:
            detail = tr(
                "{name} is not a feature that this picture can vary: a number, a date or a category. {hint}",
                name=shown(name),
                hint=suggestion(name, self.features),
            )
            raise InvalidInput(detail, code="unknown_column")
        feature = self.model.encoder.features[index := self.features[name]]
        rows, note = self._rows(table, feature)
        seen = rows.values[~np.isnan(rows.values[:, index]), index]
        steps, notes = _levels(feature, seen) if feature.has_levels else _numbers(feature, seen), [note]
        answers = []
        for step in steps:
            rows.values[:, index] = step
            reply = self.model.predict_values(rows, PredictOptions())
            answers.append(reply["probabilities" if "classes" in reply else "predictions"].mean(axis=0))
        heights, classes = self._curves(np.array(answers))
        n_curves, unit = len(heights.values) // len(steps), MILLISECONDS_A_DAY if feature.type == "datetime" else 1
        if feature.has_levels:
            levels, ticks = [feature.levels[code - FIRST_LEVEL] for code in steps], np.zeros(0)
            x = Variable(name, np.repeat(np.arange(len(steps)), n_curves).astype(float), levels)
            if len(levels) < len(feature.levels):
                notes.append(tr("Showing {count} of {total:,} values.", count=len(levels), total=len(feature.levels)))
        else:
            x = Variable(name, np.repeat(steps, n_curves) * unit, is_date=unit > 1)
            ticks = seen[(steps[0] <= seen) & (seen <= steps[-1]) & (table is not None)] * unit
        figure = means.effect(x, heights, classes, ticks)
        figure.title = tr("Effect of {name} on {target}", name=label(name, 24), target=label(self.model.target, 24))
        return figure.with_notes(*notes, tr("It shows what the model has learned, which need not be a cause."))

    def _rows(self, table: Table | None, feature: Feature) -> tuple[FeatureValues, Message]:
        """Returns the rows to average over, and a note on them."""
        if table is None:
            note = tr("For one typical row, since the model's dataset was deleted or never stored.")
            return self.sweep.typical.take(np.zeros(1, np.intp)), note
        most = max(1, min(_MOST_ROWS, self.sweep.max_points // _n_steps(feature), _MOST_CELLS // table.frame.width))
        rows = self.model.result_rows[sample(len(self.model.result_rows), most)]
        note = tr(
            "The mean answer for a sample of {n_rows:,} training rows, with {name} set to each value in turn.",
            n_rows=len(rows),
            name=label(feature.name, 24),
        )
        sent = self.model.spelled(TableRows(table.frame[rows], were_typed=True))
        return self.model.reader.read(sent)[0].take(np.arange(len(rows))), note

    def _curves(self, answers: Array) -> tuple[Variable, Variable | None]:
        """Returns the heights to draw, step by step, and each one's class if there is a curve for each."""
        model, classes = self.model, self.model.description.classes
        if not classes:
            return Variable(tr("predicted {target}", target=label(model.target, 30)), answers), None
        names = class_texts(classes)
        if (positive := positive_class(classes, model.description.positive)) is not None:
            return Variable(tr("probability of {label}", label=label(names[positive], 24)), answers[:, positive]), None
        drawn = commonest(answers.max(axis=0), len(PALETTE))
        curves = np.tile(np.arange(len(drawn), dtype=float), len(answers))
        legend = Variable(model.target, curves, [names[index] for index in drawn])
        return Variable(tr("probability"), answers[:, drawn].ravel()), legend


def _n_steps(feature: Feature) -> int:
    return _DATE_STEPS if feature.type == "datetime" else _STEPS


def _levels(feature: Feature, seen: Array) -> Array:
    counts = np.bincount(seen.astype(np.intp), minlength=FIRST_LEVEL + len(feature.levels))
    return commonest(counts[FIRST_LEVEL:], MAX_LEVELS_ON_AN_AXIS) + FIRST_LEVEL


def _numbers(feature: Feature, seen: Array) -> Array:
    low, high = np.quantile(seen, [_TAIL, 1 - _TAIL], method="nearest") if len(seen) else (0, 0)
    if low == high and feature.span:
        low, high = feature.span
    steps = np.linspace(low, high, _n_steps(feature))
    if feature.type == "datetime" and steps[1] - low >= 1:
        # One time of day and, over a long span, one weekday: otherwise the curve would jump between steps.
        stride = 7 if steps[1] - low >= 7 else 1
        return np.unique(low + (steps - low) // stride * stride)
    return np.unique(steps.round()) if feature.whole else steps
