"""Keeps the labels that self-training guesses from crowding out a class."""

from dataclasses import dataclass

import numpy as np

from app.ml.arrays import Array
from app.ml.supervised.targets import UNLABELLED

_OF_EXPECTED_SHARE = 0.6
"""Less than all of it, since a few labels tell the shares only roughly."""


@dataclass(frozen=True)
class ClassBalance:
    usual: Array
    """Each class's mean probability on the labelled rows."""
    least_shares: Array
    """The share of the guesses that each class must get."""

    @classmethod
    def of(cls, y: Array, probabilities: Array, threshold: float) -> "ClassBalance":
        """Takes the base's probabilities for all rows, before any guess."""
        is_labelled = y != UNLABELLED
        on_unlabelled = probabilities[~is_labelled]
        # People often label as many rows of a rare class as of a common one, which the other rows then belie.
        expected = np.minimum(np.bincount(y[is_labelled]) / is_labelled.sum(), on_unlabelled.mean(axis=0))
        is_ever_sure = (on_unlabelled > threshold).any(axis=0)
        usual = probabilities[is_labelled].mean(axis=0).clip(min=1e-12)
        return cls(usual, expected * np.where(is_ever_sure, _OF_EXPECTED_SHARE, 1))

    def leanings(self, probabilities: Array) -> Array:
        """Returns the class that each row favours most, compared with the usual row."""
        return np.asarray((probabilities / self.usual).argmax(axis=1))

    def topped_up(self, guesses: Array, probabilities: Array, earlier: Array) -> Array:
        """Gives each class that is short of its share the likeliest rows that lean to it, however unsure."""
        guesses, leanings = guesses.copy(), self.leanings(probabilities)
        made = np.concatenate([earlier, guesses])
        counts = np.bincount(made[made != UNLABELLED], minlength=len(self.usual))
        lacking = np.round(self.least_shares * counts.sum()).astype(int) - counts
        for label in np.flatnonzero(lacking > 0):
            rows = np.flatnonzero((leanings == label) & (guesses == UNLABELLED))
            guesses[rows[np.argsort(-probabilities[rows, label], kind="stable")[: lacking[label]]]] = label
        return guesses
