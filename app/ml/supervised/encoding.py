"""The compact encoding that the members of an ensemble share: about one column for each feature."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from app.ml.arrays import Array
from app.ml.features.dates import fit_dates
from app.ml.features.encoder import (
    MISSING_NUMBER,
    MOST_CODES,
    Effects,
    Encoder,
    Vocabulary,
    numeric_block,
    numeric_positions,
)
from app.ml.features.fit import check_dense_size, fit_numbers, fit_terms, pooled_levels
from app.ml.features.grams import Grams
from app.ml.features.reader import FeatureValues
from app.ml.supervised.algorithm import Examples
from app.ml.supervised.effects import backfits, level_effects, scores_of
from app.ml.supervised.splits import Split, Splitter
from app.ml.supervised.text_effects import n_term_effects, term_effects

_SHORT_LIST = 32
"""A category with more levels has effects, and codes only for its common levels."""
_RARE_BELOW = 20
_MOST_TERMS, _MOST_WEIGHTS = 50_000, 500_000
_GRAMS_UP_TO_CHARACTERS = 3_000_000
"""More text than this has enough of each word."""
_FOLDS, _FOLDS_IN_ORDER = 5, 10


def compact(examples: Examples, splitter: Splitter) -> Examples:
    """Encodes the examples anew. The effects in each row of `x` come from other rows, as those of a new row will."""
    feature_values, scores = examples.feature_values, scores_of(examples)
    most_terms = min(_MOST_TERMS, _MOST_WEIGHTS // n_term_effects(scores))
    encoder, values = _without_effects(examples, most_terms), feature_values.values
    categories = [at for at, feature in enumerate(encoder.features) if feature.has_levels]
    long_lists = [at for at in categories if np.count_nonzero(np.bincount(values[:, at].astype(np.intp))) > _SHORT_LIST]
    texts = [(at, each) for at, each in _terms_and_grams(encoder, feature_values, most_terms) if each]
    n_effects = scores.shape[1] * len(long_lists) + n_term_effects(scores) * len(texts)
    check_dense_size(len(values), encoder.n_numeric + len(categories) + n_effects, examples.max_bytes)
    fits = backfits(encoder, values, scores, _folds(examples.rows, splitter)) if n_effects else []
    of_levels = {at: level_effects(at, values, fits) for at in long_lists}
    found = [(Effects(feature=at, weights=each.weights), each.out_of_fold) for at, each in of_levels.items()]
    # The other columns do not depend on the effects, and those of a text are slow to compute.
    x = _with(encoder, [], [Vocabulary(terms=[], idf=None)] * len(encoder.vocabularies)).transform(feature_values)
    for at, source in texts:
        terms = source.transform(feature_values.bags[at])
        weights, out_of_fold = term_effects(terms, scores, bool(examples.classes), fits, examples.seed)
        grams = source if isinstance(source, Grams) else None
        found.append((Effects(feature=at, weights=weights, grams=grams), out_of_fold))
    encoder = _with(encoder, [effects for effects, _ in found], encoder.vocabularies)
    return replace(examples, x=np.hstack([x, *(columns for _, columns in found)]) if found else x, encoder=encoder)


def _with(encoder: Encoder, effects: list[Effects], vocabularies: list[Vocabulary]) -> Encoder:
    fields = {name: getattr(encoder, name) for name in Encoder.model_fields}
    return Encoder(**fields | {"effects": effects, "vocabularies": vocabularies})


def _terms_and_grams(
    encoder: Encoder, feature_values: FeatureValues, most: int
) -> Iterator[tuple[int, Vocabulary | Grams | None]]:
    for at, vocabulary in encoder.vocabulary_of.items():
        bag = feature_values.bags[at]
        yield at, vocabulary if vocabulary.terms else None
        if bag.texts is not None and sum(len(text or "") for text in bag.texts.tolist()) <= _GRAMS_UP_TO_CHARACTERS:
            yield at, Grams.fit(bag, most)


def _without_effects(examples: Examples, most_terms: int) -> Encoder:
    features, values, bags = examples.encoder.features, examples.feature_values.values, examples.feature_values.bags
    dates, _ = fit_dates(features, values, "numbers")
    numbers = numeric_block(numeric_positions(features), dates, values)
    fill = np.where(np.isnan(numbers).any(axis=0), MISSING_NUMBER, fit_numbers(numbers, "none")[0])
    return Encoder(
        features=features,
        dates=dates,
        fill=fill,
        offset=np.zeros(len(fill)),
        scale=np.ones(len(fill)),
        levels=[
            pooled_levels(feature, values[:, at], _SHORT_LIST, MOST_CODES - 2, _RARE_BELOW)
            for at, feature in enumerate(features)
            if feature.has_levels
        ],
        vocabularies=[fit_terms(features[at], bags[at], most_terms) for at in sorted(bags)],
        is_sparse=False,
        has_codes=True,
    )


def _folds(rows: Array, splitter: Splitter) -> list[Split]:
    """Returns folds as indices into `rows`. In time order, the earliest rows are in no test part."""
    n_folds = min(_FOLDS if splitter.order is None else _FOLDS_IN_ORDER, splitter.most_folds(rows))
    if splitter.n_units(rows) < 2:
        return []
    index_of = np.zeros(rows.max() + 1, np.intp)
    index_of[rows] = np.arange(len(rows))
    splits = replace(splitter, tests_from=None).folds(rows, n_folds)
    return [(index_of[train], index_of[test]) for train, test in splits]
