from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, Field

from app.messages import tr
from app.rl.fields import Actions, examples
from app.rl.records import NO_STATE, OUTCOME
from app.rl.states import OpenStates
from app.rl.world import World, tabulate
from app.schema import Input


def _rising(edges: list[float]) -> list[float]:
    if any(left >= right for left, right in pairwise(edges)):
        raise ValueError(tr("the edges of a dimension must rise from left to right"))
    return edges


_Edges = Annotated[list[float], Field(max_length=1_000), AfterValidator(_rising)]


class ExternalEnvironment(Input):
    """A world that the client runs, through `act` and `learn`. A state is added when it is first seen."""

    model_config = examples({"kind": "external", "actions": ["games", "garden"]})

    kind: Literal["external"]
    actions: Actions
    bins: list[_Edges] | None = Field(None, min_length=1, max_length=40)
    """The bin edges of each dimension of a vector state. n edges make n + 1 bins, as in `numpy.digitize`."""

    def build(self, max_cells: int) -> World:
        dynamics = tabulate(0, np.zeros(0, int), np.zeros(0, OUTCOME), [NO_STATE])
        return World(OpenStates(self.bins), self.actions, dynamics, max_steps=None)
