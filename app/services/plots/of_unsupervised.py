"""Pictures of clusterers, reducers and detectors."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
from pydantic import TypeAdapter

from app.errors import Conflict
from app.libraries import Deferred
from app.messages import tr
from app.ml.arrays import dense
from app.ml.frozen.outliers import Outliers
from app.ml.unsupervised.algorithm import NOISE
from app.ml.unsupervised.models import Clusterer, Detector, Reducer, UnsupervisedModel
from app.ml.unsupervised.units import log_units, number_columns, number_names, numbers_of
from app.plots import bars
from app.plots.dendrogram import dendrogram
from app.plots.figure import PALETTE, RED, Array, Figure
from app.plots.points import Scatter
from app.plots.text import number
from app.plots.variables import Variable
from app.services.datasets import DatasetService
from app.services.plots.columns import Columns, sample, sampling_note, table_of, variable_of
from app.services.plots.of_datasets import axis_columns
from app.services.plots.pictures import Finite, Picture, PlotOptions, summary_field
from app.tables.table import Table

spatial = Deferred("scipy.spatial")
decomposition = Deferred("sklearn.decomposition")

_MAX_FEATURES_TO_PICK_FROM = 10
"""With more features than this, two of them show too little, and the rows are projected with PCA."""
_MAX_PROJECTED_CELLS = 4_000_000
_CLEARLY_MORE_ROWS = 0.1
_FEW_VALUES = 5
_NUMBERS, _POINTS = TypeAdapter(list[Finite]), TypeAdapter(list[list[Finite]])


class _UnsupervisedPictures:
    def __init__(self, model: UnsupervisedModel, datasets: DatasetService) -> None:
        self._model, self._datasets = model, datasets
        self._n_rows, self._numbers = model.description.n_rows, number_names(model.encoder)

    @cached_property
    def _table(self) -> Table | None:
        return table_of(self._model, self._datasets, self._n_rows)

    def _columns(self, needs_matrix: bool, results: dict[str, Variable]) -> Columns:
        """Returns the columns to draw. The model keeps its matrix for a sample of the rows, and `results` for all."""
        model = self._model
        rows = model.sample_rows if needs_matrix else sample(self._n_rows)
        own = {"row": Variable(tr("row"), rows.astype(float))} | {
            name: each.take(rows) for name, each in results.items()
        }
        if needs_matrix:
            kept = zip(self._numbers, numbers_of(model.encoder, model.sample).T, strict=True)
            own |= {name: Variable(name, values) for name, values in kept}
        return Columns(model, self._table, rows, own)

    def _grouped(
        self, requested: PlotOptions, groups: Variable, results: dict[str, Variable]
    ) -> tuple[Scatter, list[str], tuple[str, str]]:
        """Plots the rows on two features, or else on a projection. Also returns the notes and the axes' names."""
        preferred, axes_note = self._separating_features(groups.values[self._model.sample_rows])
        is_projected = not preferred and (requested.x is None or requested.y is None)
        columns = self._columns(is_projected or self._table is None, results)
        if is_projected:
            projection = self._projection()
            columns.own |= projection
            preferred, axes_note = list(projection), tr("Projected on the directions in which the features vary most.")
        x, y = axis_columns(requested, [*preferred, "row"])
        color = columns.colour(requested.color, groups.take(columns.rows))
        notes = [
            axes_note if requested.x is None and requested.y is None else "",
            sampling_note(len(columns.rows), self._n_rows),
        ]
        if self._table is None and {x, y} & set(self._numbers):
            notes.append(tr("Any missing values are filled, as the model fills them."))
        units = log_units(self._model.encoder)
        if {x, y} & set(units):
            notes.append(tr("Amounts are on a log scale, as the model sees them."))
        across, up = (replace(columns.get(name), log_unit=units.get(name)) for name in (x, y))
        return Scatter(across, up, color), notes, (x, y)

    def _separating_features(self, groups: Array) -> tuple[list[str], str]:
        """Ranks the numeric features by how well they separate the groups, with a note that says so.

        Returns no features if a projection would show more.
        """
        model, names = self._model, self._numbers
        if model.description.params.get("metric") == "haversine":
            return names[::-1], ""
        if len(names) == len(model.encoder.features) <= 2:
            return names, ""
        if not 2 <= len(names) <= _MAX_FEATURES_TO_PICK_FROM:
            return [], ""
        values = dense(model.sample[:, number_columns(model.encoder)])
        spreads = values.std(axis=0)
        standardised = (values - values.mean(axis=0)) / np.where(spreads, spreads, 1)
        scores = self._separation(standardised, groups)
        is_coarse = [len(np.unique(column)) <= _FEW_VALUES < len(column) / 2 for column in values.T]
        ranked = np.lexsort((-scores, np.array(is_coarse))).tolist()
        # The second best may only repeat the best, as spend repeats the number of orders.
        others = [index for index in ranked[1:] if is_coarse[index] == is_coarse[ranked[1]]]
        shares = np.array([_share_told_apart(standardised[:, [ranked[0], index]], groups) for index in others])
        ranked.insert(1, ranked.pop(1 + int((shares >= shares.max() - _CLEARLY_MORE_ROWS).argmax())))
        axes_note = tr(
            "On the two number features that part them best, of {count} features.", count=len(model.encoder.features)
        )
        return [names[index] for index in sorted(ranked[:2]) + ranked[2:]], axes_note

    def _separation(self, standardised: Array, groups: Array) -> Array:
        """Scores each column by its between-group sum of squares."""
        _, group_indices, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        return np.array([(np.bincount(group_indices, column) ** 2 / sizes).sum() for column in standardised.T])

    def _projection(self) -> dict[str, Variable]:
        x, estimator = self._model.sample, self._model.form
        # This one scales the numbers itself, so the sample is in the data's own units.
        x = estimator.ranges.standardised(x) if isinstance(estimator, Outliers) else x
        x = dense(x) if x.shape[0] * x.shape[1] <= _MAX_PROJECTED_CELLS else x
        if min(x.shape) < 2 or not (x.max(axis=0) - x.min(axis=0)).sum():
            return {"component_1": Variable(tr("principal component 1"), dense(x[:, [0]])[:, 0])}
        fitted = decomposition.PCA(2, random_state=0)
        found = zip(fitted.fit_transform(x).T, fitted.explained_variance_ratio_, strict=True)
        return {f"component_{ordinal}": _component(ordinal, *each) for ordinal, each in enumerate(found, 1)}


