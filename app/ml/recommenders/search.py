"""Chooses the parameters that a request leaves out, one after another, on held-out items."""

from collections.abc import Callable, Mapping

from app.ml.arrays import Array
from app.ml.recommenders.algorithm import Choices
from app.ml.recommenders.holdout import beats
from app.schema import Input

_STANDARD_ERRORS = 1.0
"""A gain below this is too likely to be noise to leave the default for."""


def search(start: Input, choices: Mapping[str, Choices], ndcg: Callable[[Input], Array]) -> Input:
    """Moves each parameter from its default, a step at a time, for as long as the users' mean NDCG does not fall."""
    best = start
    for name, (values, default) in choices.items():
        at, origin = values.index(default), best
        for direction in (values[at + 1 :], values[:at][::-1]):
            previous = origin
            for value in direction:
                tried = origin.model_copy(update={name: value})
                if ndcg(tried).sum() < ndcg(previous).sum():
                    break
                previous = tried
                if beats(ndcg(tried), ndcg(best), _STANDARD_ERRORS):
                    best = tried
            if best is not origin:
                break
    return best
