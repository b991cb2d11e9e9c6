"""Divides the contribution of a text among its terms, where an estimator sees only the text's effects."""

from collections import defaultdict

import numpy as np

from app.ml.arrays import Array
from app.ml.features.encoder import Effects, Encoder, Vocabulary
from app.ml.features.text import Bag

_PENALTY = 0.1


def term_shares(
    encoder: Encoder, at: int, bag: Bag, row: Array, background: Array, gains: Array, weights: Array
) -> dict[str, float]:
    """Multiplies what each term of a row adds to the effects, beyond what a usual term would, by the slope along them.

    `gains` has the text's contribution against each row of `background`.
    """
    own = [(effects, columns) for effects, columns in encoder.text_effects if effects.feature == at]
    indices = np.r_[tuple(columns for _, columns in own)]
    sizes = np.sqrt(weights @ (row - background)[:, indices] ** 2)
    changes = _ratio((row - background)[:, indices], sizes)
    # The effects say much the same, so that without a penalty their slopes could be large and opposed.
    products = (changes.T * weights) @ changes + _PENALTY * np.eye(len(indices))
    slopes = np.zeros(encoder.width)
    slopes[indices] = _ratio(np.linalg.solve(products, changes.T @ (weights * gains)), sizes)
    shares: dict[str, float] = defaultdict(float)
    for effects, columns in own:
        means = weights @ background[:, columns]
        _add_shares(effects, encoder.vocabulary_of[at], bag, _ratio(means, means[-1]), slopes[columns], shares)
    return shares


def _ratio(numerators: Array, denominators: Array) -> Array:
    return np.asarray(np.nan_to_num(numerators / denominators, posinf=0, neginf=0))


def _add_shares(
    effects: Effects, vocabulary: Vocabulary, bag: Bag, usual: Array, slopes: Array, shares: dict[str, float]
) -> None:
    _, indices, values = (effects.grams or vocabulary).entries(bag)
    gains = values * ((effects.weights[indices] - usual) @ slopes)
    terms = [bag.terms[index] for index in bag.indices.tolist()]
    for index, gain in zip(indices.tolist(), gains.tolist(), strict=True):
        if effects.grams is None:
            shares[vocabulary.terms[index]] += gain
        elif run := effects.grams.spelled(index).strip():
            for term in (holders := _holders(run, terms)):
                shares[term] += gain / len(holders)


def _holders(run: str, terms: list[str]) -> list[str]:
    """Returns the term that a run of characters spells, or else those that hold it, or else those that it holds."""
    if run in terms:
        return [run]
    return [term for term in terms if run in term] or [term for term in terms if term in run]
