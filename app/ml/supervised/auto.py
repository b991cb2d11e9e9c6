"""How `auto` chooses: it tunes each candidate in the same folds, and blends their held-out outputs."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product, repeat

import numpy as np

from app.errors import InvalidInput
from app.messages import Message
from app.ml.arrays import Array, Matrix
from app.ml.supervised.algorithm import Examples
from app.ml.supervised.blending import Ensemble, best_sharpness, greedy_weights, row_losses, sharpened
from app.ml.supervised.fitting import Candidate
from app.ml.supervised.request import AutoParams
from app.ml.supervised.scored import Scored
from app.ml.supervised.search import Chooser, Chosen
from app.ml.supervised.splits import Split
from app.ml.supervised.targets import spread
from app.schema import Input

_MOST_ROWS, _MOST_CELLS = 150_000, 5_000_000
"""A larger table chooses on a sample."""
_ROWS_OF_ALL_FOLDS = 50_000
"""A fold of a large table tests enough rows by itself, so only some are used."""
_QUICK_FOLDS = 3
_TRAIN_SCORE_ROWS = 300
_PATIENCE, _LEAST_PROGRESS = 2, 0.0005
_BY_ROW_LOSS = ("log_loss", "mse", "rmse", "r2")
"""The metrics that rank candidates as `row_losses` does."""
_STANDARD_ERRORS = 2
_PERIODS = 5
_LINEAR_MAY_LOSE, _FORECASTER_MAY_LOSE, _ONE_MAY_LOSE = 0.02, 1.0, 0.003
"""The share by which a simpler model's loss may be higher, even if chance could explain more."""
_LUCKY_ROWS = 15
"""Choosing flatters a blend by about the loss of so many rows, which counts on a small table."""


@dataclass(frozen=True)
class _Fold:
    """A fold in one encoding."""

    examples: Examples
    present: Array
    x: Matrix
    """The test rows, and then any training rows that are to be scored."""


@dataclass(frozen=True)
class _Tuned:
    candidate: Candidate
    outputs: Array
    """For the rows of each fold's `x`, one fold after the other."""


