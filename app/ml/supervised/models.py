"""Frozen classifiers and regressors."""

from abc import abstractmethod
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from pydantic import model_validator

from app.errors import InvalidInput, listed, shown
from app.messages import tr
from app.ml.arrays import Array, within
from app.ml.background import Background
from app.ml.drift.sketch import Chosen
from app.ml.explain import explain, needs_background
from app.ml.features.feature import FIRST_LEVEL, MISSING, UNSEEN, Feature, as_floats
from app.ml.features.privacy import could_identify
from app.ml.features.reader import FeatureValues
from app.ml.features.rows import RawRows
from app.ml.features.seen import SeenRows, hash_column
from app.ml.frozen.explainer import ExplainContext, Explanation
from app.ml.metrics import Metrics, classification_metrics, positive_class, regression_metrics
from app.ml.model import PredictOptions, Reply, TableModel, refuse_threshold
from app.ml.stored import Flags, FloatRows, Floats, Indices, require
from app.ml.supervised.comparison import worse_warnings
from app.ml.supervised.intervals import ErrorModel, rows_needed
from app.ml.supervised.targets import UNLABELLED, class_texts, decide, spread
from app.ml.supervised.uncertainty import Estimates, Units, estimate_classification, estimate_regression, intervals_of
from app.schema import Notice, Scalar


class Evaluated(NamedTuple):
    metrics: Metrics
    estimates: Estimates
    of_intervals: dict[str, float]
    """`coverage` and `mean_width`, if `interval` was given."""
    warnings: list[Notice]


class SupervisedModel(TableModel):
    average: Floats
    """The mean row of the matrix, from which contributions are measured."""
    background: Background | None = None
    """None if explanations need none, or if an earlier version trained the model."""
    seen: SeenRows
    result_rows: Indices
    result_actual: Floats
    result_outputs: FloatRows
    result_is_test: Flags

    @model_validator(mode="after")
    def _results_agree(self) -> Self:
        results = (self.result_rows, self.result_actual, self.result_outputs, self.result_is_test)
        require(len(set(map(len, results))) == 1 and self.result_rows.min() >= 0, "results differ in length")
        require(len(self.average) == self.encoder.width and self.description.target is not None, "parts are missing")
        return self

    @model_validator(mode="after")
    def _background_fits(self) -> Self:
        if self.background is not None:
            require(self.background.fits(self.form.parts(self.encoder)), "the background does not fit the features")
        return self

    def self_check(self) -> None:
        if self.background is not None:
            n_outputs = self.raw_scores(self._missing_row).shape[1]
            require(len(self.background.mean_outputs) == n_outputs, "the background has other outputs")
        super().self_check()

    def explain_warnings(self) -> list[Notice]:
        if self.background is not None or not needs_background(self.form, self._explain_context):
            return []
        detail = tr(
            "The predictions are right, but they come without `contributions`: an earlier version of learnd trained "
            "this model, and kept no training rows to measure them against. `retrain` it to get them."
        )
        return [Notice(code="needs_retrain", detail=detail)]

    @property
    def target(self) -> str:
        return str(self.description.target)

    def evaluate(
        self, rows: RawRows, options: PredictOptions, among: Array | None = None, units: Units | None = None
    ) -> Evaluated:
        """Scores the rows that have a target, of those that `among` marks. `units` override the model's own."""
        if options.interval is not None:
            self.check_interval(options.interval)
        feature_values, warnings = self.reader.read(rows)
        among = np.ones(len(rows), bool) if among is None else among
        found = self._score(rows, feature_values, among, options, units or self.units_of(rows))
        warnings += found.warnings
        if n_unlabelled := int(among.sum()) - found.metrics.n_rows:
            detail = tr(
                "{n_unlabelled:,} rows have no {target}, and were left out.",
                n_unlabelled=n_unlabelled,
                target=shown(self.target),
            )
            warnings.append(Notice(code="rows_without_target", detail=detail))
        return found._replace(warnings=warnings)

    def units_of(self, rows: RawRows) -> Units:
        """Divides rows into periods or groups as the validation did, if they have that column."""
        evaluation = self.description.row_evaluation
        name = (evaluation.order_by or evaluation.group_by) if evaluation else None
        if evaluation and name in self.source_columns:
            kind = self.source_columns[name]
            with suppress(InvalidInput):
                if name == evaluation.order_by and kind in ("number", "datetime"):
                    day_first = self.seen.whole.columns.get(name, (kind, None))[1]
                    return Units.of(len(rows), order=as_floats(rows.typed(name, kind, day_first)).to_numpy())
                return Units.of(len(rows), groups=hash_column(rows, name, kind, None))
        return Units.of(len(rows))

    def worse_warnings(self, estimates: Estimates, options: PredictOptions) -> list[Notice]:
        """Warns if the scores on new rows are clearly worse than those of the validation."""
        if (evaluation := self.description.row_evaluation) is None or evaluation.test is None:
            return []
        # At another threshold the validation would have decided otherwise too.
        now = {name: each for name, each in estimates.items() if options.threshold is None or name == "roc_auc"}
        return worse_warnings(now, evaluation, evaluation.uncertainty or intervals_of(self._held_out_estimates))

    @cached_property
    def _held_out_estimates(self) -> Estimates:
        """Stands in for `uncertainty`, which an earlier version did not store."""
        held_out = np.flatnonzero(self.result_is_test)
        return self._score_results(held_out, Units.of(len(held_out))).estimates if len(held_out) else {}

    @abstractmethod
    def _score(
        self, rows: RawRows, feature_values: FeatureValues, among: Array, options: PredictOptions, units: Units
    ) -> Evaluated: ...

    @abstractmethod
    def _score_results(self, indices: Array, units: Units) -> Evaluated: ...

    @abstractmethod
    def _targets_of(self, values: Array) -> Array: ...

    def _scorable(self, is_labelled: Array) -> Array:
        if not is_labelled.any():
            raise InvalidInput(
                tr("No row has a value for the target {target}, so nothing can be scored.", target=shown(self.target))
            )
        return np.flatnonzero(is_labelled)

    def _result_frame(self, actual: Any, prediction: Any) -> pl.DataFrame:
        split = pl.Series(["train", "test"]).gather(self.result_is_test.astype(np.uint32))
        return pl.DataFrame({"row": self.result_rows, "actual": actual, "prediction": prediction, "split": split})

    def _explanations(self, feature_values: FeatureValues, columns: Array | None = None) -> list[Explanation]:
        return explain(self.form, self._explain_context, feature_values, self.background, columns)

    @property
    def _explain_context(self) -> ExplainContext:
        return ExplainContext("target", self.encoder, self.average, self._targets_of)