def _share_told_apart(points: Array, groups: Array) -> float:
    """Returns the share of the points whose own group has the nearest mean."""
    _, group_indices, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    means = np.column_stack([np.bincount(group_indices, column) / sizes for column in points.T])
    return float((spatial.KDTree(means).query(points)[1] == group_indices).mean())


class ClustererPictures(_UnsupervisedPictures):
    _model: Clusterer

    def listed(self) -> Iterator[Picture]:
        yield Picture("scatter", tr("Clusters"), self._scatter, ("x", "y", "color"))
        if (merges := self._model.merges) is not None and len(merges):
            yield Picture("dendrogram", tr("Dendrogram"), lambda requested: self._dendrogram(merges, requested), ("x",))

    @cached_property
    def _clusters(self) -> Variable:
        labels = self._model.labels
        levels = list(map(str, range(labels.max() + 1)))
        return Variable(tr("cluster"), np.where(labels == NOISE, np.nan, labels), levels, missing_label=tr("noise"))

    def _scatter(self, requested: PlotOptions) -> Figure:
        scatter, notes, axes = self._grouped(requested, self._clusters, {"cluster": self._clusters})
        centres = summary_field(self._model, "centers", _POINTS) or []
        is_complete = {len(centre) for centre in centres} == {len(self._numbers)}
        if is_complete and len(centres) <= len(PALETTE) and set(axes) <= set(self._numbers):
            scatter.centres(*(np.array(centres)[:, self._numbers.index(name)] for name in axes))
            notes.append(tr("× marks a centre."))
        return scatter.figure(*notes)

    def _dendrogram(self, merges: Array, requested: PlotOptions) -> Figure:
        if (name := requested.x) is None:
            return dendrogram(merges, self._clusters, tr("row"), str)
        if self._table is None:
            detail = tr(
                "The model's dataset was deleted or never stored, so no column can name the rows: leave out `x`."
            )
            raise Conflict(detail, code="dataset_gone")
        values = self._table.values(name)
        return dendrogram(merges, self._clusters, name, lambda row: "" if values[row] is None else str(values[row]))


