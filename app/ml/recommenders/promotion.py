"""Decides whether a retrained recommender may take the name of the one that it repeats."""

import numpy as np

from app.messages import Message, tr
from app.ml.arrays import Array
from app.ml.recommenders.histories import Histories
from app.ml.recommenders.holdout import TOP, beats, outcome_of
from app.ml.recommenders.models import Recommender
from app.ml.recommenders.scorer import NO_ITEM
from app.ml.recommenders.training import BEYOND_CHANCE, NO_SKILL, Tested

_CLEARLY_WORSE = 0.8
"""The tested scorer lacks a fifth of the items that the new model has, so it may trail the old one a little."""
_ENOUGH_USERS = 30


def reason_to_keep(new: Recommender, test: Tested | None, old: Recommender) -> Message | None:
    """Returns why the old model should keep serving: the new one lost its skill, is clearly worse, or only forgets."""
    had_skill = all(warning.code != NO_SKILL for warning in old.description.warnings)
    if had_skill and not (test and test.has_skill):
        return tr("The new model does not beat the baseline beyond chance.")
    to_old, to_new = np.array(old.items.find(new.items.values)), np.array(new.items.find(old.items.values))
    if test is not None:
        earlier, later = _new_to(old, new, test, to_new)
        if len(rows := np.flatnonzero(later.sizes)) >= _ENOUGH_USERS:
            later = later.take(rows)
            offers = old.scorer.rank(earlier.renumbered(to_old, len(old.items)), rows, TOP).items
            before = outcome_of(np.where(offers == NO_ITEM, NO_ITEM, to_new[offers]), later)
            after = outcome_of(test.holdout.offers(test.scorers, earlier)[rows], later)
            if after.ndcg.mean() >= _CLEARLY_WORSE * before.ndcg.mean() or not beats(
                before.ndcg, after.ndcg, BEYOND_CHANCE
            ):
                return None
            return tr(
                "For {n_users:,} users' items that are new to the old model, its NDCG is {old:.3f} and the new one's "
                "{new:.3f}.",
                n_users=len(later),
                old=before.ndcg.mean(),
                new=after.ndcg.mean(),
            )
    n_old, n_new = len(old.histories.items), len(new.histories.items)
    if 2 * n_new >= n_old:
        return None
    return tr(
        "The new table has {n_new:,} interactions where the old one had {n_old:,}, and too few new ones to show that "
        "it is as good.",
        n_new=n_new,
        n_old=n_old,
    )


def _new_to(old: Recommender, new: Recommender, test: Tested, to_new: Array) -> tuple[Histories, Histories]:
    """Splits each tested user's items into the held-out ones that the old model never saw, second, and the rest."""
    users, later = test.holdout.users, test.holdout.later
    # A basket has no id, and a user's may have changed, so a history that the old model had is also known by its items.
    keys = np.random.default_rng(0).integers(2**63, size=len(new.items) + 1, dtype=np.uint64)
    copies = np.isin(_digests(new.histories.take(users), keys), _digests(old.histories, keys[to_new]))
    is_seen = copies[later.owners]
    if old.users is not None and new.users is not None:
        known = old.histories.take(np.array(old.users.find(new.users.series.gather(users).to_list())))
        known = known.renumbered(to_new, len(new.items))
        is_seen |= np.isin(later.pairs, known.pairs)
    return test.holdout.earlier.followed_by(later.where(is_seen)), later.where(~is_seen)


def _digests(histories: Histories, keys: Array) -> Array:
    """Returns a number for each history that is the same for the same items, in any order."""
    running = np.concatenate([np.zeros(1, np.uint64), keys[histories.items].cumsum()])
    return np.diff(running[histories.starts])
