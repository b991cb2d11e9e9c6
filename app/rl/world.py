"""The transition table that every environment is compiled to."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from app.errors import InvalidInput, OverLimit, listed, shown
from app.messages import tr
from app.rl.fields import Label
from app.rl.records import NO_STATE, OUTCOME, Dynamics, Indexes, Mask, Records
from app.rl.states import States

# For a stored world: a limit that was lowered after it was created must not keep its session from loading.
NO_SIZE_LIMIT = 2**62


@dataclass(frozen=True)
class World:
    states: States
    actions: Sequence[Label]
    dynamics: Dynamics
    max_steps: int | None = 1_000
    """The step limit of an episode, unless the session sets its own."""
    shape: tuple[int, int] | None = None
    """Rows and columns, if the states are the squares of a map."""
    value_not_offered: float = 0.0
    """What a Q table shows for an action that cannot be taken."""
    players: int = 1
    """Two players move in turn, and a reward is the mover's gain and the other's loss."""

    @property
    def is_external(self) -> bool:
        return len(self.dynamics.first) == 2

    @property
    def offered(self) -> Mask:
        """Whether each state offers each action. Goals, holes and walls offer none."""
        return np.diff(self.dynamics.first[:-1]).reshape(-1, len(self.actions)) > 0

    def column(self, action: Label) -> int:
        if action not in self._columns:
            raise InvalidInput(
                tr(
                    "Unknown action {action}. The actions are {actions}.",
                    action=shown(action),
                    actions=listed(self.actions, 25),
                )
            )
        return self._columns[action]

    @cached_property
    def _columns(self) -> dict[Label, int]:
        columns = {action: column for column, action in enumerate(self.actions)}
        if all(isinstance(action, str) for action in self.actions):
            # Gymnasium's users know actions by number.
            columns |= {column: column for column in range(len(self.actions))}
        return columns


def check_size(n_states: int, n_actions: int, max_cells: int) -> None:
    if n_states * n_actions > max_cells:
        raise OverLimit(
            tr(
                "{states:,} states with {actions:,} actions need {cells:,} values, "
                "over the limit max_rl_cells of {limit:,}.",
                states=n_states,
                actions=n_actions,
                cells=n_states * n_actions,
                limit=max_cells,
            )
        )


def outcomes_of(next_state: ArrayLike, probability: ArrayLike, reward: ArrayLike, terminated: ArrayLike) -> Records:
    outcomes = np.zeros(np.shape(next_state), OUTCOME)
    outcomes["next_state"], outcomes["probability"] = next_state, probability
    outcomes["reward"], outcomes["terminated"] = reward, terminated
    return outcomes


def no_table(best_reward: float = -math.inf, best_terminates: bool = False) -> Dynamics:
    """Returns the dynamics of a world that has no transition table."""
    empty = tabulate(0, np.zeros(0, int), np.zeros(0, OUTCOME), [NO_STATE])
    return empty._replace(best_reward=best_reward, best_terminates=best_terminates)


def tabulate(
    n_cells: int, cells: Indexes, outcomes: Records, starts: ArrayLike, goal_reward: float = -math.inf
) -> Dynamics:
    """Builds a transition table, in which `outcomes[i]` belongs to `cells[i]` and `starts` are equally likely.

    A map's `goal_reward` counts towards the best reward even if the goal is walled in, and no outcome pays it.
    """
    possible = np.flatnonzero(outcomes["probability"] > 0)
    order = possible[np.argsort(cells[possible], kind="stable")]
    cells, outcomes = cells[order], outcomes[order]
    best_reward = float(outcomes["reward"].max(initial=goal_reward))
    best_terminates = best_reward == goal_reward or bool(
        outcomes["terminated"][outcomes["reward"] == best_reward].any()
    )

    cells = np.append(cells, np.full(np.size(starts), n_cells))
    outcomes = np.concatenate([outcomes, outcomes_of(starts, 1, 0, False)], dtype=OUTCOME)
    counts = np.bincount(cells)
    first = np.append(0, np.cumsum(counts))
    outcomes["probability"] /= np.bincount(cells, outcomes["probability"])[cells]
    # Summed cell by cell: one running sum over the table would lose the digits of small probabilities.
    for count in np.unique(counts):
        indexes = first[:-1][counts == count, None] + np.arange(count)
        outcomes["cumulative"][indexes] = np.cumsum(outcomes["probability"][indexes], axis=1)
    return Dynamics(first, outcomes, best_reward, best_terminates)
