"""Shapley values by their definition, from nothing but a model's predictions."""

from itertools import permutations, product

import numpy as np

from tests.support.training import ask


def brute_force(model, training_rows, row, label=None):
    """Returns the mean answer and each feature's value: its mean gain over all orders and all training rows."""
    subsets = list(product([False, True], repeat=len(row)))
    mixed = [
        [own if keeps else cell for own, cell, keeps in zip(row, other, subset, strict=True)]
        for subset in subsets
        for other in training_rows
    ]
    reply = ask(model, mixed)
    if label is None:
        answers = reply.get("scores", reply["predictions"])
    else:
        answers = reply["probabilities"][:, reply["classes"].index(label)]
    worth = dict(zip(subsets, np.reshape(answers, (len(subsets), -1)).mean(axis=1), strict=True))
    orders, gains = list(permutations(range(len(row)))), np.zeros(len(row))
    for order in orders:
        subset = [False] * len(row)
        for at in order:
            gains[at] -= worth[tuple(subset)]
            subset[at] = True
            gains[at] += worth[tuple(subset)]
    return worth[subsets[0]], dict(zip(model.reader.names, gains / len(orders), strict=True))
