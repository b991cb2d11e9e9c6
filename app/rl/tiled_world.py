"""Worlds whose states are vectors."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from app.errors import InvalidInput, shown
from app.messages import Message, tr, trn
from app.rl.fields import Observation
from app.rl.physics import System
from app.rl.records import Floats, Mask, Tiling
from app.rl.states import NamedStates, States
from app.rl.tiling import count_tiles
from app.rl.world import World

# No control world comes near it, and far beyond it their equations overflow.
_LARGEST_MEASUREMENT = 1_000


@dataclass(frozen=True, kw_only=True)
class TiledWorld(World):
    """A client sees *observations*, and the tiles are laid over *points*. Here they are the same."""

    tiling: Tiling
    states: States = field(default_factory=NamedStates)

    @property
    def n_tiles(self) -> int:
        return count_tiles(len(self.tiling.lows), self.tiling.tiles)

    @property
    def offered(self) -> Mask:
        return np.ones((self.n_tiles, len(self.actions)), bool)

    @property
    def observation_size(self) -> int:
        return len(self.tiling.lows)

    def checked(self, state: Observation) -> list[float]:
        if not isinstance(state, list) or len(state) != self.observation_size:
            detail = trn(
                "In this world a state is a list of {n} number, and {state} is not.",
                "In this world a state is a list of {n} numbers, and {state} is not.",
                self.observation_size,
                state=shown(state),
            )
            raise InvalidInput(detail)
        return state

    def points_of(self, observations: list[list[float]]) -> Floats:
        return np.array(observations, float).reshape(-1, self.observation_size)

    def observations_of(self, points: Floats) -> list[list[float]]:
        return list(points.tolist())


class Aim(NamedTuple):
    """The returns at which `train` stops. They are stricter than the threshold, so that a few episodes reach it too."""

    mean: float
    worst: float


@dataclass(frozen=True, kw_only=True)
class ControlWorld(TiledWorld):
    """A world that learnd runs from its equations of motion."""

    system: System
    threshold: float
    """The mean return at which Gymnasium calls the world solved."""
    aim: Aim
    titles: dict[int, Message]
    """The two dimensions of a point that matter most."""
    n_angles: int = 0
    """How many of a point's first numbers are observed as a cosine and a sine."""

    @property
    def is_external(self) -> bool:
        return False

    @property
    def observation_size(self) -> int:
        return len(self.tiling.lows) + self.n_angles

    def checked(self, state: Observation) -> list[float]:
        observation = super().checked(state)
        if max(map(abs, observation)) > _LARGEST_MEASUREMENT:
            detail = tr(
                "State {state} cannot occur in this world, whose numbers are within ±{limit:,}.",
                state=shown(state),
                limit=_LARGEST_MEASUREMENT,
            )
            raise InvalidInput(detail)
        return observation

    def points_of(self, observations: list[list[float]]) -> Floats:
        numbers, split = super().points_of(observations), 2 * self.n_angles
        return np.hstack([np.arctan2(numbers[:, 1:split:2], numbers[:, :split:2]), numbers[:, split:]])

    def observations_of(self, points: Floats) -> list[list[float]]:
        sides = [side(points[:, angle]) for angle in range(self.n_angles) for side in (np.cos, np.sin)]
        return super().observations_of(np.column_stack([*sides, points[:, self.n_angles :]]))
