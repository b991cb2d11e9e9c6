"""Permutation importances: the loss that each feature adds when its values come from other rows."""

from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from app.libraries import Deferred
from app.ml.arrays import CACHED_CELLS, Array, Matrix, row_chunks
from app.ml.features.encoder import Encoder
from app.ml.frozen.base import Part
from app.ml.frozen.steps import Steps, narrowed
from app.ml.supervised.fitting import Pipeline, Task
from app.ml.supervised.splits import Split
from app.ml.supervised.targets import Target
from app.ml.supervised.validation import Scheme
from app.ml.threads import side_by_side
from app.ml.training.pieces import by_pieces

special = Deferred("scipy.special")

_LEAST_TRIALS, _USUAL_TRIALS, _MOST_TRIALS = 100, 300, 6_000
"""The rows to shuffle in one training, repeats included. The usual number may take a few times the budget."""
_MOST_REPEATS = 30
_MOST_CELLS = 4_000_000
_FREE_COST = 2e6
"""A small share of what any training costs, however small its table."""
_SHARE_OF_PREDICTING = {"trees": 4.0, "layers": 4.0, "linear": 2.0, "gaussian": 2.0}
"""The budget, in predictions of the training rows. These kinds are far slower to train than to use."""
_USUAL_SHARE = 0.3
_SPARSE_SHARE = 0.2
"""The cost of a prediction counts every column, though a sparse row has few."""
_CHUNK_CELLS = 2**18
_SPARSE_CHUNK_ROWS = 64
_SMOOTHINGS = (0.02, 0.1, 0.3)
"""The weight of the classes' shares in a probability, without which one probability of 0 would decide the log loss."""
_TEMPERATURES = (1, 2, 4, 8)
_CLEARLY_LESS_LOSS = 0.95
_FALSE_DISCOVERY_RATE, _LARGEST_P_VALUE = 0.2, 0.1
_LEAST_GROUPS = 20
_ROUNDING, _LARGEST_LOSS = 1e-12, 1e100


class _Trials(NamedTuple):
    """What shuffling did to a model's outputs. Each trial is a row, with values from one other row."""

    rows: Array
    weights: Array
    """The number of scored rows that each trial stands for."""
    outputs: Array
    """As the row is, then with each feature shuffled."""


