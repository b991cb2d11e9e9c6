"""The exact values of a game of two players who move in turn, by value iteration.

A state's value belongs to whoever moves in it, so the next state's value counts with the opposite sign.
"""

import math
from collections.abc import Callable

import numpy as np

from app.errors import InvalidInput
from app.messages import tr
from app.rl.fields import Reply
from app.rl.markov import Process
from app.rl.records import Floats, Indexes
from app.rl.world import World

_ROUNDING = 1e-13


def minimax(world: World, gamma: float, policy: Indexes, seconds: float) -> Reply:
    """Returns the minimax Q table, and what `policy` is worth on each side against its most harmful opponent."""
    game = Process(world, gamma, seconds)
    if gamma == 1:
        _check_bounded(game, world)
    acting, states = game.offered.any(axis=1), np.arange(game.n_states)

    def table_of(next_values: Floats) -> Floats:
        return np.where(game.offered, game.q_values(-next_values), -np.inf)

    def best(next_values: Floats) -> Floats:
        return np.where(acting, table_of(next_values).max(axis=1), 0)

    def chosen(next_values: Floats) -> Floats:
        return np.where(acting, table_of(next_values)[states, policy], 0)

    # Two moves at a time, because where play can repeat, rounding errors would change sign for ever.
    values = _fixed_point(game, lambda values: best(best(values)))
    of_policy = _fixed_point(game, lambda values: chosen(best(values)))
    return {
        "values": np.where(game.offered, table_of(values), world.value_not_offered),
        "optimal_value": game.from_start(values),
        "policy_value": game.from_start(of_policy),
        "second_policy_value": 0.0 - game.from_start(best(of_policy)),
        "warnings": [],
    }


def largest_error(world: World, gamma: float, table: Floats) -> float:
    """Returns how far any value of a Q table is from the mean of its targets. It is 0 only for the minimax table."""
    game = Process(world, gamma, math.inf)
    values = np.where(game.offered, table, -np.inf).max(axis=1)
    targets = game.q_values(-np.where(np.isfinite(values), values, 0))
    return float(np.abs(targets - table)[game.offered].max())


def _fixed_point(game: Process, two_moves: Callable[[Floats], Floats]) -> Floats:
    """Looks further ahead until no value changes. In a game of bounded length, that is at its end."""
    values = np.zeros(game.n_states)
    while True:
        game.check_time()
        before, values = values, two_moves(values)
        sizes = np.abs(game.rewards) + game.moves @ np.abs(values)
        scale = sizes.reshape(game.offered.shape).max(axis=1) + 1e-30 * sizes.max()
        if (np.abs(values - before) <= _ROUNDING * scale).all():
            return values


def _check_bounded(game: Process, world: World) -> None:
    """Refuses a game that can go on for ever and pays on the way. Its undiscounted total need not have a limit."""
    outcomes = world.dynamics.outcomes
    if not outcomes["reward"][~outcomes["terminated"]].any():
        return
    endless = game.offered & ~game.can_end.reshape(game.offered.shape)
    while (leaving := endless & game.may_lead_to(np.asarray(~endless.any(axis=1)))).any():
        game.check_time()
        endless &= ~leaving
    if endless.any():
        detail = tr(
            "This game can go on for ever and pays rewards before its end, so with gamma 1 its values may have no "
            "limit. Any gamma below 1 makes them finite."
        )
        raise InvalidInput(detail, code="unbounded_values")
