"""Pictures of clusterers, reducers and detectors."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from pydantic import TypeAdapter

from app.errors import Conflict
from app.libraries import Deferred
from app.ml.arrays import dense
from app.ml.unsupervised.algorithm import NOISE
from app.ml.unsupervised.models import Clusterer, Detector, Reducer, UnsupervisedModel
from app.ml.unsupervised.units import number_names, numbers_of
from app.plots import bars
from app.plots.dendrogram import dendrogram
from app.plots.figure import PALETTE, RED, Array, Figure
from app.plots.points import Scatter
from app.plots.text import number
from app.plots.variables import Variable
from app.services.datasets import DatasetService
from app.services.plots.columns import ROWS_ARE_GONE, Columns, sample, sampling_note, table_of, variable_of
from app.services.plots.of_datasets import pair
from app.services.plots.pictures import Chosen, Finite, Picture, summary_field
from app.tables.table import Table

decomposition = Deferred("sklearn.decomposition")

_MOST_FEATURES_TO_PICK_FROM = 10
"""With more, two of them say too little, and the rows are projected."""
_MOST_PROJECTED_CELLS = 4_000_000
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
        """The model keeps its matrix for a sample of the rows, and `results` for all."""
        model = self._model
        rows = model.sample_rows if needs_matrix else sample(self._n_rows)
        own = {"row": Variable("row", rows.astype(float))} | {name: each.take(rows) for name, each in results.items()}
        if needs_matrix:
            kept = zip(self._numbers, numbers_of(model.encoder, model.sample).T, strict=True)
            own |= {name: Variable(name, values) for name, values in kept}
        return Columns(model, self._table, rows, own)

    def _grouped(
        self, chosen: Chosen, groups: Variable, results: dict[str, Variable]
    ) -> tuple[Scatter, list[str], tuple[str, str]]:
        """The rows on two features, or else on a projection. Also gives the notes, and the names of the axes."""
        preferred, why = self._telling_features(groups.values[self._model.sample_rows])
        is_projected = not preferred and (chosen.x is None or chosen.y is None)
        columns = self._columns(is_projected or self._table is None, results)
        if is_projected:
            projection = self._projection()
            columns.own |= projection
            preferred, why = list(projection), "Projected on the directions in which the features vary most."
        x, y = pair(chosen, [*preferred, "row"])
        color = columns.colour(chosen.color, groups.take(columns.rows))
        notes = [why if chosen.x is None and chosen.y is None else "", sampling_note(len(columns.rows), self._n_rows)]
        if self._table is None and {x, y} & set(self._numbers):
            notes.append("Any gaps are filled, as the model fills them.")
        return Scatter(columns.get(x), columns.get(y), color), notes, (x, y)

    def _telling_features(self, groups: Array) -> tuple[list[str], str]:
        """The number features, those that part the groups best first; none if a projection would say more."""
        model, names = self._model, self._numbers
        if model.description.params.get("metric") == "haversine":
            return names[::-1], ""
        if len(names) == len(model.encoder.features) <= 2:
            return names, ""
        if not 2 <= len(names) <= _MOST_FEATURES_TO_PICK_FROM:
            return [], ""
        values = numbers_of(model.encoder, model.sample)
        spreads = values.std(axis=0)
        scores = self._parting((values - values.mean(axis=0)) / np.where(spreads, spreads, 1), groups)
        is_coarse = [len(np.unique(column)) <= _FEW_VALUES < len(column) / 2 for column in values.T]
        ranked = np.lexsort((-scores, np.array(is_coarse))).tolist()
        why = f"On the two number features that part them best, of {len(model.encoder.features)} features."
        return [names[at] for at in sorted(ranked[:2]) + ranked[2:]], why

    def _parting(self, standardised: Array, groups: Array) -> Array:
        """The share of each column's variance that lies between the groups."""
        _, places, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        return np.array([(np.bincount(places, column) ** 2 / sizes).sum() for column in standardised.T])

    def _projection(self) -> dict[str, Variable]:
        x = self._model.sample
        x = dense(x) if x.shape[0] * x.shape[1] <= _MOST_PROJECTED_CELLS else x
        if min(x.shape) < 2 or not (x.max(axis=0) - x.min(axis=0)).sum():
            return {"component_1": Variable("principal component 1", dense(x[:, [0]])[:, 0])}
        fitted = decomposition.PCA(2, random_state=0)
        found = zip(fitted.fit_transform(x).T, fitted.explained_variance_ratio_, strict=True)
        return {f"component_{at}": _component(at, *each) for at, each in enumerate(found, 1)}


