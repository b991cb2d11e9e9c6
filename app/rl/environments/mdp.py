import math
from collections import defaultdict
from typing import Literal

import numpy as np
from pydantic import Field

from app.errors import InvalidInput, OverLimit, listed, shown
from app.messages import tr
from app.rl.agent import CERTAIN_GAME_DEFAULTS, SELF_PLAY_DEFAULTS
from app.rl.environments.base import BaseEnvironment
from app.rl.fields import MOST_ACTIONS, MOST_ITEMS, Amount, Label, Players, Probability, Reply, examples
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
    """The chance of this outcome. The probabilities of one state and action sum to 1."""
    reward: Amount = 0.0
    terminated: bool = False


class MdpEnvironment(BaseEnvironment):
    """Any finite decision process, as a list of transitions. A state offers only the actions listed for it."""

    model_config = examples(_EXAMPLE)

    kind: Literal["mdp"]
    start: Label
    transitions: list[MdpTransition] = Field(min_length=1, max_length=MOST_ITEMS)
    players: Players = 1
    """With 2, turns alternate. A state is seen by whoever moves, and a reward is the mover's and the other's loss."""

    def agent_defaults(self) -> Reply:
        if self.players == 1:
            return {}
        has_chance = any(0 < move.probability < 1 for move in self.transitions)
        return SELF_PLAY_DEFAULTS if has_chance else CERTAIN_GAME_DEFAULTS

    def build(self, max_cells: int) -> World:
        self._check_probabilities()
        self._check_dead_ends()
        moves = self.transitions
        rows = _numbered([label for move in moves for label in (move.state, move.next_state)])
        columns = _numbered([move.action for move in moves])
        if len(columns) > MOST_ACTIONS:
            raise OverLimit(
                tr(
                    "A world has at most {limit:,} actions, and this one has {count:,}.",
                    limit=MOST_ACTIONS,
                    count=len(columns),
                )
            )
        if len({str(action) for action in columns}) < len(columns):
            raise InvalidInput(tr("An action is written both as a number and as a string. Write it one way."))
        check_size(len(rows), len(columns), max_cells)
        cells = np.array([rows[move.state] * len(columns) + columns[move.action] for move in moves])
        outcomes = outcomes_of(
            [rows[move.next_state] for move in moves],
            [move.probability for move in moves],
            [move.reward for move in moves],
            [move.terminated for move in moves],
        )
        dynamics = tabulate(len(rows) * len(columns), cells, outcomes, [rows[self.start]])
        return World(NamedStates(rows), list(columns), dynamics, value_not_offered=math.nan, players=self.players)

    def _check_probabilities(self) -> None:
        totals: dict[tuple[Label, Label], float] = defaultdict(float)
        for move in self.transitions:
            totals[move.state, move.action] += move.probability
        for (state, action), total in totals.items():
            if abs(total - 1) > 1e-6:
                raise InvalidInput(
                    tr(
                        "The probabilities of action {action} in state {state} sum to {total:.7g}, not 1.",
                        action=shown(action),
                        state=shown(state),
                        total=total,
                    ),
                    pointer="/environment/transitions",
                )

    def _check_dead_ends(self) -> None:
        acting = dict.fromkeys(move.state for move in self.transitions)
        if self.start not in acting:
            detail = tr(
                "No transition leaves the start {start}. States with actions: {states}.",
                start=shown(self.start),
                states=listed(acting),
            )
            raise InvalidInput(detail, pointer="/environment/start")
        for index, move in enumerate(self.transitions):
            if not move.terminated and move.next_state not in acting:
                raise InvalidInput(
                    tr(
                        "Transition {index} leads to {state}, which offers no action. "
                        "List that state's transitions, or mark this one `terminated`.",
                        index=index,
                        state=shown(move.next_state),
                    ),
                    pointer=f"/environment/transitions/{index}/next_state",
                )


def _numbered(labels: list[Label]) -> dict[Label, int]:
    return {label: index for index, label in enumerate(dict.fromkeys(labels))}
