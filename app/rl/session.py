"""A session: an agent in a world. A method that raises a refusal has changed nothing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import compress

import numpy as np
import orjson

from app.errors import Conflict, InvalidInput, LearndError, OverLimit, listed, shown
from app.limits import Limits
from app.messages import Message, tr
from app.rl import loop, planning, views
from app.rl.agent import Agent
from app.rl.base import Analysis, BaseSession
from app.rl.decisions import Decision, Decisions
from app.rl.evaluation import evaluate
from app.rl.fields import Label, Observation, Reply
from app.rl.learner import Learner
from app.rl.policy import action_probabilities, greedy_actions
from app.rl.records import DYNA_Q, NO_ACTION, NO_STATE, TRANSITION, Records
from app.rl.requests import (
    ActRequest,
    CellValue,
    EvaluateRequest,
    Experience,
    LearnRequest,
    NewSession,
    SessionChange,
    StepRequest,
    TableEdit,
)
from app.rl.world import NO_SIZE_LIMIT, World, check_size

NO_TOLERANCE = -1.0
_ENVIRONMENT_BYTES_SHOWN = 4_096


class Session(BaseSession):
    def __init__(self, request: NewSession, world: World, limits: Limits, agent: Agent | None = None) -> None:
        """Starts a session with `agent`, or else with the request's agent."""
        self.request, self.world, self.limits = request, world, limits
        self.max_steps = request.max_steps or world.max_steps
        self.learner = Learner(len(world.actions), request.seed)
        self.decisions = Decisions()
        # Counts the calls that changed what the agent knows or does, so that a training notices those of others.
        self.revision = 0
        self.set_agent(agent or request.agent.completed())
        self.learner.add_states(world.offered, self.agent.initial_q)
        loop.begin_episode(world.dynamics, self.rule, self.learner.clock)
        self.environment = request.environment.model_dump(exclude_none=True)
        # Every step stores and sends the description, so it must not grow with the world.
        small = len(orjson.dumps(self.environment)) <= _ENVIRONMENT_BYTES_SHOWN
        self._outline = {key: value for key, value in self.environment.items() if small or np.isscalar(value)}

    @classmethod
    def create(cls, request: NewSession, limits: Limits) -> "Session":
        return cls(request, request.environment.build(limits.max_rl_cells), limits)

    def as_created(self) -> "Session":
        """Returns a new session in the same world. An external world is built again, without the states it gained."""
        world = self.request.environment.build(NO_SIZE_LIMIT) if self.world.is_external else self.world
        return Session(self.request, world, self.limits)

    def describe(self) -> Reply:
        clock = self.learner.clock
        return {
            "environment": self._outline,
            "agent": self.agent.model_dump(),
            "max_steps": self.max_steps,
            "seed": self.request.seed,
            "n_states": self.learner.n_states,
            "actions": self.world.actions,
            "shape": self.world.shape,
            "state": self._label(int(clock["state"])),
            "episodes": int(clock["episodes"]),
            "steps": int(clock["steps"]),
            "epsilon": float(clock["epsilon"]),
            "pending_decisions": len(self.decisions),
            "warnings": self._warnings(),
        }

    def update(self, request: SessionChange) -> None:
        if request.agent:
            self.set_agent(self.agent.changed(request.agent))

    def set_agent(self, agent: Agent) -> None:
        self.agent, self.rule = agent, agent.rule(self.max_steps)
        self.learner.clock["epsilon"] = loop.epsilon_after(self.rule, int(self.learner.clock["episodes"]))
        self.revision += 1

    def step(self, request: StepRequest) -> Reply:
        self.require_table("step")
        self._check_batch(request.count)
        action = NO_ACTION
        if request.action is not None:
            with _at("/action"):
                action = self._column(int(self.learner.clock["state"]), request.action)
        log = np.zeros(request.count, TRANSITION)
        self.run(log, request.count, request.count, action)
        return self._transitions(log)

    def run(
        self, log: Records, steps: int, episodes: int, action: int, tolerance: float = NO_TOLERANCE, quiet: int = 0
    ) -> tuple[int, bool]:
        """Acts and learns. See `loop.run` for the arguments and the result."""
        self._prepare_to_learn(steps)
        dynamics, tables = self.world.dynamics, self.learner.tables
        return loop.run(dynamics, tables, self.rule, log, steps, episodes, action, tolerance, quiet)

    def reset(self, state: Observation | None) -> None:
        """Begins a new episode. The one that was under way is not counted."""
        row = None if state is None else self._enter(state)
        loop.begin_episode(self.world.dynamics, self.rule, self.learner.clock)
        if row is not None:
            self.learner.clock["state"] = row
        self.revision += 1

    def edit(self, request: TableEdit) -> None:
        unseen: dict[Label, int] = {}
        values = {}
        for index, cell in enumerate(request.cells):
            with _at(f"/cells/{index}", _in_cell, index):
                if self._is_fixed_at(cell, unseen):
                    continue
                row = self._acting_row(cell.state, unseen)
                values[row * len(self.world.actions) + self._column(row, cell.action)] = cell.value
        self._add_states(unseen)
        self.learner.set_values(values)
        self.revision += 1

    def act(self, request: ActRequest) -> list[Reply]:
        unseen: dict[Label, int] = {}
        with _at("/state" if request.states is None else "/states"):
            rows = [self._acting_row(state, unseen) for state in request.all_states]
        self._add_states(unseen)
        return [self._decide(row) for row in rows]

    def _decide(self, row: int) -> Reply:
        cells, clock = self.learner.tables.cells, self.learner.clock
        column, explored = loop.choose(cells, clock, row)
        return {
            "decision_id": self.decisions.open(Decision(row, column, explored), self.limits.max_rl_pending_decisions),
            "action": self.world.actions[column],
            "probability": float(action_probabilities(cells[row : row + 1], clock["epsilon"])[0, column]),
            "explored": explored,
        }

    def learn(self, request: LearnRequest) -> Reply:
        experiences = request.experiences()
        self._check_batch(len(experiences))
        log = np.zeros(len(experiences), TRANSITION)
        unseen: dict[Label, int] = {}
        rewarded: set[int] = set()
        for index, experience in enumerate(experiences):
            with _at(f"/transitions/{index}", _in_transition, index) if request.transitions else _at(None):
                self._read_experience(experience, log[index], unseen, rewarded)
        self._add_states(unseen)
        for number in rewarded:
            self.decisions.close(number)
        self._prepare_to_learn(len(log))
        loop.learn(self.world.dynamics, self.learner.tables, self.rule, log)
        return self._transitions(log)

    def q_table(self) -> Reply:
        return views.q_table(self)

    def policy(self, page: slice) -> Reply:
        return views.policy(self, page)

    def history(self, page: slice) -> Reply:
        return views.history(self, page)

    def prepare_evaluation(self, request: EvaluateRequest) -> Analysis:
        self.require_table("evaluate")
        return partial(evaluate, self, greedy_actions(self.learner.cells), request)

    def prepare_optimum(self, seconds: float) -> Analysis:
        self.require_table("optimal")
        return partial(planning.optimum, self.world, self.rule.gamma, greedy_actions(self.learner.cells), seconds)

    def refusal(self, operation: str) -> InvalidInput:
        detail = tr("`{operation}` is for a bandit. For this session, see `history` and `policy`.", operation=operation)
        return InvalidInput(detail, code="wrong_kind")

    def require_table(self, operation: str) -> None:
        if self.world.is_external:
            raise InvalidInput(
                tr(
                    "`{operation}` needs a world with a transition table, and an external one has none. "
                    "Run the world in the client, with `act` and `learn`.",
                    operation=operation,
                ),
                code="no_transition_table",
            )

    def _read_experience(self, given: Experience, step: np.void, unseen: dict[Label, int], rewarded: set[int]) -> None:
        if given.decision_id is not None:
            number, decision = self.decisions.find(given.decision_id)
            if number in rewarded:
                raise Conflict(
                    tr("Decision {id} is rewarded twice.", id=shown(given.decision_id)), code="decision_rewarded"
                )
            rewarded.add(number)
        else:
            assert given.state is not None
            assert given.action is not None
            row = self._acting_row(given.state, unseen)
            decision = Decision(row, self._column(row, given.action), explored=False)
        step["state"], step["action"], step["explored"] = decision
        step["reward"], step["truncated"] = given.reward or 0.0, given.truncated
        if given.next_state is None:
            step["next_state"], step["terminated"] = NO_STATE, True
        elif given.terminated:
            step["next_state"], step["terminated"] = self.world.states.row(given.next_state, unseen), True
        else:
            step["next_state"] = self._acting_row(given.next_state, unseen)

    def _is_fixed_at(self, cell: CellValue, unseen: dict[Label, int]) -> bool:
        """Whether the edit sets a goal or a wall to the value it shows, as writing a whole table back does."""
        if self.world.is_external or cell.value != self.world.value_not_offered:
            return False
        row = self.world.states.row(cell.state, unseen)
        return not self.learner.cells["offered"][row, self.world.column(cell.action)]

    def _enter(self, state: Observation) -> int:
        unseen: dict[Label, int] = {}
        with _at("/state"):
            row = self._acting_row(state, unseen)
        self._add_states(unseen)
        return row

    def _acting_row(self, state: Observation, unseen: dict[Label, int]) -> int:
        row = self.world.states.row(state, unseen)
        if not self.world.is_external and not self.learner.cells["offered"][row].any():
            raise InvalidInput(
                tr(
                    "State {state} offers no action: it is a wall, or a step into it is `terminated`.",
                    state=shown(state),
                )
            )
        return row

    def _column(self, row: int, action: Label) -> int:
        column = self.world.column(action)
        if not self.world.is_external and not (offered := self.learner.cells["offered"][row])[column]:
            others = listed(compress(self.world.actions, offered))
            raise InvalidInput(
                tr(
                    "State {state} does not offer {action}, only {actions}.",
                    state=shown(self._label(row)),
                    action=shown(action),
                    actions=others,
                )
            )
        return column

    def _add_states(self, unseen: dict[Label, int]) -> None:
        if unseen:
            check_size(self.learner.n_states + len(unseen), len(self.world.actions), self.limits.max_rl_cells)
            self.world.states.add(unseen)
            self.learner.add_states(np.ones((len(unseen), len(self.world.actions)), bool), self.agent.initial_q)

    def _check_batch(self, count: int) -> None:
        # An update reads the values of every action, and Dyna-Q makes many updates for each step.
        reads = (1 + self.rule.planning_steps) * len(self.world.actions)
        most = max(1, min(self.limits.max_rl_batch, self.limits.max_rl_batch * 1_000 // reads))
        if count > most:
            raise OverLimit(
                tr(
                    "One call takes at most {limit:,} steps of this agent (the limit max_rl_batch), not {count:,}. "
                    "Send several calls, or use `train`.",
                    limit=most,
                    count=count,
                )
            )

    def _prepare_to_learn(self, steps: int) -> None:
        self.revision += 1
        if self.rule.algorithm == DYNA_Q:
            self.learner.reserve_memories(steps, self.limits.max_rl_cells)

    def _label(self, row: int) -> Label | None:
        return None if row == NO_STATE else self.world.states.labels[row]

    def _transitions(self, log: Records) -> Reply:
        steps = [dict(zip(TRANSITION.names or (), row.item(), strict=True)) for row in log]
        for step in steps:
            step["state"], step["next_state"] = self._label(step["state"]), self._label(step["next_state"])
            step["action"] = self.world.actions[step["action"]]
        return {"transitions": steps}

    def _warnings(self) -> list[Reply]:
        clock, best = self.learner.clock, self.world.dynamics.best_reward
        if not clock["episodes"] or (clock["rewarded"] and clock["found_best"]):
            return []
        if self.world.is_external:
            detail = tr("Every reward so far was 0, so the table does not yet tell one action from another.")
        elif clock["found_best"]:
            detail = tr("Every reward so far was 0, and the world has no higher one to find.")
        else:
            detail = tr(
                "The agent has never found the world's best reward ({reward:g}, {where}), so its policy cannot aim "
                "for it. Check that it can be reached; then train longer, or raise max_steps, epsilon or initial_q.",
                reward=best,
                where=tr("at its goal") if self.world.dynamics.best_terminates else tr("on the way"),
            )
        return [{"code": "reward_never_found", "detail": detail}]


def _in_cell(index: int, detail: str) -> Message:
    return tr("Cell {index}: {detail}", index=index, detail=detail)


def _in_transition(index: int, detail: str) -> Message:
    return tr("Transition {index}: {detail}", index=index, detail=detail)


@contextmanager
def _at(pointer: str | None, prefix: Callable[[int, str], Message] | None = None, index: int = 0) -> Iterator[None]:
    """Adds the cause's JSON pointer to a refusal, and a `prefix` that names item `index` of a list."""
    try:
        yield
    except LearndError as error:
        detail = prefix(index, error.detail) if prefix else error.detail
        raise type(error)(detail, code=error.code, pointer=pointer) from None
