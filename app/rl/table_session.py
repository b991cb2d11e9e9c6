"""A session whose values are a table, with a row for each state."""

from functools import partial
from itertools import compress

import numpy as np

from app.errors import InvalidInput, listed, shown
from app.messages import Message, tr
from app.rl import loop, planning, views
from app.rl.base import Analysis
from app.rl.evaluation import evaluate
from app.rl.fields import Label, Observation, Reply
from app.rl.policy import greedy_actions
from app.rl.records import DYNA_Q, NO_STATE, TRANSITION, Indexes, Mask, Records
from app.rl.requests import CellValue, EvaluateRequest, TableEdit
from app.rl.session import NO_TOLERANCE, At, Session, Unseen
from app.rl.world import check_size


class TableSession(Session):
    tiles_of_a_state = 1

    def run(
        self, log: Records, steps: int, episodes: int, action: int, tolerance: float = NO_TOLERANCE, quiet: int = 0
    ) -> tuple[int, bool]:
        self._prepare_to_learn(steps)
        dynamics, tables = self.world.dynamics, self.learner.tables
        return loop.run(dynamics, tables, self.rule, log, steps, episodes, action, tolerance, quiet)

    def edit(self, request: TableEdit) -> None:
        unseen: Unseen = {}
        values = {}
        for index, cell in enumerate(request.cells):
            with At(f"/cells/{index}", _in_cell, index):
                if self._is_fixed_at(cell, unseen):
                    continue
                row = self._acting_state(cell.state, unseen)
                values[row * len(self.world.actions) + self._column(row, cell.action)] = cell.value
        self._add_states(unseen)
        self.learner.set_values(values)
        self.revision += 1

    def q_table(self) -> Reply:
        return views.q_table(self)

    def policy(self, page: slice) -> Reply:
        return views.policy(self, page)

    def prepare_evaluation(self, request: EvaluateRequest) -> Analysis:
        self.require_own_world("evaluate")
        return partial(evaluate, self, greedy_actions(self.learner.cells), request)

    def prepare_optimum(self, seconds: float) -> Analysis:
        self.require_own_world("optimal")
        return partial(planning.optimum, self.world, self.rule.gamma, greedy_actions(self.learner.cells), seconds)

    def _is_fixed_at(self, cell: CellValue, unseen: Unseen) -> bool:
        """Whether the edit sets a goal or a wall to the value it shows, as writing a whole table back does."""
        if self.world.is_external or cell.value != self.world.value_not_offered:
            return False
        row = self.world.states.row(cell.state, unseen)
        return not self.learner.cells["offered"][row, self.world.column(cell.action)]

    def _state(self, given: Observation, unseen: Unseen) -> int:
        return self.world.states.row(given, unseen)

    def _acting_state(self, given: Observation, unseen: Unseen) -> int:
        row = self.world.states.row(given, unseen)
        if self.world.is_external or self.learner.cells["offered"][row].any():
            return row
        if self.world.players == 2:
            raise InvalidInput(tr("State {state} offers no action: the game is over.", state=shown(given)))
        raise InvalidInput(
            tr("State {state} offers no action: it is a wall, or a step into it is `terminated`.", state=shown(given))
        )

    def _column(self, state: int, action: Label) -> int:
        column = self.world.column(action)
        if not self.world.is_external and not (offered := self.learner.cells["offered"][state])[column]:
            others = listed(compress(self.world.actions, offered))
            raise InvalidInput(
                tr(
                    "State {state} does not offer {action}, only {actions}.",
                    state=shown(self._label(state)),
                    action=shown(action),
                    actions=others,
                )
            )
        return column

    def _check_allowed(self, state: int, allowed: Mask) -> None:
        if not self.world.is_external and not ((offered := self.learner.cells["offered"][state]) & allowed).any():
            detail = tr(
                "State {state} offers none of the allowed actions, only {actions}.",
                state=shown(self._label(state)),
                actions=listed(compress(self.world.actions, offered)),
            )
            raise InvalidInput(detail)

    def _add_states(self, unseen: Unseen) -> None:
        if unseen:
            check_size(self.learner.n_states + len(unseen), len(self.world.actions), self.limits.max_rl_cells)
            self.world.states.add(unseen)
            self.learner.add_states(np.ones((len(unseen), len(self.world.actions)), bool), self.agent.initial_q)

    def _tiles(self, states: list[int]) -> Indexes:
        return np.array(states, np.int64).reshape(-1, 1)

    def _current_state(self) -> Label | None:
        return self._label(int(self.learner.clock["state"]))

    def _start_in(self, state: int | None) -> None:
        if state is not None:
            self.learner.clock["state"] = state

    def _take_steps(self, count: int, action: int) -> Reply:
        log = np.zeros(count, TRANSITION)
        self.run(log, count, count, action)
        return self._labelled(log)

    def _learn(self, log: Records, states: list[int], next_states: list[int | None], allowed: Mask) -> Reply:
        next_rows = [NO_STATE if row is None else row for row in next_states]
        log["state"], log["next_state"] = states, next_rows
        self._prepare_to_learn(len(log))
        tiles, next_tiles = self._tiles(states), self._tiles(next_rows)
        loop.learn(self.world.dynamics, self.learner.tables, self.rule, log, tiles, next_tiles, allowed)
        return self._labelled(log)

    def _prepare_to_learn(self, steps: int) -> None:
        self.revision += 1
        if self.rule.algorithm == DYNA_Q:
            self.learner.reserve_memories(steps, self.limits.max_rl_cells)

    def _label(self, row: int) -> Label | None:
        return None if row == NO_STATE else self.world.states.labels[row]

    def _labelled(self, log: Records) -> Reply:
        states, next_states = (list(map(self._label, log[field].tolist())) for field in ("state", "next_state"))
        return self._transitions(log, states, next_states)


def _in_cell(index: int, detail: str) -> Message:
    return tr("Cell {index}: {detail}", index=index, detail=detail)