class ImportanceMeter:
    """Measures each split's model while it is at hand, so that none has to be kept."""

    def __init__(self, task: Task, scheme: Scheme, rows: Array) -> None:
        self._task, self._groups, self._is_held_out = task, scheme.splitter.groups, bool(scheme.splits)
        self._rows = rows
        self.splits = scheme.splits or [(rows, rows)]
        self._by_first_row: dict[int, _Trials] = {}

    def measure(self, pipeline: Pipeline, split: Split, threads: int) -> None:
        """Shuffles each feature in the test rows of one of `splits`. `pipeline` was fitted on its training rows."""
        task, (train, test) = self._task, split
        random = np.random.default_rng([task.request.seed, test[0]])
        parts = pipeline.fitted.frozen.parts(pipeline.encoder)
        n_trials = _affordable_trials(parts, len(train), len(task.features), len(self.splits))
        rows, weights = _draw(task.target, test, min(n_trials, _MOST_REPEATS * len(test)), random)
        # Values come from the training rows too: within one period or one group a column may hardly vary.
        pool = np.concatenate([train, test]) if self._is_held_out else train
        donors = random.permutation(np.resize(random.choice(pool, min(len(rows), len(pool)), replace=False), len(rows)))

        def of_piece(piece: slice) -> Array:
            trials = pipeline.present, rows[piece], donors[piece]
            return np.asarray(sum(part.weight * _shuffled_outputs(task, part, *trials) for part in parts))

        outputs = by_pieces(of_piece, len(rows), _cost_of_a_trial(parts, len(task.features)), threads)
        self._by_first_row[int(test[0])] = _Trials(rows, weights, outputs)

    @np.errstate(all="ignore")
    def summary(self, encoder: Encoder, threads: int) -> dict[str, Any]:
        """Returns each feature's share of the added loss. An addition that is negative or within chance counts as 0."""
        measured = [self._by_first_row[row] for row in sorted(self._by_first_row)]
        trials = _Trials(*map(np.concatenate, zip(*measured, strict=True)))
        losses = _loss_function(self._task.target, trials, self._rows)
        unshuffled, by_unit = losses(trials.outputs[:, :1]), _summing_matrix(self._units(trials.rows), trials.weights)

        def effects_of(features: slice) -> Array:
            added = losses(trials.outputs[:, 1:][:, features]) - unshuffled
            added = np.where(np.isfinite(added), added, 0).clip(-_LARGEST_LOSS, _LARGEST_LOSS)
            # A few huge errors would hide a steady effect. For a useless feature, the signed roots also average 0.
            robust_z_score = _mean_and_z_score(np.copysign(np.sqrt(abs(added)), added), trials.weights, by_unit)[1]
            return np.array([*_mean_and_z_score(added, trials.weights, by_unit), robust_z_score])

        chunks = row_chunks(len(encoder.features), len(unshuffled), CACHED_CELLS)
        mean, z_score, robust_z_score = np.hstack(side_by_side(np.errstate(all="ignore")(effects_of), chunks, threads))
        counts = _are_beyond_chance(np.where(mean > _ROUNDING, np.fmax(z_score, robust_z_score), 0))
        return {
            "importances": _shares(encoder, np.where(counts, mean, 0)),
            "importances_on": "test" if self._is_held_out else "train",
        }

    def _units(self, rows: Array) -> Array:
        """Labels the trials so that those with different labels are independent."""
        if not self._is_held_out:
            # The training rows are no sample of other rows: only the shuffling is left to chance.
            return np.arange(len(rows))
        is_grouped = self._groups is not None and len(np.unique(self._groups[rows])) >= _LEAST_GROUPS
        return self._groups[rows] if self._groups is not None and is_grouped else rows


def shares_by_feature(encoder: Encoder, by_column: Array) -> dict[str, float]:
    """Sums a figure of the matrix's columns by feature, as shares of the total."""
    return _shares(encoder, np.bincount(encoder.owners, by_column, len(encoder.features)))


def _cost_of_a_trial(parts: list[Part], n_features: int) -> int:
    return sum(
        estimator.cost_of_steps(n_features, encoder.width) + 40 * encoder.width + 100 * n_features
        for _, encoder, estimator in parts
    )


def _affordable_trials(parts: list[Part], n_train: int, n_features: int, n_splits: int) -> int:
    budget = _FREE_COST / n_splits
    for _, encoder, estimator in parts:
        share = _SPARSE_SHARE if encoder.is_sparse else _SHARE_OF_PREDICTING.get(estimator.kind, _USUAL_SHARE)
        budget += share * n_train * estimator.cost_with(encoder)
    affordable = n_splits * budget / _cost_of_a_trial(parts, n_features)
    least = np.clip(3 * affordable, _LEAST_TRIALS, _USUAL_TRIALS)
    return int(np.ceil(max(least, min(affordable, _MOST_TRIALS, _MOST_CELLS / n_features)) / n_splits))


def _draw(target: Target, rows: Array, n_trials: int, random: np.random.Generator) -> tuple[Array, Array]:
    """Draws rows as evenly as possible, but those of rare classes more often. Their weights make up for that."""
    rows = random.permutation(rows)
    chances: Array = np.ones(len(rows))
    if target.classes:
        rows = rows[np.argsort(target.y[rows], kind="stable")]
        chances = np.bincount(target.y[rows])[target.y[rows]] ** -0.5
    expected = chances * n_trials / chances.sum()
    drawn = np.searchsorted(expected.cumsum(), np.arange(n_trials) + random.random()).clip(max=len(rows) - 1)
    return rows[drawn], 1 / expected[drawn]


