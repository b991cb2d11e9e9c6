"""EASE (Steck, 2019): a ridge regression of each item on all the others, which takes one matrix inverse."""

import math
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from pydantic import Field
from scipy import sparse

from app.libraries import Deferred
from app.limits import Limits
from app.ml.algorithms._item_pairs import largest_per_row, tail_pairs
from app.ml.arrays import Array, Matrix, dense
from app.ml.recommenders.algorithm import Choices, RecommenderAlgorithm
from app.ml.recommenders.histories import Histories
from app.ml.recommenders.scorer import LARGEST_WEIGHT, Scorer
from app.schema import Input

lapack = Deferred("scipy.linalg.lapack")

_SMALL_CATALOGUE = 1_000
_LARGEST_HEAD = 4_000
"""The inverse is cubic in the items, so only the commonest are in it. They are the head, and the others the tail."""
_FEWEST_HEAD_USERS = 3
_BYTES_PER_HEAD_PAIR = 32
_HEAD_WEIGHTS, _TAIL_WEIGHTS, _ALL_TAIL_WEIGHTS = 200, 100, 8_000_000
"""How many weights are kept from each item, and in the whole tail."""
_REGULARIZATIONS = (1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1_000.0, 3_000.0, 10_000.0, 30_000.0)


class EaseParams(Input):
    """Each is chosen on held-out items if it is left out."""

    regularization: float | None = Field(None, ge=0.001, le=1e9)
    """The ridge penalty. A higher one trusts rare pairs of items less."""
    equal_users: float | None = Field(None, ge=0, le=1)
    """With 0, each interaction weighs the same in the regression. With 1, each user does, however many they have."""
    tail_weight: float | None = Field(None, ge=0, le=100)
    """In a long catalogue, how much the pairs with a rare item count. They are counted, not regressed."""
    novelty: float | None = Field(None, ge=0, le=1)
    """Favours rarer items: an offer's weights are divided by its relative popularity to this power."""
    recency: float | None = Field(None, ge=0, le=10)
    """Favours a user's newer items: the nth newest counts 1 over n to this power."""
    popularity: float | None = Field(None, gt=0, le=LARGEST_WEIGHT)
    """Each score includes this times the share of users who like the item."""


class Ease(RecommenderAlgorithm[EaseParams]):
    """Learns how much having each item speaks for each other one, and adds that up over a user's items."""

    name = "ease"
    params = EaseParams

    def choices(self, histories: Histories, is_ordered: bool) -> dict[str, Choices]:
        usual = math.sqrt(histories.liked.sum())
        has_tail = histories.n_items > _SMALL_CATALOGUE
        return {
            "regularization": Choices(
                _REGULARIZATIONS, min(_REGULARIZATIONS, key=lambda each: abs(math.log(each / usual)))
            ),
            "equal_users": Choices((0.0, 0.5, 1.0), 1.0 if histories.are_short else 0.0),
            "tail_weight": Choices((0.1, 0.3, 1.0, 3.0) if has_tail else (1.0,), 1.0),
            "novelty": Choices((0.0, 0.1, 0.2, 0.3), 0.0),
            "recency": Choices((0.0, 0.25, 0.5, 1.0, 2.0, 4.0) if is_ordered else (0.0,), 0.0),
            "popularity": Choices((0.001, 0.03, 0.2, 1.0, 5.0), 0.001),
        }

    def fitter(self, histories: Histories, limits: Limits) -> Callable[[EaseParams], Scorer]:
        likes = histories.matrix()
        counts = np.bincount(likes.indices, minlength=histories.n_items)
        head = _head(counts, limits)
        of_head = likes[:, head]
        sizes = np.diff(likes.indptr)
        tail = tail_pairs(likes, head, min(_TAIL_WEIGHTS, max(1, _ALL_TAIL_WEIGHTS // len(counts))))
        typical_count = counts @ counts / counts.sum()

        @lru_cache(maxsize=1)
        def gram(equal_users: float) -> Array:
            shares = sizes.clip(1) ** -equal_users
            weighted = sparse.diags_array(shares * sizes.sum() / (shares @ sizes)) @ of_head
            return dense(of_head.T @ weighted)

        @lru_cache(maxsize=12)
        def head_weights(regularization: float, equal_users: float) -> Matrix:
            kept = largest_per_row(_regressed(gram(equal_users), regularization), _HEAD_WEIGHTS).tocoo()
            return sparse.csr_array((kept.data, (head[kept.row], head[kept.col])), shape=tail.shape)

        def fit(params: EaseParams) -> Scorer:
            chosen = params.model_dump()
            # Items with few users hardly overlap, so a regression on one alone is near the joint one.
            shrunk = sparse.diags_array(chosen["tail_weight"] / (counts + chosen["regularization"])) @ tail
            weights = sparse.csr_array(head_weights(chosen["regularization"], chosen["equal_users"]) + shrunk)
            weights.data *= (((counts + 1) / (typical_count + 1)) ** -chosen["novelty"])[weights.indices]
            return Scorer.of(histories, weights, chosen["recency"], chosen["popularity"])

        return fit


def _head(counts: Array, limits: Limits) -> Array:
    wanted = max(_SMALL_CATALOGUE, int((counts >= _FEWEST_HEAD_USERS).sum()))
    size = min(wanted, _LARGEST_HEAD, math.isqrt(limits.max_training_bytes // _BYTES_PER_HEAD_PAIR) or 1)
    return np.sort(np.argsort(-counts, kind="stable")[:size]).astype(np.int32)


def _regressed(gram: Array, regularization: float) -> Array:
    """Returns the weights: column j holds the ridge coefficients of item j on the others."""
    inverse = gram.copy(order="F")
    inverse[np.diag_indices_from(inverse)] += regularization
    inverse, failure = lapack.dpotrf(inverse, overwrite_a=True)
    if failure:
        raise np.linalg.LinAlgError("the regularization is too weak")
    upper = lapack.dpotri(inverse, overwrite_c=True)[0]
    weights: Array = np.add(upper, upper.T, order="C")
    weights /= -upper.diagonal()
    np.fill_diagonal(weights, 0)
    return weights
