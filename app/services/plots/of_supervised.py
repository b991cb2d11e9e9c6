"""Pictures of classifiers and regressors."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
from pydantic import TypeAdapter

from app.errors import InvalidInput, shown
from app.libraries import Deferred
from app.messages import joined, tr, trn
from app.ml.metrics import ClassificationMetrics, label_text, positive_class
from app.ml.supervised.models import Classifier, Regressor, SupervisedModel
from app.ml.supervised.targets import UNLABELLED, class_texts
from app.plots import bars, curves, matrices
from app.plots.figure import PALETTE, Array, Figure, commonest
from app.plots.points import Scatter, against_diagonal, with_same_levels
from app.plots.text import label, number
from app.plots.variables import MAX_LEVELS_ON_AN_AXIS, Variable, padded
from app.services.datasets import DatasetService
from app.services.plots.calibration import calibration_figure
from app.services.plots.columns import Columns, sample, sampling_note, table_of
from app.services.plots.effect import Effect
from app.services.plots.of_datasets import axis_columns
from app.services.plots.of_trees import tree_figure
from app.services.plots.pictures import Finite, Option, Picture, PlotOptions, summary_field
from app.services.plots.sweeps import Sweep
from app.tables.table import Table

sklearn_metrics = Deferred("sklearn.metrics")

_MAX_BOUNDARY_POINTS = 1_500
_MAX_RINGS = 150
_CURVE_STEPS = 600
_NO_ROWS = tr("The model's dataset was deleted or never stored, so no rows are shown.")
_SHARES, _ROWS = TypeAdapter(dict[str, Finite]), TypeAdapter(list[int])


class _SupervisedPictures:
    def __init__(self, model: SupervisedModel, datasets: DatasetService) -> None:
        self._model, self._datasets, self._sweep = model, datasets, Sweep(model)
        self._importances = summary_field(model, "importances", _SHARES) or {}
        self._target = label(model.target, 30)

    def listed(self) -> Iterator[Picture]:
        yield Picture("calibration", tr("Calibration of {target}", target=self._target), self._calibration)
        if (effect := Effect(self._model, self._sweep, self._importances)).features:
            title = tr("Effect of a feature on {target}", target=self._target)
            yield Picture("effect", title, lambda requested: effect.figure(requested.x, self._table), ("x",))
        if any(self._importances.values()):
            title = tr("What matters for {target}", target=self._target)
            yield Picture("importances", title, lambda _: self._importance_bars())
        if self._model.summary.get("tree"):
            title = tr("Decision tree for {target}", target=self._target)
            yield Picture("tree", title, lambda _: tree_figure(self._model, self._values))

    def _calibration(self, _: PlotOptions) -> Figure:
        indices, which_rows = self._scored
        return calibration_figure(self._model, indices).with_notes(which_rows)

    def _importance_bars(self) -> Figure:
        measured_on = self._model.summary.get("importances_on")
        if measured_on is None:
            note = tr(
                "An earlier version measured how much the model uses each column, which can be much for a useless "
                "one. `retrain` the model to measure what helps on new rows."
            )
            return bars.importances(self._importances, tr("share of the total importance")).with_notes(note)
        note = (
            tr("Measured on held-out rows. A column whose shuffling does no harm beyond chance gets 0.")
            if measured_on == "test"
            else tr("Measured on the training rows, so a column that was only learned by heart counts too.")
        )
        return bars.importances(self._importances, tr("share of the loss that shuffling adds")).with_notes(note)

    @cached_property
    def _table(self) -> Table | None:
        return table_of(self._model, self._datasets, int(self._model.result_rows.max()) + 1)

    @cached_property
    def _scored(self) -> tuple[Array, str]:
        """Returns the indices of the held-out results, or else of the training ones, and a note that says which."""
        if self._model.result_is_test.any():
            indices = np.flatnonzero(self._model.result_is_test)
            return indices, trn("On {n:,} held-out row.", "On {n:,} held-out rows.", len(indices))
        indices = np.flatnonzero((self._model.result_actual != UNLABELLED) | isinstance(self._model, Regressor))
        return indices, trn(
            "On the {n:,} training row: nothing was held out.",
            "On the {n:,} training rows: nothing was held out.",
            len(indices),
        )

    def _values(self, predictions: list[object]) -> Variable:
        """Converts predictions to a `Variable` of numbers or of class indices."""
        classes = self._model.description.classes
        if not classes:
            return Variable(self._model.target, np.array(predictions, float))
        indices: dict[object, int] = {each: index for index, each in enumerate(classes)}
        return Variable(
            self._model.target, np.array([indices[each] for each in predictions], float), class_texts(classes)
        )


class ClassifierPictures(_SupervisedPictures):
    _model: Classifier

    def listed(self) -> Iterator[Picture]:
        if evaluation := self._model.description.row_evaluation:
            metrics = evaluation.test or evaluation.train
            if isinstance(metrics, ClassificationMetrics):
                title = tr("Confusion matrix for {target}", target=self._target)
                yield Picture("confusion_matrix", title, lambda _: self._confusion(metrics))
        if np.ptp(self._model.result_actual[self._scored[0]]):
            yield Picture("roc", tr("ROC curve for {target}", target=self._target), self._roc)
        if self._sweep.features:
            options: tuple[Option, ...] = ("x", "y", "color") if len(self._sweep.features) > 1 else ("x", "color")
            title = tr("Decision boundary for {target}", target=self._target)
            yield Picture("decision_boundary", title, self._boundary, options)
        yield from super().listed()

    def _confusion(self, metrics: ClassificationMetrics) -> Figure:
        figure = matrices.confusion_matrix(class_texts(metrics.classes), np.array(metrics.confusion_matrix))
        return figure.with_notes(self._scored[1], tr("Accuracy {accuracy:.1%}.", accuracy=metrics.accuracy))

    def _roc(self, _: PlotOptions) -> Figure:
        model, (indices, which_rows) = self._model, self._scored
        actual = model.result_actual[indices].astype(np.intp)
        counts = np.bincount(actual, minlength=len(model.classes))
        positive = positive_class(model.classes, model.description.positive)
        drawn = (
            [index for index in commonest(counts, len(PALETTE)) if counts[index]] if positive is None else [positive]
        )
        lines = []
        for index in drawn:
            false_positive, true_positive, _thresholds = sklearn_metrics.roc_curve(
                actual == index, model.result_outputs[indices, index]
            )
            area = sklearn_metrics.auc(false_positive, true_positive)
            lines.append(curves.Roc(label_text(model.classes[index]), false_positive, true_positive, area))
        notes = [which_rows]
        if positive is None:
            notes.append(tr("Each class against the rest."))
            if len(drawn) < len(counts):
                notes.append(tr("Showing the {count} commonest of {total:,}.", count=len(drawn), total=len(counts)))
        return curves.roc(lines).with_notes(*notes)

    def _boundary(self, requested: PlotOptions) -> Figure:
        model, sweep, table = self._model, self._sweep, self._table
        preferred = sorted(sweep.features, key=lambda name: (_is_coarse(sweep, name), -self._importances.get(name, 0)))
        preferred[:2] = [name for name in sweep.features if name in preferred[:2]]
        names = list(axis_columns(requested, preferred)) if len(preferred) > 1 else [requested.x or preferred[0]]
        if len(set(names)) < len(names):
            raise InvalidInput(
                tr("`x` and `y` are both {name}. A boundary needs two different features.", name=shown(names[0]))
            )
        side = math.isqrt(sweep.max_points)
        steps = [sweep.steps(name, side) for name in names]
        grid = dict(zip(names, (each.ravel() for each in np.meshgrid(*steps)), strict=True))

        indices = sample(len(model.result_rows) if table else 0, _MAX_BOUNDARY_POINTS)
        rows, predicted = model.result_rows[indices], self._values(sweep.predictions(grid))
        actual = replace(predicted, values=model.result_actual[indices], missing_label=tr("(no label)"))
        actual = replace(actual, values=np.where(actual.values == UNLABELLED, np.nan, actual.values))
        predicted, actual = with_same_levels(predicted, actual)
        # With one feature, each class's points get a row of their own.
        axes = [*(sweep.variable(name, table, rows) for name in names), actual.pooled(MAX_LEVELS_ON_AN_AXIS)]
        extents = sweep.extent(names[0]), sweep.extent(names[1]) if len(names) > 1 else axes[1].extent()
        asked = None if requested.color == model.target else requested.color
        scatter = Scatter(axes[0], axes[1], Columns(model, table, rows).colour(asked, actual), extents)
        scatter.regions(
            predicted, (len(predicted.values) // len(steps[0]), len(steps[0])), has_legend=bool(asked) or not table
        )
        notes = [tr("The background is what the model predicts."), sweep.fixed_features_note(set(names))]
        if table is None:
            return scatter.figure(*notes, _NO_ROWS)
        if 0 < len(support := summary_field(model, "support_rows", _ROWS) or []) <= _MAX_RINGS:
            scatter.rings(np.isin(rows, support))
            notes.append(tr("Rings mark the support vectors."))
        return scatter.figure(*notes, sampling_note(len(rows), len(model.result_rows)))


class RegressorPictures(_SupervisedPictures):
    _model: Regressor

    def listed(self) -> Iterator[Picture]:
        yield Picture("fit", tr("Fit of {target}", target=self._target), self._fit, ("x", "color"))
        yield Picture("residuals", tr("Residuals of {target}", target=self._target), self._residuals, ("x", "color"))
        yield from super().listed()

    def _fit(self, requested: PlotOptions) -> Figure:
        features = self._model.encoder.features
        if requested.x is not None:
            return self._curve(requested.x, requested.color)
        if len(features) == 1 and features[0].span and self._table:
            return self._curve(features[0].name, requested.color)
        columns, actual, predicted, notes = self._results()
        if evaluation := self._model.description.row_evaluation:
            scores = (evaluation.test or evaluation.train).model_dump()
            names = {"R²": scores.get("r2"), "RMSE": scores.get("rmse")}
            known = joined((f"{name} {number(value)}" for name, value in names.items() if value is not None), ", ")
            notes.insert(1, tr("Scores: {scores}.", scores=known))
        scatter = against_diagonal(actual, predicted, columns.colour(requested.color, None))
        return scatter.figure(*notes, tr("A perfect prediction lies on the dashed line."), width=440, height=440)

    def _residuals(self, requested: PlotOptions) -> Figure:
        columns, actual, predicted, notes = self._results()
        x = predicted if requested.x is None else columns.get(requested.x).pooled(MAX_LEVELS_ON_AN_AXIS)
        errors = Variable(tr("residual (actual − predicted)"), actual.values - predicted.values)
        reach = float(abs(errors.values).max())
        scatter = Scatter(x, errors, columns.colour(requested.color, None), (x.extent(), padded(-reach, reach)))
        scatter.reference_line("zero", x.extent(), (0, 0))
        return scatter.figure(*notes, tr("A pattern around the dashed line is something that the model has missed."))

    def _curve(self, name: str, color: str | None) -> Figure:
        model, sweep, table = self._model, self._sweep, self._table
        indices = sample(len(model.result_rows) if table else 0)
        rows, steps = model.result_rows[indices], sweep.steps(name, _CURVE_STEPS)
        curve = self._values(sweep.predictions({name: steps})).values
        actual = Variable(model.target, model.result_actual[indices])
        extents = sweep.extent(name), replace(actual, values=np.concatenate([actual.values, curve])).extent()
        scatter = Scatter(
            sweep.variable(name, table, rows), actual, Columns(model, table, rows).colour(color, None), extents
        )
        scatter.curve(steps, curve)
        which_rows = sampling_note(len(rows), len(model.result_rows)) if table else _NO_ROWS
        return scatter.figure(tr("The line is what the model predicts."), sweep.fixed_features_note({name}), which_rows)

    def _results(self) -> tuple[Columns, Variable, Variable, list[str]]:
        model, (scored, which_rows) = self._model, self._scored
        indices = scored[sample(len(scored))]
        actual = Variable(tr("actual {target}", target=self._target), model.result_actual[indices])
        predicted = Variable(tr("predicted {target}", target=self._target), model.result_outputs[indices, 0])
        columns = Columns(model, self._table, model.result_rows[indices], {"actual": actual, "prediction": predicted})
        return columns, actual, predicted, [which_rows, sampling_note(len(indices), len(scored))]


def _is_coarse(sweep: Sweep, name: str) -> bool:
    """Whether the feature is a category or has only two values, and so makes a poor axis."""
    feature = sweep.features[name]
    return feature.span is None or (feature.whole and feature.span[1] - feature.span[0] <= 1)