class Regressor(SupervisedModel):
    errors: ErrorModel | None = None
    """None if no row was held out, or if an earlier version trained the model."""

    @model_validator(mode="after")
    def _errors_fit(self) -> Self:
        require(self.errors is None or self.errors.fits(self.encoder.features), "the errors do not fit the features")
        return self

    def check_interval(self, level: float) -> None:
        if not self.result_is_test.any():
            detail = tr(
                "Intervals come from the errors on held-out rows, and this model was not validated. Train it without "
                "the validation method 'none'."
            )
            raise InvalidInput(detail, code="not_validated", pointer="/interval")
        if self.errors is None:
            detail = tr("An earlier version of learnd trained this model, without intervals. `retrain` it to get them.")
            raise InvalidInput(detail, code="needs_retrain", pointer="/interval")
        if len(self.errors.scores) < rows_needed(level):
            detail = tr(
                "An `interval` of {level} takes the errors of {n_needed:,} held-out rows, and this model has "
                "{n_rows:,}. Ask for a smaller share, or train on more rows.",
                level=level,
                n_needed=rows_needed(level),
                n_rows=len(self.errors.scores),
            )
            raise InvalidInput(detail, code="too_few_rows", pointer="/interval")

    def predict_values(self, feature_values: FeatureValues, options: PredictOptions) -> Reply:
        refuse_threshold(options)
        reply: Reply = {"predictions": self.raw_scores(feature_values)[:, 0]}
        if options.interval is not None and self.errors is not None:
            features, values = self.encoder.features, feature_values.values
            reply["intervals"] = self.errors.intervals(features, values, reply["predictions"], options.interval)
        if options.explain:
            reply["explanations"] = self._explanations(feature_values)
        return reply

    def as_columns(self, reply: Reply) -> pl.DataFrame:
        ends = dict(zip(("low", "high"), reply["intervals"].T, strict=True)) if "intervals" in reply else {}
        return pl.DataFrame({"prediction": reply["predictions"], **ends})

    def results(self) -> pl.DataFrame:
        predictions = self.result_outputs[:, 0]
        errors = pl.Series("error", predictions - self.result_actual)
        return self._result_frame(self.result_actual, predictions).with_columns(errors)

    def _score(
        self, rows: RawRows, feature_values: FeatureValues, among: Array, options: PredictOptions, units: Units
    ) -> Evaluated:
        is_boolean = rows.column(self.target).dtype == pl.Boolean
        actual = rows.typed(self.target, "boolean" if is_boolean else "number").cast(pl.Float64).to_numpy()
        scored = self._scorable(among & ~np.isnan(actual))
        actual, reply = actual[scored], self.predict_values(feature_values.take(scored), options)
        found = self._evaluated(actual, reply["predictions"], units.take(scored))
        if "intervals" in reply:
            low, high = reply["intervals"].T
            found.of_intervals["coverage"] = float(np.mean((low <= actual) & (actual <= high)))
            found.of_intervals["mean_width"] = float(np.mean(high - low))
        return found

    def _score_results(self, indices: Array, units: Units) -> Evaluated:
        return self._evaluated(self.result_actual[indices], self.result_outputs[indices, 0], units)

    @staticmethod
    def _evaluated(actual: Array, predicted: Array, units: Units) -> Evaluated:
        metrics = regression_metrics(actual, predicted)
        return Evaluated(metrics, estimate_regression(metrics, actual, predicted, units), {}, [])

    def _targets_of(self, values: Array) -> Array:
        return values[:, 0]


