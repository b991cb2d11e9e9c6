"""Gymnasium's toy-text worlds, which publish their transition tables."""

from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import Field, field_validator

from app.errors import InvalidInput, listed, shown
from app.messages import tr
from app.rl.agent import TILE_DEFAULTS
from app.rl.environments.base import BaseEnvironment
from app.rl.environments.control import CONTROL_WORLDS
from app.rl.environments.maps import checked_map
from app.rl.fields import Amount, Probability, Reply, examples
from app.rl.states import NumberedStates
from app.rl.world import World, check_size, outcomes_of, tabulate
from app.schema import Input

# Gymnasium builds its table in Python, square by square.
_MOST_SQUARES = 10_000

LAKE_ACTIONS = ("left", "down", "right", "up")
CLIFF_ACTIONS = ("up", "right", "down", "left")
TAXI_ACTIONS = ("south", "north", "east", "west", "pickup", "dropoff")

Outcome = tuple[float, int, float, bool]
"""The probability, the next state, the reward, and whether the episode is terminated."""


class ToyTable(NamedTuple):
    """A world in Gymnasium's layout."""

    transitions: dict[int, dict[int, list[Outcome]]]
    """By state and action."""
    starts: list[int]
    actions: tuple[str, ...]
    max_steps: int | None
    shape: tuple[int, int] | None


class _Family(NamedTuple):
    actions: tuple[str, ...]
    options: tuple[str, ...]


# By entry point, so that no id can make Gymnasium import anything else.
_FAMILIES = {
    "gymnasium.envs.toy_text.frozen_lake:FrozenLakeEnv": _Family(
        LAKE_ACTIONS, ("desc", "map_name", "is_slippery", "success_rate", "reward_schedule")
    ),
    "gymnasium.envs.toy_text.cliffwalking:CliffWalkingEnv": _Family(CLIFF_ACTIONS, ("is_slippery",)),
    "gymnasium.envs.toy_text.taxi:TaxiEnv": _Family(TAXI_ACTIONS, ("is_rainy", "rainy_probability")),
}


class GymnasiumOptions(Input):
    """The arguments of `gymnasium.make` that the transition table reflects. Taxi's `fickle_passenger` is not one."""

    desc: list[str] | None = Field(None, min_length=1, max_length=_MOST_SQUARES)
    """FrozenLake: a map of `S`, `F`, `H` and `G`."""
    map_name: Literal["4x4", "8x8"] | None = None
    """FrozenLake: which built-in map to use."""
    is_slippery: bool | None = None
    """FrozenLake and CliffWalking: whether a move can slip sideways."""
    success_rate: Probability | None = None
    """FrozenLake: the chance of moving as intended on slippery ice."""
    reward_schedule: list[Amount] | None = Field(None, min_length=3, max_length=3)
    """FrozenLake: the rewards for the goal, a hole and any other step."""
    is_rainy: bool | None = None
    """Taxi: whether a move can drift sideways."""
    rainy_probability: Probability | None = None
    """Taxi: the chance of moving as intended in the rain."""

    @field_validator("desc")
    @classmethod
    def _is_a_small_map(cls, rows: list[str] | None) -> list[str] | None:
        if rows and len(rows) * len(rows[0]) > _MOST_SQUARES:
            raise ValueError(
                tr("a lake has at most {limit:,} squares. The kind `grid` takes larger maps", limit=_MOST_SQUARES)
            )
        return rows and checked_map(rows, "SFHG")


class GymnasiumEnvironment(BaseEnvironment):
    """FrozenLake, CliffWalking, Taxi, CartPole, MountainCar or Acrobot, with Gymnasium's states."""

    model_config = examples({"kind": "gymnasium", "id": "FrozenLake-v1"}, {"kind": "gymnasium", "id": "CartPole-v1"})

    kind: Literal["gymnasium"]
    id: str
    options: GymnasiumOptions = GymnasiumOptions()

    def agent_defaults(self) -> Reply:
        return TILE_DEFAULTS if self.id in CONTROL_WORLDS else {}

    def build(self, max_cells: int) -> World:
        if self.id not in CONTROL_WORLDS:
            return self.world_of(self._installed_table(), max_cells)
        if self.options.model_dump(exclude_none=True):
            raise InvalidInput(tr("{id} has no options.", id=self.id), pointer="/environment/options")
        world = CONTROL_WORLDS[self.id]
        check_size(world.n_tiles, len(world.actions), max_cells)
        return world

    def world_of(self, table: ToyTable, max_cells: int) -> World:
        transitions, starts, actions, max_steps, shape = table
        check_size(len(transitions), len(actions), max_cells)
        ends = _terminal_states(transitions, starts)
        listing = [
            (state * len(actions) + action, next_state, probability, reward, terminated)
            for state, by_action in transitions.items()
            if state not in ends
            for action, outcomes in by_action.items()
            for probability, next_state, reward, terminated in outcomes
        ]
        cells, *columns = zip(*listing, strict=True)
        has_own_goal = any("G" in row for row in self.options.desc or ())
        goal_reward = (self.options.reward_schedule or [1.0])[0] if has_own_goal else -np.inf
        return World(
            NumberedStates(len(transitions)),
            actions,
            tabulate(len(transitions) * len(actions), np.array(cells), outcomes_of(*columns), starts, goal_reward),
            max_steps=max_steps or World.max_steps,
            shape=shape,
        )

    def _installed_table(self) -> ToyTable:
        # Imported here because it takes 0.4 s, which a server that never uses it should not pay.
        import gymnasium

        points = {name: str(spec.entry_point) for name, spec in gymnasium.registry.items()}
        families = {name: _FAMILIES[point] for name, point in points.items() if point in _FAMILIES}
        if self.id not in families:
            raise InvalidInput(
                tr(
                    "{id} is not one of the Gymnasium worlds that learnd runs. Those are {ids}. "
                    "Run any other world in the client, with the kind `external`.",
                    id=shown(self.id),
                    ids=listed([*families, *CONTROL_WORLDS], 25),
                ),
                pointer="/environment/id",
            )
        family, options = families[self.id], self.options.model_dump(exclude_none=True)
        for name in options:
            if name not in family.options:
                detail = tr(
                    "{id} has no option {option}. It takes {options}.",
                    id=self.id,
                    option=shown(name),
                    options=listed(family.options),
                )
                raise InvalidInput(detail, pointer=f"/environment/options/{name}")
        if "desc" in options:
            # As squares: from strings, Gymnasium cannot read a map that is one square wide.
            options["desc"] = [list(row) for row in options["desc"]]
        made: Any = gymnasium.make(self.id, disable_env_checker=True, **options)
        source = made.unwrapped
        starts = np.flatnonzero(source.initial_state_distrib).tolist()
        shape = (source.nrow, source.ncol) if hasattr(source, "nrow") else getattr(source, "shape", None)
        return ToyTable(source.P, starts, family.actions, made.spec.max_episode_steps, shape)


def _terminal_states(table: dict[int, Any], starts: list[int]) -> set[int]:
    """Returns the states that only a terminated step reaches. CliffWalking's table has moves from its goal too."""
    outcomes = {state: [each for listing in table[state].values() for each in listing] for state in table}
    reached, waiting = set(starts), list(starts)
    while waiting:
        onward = {state for _, state, _, terminated in outcomes[waiting.pop()] if not terminated} - reached
        reached |= onward
        waiting += onward
    return {state for listing in outcomes.values() for _, state, _, terminated in listing if terminated} - reached
