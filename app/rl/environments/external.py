from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from app.errors import OverLimit
from app.messages import tr
from app.rl.agent import EXTERNAL_DEFAULTS, SELF_PLAY_DEFAULTS, TILE_DEFAULTS
from app.rl.environments.base import BaseEnvironment
from app.rl.fields import Actions, Amount, Players, Reply, examples
from app.rl.states import OpenStates
from app.rl.tiled_world import TiledWorld
from app.rl.tiling import count_tiles, tiling_of
from app.rl.world import World, no_table
from app.schema import FieldError

_DEFAULT_CELLS = 2_000_000


def _rising(edges: list[float]) -> list[float]:
    if any(left >= right for left, right in pairwise(edges)):
        raise ValueError(tr("the edges of a dimension must rise from left to right"))
    return edges


_Edges = Annotated[list[float], Field(max_length=1_000), AfterValidator(_rising)]


def _low_then_high(ends: list[float]) -> list[float]:
    if ends[0] >= ends[1]:
        raise ValueError(tr("a range is [low, high], with low below high"))
    return ends


_Range = Annotated[list[Amount], Field(min_length=2, max_length=2), AfterValidator(_low_then_high)]


class ExternalEnvironment(BaseEnvironment):
    """A world that the client runs, through `act` and `learn`. Its states are any labels, or vectors."""

    model_config = examples(
        {"kind": "external", "actions": ["games", "garden"]},
        {"kind": "external", "actions": ["heat", "wait"], "ranges": [[10, 30], [-20, 40]]},
    )

    kind: Literal["external"]
    actions: Actions
    bins: list[_Edges] | None = Field(None, min_length=1, max_length=40)
    """The bin edges of each dimension of a vector state. n edges make n + 1 bins, as in `numpy.digitize`."""
    ranges: list[_Range] | None = Field(None, min_length=1, max_length=32)
    """The `[low, high]` of each dimension of a vector state, which is then learned on overlapping tiles."""
    tiles: int | None = Field(None, ge=1, le=1_000)
    """With `ranges`: how many tiles span a range. If left out, 16 for one or two ranges and otherwise 10, or fewer
    with many actions.
    """
    players: Players = 1
    """With 2, turns alternate: `next_state` is the opponent's, and a reward is the mover's and the other's loss."""

    @model_validator(mode="after")
    def _has_tiles_if_ranges(self) -> Self:
        if self.ranges and self.bins:
            raise FieldError(tr("Send `bins` or `ranges`, not both."), "ranges")
        if self.tiles and not self.ranges:
            raise FieldError(tr("`tiles` needs `ranges`."), "tiles")
        if self.ranges and not self.tiles:
            self.tiles = 16 if len(self.ranges) <= 2 else 10
            while self.tiles > 4 and count_tiles(len(self.ranges), self.tiles) * len(self.actions) > _DEFAULT_CELLS:
                self.tiles -= 1
        return self

    def agent_defaults(self) -> Reply:
        return (TILE_DEFAULTS if self.ranges else EXTERNAL_DEFAULTS) | (SELF_PLAY_DEFAULTS if self.players == 2 else {})

    def build(self, max_cells: int) -> World:
        if not (self.ranges and self.tiles):
            return World(OpenStates(self.bins), self.actions, no_table(), max_steps=None, players=self.players)
        tiling = tiling_of(self.ranges, self.tiles)
        world = TiledWorld(
            actions=self.actions, dynamics=no_table(), max_steps=None, players=self.players, tiling=tiling
        )
        if (cells := world.n_tiles * len(self.actions)) > max_cells:
            detail = tr(
                "{tiles:,} tiles with {actions:,} actions need {cells:,} values, over the limit max_rl_cells of "
                "{limit:,}. Lower `tiles`.",
                tiles=world.n_tiles,
                actions=len(self.actions),
                cells=cells,
                limit=max_cells,
            )
            raise OverLimit(detail, pointer="/environment/tiles")
        return world
