"""Pictures of classifiers and regressors."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
from pydantic import TypeAdapter

from app.errors import InvalidInput, shown
from app.libraries import Deferred
from app.ml.metrics import ClassificationMetrics, label_text, positive_class
from app.ml.supervised.models import Classifier, Regressor, SupervisedModel
from app.ml.supervised.targets import UNLABELLED, class_texts
from app.plots import bars, curves, matrices
from app.plots.figure import PALETTE, Array, Figure, commonest
from app.plots.points import Scatter, against_diagonal, with_same_levels
from app.plots.text import counted, label, number
from app.plots.variables import MOST_LEVELS_ON_AN_AXIS, Variable, padded
from app.services.datasets import DatasetService
from app.services.plots.columns import ROWS_ARE_GONE, Columns, sample, sampling_note, table_of
from app.services.plots.of_datasets import pair
from app.services.plots.of_trees import tree_figure
from app.services.plots.pictures import Chosen, Finite, Option, Picture, summary_field
from app.services.plots.sweeps import Sweep
from app.tables.table import Table

sklearn_metrics = Deferred("sklearn.metrics")

_MOST_BOUNDARY_POINTS = 1_500
_MOST_RINGS = 150
_CURVE_STEPS = 600
_SHARES, _ROWS = TypeAdapter(dict[str, Finite]), TypeAdapter(list[int])


class _SupervisedPictures:
    def __init__(self, model: SupervisedModel, datasets: DatasetService) -> None:
        self._model, self._datasets, self._sweep = model, datasets, Sweep(model)
        self._importances = summary_field(model, "importances", _SHARES) or {}
        self._target = label(model.target, 30)

    def listed(self) -> Iterator[Picture]:
        if any(self._importances.values()):
            title = f"What matters for {self._target}"
            yield Picture("importances", title, lambda _: bars.importances(self._importances))
        if self._model.summary.get("tree"):
            yield Picture("tree", f"Decision tree for {self._target}", lambda _: tree_figure(self._model, self._values))

    @cached_property
    def _table(self) -> Table | None:
        return table_of(self._model, self._datasets, int(self._model.result_rows.max()) + 1)

    @cached_property
    def _scored(self) -> tuple[Array, str]:
        """The results that were held out, if any were, and a sentence that says which they are."""
        if self._model.result_is_test.any():
            places = np.flatnonzero(self._model.result_is_test)
            return places, f"On {counted(len(places), 'held-out row')}."
        places = np.flatnonzero((self._model.result_actual != UNLABELLED) | isinstance(self._model, Regressor))
        return places, f"On the {counted(len(places), 'training row')}: nothing was held out."

    def _values(self, answers: list[object]) -> Variable:
        """Predictions as numbers, or as places among the classes."""
        classes = self._model.description.classes
        if not classes:
            return Variable(self._model.target, np.array(answers, float))
        places: dict[object, int] = {each: at for at, each in enumerate(classes)}
        return Variable(self._model.target, np.array([places[each] for each in answers], float), class_texts(classes))


class ClassifierPictures(_SupervisedPictures):
    _model: Classifier

    def listed(self) -> Iterator[Picture]:
        if evaluation := self._model.description.evaluation:
            metrics = evaluation.test or evaluation.train
            if isinstance(metrics, ClassificationMetrics):
                yield Picture(
                    "confusion_matrix", f"Confusion matrix for {self._target}", lambda _: self._confusion(metrics)
                )
        if np.ptp(self._model.result_actual[self._scored[0]]):
            yield Picture("roc", f"ROC curve for {self._target}", self._roc)
        if self._sweep.features:
            options: tuple[Option, ...] = ("x", "y", "color") if len(self._sweep.features) > 1 else ("x", "color")
            yield Picture("decision_boundary", f"Decision boundary for {self._target}", self._boundary, options)
        yield from super().listed()

    def _confusion(self, metrics: ClassificationMetrics) -> Figure:
        figure = matrices.confusion_matrix(class_texts(metrics.classes), np.array(metrics.confusion_matrix))
        return figure.noting(self._scored[1], f"Accuracy {metrics.accuracy:.1%}.")

    def _roc(self, _: Chosen) -> Figure:
        model, (places, which_rows) = self._model, self._scored
        actual = model.result_actual[places].astype(np.intp)
        counts = np.bincount(actual, minlength=len(model.classes))
        positive = positive_class(model.classes, model.description.positive)
        drawn = [at for at in commonest(counts, len(PALETTE)) if counts[at]] if positive is None else [positive]
        lines = []
        for at in drawn:
            false_positive, true_positive, _thresholds = sklearn_metrics.roc_curve(
                actual == at, model.result_outputs[places, at]
            )
            area = sklearn_metrics.auc(false_positive, true_positive)
            lines.append(curves.Roc(label_text(model.classes[at]), false_positive, true_positive, area))
        notes = [which_rows]
        if positive is None:
            notes.append("Each class against the rest.")
            notes += [f"Showing the {len(drawn)} commonest of {len(counts):,}."] * (len(drawn) < len(counts))
        return curves.roc(lines).noting(*notes)

    def _boundary(self, chosen: Chosen) -> Figure:
        model, sweep, table = self._model, self._sweep, self._table
        preferred = sorted(sweep.features, key=lambda name: (_is_coarse(sweep, name), -self._importances.get(name, 0)))
        preferred[:2] = [name for name in sweep.features if name in preferred[:2]]
        names = list(pair(chosen, preferred)) if len(preferred) > 1 else [chosen.x or preferred[0]]
        if len(set(names)) < len(names):
            raise InvalidInput(f"`x` and `y` are both {shown(names[0])}. A boundary needs two different features.")
        side = math.isqrt(sweep.affordable_places)
        steps = [sweep.steps(name, side) for name in names]
        grid = dict(zip(names, (each.ravel() for each in np.meshgrid(*steps)), strict=True))

        places = sample(len(model.result_rows) if table else 0, _MOST_BOUNDARY_POINTS)
        rows, predicted = model.result_rows[places], self._values(sweep.predictions(grid))
        actual = replace(predicted, values=model.result_actual[places], gap="(no label)")
        actual = replace(actual, values=np.where(actual.values == UNLABELLED, np.nan, actual.values))
        predicted, actual = with_same_levels(predicted, actual)
        # With one feature, each class's points get a row of their own.
        axes = [*(sweep.variable(name, table, rows) for name in names), actual.pooled(MOST_LEVELS_ON_AN_AXIS)]
        extents = sweep.extent(names[0]), sweep.extent(names[1]) if len(names) > 1 else axes[1].extent()
        asked = None if chosen.color == model.target else chosen.color
        scatter = Scatter(axes[0], axes[1], Columns(model, table, rows).colour(asked, actual), extents)
        scatter.regions(
            predicted, (len(predicted.values) // len(steps[0]), len(steps[0])), has_legend=bool(asked) or not table
        )
        notes = ["The background is what the model predicts.", sweep.holding_note(set(names))]
        if table is None:
            return scatter.figure(*notes, f"{ROWS_ARE_GONE}, so no rows are shown.")
        if 0 < len(support := summary_field(model, "support_rows", _ROWS) or []) <= _MOST_RINGS:
            scatter.rings(np.isin(rows, support))
            notes.append("Rings mark the support vectors.")
        return scatter.figure(*notes, sampling_note(len(rows), len(model.result_rows)))


class RegressorPictures(_SupervisedPictures):
    _model: Regressor

    def listed(self) -> Iterator[Picture]:
        yield Picture("fit", f"Fit of {self._target}", self._fit, ("x", "color"))
        yield Picture("residuals", f"Residuals of {self._target}", self._residuals, ("x", "color"))
        yield from super().listed()

    def _fit(self, chosen: Chosen) -> Figure:
        features = self._model.encoder.features
        if chosen.x is not None:
            return self._curve(chosen.x, chosen.color)
        if len(features) == 1 and features[0].span and self._table:
            return self._curve(features[0].name, chosen.color)
        columns, actual, predicted, notes = self._results()
        if evaluation := self._model.description.evaluation:
            figures = (evaluation.test or evaluation.train).model_dump()
            names = {"R²": figures.get("r2"), "RMSE": figures.get("rmse")}
            notes.insert(
                1, ", ".join(f"{name} {number(value)}" for name, value in names.items() if value is not None) + "."
            )
        scatter = against_diagonal(actual, predicted, columns.colour(chosen.color, None))
        return scatter.figure(*notes, "A perfect prediction lies on the dashed line.", width=440, height=440)

    def _residuals(self, chosen: Chosen) -> Figure:
        columns, actual, predicted, notes = self._results()
        x = predicted if chosen.x is None else columns.get(chosen.x).pooled(MOST_LEVELS_ON_AN_AXIS)
        errors = Variable("residual (actual − predicted)", actual.values - predicted.values)
        reach = float(abs(errors.values).max())
        scatter = Scatter(x, errors, columns.colour(chosen.color, None), (x.extent(), padded(-reach, reach)))
        scatter.guide("zero", x.extent(), (0, 0))
        return scatter.figure(*notes, "A pattern around the dashed line is something that the model has missed.")

    def _curve(self, name: str, color: str | None) -> Figure:
        model, sweep, table = self._model, self._sweep, self._table
        places = sample(len(model.result_rows) if table else 0)
        rows, steps = model.result_rows[places], sweep.steps(name, _CURVE_STEPS)
        curve = self._values(sweep.predictions({name: steps})).values
        actual = Variable(model.target, model.result_actual[places])
        extents = sweep.extent(name), replace(actual, values=np.concatenate([actual.values, curve])).extent()
        scatter = Scatter(
            sweep.variable(name, table, rows), actual, Columns(model, table, rows).colour(color, None), extents
        )
        scatter.curve(steps, curve)
        which_rows = (
            sampling_note(len(rows), len(model.result_rows)) if table else f"{ROWS_ARE_GONE}, so no rows are shown."
        )
        return scatter.figure("The line is what the model predicts.", sweep.holding_note({name}), which_rows)

    def _results(self) -> tuple[Columns, Variable, Variable, list[str]]:
        model, (scored, which_rows) = self._model, self._scored
        places = scored[sample(len(scored))]
        actual = Variable(f"actual {self._target}", model.result_actual[places])
        predicted = Variable(f"predicted {self._target}", model.result_outputs[places, 0])
        columns = Columns(model, self._table, model.result_rows[places], {"actual": actual, "prediction": predicted})
        return columns, actual, predicted, [which_rows, sampling_note(len(places), len(scored))]


def _is_coarse(sweep: Sweep, name: str) -> bool:
    """A category or a 0/1 column makes a poor axis."""
    feature = sweep.features[name]
    return feature.span is None or (feature.whole and feature.span[1] - feature.span[0] <= 1)
