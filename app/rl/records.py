"""The records that compiled code works on. `CELL`, `MEMORY`, `EPISODE` and `CLOCK` are part of the stored format."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Records = NDArray[np.void]
Floats = NDArray[np.float64]
Indexes = NDArray[Any]
Mask = NDArray[np.bool_]

NO_STATE = -1
NO_ACTION = -1
Q_LEARNING, EXPECTED_SARSA, DYNA_Q = range(3)


def _record(**fields: str) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


# One way that an action can turn out. `cumulative` adds up the probabilities of its action's outcomes so far.
OUTCOME = _record(probability="<f8", cumulative="<f8", reward="<f8", next_state="<i4", terminated="?")

# A state and action. `memory` starts its chain of Dyna-Q memories; `unmodelled` says that the chain is incomplete.
# `continued` says that one of its steps was not terminated.
CELL = _record(value="<f8", visits="<i8", memory="<i4", unmodelled="?", offered="?", unsaved="?", continued="?")

# An outcome that Dyna-Q has seen `count` times. Memory 0 is never used, so a `link` of 0 ends a chain.
MEMORY = _record(
    mean_reward="<f8", count="<i8", state="<i4", action="<i4", next_state="<i4", link="<i4", terminated="?"
)

EPISODE = _record(episode="<i8", total_reward="<f8", steps="<i8", epsilon="<f8", max_change="<f8")

TRANSITION = _record(
    state="<i8",
    action="<i8",
    explored="?",
    reward="<f8",
    next_state="<i8",
    terminated="?",
    truncated="?",
    q_before="<f8",
    target="<f8",
    td_error="<f8",
    q_after="<f8",
)

# The counters, current state and random state, which change from step to step.
CLOCK = _record(
    random="<u8",
    state="<i8",
    steps="<i8",
    episodes="<i8",
    epsilon="<f8",
    episode_steps="<i8",
    episode_reward="<f8",
    episode_change="<f8",
    history_stride="<i8",
    n_memories="<i8",
    n_unsaved="<i8",
    rewarded="?",
    found_best="?",
)


class Dynamics(NamedTuple):
    """The outcomes of cell `state * n_actions + action` are `outcomes[first[cell]:first[cell + 1]]`.

    One more cell follows the last: its outcomes are the states that an episode starts in.
    """

    first: Indexes
    outcomes: Records
    best_reward: float
    best_terminates: bool
    """Whether a step that pays `best_reward` can end the episode, as reaching a goal does."""


class Rule(NamedTuple):
    """An agent's settings as numbers."""

    algorithm: int
    alpha: float
    """0 stands for the rate that falls with a pair's visits."""
    averages: bool
    """Whether a pair whose steps are all terminated is worth the mean of its rewards."""
    gamma: float
    sign: float
    """−1 for two players, where the next state is the opponent's, and so is its value. Otherwise 1."""
    planning_steps: int
    epsilon_start: float
    epsilon_end: float
    epsilon_decay: float
    epsilon_episodes: int
    """The length of a linear schedule; 0 for an exponential one."""
    max_steps: int


class Tiling(NamedTuple):
    """Grids that are laid over a vector's ranges, each shifted a little. Every tile of every grid has a row."""

    lows: Floats
    highs: Floats
    tiles: int
    """The tiles that span a range. A shifted grid needs one more."""
    dimensions: Indexes
    """By grid: the dimensions that it covers."""
    shifts: Floats
    """By grid, for each of its dimensions: its shift, as a share of a tile."""


class Tables(NamedTuple):
    """Everything that learning changes."""

    cells: Records
    unsaved: Indexes
    """The first `clock.n_unsaved` of these are the cells that changed since the last save."""
    memories: Records
    history: Records
    clock: Any
