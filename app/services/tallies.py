"""Counts the rows that models predict, in memory, until the counts are saved."""

import threading
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from app.ml.arrays import Array
from app.ml.drift.report import Comparison
from app.ml.drift.sketch import Answers, Sketch, answers_of
from app.ml.features.reader import FeatureValues
from app.ml.features.rows import RawRows
from app.ml.model import PredictOptions, Reply, TableModel

_ROWS_FOR_A_WARNING = 200
_MOST_WAITING_CELLS, _MOST_WAITING_TALLIES = 2**14, 256
_CELLS_OF_A_CALL = 32
"""What a waiting call's own objects take."""
_MOST_BYTES = 2**27


@dataclass(slots=True)
class Tally:
    """One model's counts. Small calls wait to be counted together, which takes a fraction of the time."""

    sketch: Sketch
    counts: Array
    rows: list[Array] = field(default_factory=list)
    answers: list[Answers] = field(default_factory=list)
    n_cells: int = 0

    def total(self) -> Array:
        if self.rows:
            self.sketch.add_rows(self.counts, np.concatenate(self.rows))
        if self.answers:
            are_lists = isinstance(self.answers[0], list)
            answers = list(chain.from_iterable(self.answers)) if are_lists else np.concatenate(self.answers)
            self.sketch.add_answers(self.counts, answers)
        self.rows, self.answers, self.n_cells = [], [], 0
        return self.counts

    @property
    def most_bytes(self) -> int:
        """Includes the sketch, which it keeps in memory even if the model is dropped."""
        return 7 * self.counts.nbytes


class Tallies:
    """If they cannot be saved and fill their memory, further models go uncounted."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._tallies: dict[str, Tally] = {}
        self._nbytes = 0

    def observe(
        self,
        model_id: str,
        model: TableModel,
        rows: RawRows,
        feature_values: FeatureValues,
        options: PredictOptions,
        reply: Reply,
    ) -> None:
        """Counts a prediction, and adds a warning to its reply if it has many rows and they have drifted."""
        if (sketch := model.sketch) is None:
            return
        # Another threshold changes the answers, though not the rows.
        answers = answers_of(reply) if options.threshold is None else None
        if len(feature_values.values) >= _ROWS_FOR_A_WARNING:
            counts = sketch.count(feature_values, answers)
            self.add(model_id, sketch, counts)
            features, hidden = model.encoder.features, model.reader.hidden
            comparison = Comparison(sketch, features, counts, feature_values, hidden, model.repeats_in(rows))
            reply["warnings"] += comparison.warnings(with_values=not model.is_restricted)
            return
        measured = sketch.measured(feature_values)
        with self._lock:
            if tally := self._tallies.get(model_id) or self._new(model_id, sketch):
                tally.rows.append(measured)
                if answers is not None:
                    tally.answers.append(answers)
                tally.n_cells += measured.size + _CELLS_OF_A_CALL
                if tally.n_cells > _MOST_WAITING_CELLS or len(self._tallies) > _MOST_WAITING_TALLIES:
                    tally.total()

    def add(self, model_id: str, sketch: Sketch, counts: Array) -> None:
        with self._lock:
            if tally := self._tallies.get(model_id) or self._new(model_id, sketch):
                tally.counts += counts

    def held(self) -> list[str]:
        with self._lock:
            return list(self._tallies)

    def pop(self, model_id: str) -> tuple[Sketch, Array]:
        with self._lock:
            tally = self._tallies.pop(model_id)
            self._nbytes -= tally.most_bytes
        return tally.sketch, tally.total()

    def of_model(self, model_id: str) -> Array | None:
        with self._lock:
            return tally.total().copy() if (tally := self._tallies.get(model_id)) else None

    def _new(self, model_id: str, sketch: Sketch) -> Tally | None:
        if self._nbytes > _MOST_BYTES:
            return None
        tally = self._tallies[model_id] = Tally(sketch, np.zeros(len(sketch.training)))
        self._nbytes += tally.most_bytes
        return tally
