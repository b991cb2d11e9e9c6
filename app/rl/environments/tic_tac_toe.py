import math
from functools import cache
from typing import Literal

import numpy as np

from app.errors import InvalidInput, shown
from app.messages import tr
from app.rl.agent import CERTAIN_GAME_DEFAULTS
from app.rl.environments.base import BaseEnvironment
from app.rl.fields import Label, Observation, Reply, examples
from app.rl.states import NamedStates
from app.rl.world import World, check_size, outcomes_of, tabulate

_SQUARES = tuple(range(9))
_LINES = ((0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6))


class TicTacToeEnvironment(BaseEnvironment):
    """Tic-tac-toe, learned by self-play. A state is nine of `X`, `O` and `.`, and an action is a square from 0 to 8."""

    model_config = examples({"kind": "tic_tac_toe"})

    kind: Literal["tic_tac_toe"]

    def agent_defaults(self) -> Reply:
        return CERTAIN_GAME_DEFAULTS

    def build(self, max_cells: int) -> World:
        world = _world()
        check_size(len(world.states), len(_SQUARES), max_cells)
        return world


class _Boards(NamedStates):
    def row(self, state: Observation, unseen: dict[Label, int]) -> int:
        if not isinstance(state, str) or state not in self._rows:
            detail = tr(
                "{state} is not a position of tic-tac-toe. A position is a string of nine of X, O and ., row by row, "
                "such as 'X...O....'. X moves first, and nobody moves after a win.",
                state=shown(state),
            )
            raise InvalidInput(detail)
        return self._rows[state]


@cache
def _world() -> World:
    """Lists every position in the order of play. A stored session depends on that order."""
    rows, moves = {"." * 9: 0}, []
    unfinished = list(rows)
    for board in unfinished:
        mover = "X" if board.count(".") % 2 else "O"
        for square in (each for each in _SQUARES if board[each] == "."):
            after = board[:square] + mover + board[square + 1 :]
            wins = any(after[a] == after[b] == after[c] == mover for a, b, c in _LINES)
            is_over = wins or "." not in after
            if after not in rows and not is_over:
                unfinished.append(after)
            moves.append((rows[board] * 9 + square, rows.setdefault(after, len(rows)), 1, wins, is_over))
    cells, *columns = zip(*moves, strict=True)
    dynamics = tabulate(len(rows) * 9, np.array(cells), outcomes_of(*columns), [0])
    return World(_Boards(rows), _SQUARES, dynamics, value_not_offered=math.nan, players=2)
