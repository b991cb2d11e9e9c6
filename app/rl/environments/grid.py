from typing import Literal

import numpy as np
from pydantic import Field, field_validator

from app.errors import InvalidInput, shown
from app.messages import tr
from app.rl.environments.base import BaseEnvironment
from app.rl.environments.maps import checked_map
from app.rl.fields import MOST_ITEMS, Amount, Probability, examples
from app.rl.records import Floats, Indexes, Mask
from app.rl.states import NumberedStates
from app.rl.world import World, check_size, outcomes_of, tabulate

_ACTIONS = ("up", "right", "down", "left")


class GridEnvironment(BaseEnvironment):
    """A grid map. A state is row × width + column, and the actions are `up`, `right`, `down` and `left`."""

    model_config = examples({"kind": "grid", "map": ["S.#.", ".H..", "...G"]})

    kind: Literal["grid"]
    map: list[str] = Field(min_length=1, max_length=MOST_ITEMS)
    """Rows of `S` start, `G` goal, `#` wall, `H` hole and `.` floor. Of several starts, each episode draws one."""
    goal_reward: Amount = 1.0
    hole_reward: Amount = -1.0
    step_reward: Amount = 0.0
    """The reward for a step that ends on neither a goal nor a hole."""
    slip: Probability = 0.0
    """The chance of moving sideways instead, half of it to each side."""
    rewards: dict[str, Amount] = Field({}, max_length=MOST_ITEMS)
    """Extra rewards by state, paid each time that the state is entered."""

    @field_validator("map")
    @classmethod
    def _is_a_map(cls, rows: list[str]) -> list[str]:
        return checked_map(rows, "SG#H.")

    def build(self, max_cells: int) -> World:
        height, width = len(self.map), len(self.map[0])
        check_size(height * width, len(_ACTIONS), max_cells)
        squares = np.frombuffer("".join(self.map).encode(), "S1")
        goals, holes, walls = (squares == letter for letter in (b"G", b"H", b"#"))
        floor = np.flatnonzero(~(goals | holes | walls))

        turns, chances = ([0, -1, 1], [1 - self.slip, self.slip / 2, self.slip / 2]) if self.slip else ([0], [1.0])
        directions = (np.arange(len(_ACTIONS))[:, None] + turns) % len(_ACTIONS)
        landing = _neighbours(floor, walls, height, width)[:, directions]
        paid = np.select([goals, holes], [self.goal_reward, self.hole_reward], self.step_reward)
        extras = self._extras(walls)
        moved = landing != floor[:, None, None]
        reward = paid[landing] + extras[landing] * moved
        outcomes = outcomes_of(landing, chances, reward, (goals | holes)[landing]).ravel()

        cells = np.repeat(floor[:, None] * len(_ACTIONS) + np.arange(len(_ACTIONS)), len(turns))
        best_goal = float((paid + extras)[goals].max(initial=-np.inf))
        dynamics = tabulate(len(squares) * len(_ACTIONS), cells, outcomes, np.flatnonzero(squares == b"S"), best_goal)
        return World(NumberedStates(len(squares)), _ACTIONS, dynamics, shape=(height, width))

    def _extras(self, walls: Mask) -> Floats:
        extras = np.zeros(len(walls))
        for key, extra in self.rewards.items():
            state = int(key) if key.isdecimal() and len(key) < 20 else len(walls)
            if state >= len(walls) or walls[state]:
                raise InvalidInput(
                    tr(
                        "`rewards` names {state}, which is no square that can be entered. "
                        "A state is row × width + column, from 0 to {last}, and not a wall.",
                        state=shown(key),
                        last=len(walls) - 1,
                    ),
                    pointer="/environment/rewards",
                )
            extras[state] += extra
        return extras


def _neighbours(states: Indexes, walls: Mask, height: int, width: int) -> Indexes:
    """Returns the state that each action leads to from each of `states`."""
    rows, columns = np.divmod(states[:, None], width)
    rows, columns = rows + np.array([-1, 0, 1, 0]), columns + np.array([0, 1, 0, -1])
    ahead = np.clip(rows, 0, height - 1) * width + np.clip(columns, 0, width - 1)
    return np.where(walls[ahead], states[:, None], ahead)