class DetectorPictures(_UnsupervisedPictures):
    _model: Detector

    def listed(self) -> Iterator[Picture]:
        yield Picture("scatter", tr("Anomalies"), self._scatter, ("x", "y", "color"))

    def _scatter(self, requested: PlotOptions) -> Figure:
        model = self._model
        is_anomaly = model.scores > model.threshold
        levels: list[str] = [tr("normal"), tr("an anomaly")]
        verdicts = Variable(tr("row is"), is_anomaly.astype(float), levels, palette=(PALETTE[4], RED))
        scatter, notes, _ = self._grouped(
            requested, verdicts, {"anomaly": verdicts, "score": Variable(tr("score"), model.scores)}
        )
        summary = tr(
            "{count:,} of {total:,} rows score above {threshold}.",
            count=is_anomaly.sum(),
            total=self._n_rows,
            threshold=number(model.threshold),
        )
        return scatter.figure(summary, *notes)

    def _separation(self, standardised: Array, groups: Array) -> Array:
        """Scores each column by the anomalies' sum of squares. They lie on both sides, so their mean says nothing."""
        return np.asarray((standardised[groups > 0] ** 2).sum(axis=0))


class ReducerPictures(_UnsupervisedPictures):
    _model: Reducer

    def listed(self) -> Iterator[Picture]:
        yield Picture("scatter", tr("Map of the rows"), self._scatter, ("x", "y", "color"))
        if ratios := self._ratios:
            yield Picture("variance", tr("Explained variance"), lambda _: bars.variance(ratios))

    @cached_property
    def _ratios(self) -> list[float]:
        return summary_field(self._model, "explained_variance_ratio", _NUMBERS) or []

    def _scatter(self, requested: PlotOptions) -> Figure:
        coordinates = {
            f"coordinate_{ordinal}": _component(ordinal, values, self._ratios[ordinal - 1])
            if ordinal <= len(self._ratios)
            else Variable(tr("coordinate {number}", number=ordinal), values)
            for ordinal, values in enumerate(self._model.coordinates.T, 1)
        }
        needs_matrix = self._table is None and bool({requested.x, requested.y, requested.color} & set(self._numbers))
        columns = self._columns(needs_matrix, coordinates)
        x, y = map(columns.get, axis_columns(requested, [*coordinates, "row"]))
        color = columns.colour(requested.color or self._label(columns.rows), None)
        return Scatter(x, y, color).figure(sampling_note(len(columns.rows), self._n_rows))

    def _label(self, rows: Array) -> str | None:
        """Picks a column of a few categories to colour by, preferably one that the model was not trained on."""
        if (table := self._table) is None:
            return None
        used = set(self._model.reader.names)
        named = [name for name, kind in table.types.items() if kind in ("category", "boolean")]
        names = sorted(named, key=used.__contains__)
        few = (name for name in names if 1 < len(variable_of(table, name, rows).levels or ()) <= len(PALETTE))
        return table.label or next(few, None)


def _component(ordinal: int, values: Array, share: float) -> Variable:
    name = tr("principal component {number} ({share:.1%} of the variance)", number=ordinal, share=share)
    return Variable(name, values)