class ClustererPictures(_UnsupervisedPictures):
    _model: Clusterer

    def listed(self) -> Iterator[Picture]:
        yield Picture("scatter", "Clusters", self._scatter, ("x", "y", "color"))
        if (merges := self._model.merges) is not None and len(merges):
            yield Picture("dendrogram", "Dendrogram", lambda chosen: self._dendrogram(merges, chosen), ("x",))

    @cached_property
    def _clusters(self) -> Variable:
        labels = self._model.labels
        levels = list(map(str, range(labels.max() + 1)))
        return Variable("cluster", np.where(labels == NOISE, np.nan, labels), levels, gap="noise")

    def _scatter(self, chosen: Chosen) -> Figure:
        scatter, notes, axes = self._grouped(chosen, self._clusters, {"cluster": self._clusters})
        centres = summary_field(self._model, "centers", _POINTS) or []
        is_complete = {len(centre) for centre in centres} == {len(self._numbers)}
        if is_complete and len(centres) <= len(PALETTE) and set(axes) <= set(self._numbers):
            scatter.centres(*(np.array(centres)[:, self._numbers.index(name)] for name in axes))
            notes.append("× marks a centre.")
        return scatter.figure(*notes)

    def _dendrogram(self, merges: Array, chosen: Chosen) -> Figure:
        if (name := chosen.x) is None:
            return dendrogram(merges, self._clusters, "row", str)
        if self._table is None:
            raise Conflict(f"{ROWS_ARE_GONE}, so no column can name the rows: leave out `x`.", code="dataset_gone")
        values = self._table.values(name)
        return dendrogram(merges, self._clusters, name, lambda row: "" if values[row] is None else str(values[row]))


class DetectorPictures(_UnsupervisedPictures):
    _model: Detector

    def listed(self) -> Iterator[Picture]:
        yield Picture("scatter", "Anomalies", self._scatter, ("x", "y", "color"))

    def _scatter(self, chosen: Chosen) -> Figure:
        model = self._model
        is_anomaly = model.scores > model.threshold
        verdicts = Variable("row is", is_anomaly.astype(float), ["normal", "an anomaly"], palette=(PALETTE[4], RED))
        scatter, notes, _ = self._grouped(
            chosen, verdicts, {"anomaly": verdicts, "score": Variable("score", model.scores)}
        )
        return scatter.figure(
            f"{is_anomaly.sum():,} of {self._n_rows:,} rows score above {number(model.threshold)}.", *notes
        )

    def _parting(self, standardised: Array, groups: Array) -> Array:
        """Anomalies lie far out on either side, so their mean says nothing."""
        return np.asarray((standardised[groups > 0] ** 2).sum(axis=0))


class ReducerPictures(_UnsupervisedPictures):
    _model: Reducer

    def listed(self) -> Iterator[Picture]:
        yield Picture("scatter", "Map of the rows", self._scatter, ("x", "y", "color"))
        if ratios := self._ratios:
            yield Picture("variance", "Explained variance", lambda _: bars.variance(ratios))

    @cached_property
    def _ratios(self) -> list[float]:
        return summary_field(self._model, "explained_variance_ratio", _NUMBERS) or []

    def _scatter(self, chosen: Chosen) -> Figure:
        coordinates = {
            f"coordinate_{at}": _component(at, values, self._ratios[at - 1])
            if at <= len(self._ratios)
            else Variable(f"coordinate {at}", values)
            for at, values in enumerate(self._model.coordinates.T, 1)
        }
        needs_matrix = self._table is None and bool({chosen.x, chosen.y, chosen.color} & set(self._numbers))
        columns = self._columns(needs_matrix, coordinates)
        x, y = map(columns.get, pair(chosen, [*coordinates, "row"]))
        color = columns.colour(chosen.color or self._label(columns.rows), None)
        return Scatter(x, y, color).figure(sampling_note(len(columns.rows), self._n_rows))

    def _label(self, rows: Array) -> str | None:
        """A column of a few categories, best one that the model did not see."""
        if (table := self._table) is None:
            return None
        used = set(self._model.reader.names)
        named = [name for name, kind in table.types.items() if kind in ("category", "boolean")]
        names = sorted(named, key=used.__contains__)
        few = (name for name in names if 1 < len(variable_of(table, name, rows).levels or ()) <= len(PALETTE))
        return table.label or next(few, None)


def _component(place: int, values: Array, share: float) -> Variable:
    return Variable(f"principal component {place} ({share:.1%} of the variance)", values)