class Classifier(SupervisedModel):
    present: Indices
    """The classes that the estimator predicts: all, unless the rows it was fitted on lacked some."""
    result_thresholds: Floats | None = None
    """The threshold of each result, where the validation's folds found their own."""

    @model_validator(mode="after")
    def _classes_agree(self) -> Self:
        n_classes = len(self.classes)
        require(n_classes >= 2 and self.result_outputs.shape[1] == n_classes, "classes differ")
        require(within(self.present, n_classes) and within(self.result_actual, n_classes, UNLABELLED), "classes differ")
        require(within(self.result_actual[self.result_is_test], n_classes), "a held-out row has no class")
        thresholds = self.result_thresholds
        require(thresholds is None or len(thresholds) == len(self.result_rows), "results differ in length")
        return self

    @cached_property
    def classes(self) -> list[Scalar]:
        return self.description.classes or []

    def self_check(self) -> None:
        require(self.raw_scores(self._missing_row).shape[1] == len(self.present), "the estimator has other classes")
        super().self_check()

    @cached_property
    def _has_personal_classes(self) -> bool:
        labelled = self.result_actual[self.result_actual != UNLABELLED].astype(np.intp)
        return could_identify(np.bincount(labelled, minlength=len(self.classes)))

    @cached_property
    def _labels(self) -> Array:
        return np.array(self.classes, object)

    @cached_property
    def _positive(self) -> int | None:
        return positive_class(self.classes, self.description.positive)

    def predict_values(self, feature_values: FeatureValues, options: PredictOptions) -> Reply:
        probabilities = self._probabilities(feature_values)
        decided = decide(probabilities, self._positive, self._threshold(options))
        reply = {
            "predictions": Chosen(self._labels, decided),
            "classes": self.classes,
            "probabilities": probabilities,
        }
        if self.is_restricted and self._has_personal_classes:
            reply |= {"classes": [], "probabilities": np.empty((len(decided), 0))}
        if options.explain:
            indices = np.searchsorted(self.present, decided).clip(max=len(self.present) - 1)
            pairs = zip(self._labels[self.present[indices]], self._explanations(feature_values, indices), strict=True)
            reply["explanations"] = [{"class": label} | explanation for label, explanation in pairs]
        return reply

    def as_columns(self, reply: Reply) -> pl.DataFrame:
        prediction = pl.Series("prediction", reply["predictions"], pl.Series(self.classes).dtype)
        return pl.DataFrame([prediction, *self._probability_columns(reply["probabilities"])])

    def results(self) -> pl.DataFrame:
        labels = pl.Series(self.classes)
        actual = labels.gather(pl.Series(self.result_actual.astype(np.int64)).replace(UNLABELLED, None))
        threshold = self.description.threshold if self.result_thresholds is None else self.result_thresholds
        prediction = labels.gather(decide(self.result_outputs, self._positive, threshold))
        return self._result_frame(actual, prediction).with_columns(
            (actual == prediction).alias("correct"), pl.Series("probabilities", self.result_outputs).arr.to_list()
        )

    def flattened(self, results: pl.DataFrame) -> pl.DataFrame:
        return results.drop("probabilities").hstack(self._probability_columns(self.result_outputs))

    def _probability_columns(self, probabilities: Array) -> list[pl.Series]:
        return list(map(pl.Series, (f"probability_{text}" for text in class_texts(self.classes)), probabilities.T))

    def _probabilities(self, feature_values: FeatureValues) -> Array:
        return spread(self.raw_scores(feature_values), self.present, len(self.classes))

    def _threshold(self, options: PredictOptions) -> float | None:
        if options.threshold is not None and self._positive is None:
            detail = tr("`threshold` needs two classes, and this model has {n_classes}.", n_classes=len(self.classes))
            raise InvalidInput(detail, pointer="/threshold")
        return self.description.threshold if options.threshold is None else options.threshold

    def _score(
        self, rows: RawRows, feature_values: FeatureValues, among: Array, options: PredictOptions, units: Units
    ) -> Evaluated:
        actual, new = self._actual(rows)
        scored = self._scorable(among & (actual != UNLABELLED))
        probabilities = self._probabilities(feature_values.take(scored))
        found = self._evaluated(actual[scored], probabilities, self._threshold(options), new, units.take(scored))
        if new:
            detail = tr(
                "The target holds classes that the model does not know, and so cannot predict: {new}.", new=listed(new)
            )
            found.warnings.append(Notice(code="unseen_class", detail=detail))
        return found

    def _score_results(self, indices: Array, units: Units) -> Evaluated:
        actual = self.result_actual[indices].astype(np.intp)
        return self._evaluated(actual, self.result_outputs[indices], self.description.threshold, [], units)

    def _evaluated(
        self, actual: Array, probabilities: Array, threshold: float | None, new: list[Scalar], units: Units
    ) -> Evaluated:
        positive, predicted = self._positive, decide(probabilities, self._positive, threshold)
        probabilities = np.pad(probabilities, ((0, 0), (0, len(new))))
        metrics = classification_metrics(actual, predicted, [*self.classes, *new], positive, probabilities)
        estimates = estimate_classification(metrics, actual, predicted, probabilities, positive, units)
        return Evaluated(metrics, estimates, {}, [])

    def _actual(self, rows: RawRows) -> tuple[Array, list[Scalar]]:
        """Returns each row's class index, and the classes that are new. Their indices follow the known ones."""
        kind = type(self.classes[0])
        column = rows.typed(self.target, "boolean" if kind is bool else "category" if kind is str else "number")
        known = Feature(name=self.target, type="category", levels=class_texts(self.classes))
        labels = column.drop_nulls().unique().sort().to_list()
        codes = dict(zip(labels, map(known.code_of, class_texts(labels)), strict=True))
        new = [label for label, code in codes.items() if code == UNSEEN]
        if len(new) > max(20, len(self.classes)):
            detail = tr(
                "The target {target} holds {n_new:,} values that are not classes: {new}.",
                target=shown(self.target),
                n_new=len(new),
                new=listed(new),
            )
            raise InvalidInput(detail)
        indices = {label: UNLABELLED if code == MISSING else code - FIRST_LEVEL for label, code in codes.items()}
        indices |= {label: index for index, label in enumerate(new, len(self.classes))}
        return column.replace_strict(indices, default=UNLABELLED, return_dtype=pl.Int64).to_numpy(), new

    def _targets_of(self, values: Array) -> Array:
        return np.asarray(self._labels[self.present[values.argmax(axis=1)]])