class AutoChooser(Chooser):
    keeps_outputs = True

    def n_steps(self, rows: Array) -> int:
        return len(self.candidates) + len(self._encodings) * len(self._splits(rows))

    def choose(self, rows: Array, stage: Message, reported: bool = False) -> Chosen:
        if not (splits := self._splits(rows)):
            return Chosen(self.candidates[0])
        parts = [(test, self._sample(train, _TRAIN_SCORE_ROWS if reported else 0)) for train, test in splits]
        asked = np.concatenate([each for pair in parts for each in pair])
        part_of = np.repeat(np.arange(2 * len(parts)), [len(each) for pair in parts for each in pair])
        is_test = part_of % 2 == 0
        y = self.task.target.y[asked[is_test]]

        trials = self._tune_all(stage, splits, parts, is_test, y)
        if not trials:
            # The fit then says what is wrong.
            return Chosen(self.candidates[0])
        trials += self._blend(trials, is_test, y)
        best = _simplest_as_good(trials, np.array([row_losses(each.outputs[is_test], y) for each in trials]))
        report = None
        if reported or self.metric not in _BY_ROW_LOSS:
            wanted = [part_of == at for at in range(0, 2 * len(parts), 1 if reported else 2)]
            scores = [[self._score(asked[at], each.outputs[at]) for at in wanted] for each in trials]
            means = self._means(np.array(scores, float).reshape(len(trials), len(splits), -1))
            best = best if self.metric in _BY_ROW_LOSS else self._best(means)
            report = self._report([each.candidate for each in trials], means, best, len(splits)) if reported else None
        return Chosen(trials[best].candidate, report, Scored(asked[is_test], trials[best].outputs[is_test]))

    def _splits(self, rows: Array, n_folds: int | None = None) -> list[Split]:
        rows = self._sample(rows, min(_MOST_ROWS, max(1_000, _MOST_CELLS // len(self.task.features))))
        if self.search and "folds" in self.search.model_fields_set:
            return super()._splits(rows)
        splits = super()._splits(rows, _QUICK_FOLDS if self._params.effort == "quick" else None)
        most = max(1, _ROWS_OF_ALL_FOLDS * (3 if self._params.effort == "best" else 1) // len(rows))
        # In time order, the last folds are most like the future.
        return splits[-most:]

    @property
    def _params(self) -> AutoParams:
        return AutoParams.model_validate(self.task.request.params)

    @property
    def _encodings(self) -> dict[Hashable, Candidate]:
        """A candidate for each encoding that any takes."""
        return {self._encoding_of(each): each for each in self.candidates}

    def _encoding_of(self, candidate: Candidate) -> Hashable:
        return candidate.algorithm.is_compact, self.task.recipe(candidate)

    def _tune_all(
        self, stage: Message, splits: list[Split], parts: list[Split], is_test: Array, y: Array
    ) -> list[_Tuned]:
        """Tunes each candidate. One that cannot be fitted in every fold, or whose outputs overflow, is left out."""
        task, encodings = self.task, self._encodings

        def encode(item: tuple[Hashable, int], threads: int) -> _Fold:
            key, at = item
            examples, present = task.examples(encodings[key], splits[at][0], threads)
            x = examples.encoder.transform(task.feature_values.take(np.concatenate(parts[at])))
            return _Fold(examples, present, x)

        items = list(product(encodings, range(len(splits))))
        folds = dict(zip(items, self.pool.each(stage, encode, items), strict=True))
        ratio = float(task.target.is_labelled.sum() / np.mean([len(train) for train, _ in splits]))

        def tune(candidate: Candidate, _: int) -> _Tuned | None:
            own = [folds[self._encoding_of(candidate), at] for at in range(len(splits))]
            try:
                return self._tune(candidate, own, is_test, y, ratio)
            except (InvalidInput, np.linalg.LinAlgError):
                return None

        # The slowest start first, so that no core is left waiting for them.
        slowest_first = sorted(self.candidates, key=lambda each: not each.algorithm.is_compact)
        tuned = dict(zip(map(id, slowest_first), self.pool.each(stage, tune, slowest_first), strict=True))
        return [found for each in self.candidates if (found := tuned[id(each)])]

    @np.errstate(all="ignore")
    def _tune(self, candidate: Candidate, folds: list[_Fold], is_test: Array, y: Array, ratio: float) -> _Tuned | None:
        """Follows a candidate's path in all folds at once, and keeps the step with the least loss over all of them."""
        algorithm, n_classes = candidate.algorithm, len(self.task.target.classes)

        def path(fold: _Fold) -> Iterator[tuple[Input | None, Array]]:
            if len(fold.present) == 1:
                return repeat((None, np.ones((fold.x.shape[0], 1))))
            return algorithm.path(candidate.params, fold.examples, fold.x)

        best, least, waited = None, np.inf, 0
        for steps in zip(*map(path, folds), strict=False):
            outputs = np.concatenate(
                [spread(each, fold.present, n_classes) for (_, each), fold in zip(steps, folds, strict=True)]
            )
            loss = row_losses(outputs[is_test], y).mean() if np.isfinite(outputs).all() else np.inf
            if loss < least * (1 - _LEAST_PROGRESS):
                params = next((each for each, _ in steps if each), candidate.params)
                best = _Tuned(Candidate(algorithm, algorithm.for_more_rows(params, ratio)), outputs)
                least, waited = loss, 0
            elif (waited := waited + 1) == _PATIENCE:
                break
        return best

    def _blend(self, trials: Sequence[_Tuned], is_test: Array, y: Array) -> list[_Tuned]:
        """Returns the best blend, calibrated, unless that is one of the trials as it is."""
        # A straight line can give wild answers far from the training rows. Only a series needs it to go on there.
        is_series = self.task.splitter.order is not None
        if not (offered := [each for each in trials if each.candidate.algorithm.is_compact or is_series]):
            return []
        shares = greedy_weights(np.array([each.outputs[is_test] for each in offered]), y)
        picked = [at for at in np.argsort(-shares, kind="stable").tolist() if shares[at]]
        members, weights = [offered[at].candidate for at in picked], shares[picked]
        outputs, sharpness = np.array([offered[at].outputs for at in picked]), 1.0
        if (can_sharpen := np.array([hasattr(each.params, "sharpness") for each in members])).any():
            sharpness = best_sharpness(outputs[:, is_test], weights, can_sharpen, y)
            outputs = sharpened(outputs, np.where(can_sharpen, sharpness, 1.0))
            members = [
                Candidate(each.algorithm, each.params.model_copy(update={"sharpness": sharpness})) if can else each
                for each, can in zip(members, can_sharpen, strict=True)
            ]
        if len(members) == 1:
            return [] if sharpness == 1 else [_Tuned(members[0], outputs[0])]
        return [_Tuned(Candidate(Ensemble(members, weights.tolist()), self._params), np.tensordot(weights, outputs, 1))]


def _simplest_as_good(trials: Sequence[_Tuned], losses: Array) -> int:
    """Returns the best forecaster, linear model or single model, if the best of all is no better beyond chance."""
    means, n_rows = losses.mean(axis=1), losses.shape[1]
    algorithms = [each.candidate.algorithm for each in trials]
    is_single = np.array([not isinstance(each, Ensemble) for each in algorithms])
    is_linear = is_single & [not each.is_compact for each in algorithms]
    is_forecaster = np.array([each.is_forecaster for each in algorithms])
    best = int(means.argmin())
    for among, may_lose, n_units in (
        # One lucky period can put any model far ahead, and no fold shows who has followed the latest rows.
        (is_forecaster, _FORECASTER_MAY_LOSE, min(_PERIODS, n_rows)),
        (is_linear, max(_LINEAR_MAY_LOSE, _LUCKY_ROWS / n_rows), n_rows),
        (is_single, _ONE_MAY_LOSE, n_rows),
    ):
        simpler = int(np.where(among, means, np.inf).argmin())
        unit_of_row = np.arange(n_rows) * n_units // n_rows
        gaps = np.bincount(unit_of_row, losses[simpler] - losses[best]) / np.bincount(unit_of_row)
        chance = _STANDARD_ERRORS * gaps.std() / np.sqrt(max(1, n_units - 1))
        if among.any() and gaps.mean() <= min(chance, may_lose * means[best]):
            return simpler
    return best
