from typing import Literal

import numpy as np
from pydantic import Field

from app.rl.environments.base import BaseEnvironment
from app.rl.fields import Amount, examples
from app.rl.states import NumberedStates
from app.rl.world import World, check_size, outcomes_of, tabulate

_ACTIONS = ("left", "right")


class LineEnvironment(BaseEnvironment):
    """States in a row. The agent starts at 0, moves `left` or `right`, and the last state is the goal."""

    model_config = examples({"kind": "line", "length": 5, "goal_reward": 10})

    kind: Literal["line"]
    length: int = Field(5, ge=2)
    goal_reward: Amount = 10.0
    step_reward: Amount = 0.0
    """The reward for every step except the one that reaches the goal."""

    def build(self, max_cells: int) -> World:
        check_size(self.length, len(_ACTIONS), max_cells)
        goal = self.length - 1
        landing = np.maximum(np.arange(goal)[:, None] + [-1, 1], 0).ravel()
        reward = np.where(landing == goal, self.goal_reward, self.step_reward)
        outcomes = outcomes_of(landing, 1, reward, landing == goal)
        dynamics = tabulate(self.length * len(_ACTIONS), np.arange(len(outcomes)), outcomes, [0])
        return World(NumberedStates(self.length), _ACTIONS, dynamics, shape=(1, self.length))
