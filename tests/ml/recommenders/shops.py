"""Made-up orders, and recommenders trained on them in this process."""

import numpy as np

from app.limits import Limits
from app.ml.families import load_model
from app.ml.job import Job, train
from app.services.baskets import coded
from tests.support.training import table_of

PLAIN = {"equal_users": 0, "tail_weight": 1, "novelty": 0, "recency": 0, "popularity": 1e-9}
"""With these and a `regularization`, `ease` is the published algorithm."""


def orders(n_users=150, n_items=60, n_tastes=4, size=8, seed=0):
    """Each user has `size` items, most of them of one taste. The items of a taste leave the same remainder."""
    random, pairs = np.random.default_rng(seed), []
    for user in range(n_users):
        odds = np.where(np.arange(n_items) % n_tastes == user % n_tastes, 20, 1) / (np.arange(n_items) + 20)
        pairs += [(user, int(item)) for item in random.choice(n_items, size, replace=False, p=odds / odds.sum())]
    return pairs


def columns_of(rows, *more):
    return dict(zip(("user", "item", *more), map(list, zip(*rows, strict=True)), strict=True))


def saved(rows, *more, replaces=None, limits=None, **fields):
    """`more` names the cells of a row after its user and its item."""
    options = {"user": "user", "item": "item"} | fields
    job = Job("recommender", options, table_of(columns_of(rows, *more)), None, [], limits or Limits(), replaces)
    return train(job, lambda progress: None)


def trained(rows, *more, **fields):
    return load_model(saved(rows, *more, **fields))


def offers(model, users=None, baskets=None, limit=10, exclude=(), explain=False):
    audience = model.for_users(users) if baskets is None else model.for_lists(*coded(baskets))
    return model.as_lists(model.recommend(audience, limit, exclude), explain)


def items(model, *arguments, **options):
    return [[offer["item"] for offer in each] for each in offers(model, *arguments, **options)]


def history(model, user):
    """Returns the user's items, oldest first, each with whether it is liked."""
    own = model.histories.take(np.array(model.users.find([user])))
    return [(model.items.values[item], liked) for item, liked in zip(own.items, own.liked.tolist(), strict=True)]
