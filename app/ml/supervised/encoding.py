"""The compact encoding that the members of an ensemble share: about one column for each feature."""

from dataclasses import replace

import numpy as np

from app.ml.arrays import Array
from app.ml.features.dates import fit_dates
from app.ml.features.encoder import MISSING_NUMBER, MOST_CODES, Effects, Encoder, numeric_block, numeric_positions
from app.ml.features.fit import check_dense_size, fit_number, fit_terms, pooled_levels
from app.ml.supervised.algorithm import Examples
from app.ml.supervised.effects import level_effects, scores_of, term_effects
from app.ml.supervised.splits import Split, Splitter

_SHORT_LIST = 32
"""A category with more levels has effects, and codes only for its common levels."""
_RARE_BELOW = 20
_MOST_TERMS = 50_000
_FOLDS, _FOLDS_IN_ORDER = 5, 10


def compact(examples: Examples, splitter: Splitter) -> Examples:
    """Encodes the examples anew. The effects in each row of `x` come from other rows, as those of a new row will."""
    encoder, feature_values = _without_effects(examples), examples.feature_values
    features, values, scores = encoder.features, feature_values.values, scores_of(examples)
    categories = [at for at, feature in enumerate(features) if feature.has_levels]
    long_lists = [at for at in categories if np.count_nonzero(np.bincount(values[:, at].astype(np.intp))) > _SHORT_LIST]
    texts = {at: each for at, each in zip(sorted(feature_values.bags), encoder.vocabularies, strict=True) if each.terms}
    width = encoder.n_numeric + len(categories) + scores.shape[1] * (len(long_lists) + len(texts))
    check_dense_size(len(values), width, examples.max_bytes)
    folds = _folds(examples.rows, splitter) if long_lists or texts else []
    found = level_effects(encoder, values, scores, long_lists, folds) if long_lists else {}
    found |= {at: term_effects(each.transform(feature_values.bags[at]), examples, folds) for at, each in texts.items()}
    effects = [Effects(feature=at, weights=each.weights) for at, each in found.items()]
    encoder = Encoder(**{name: getattr(encoder, name) for name in Encoder.model_fields} | {"effects": effects})
    x = encoder.transform(feature_values)
    for at, columns in encoder.effect_columns.items():
        x[:, columns] = found[at].out_of_fold
    return replace(examples, x=x, encoder=encoder)


def _without_effects(examples: Examples) -> Encoder:
    features, values, bags = examples.encoder.features, examples.feature_values.values, examples.feature_values.bags
    dates, _ = fit_dates(features, values, "numbers")
    numbers = numeric_block(numeric_positions(features), dates, values)
    fill = np.array([MISSING_NUMBER if np.isnan(each).any() else fit_number(each, "none")[0] for each in numbers.T])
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
        vocabularies=[fit_terms(features[at], bags[at], _MOST_TERMS) for at in sorted(bags)],
        is_sparse=False,
        has_codes=True,
    )


def _folds(rows: Array, splitter: Splitter) -> list[Split]:
    """Returns folds as indices into `rows`. In time order, the earliest rows are in no test part."""
    n_folds = min(_FOLDS if splitter.order is None else _FOLDS_IN_ORDER, splitter.most_folds(rows))
    if splitter.n_units(rows) < 2:
        return []
    order = np.argsort(rows)
    splits = replace(splitter, tests_from=None).folds(rows, n_folds)
    return [tuple(order[np.searchsorted(rows, part, sorter=order)] for part in split) for split in splits]
