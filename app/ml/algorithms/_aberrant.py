"""Finds the moments of a series that say nothing of its level, such as a last month that is not complete."""

from collections.abc import Callable, Iterator
from typing import Protocol, TypeVar

import numpy as np

from app.ml.arrays import Array

_FEWEST_MOMENTS, _MOST_ABERRANT, _NEIGHBOURS = 8, 3, 10
_SUSPECT, _ABERRANT = 4.0, 5.0
"""In usual surprises: how far off a moment must be to be worth a fit without it, and then to be left out."""
_SUSPECT_END, _ABERRANT_END = 2.0, 3.5
"""The same for an end that falls short. Many exports have one, so it takes less evidence."""
_LEAST_SIZE = 0.001
"""In standard deviations of the target. Smaller surprises come from rounding and the penalty."""


class _Fit(Protocol):
    @property
    def surprises(self) -> Array:
        """How far each moment is above what the other kept ones predict, over the standard error of that."""


Fit = TypeVar("Fit", bound=_Fit)


def without_aberrant(fit: Callable[[Array], Fit], is_unique: Array, n_last: int) -> tuple[Fit, Array]:
    """Returns the fit to the moments that are not aberrant, and their mask. The last `n_last` are judged as one.

    A suspect is judged by a fit without it, since a fit with it bends towards it. A moment that `is_unique` is all that
    is known of its season, and goes only if it is an end that falls short.
    """
    kept = np.ones(len(is_unique), bool)
    found = fit(kept)
    for _ in range(_MOST_ABERRANT if len(kept) >= _FEWEST_MOMENTS else 0):
        for suspects, limit in _suspects(found.surprises, kept, is_unique, n_last):
            others = kept.copy()
            others[suspects] = False
            trial = fit(others)
            if np.abs(trial.surprises[suspects]).max() > limit * _usual(trial.surprises, others, suspects[0]):
                found, kept = trial, others
                break
        else:
            break
    return found, kept


def _suspects(surprises: Array, kept: Array, is_unique: Array, n_last: int) -> Iterator[tuple[Array, float]]:
    """Yields moments that may be aberrant, with the number of usual surprises that would prove it."""
    typical = _size(surprises[kept])
    if kept[-n_last:].all() and (n_last > 1 or surprises[-1] < -_SUSPECT_END * typical):
        yield np.arange(len(kept))[-n_last:], _ABERRANT_END
    sizes = np.abs(surprises) * kept
    worst = sizes.argmax(axis=0, keepdims=True)
    is_far = sizes > _SUSPECT * _size(np.delete(sizes, [*worst, *np.flatnonzero(~kept)]))
    # Spikes that keep coming belong to the mean that is forecast. One spike also makes its neighbours look far.
    n_spikes = np.count_nonzero(np.diff(is_far, prepend=False) & is_far)
    if is_far.any() and not is_unique[worst[0]] and (n_spikes <= _MOST_ABERRANT or worst[0] == len(kept) - 1):
        yield worst, _ABERRANT


def _usual(surprises: Array, kept: Array, moment: int) -> float:
    """Returns the size of the surprises of all kept moments, or of those near a moment if they are greater.

    They are in a restless stretch, and on either side of a lasting shift.
    """
    by_nearness = surprises[kept][np.argsort(np.abs(np.flatnonzero(kept) - moment), kind="stable")]
    return max(_size(by_nearness), _size(by_nearness[:_NEIGHBOURS]), _size(by_nearness[:2]) / 2**0.5)


def _size(values: Array) -> float:
    """Returns the root mean square. Unlike a median, it lets the past leaps of a series excuse a new one."""
    return max(float(np.sqrt(np.mean(values**2))), _LEAST_SIZE)
