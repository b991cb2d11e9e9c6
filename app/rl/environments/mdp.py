import math
from collections import defaultdict
from typing import Literal

import numpy as np
from pydantic import Field

from app.errors import InvalidInput, OverLimit, listed, shown
from app.rl.fields import MOST_ACTIONS, MOST_ITEMS, Amount, Label, Probability, examples
from app.rl.states import NamedStates
from app.rl.world import World, check_size, outcomes_of, tabulate
from app.schema import Input

_EXAMPLE = {
    "kind": "mdp",
    "start": "home",
    "transitions": [
        {"state": "home", "action": "rest", "next_state": "home"},
        {"state": "home", "action": "work", "next_state": "paid", "reward": 1, "terminated": True},
    ],
}


class MdpTransition(Input):
    state: Label
    action: Label
    next_state: Label
    probability: Probability = 1.0
    """Those of one state and action sum to 1."""
    reward: Amount = 0.0
    terminated: bool = False


class MdpEnvironment(Input):
    """Any finite decision process, as a list of transitions. A state offers only the actions listed for it."""

    model_config = examples(_EXAMPLE)

    kind: Literal["mdp"]
    start: Label
    transitions: list[MdpTransition] = Field(min_length=1, max_length=MOST_ITEMS)

    def build(self, max_cells: int) -> World:
        self._check_probabilities()
        self._check_dead_ends()
        moves = self.transitions
        rows = _numbered([label for move in moves for label in (move.state, move.next_state)])
        columns = _numbered([move.action for move in moves])
        if len(columns) > MOST_ACTIONS:
            raise OverLimit(f"A world has at most {MOST_ACTIONS:,} actions, and this one has {len(columns):,}.")
        if len({str(action) for action in columns}) < len(columns):
            raise InvalidInput("An action is written both as a number and as a string. Write it one way.")
        check_size(len(rows), len(columns), max_cells)
        cells = np.array([rows[move.state] * len(columns) + columns[move.action] for move in moves])
        outcomes = outcomes_of(
            [rows[move.next_state] for move in moves],
            [move.probability for move in moves],
            [move.reward for move in moves],
            [move.terminated for move in moves],
        )
        dynamics = tabulate(len(rows) * len(columns), cells, outcomes, [rows[self.start]])
        return World(NamedStates(rows), list(columns), dynamics, value_not_offered=math.nan)

    def _check_probabilities(self) -> None:
        totals: dict[tuple[Label, Label], float] = defaultdict(float)
        for move in self.transitions:
            totals[move.state, move.action] += move.probability
        for (state, action), total in totals.items():
            if abs(total - 1) > 1e-6:
                raise InvalidInput(
                    f"The probabilities of action {shown(action)} in state {shown(state)} sum to {total:.7g}, not 1.",
                    pointer="/environment/transitions",
                )

    def _check_dead_ends(self) -> None:
        acting = dict.fromkeys(move.state for move in self.transitions)
        if self.start not in acting:
            detail = f"No transition leaves the start {shown(self.start)}. States with actions: {listed(acting)}."
            raise InvalidInput(detail, pointer="/environment/start")
        for index, move in enumerate(self.transitions):
            if not move.terminated and move.next_state not in acting:
                raise InvalidInput(
                    f"Transition {index} leads to {shown(move.next_state)}, which offers no action. "
                    "List that state's transitions, or mark this one `terminated`.",
                    pointer=f"/environment/transitions/{index}/next_state",
                )


def _numbered(labels: list[Label]) -> dict[Label, int]:
    return {label: index for index, label in enumerate(dict.fromkeys(labels))}