@np.errstate(all="ignore")
def _shuffled_outputs(task: Task, part: Part, present: Array, rows: Array, donors: Array) -> Array:
    """Returns each trial's prediction, or its true class's probability: as it is, then with each feature shuffled."""
    _, encoder, estimator = part
    n_features, found = len(encoder.features), []
    cells = _CHUNK_CELLS // _SPARSE_CHUNK_ROWS if encoder.is_sparse else encoder.width
    both = encoder.transform(task.feature_values.take(np.concatenate([rows, donors])))
    own, donated = both[: len(rows)], both[len(rows) :]
    for chunk in row_chunks(len(rows), max(cells, n_features * len(present)), _CHUNK_CELLS):
        columns, (start, end) = narrowed(encoder, own[chunk], donated[chunk])
        step_of = np.tile(encoder.owners[columns].astype(np.int32), (len(start), 1))
        outputs = estimator.predict_steps(Steps(encoder, columns, start, end, step_of, n_features, False))
        if task.target.classes:
            actual = task.target.y[rows[chunk]]
            at = np.searchsorted(present, actual).clip(max=len(present) - 1)
            found.append(outputs[np.arange(len(at)), :, at] * (present[at] == actual)[:, None])
        else:
            found.append(outputs[:, :, 0])
    return np.concatenate(found)


def _loss_function(target: Target, trials: _Trials, all_rows: Array) -> Callable[[Array], Array]:
    """Returns what converts the trials' outputs to the log loss, or to the squared error in variances of the target."""
    actual = target.y[trials.rows, None]
    if not target.classes:
        deviation = np.nanstd(target.y) or np.inf
        return lambda outputs: ((outputs - actual) / deviation) ** 2
    # Shuffling makes a model less sure. That would lower the loss of an overconfident one, so it is calibrated first.
    shares, calibrations = target.baseline(all_rows)[actual], list(product(_TEMPERATURES, _SMOOTHINGS))
    totals = [trials.weights @ _log_losses(trials.outputs[:, :1], shares, *each)[:, 0] for each in calibrations]
    best = int(np.argmin(totals)) if min(totals) < _CLEARLY_LESS_LOSS * totals[0] else 0
    return lambda outputs: _log_losses(outputs, shares, *calibrations[best])


def _log_losses(probabilities: Array, shares: Array, temperature: float, smoothing: float) -> Array:
    """Returns the log loss after moving the probabilities towards the classes' shares."""
    prior, tempered = special.logit(shares), probabilities.clip(1e-15, 1 - 1e-15)
    if temperature != 1:
        tempered = special.expit(prior + (special.logit(tempered) - prior) / temperature)
    return np.asarray(-np.log((1 - smoothing) * tempered + smoothing * shares))


def _are_beyond_chance(z_scores: Array) -> Array:
    """Selects by Benjamini and Hochberg's rule, which asks more of a feature where few of many have any effect."""
    p_values = special.ndtr(-z_scores)
    ordered = np.sort(p_values)
    allowed = np.minimum(_FALSE_DISCOVERY_RATE * np.arange(1, len(ordered) + 1) / len(ordered), _LARGEST_P_VALUE)
    return np.asarray(p_values <= ordered[ordered <= allowed].max(initial=0))


def _summing_matrix(units: Array, weights: Array) -> Matrix:
    """Returns a matrix with a row for each unit, which holds the weights of its trials."""
    return sparse.csr_array((weights, (np.unique(units, return_inverse=True)[1], np.arange(len(units)))))


def _mean_and_z_score(values: Array, weights: Array, by_unit: Matrix) -> tuple[Array, Array]:
    """Returns each column's weighted mean, also in standard errors. Trials of one unit are not independent."""
    mean = weights @ values / weights.sum()
    deviations = by_unit @ (values - mean)
    variance = np.einsum("uf,uf->f", deviations, deviations) * len(deviations) / max(1, len(deviations) - 1)
    return mean, mean * weights.sum() / np.sqrt(variance)


def _shares(encoder: Encoder, weights: Array) -> dict[str, float]:
    shares = weights / (weights.sum() or 1)
    return {encoder.features[at].name: float(shares[at]) for at in np.argsort(-shares, kind="stable")}
