"""The greedy and ε-greedy policies of a Q table."""

import numpy as np

from app.rl.records import NO_ACTION, Floats, Indexes, Records


def greedy_actions(cells: Records) -> Indexes:
    """Returns the first best action of each state, or `NO_ACTION` where none is offered."""
    return np.where(cells["offered"].any(axis=1), _offered_values(cells).argmax(axis=1), NO_ACTION)


def action_probabilities(cells: Records, epsilon: float) -> Floats:
    """Returns each action's probability. All of a state's actions share ε, and its best ones share the rest."""
    values, offered = _offered_values(cells), cells["offered"]
    best = offered & (values == values.max(axis=1, keepdims=True))
    exploring, exploiting = (among / np.maximum(among.sum(axis=1, keepdims=True), 1) for among in (offered, best))
    return np.asarray(epsilon * exploring + (1 - epsilon) * exploiting)


def _offered_values(cells: Records) -> Floats:
    return np.where(cells["offered"], cells["value"], -np.inf)
