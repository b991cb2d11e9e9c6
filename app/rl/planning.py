"""The exact optimum of a world, by policy iteration.

With γ = 1 an endless loop can be worth 0, or have no finite value. Such values are NaN here, and null in replies.
"""

import math

import numpy as np

from app.compiled import compiled
from app.messages import tr
from app.rl.fields import Reply
from app.rl.markov import UNREACHED, Process, steps_towards
from app.rl.minimax import minimax
from app.rl.records import NO_ACTION, Floats, Indexes, Mask
from app.rl.world import World

# A gain below this share of the rewards involved is taken for rounding.
_ROUNDING = 1e-12
_MOST_SWEEPS = 100
_SHORTFALL_TOLERANCE = 0.01


def optimum(world: World, gamma: float, policy: Indexes, seconds: float) -> Reply:
    """Returns the optimal Q table, and the discounted start values of the best policy and of `policy`."""
    if world.players == 2:
        return minimax(world, gamma, policy, seconds)
    process = Process(world, gamma, seconds)
    if gamma < 1:
        first_actions = np.where(process.offered.any(axis=1), process.offered.argmax(axis=1), NO_ACTION)
        best = _iterate(process, process.offered, first_actions)
    else:
        best = _undiscounted(process)
    table, policy_value = process.q_values(best), process.from_start(process.values_of(policy).of_states)
    warnings = []
    if math.isnan(policy_value) or np.isnan(table[process.offered]).any():
        detail = tr(
            "With gamma 1, rewards on a loop that is never left add up without end. Values that include such a loop "
            "are null. Any gamma below 1 makes them finite."
        )
        warnings.append({"code": "unbounded_values", "detail": detail})
    return {
        "values": np.where(process.offered, table, world.value_not_offered),
        "optimal_value": process.from_start(best),
        "policy_value": policy_value,
        "warnings": warnings,
    }


def shortfall_warnings(exact: Reply) -> list[Reply]:
    """Warns if the greedy policy is not optimal. Values also stop changing when a better action is not tried."""
    best, reached = exact["optimal_value"], exact["policy_value"]
    if "second_policy_value" in exact and _is_close(reached, best):
        best, reached = 0.0 - best, exact["second_policy_value"]
    if _is_close(reached, best):
        return []
    if math.isnan(best) or math.isnan(reached):
        return list(exact["warnings"])
    detail = tr(
        "The values have stopped changing, but the greedy policy is worth {reached:.6g} and the best one {best:.6g}. "
        "Explore more, with a higher epsilon or initial_q, or lower the tolerance.",
        reached=reached,
        best=best,
    )
    return [{"code": "short_of_optimum", "detail": detail}]


def _is_close(reached: float, best: float) -> bool:
    return math.isclose(reached, best, rel_tol=_SHORTFALL_TOLERANCE, abs_tol=1e-300)


def _undiscounted(process: Process) -> Floats:
    finite = ~_can_gain_for_ever(process)
    allowed = process.offered & finite[:, None]
    may_stop = _can_idle(process, allowed) | ~process.offered.any(axis=1)
    # Keep only the actions after which the episode can still be brought to an end, or to rest, for certain.
    while True:
        process.check_time()
        ending = allowed & process.can_end.reshape(allowed.shape)
        onward = steps_towards(process.graph(allowed), may_stop | ending.any(axis=1))
        risky = allowed & process.may_lead_to(onward == UNREACHED)
        if not risky.any():
            break
        allowed &= ~risky

    # Policy iteration has to begin with a policy that ends.
    cells, next_states = process.moves.nonzero()
    closer = np.zeros(allowed.size, bool)
    closer[cells[next_states == onward[cells // process.n_actions]]] = True
    first_moves = (ending | (allowed & closer.reshape(allowed.shape))).argmax(axis=1)
    lost = onward == UNREACHED
    values = _iterate(process, allowed, np.where(may_stop | lost, NO_ACTION, first_moves))
    return np.where(lost, np.nan, values)


def _can_gain_for_ever(process: Process) -> Mask:
    """Returns the states that can reach a loop of positive reward: the only loops that beat stopping."""
    gaining = np.zeros(process.n_states, bool)
    looping = process.offered & ~process.can_end.reshape(process.offered.shape)
    while (process.rewards[(allowed := looping & ~gaining[:, None]).ravel()] > 0).any():
        endless = np.isnan(_iterate(process, allowed, np.full(process.n_states, NO_ACTION)))
        if not endless.any():
            break
        gaining |= steps_towards(process.graph(process.offered), endless) != UNREACHED
    return gaining


def _can_idle(process: Process, allowed: Mask) -> Mask:
    """Returns the states from which the agent can go on for ever with a reward of 0."""
    free = allowed & (process.rewards.reshape(allowed.shape) == 0)
    while (leaving := free & process.may_lead_to(~free.any(axis=1))).any():
        process.check_time()
        free &= ~leaving
    return np.asarray(free.any(axis=1))


def _iterate(process: Process, allowed: Mask, policy: Indexes) -> Floats:
    """Improves `policy` until no action is better, or until it holds an endless loop that pays."""
    moves = process.moves
    table = (moves.indptr.astype(np.int64), moves.indices.astype(np.int64), moves.data, process.rewards)
    values, magnitudes = process.values_of(policy)
    while True:
        bounds, slack = values.copy(), _ROUNDING * magnitudes
        sweeps = 0
        while sweeps < _MOST_SWEEPS and _sweep(*table, process.gamma, allowed, slack, bounds, policy):
            process.check_time()
            sweeps += 1
        if sweeps == 0:
            return values
        before = values
        values, magnitudes = process.values_of(policy)
        if np.isnan(values).any():
            return values
        if not (values > before + slack).any():
            return np.maximum(values, before)


@compiled
def _sweep(
    first: Indexes,
    next_states: Indexes,
    chances: Floats,
    rewards: Floats,
    gamma: float,
    allowed: Mask,
    slack: Floats,
    values: Floats,
    policy: Indexes,
) -> bool:
    """Raises `values` in index, down the states and up again, and tells whether `policy` changed.

    An action is only replaced by one that is strictly better: among equals, some go round in circles.
    """
    n_states, n_actions = allowed.shape
    changed = False
    for index in range(2 * n_states):
        state = abs(2 * (index - n_states) + 1) // 2
        for action in range(n_actions):
            if allowed[state, action]:
                cell, future = state * n_actions + action, 0.0
                for move in range(first[cell], first[cell + 1]):
                    future += chances[move] * values[next_states[move]]
                value = rewards[cell] + gamma * future
                if value > values[state] + slack[state] + _ROUNDING * (abs(rewards[cell]) + abs(future)):
                    changed |= policy[state] != action
                    values[state], policy[state] = value, action
    return changed
