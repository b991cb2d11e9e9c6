"""An agent that learns values, whatever its states are. A method that raises a refusal has changed nothing."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import orjson

from app.errors import Conflict, InvalidInput, LearndError, OverLimit, shown
from app.limits import Limits
from app.messages import Message, tr
from app.rl import loop, views
from app.rl.agent import Agent
from app.rl.base import BaseSession
from app.rl.decisions import Decision, Decisions
from app.rl.fields import Label, Observation, Reply
from app.rl.learner import Learner
from app.rl.records import NO_ACTION, TRANSITION, Indexes, Mask, Records
from app.rl.requests import ActRequest, Experience, LearnRequest, NewSession, SessionChange, StepRequest
from app.rl.world import NO_SIZE_LIMIT, World

NO_TOLERANCE = -1.0
_ENVIRONMENT_BYTES_SHOWN = 4_096

State = Any
"""A state as a subclass keeps it: a row of its table, or a vector."""
Unseen = dict[Label, int]
"""The new states of a request, with the rows that they get unless it is refused."""


class _Step(NamedTuple):
    """A step that the client took."""

    decision: Decision
    next_state: State | None
    terminated: bool
    allowed: Mask | None


class Session(BaseSession):
    tiles_of_a_state: int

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
        self._all_actions = np.ones(len(world.actions), bool)

    def as_created(self) -> "Session":
        """Returns a new session in the same world. An external world is built again, without the states it gained."""
        world = self.request.environment.build(NO_SIZE_LIMIT) if self.world.is_external else self.world
        return type(self)(self.request, world, self.limits)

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
            "state": self._current_state(),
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
        self.agent, self.rule = agent, agent.rule(self.max_steps, self.world.players)
        self.learner.clock["epsilon"] = loop.epsilon_after(self.rule, int(self.learner.clock["episodes"]))
        self.revision += 1

    def step(self, request: StepRequest) -> Reply:
        self.require_own_world("step")
        self._check_batch(request.count)
        action = NO_ACTION
        if request.action is not None:
            with At("/action"):
                action = self._column(int(self.learner.clock["state"]), request.action)
        return self._take_steps(request.count, action)

    def run(
        self, log: Records, steps: int, episodes: int, action: int, tolerance: float = NO_TOLERANCE, quiet: int = 0
    ) -> tuple[int, bool]:
        """Acts and learns. See `loop.run` for the arguments and the result."""
        raise self.refusal("train")

    def reset(self, state: Observation | None) -> None:
        """Begins a new episode. The one that was under way is not counted."""
        unseen: Unseen = {}
        with At("/state"):
            start = None if state is None else self._acting_state(state, unseen)
        self._add_states(unseen)
        loop.begin_episode(self.world.dynamics, self.rule, self.learner.clock)
        self._start_in(start)
        self.revision += 1

    def act(self, request: ActRequest) -> list[Reply]:
        unseen: Unseen = {}
        states, allowed = [], self._all_actions
        if request.actions is not None:
            with At("/actions"):
                allowed = self._mask(request.actions)
        for index, given in enumerate(request.all_states):
            with At("/state" if request.states is None else f"/states/{index}"):
                states.append(self._acting_state(given, unseen))
                if request.actions is not None:
                    self._check_allowed(states[-1], allowed)
        if not request.explore:
            return [self._greedy(tiles, allowed) for tiles in self._tiles(states)]
        self._add_states(unseen)
        return [self._decide(*pair, allowed) for pair in zip(states, self._tiles(states), strict=True)]

    def learn(self, request: LearnRequest) -> Reply:
        experiences = request.experiences()
        self._check_batch(len(experiences))
        unseen: Unseen = {}
        rewarded: set[int] = set()
        steps = []
        for index, experience in enumerate(experiences):
            with At(f"/transitions/{index}", _in_transition, index) if request.transitions else At(None):
                steps.append(self._read_experience(experience, unseen, rewarded))
        self._add_states(unseen)
        for number in rewarded:
            self.decisions.close(number)

        log = np.zeros(len(steps), TRANSITION)
        log["action"] = [step.decision.action for step in steps]
        log["explored"] = [step.decision.explored for step in steps]
        log["terminated"] = [step.terminated for step in steps]
        log["reward"] = [given.reward or 0.0 for given in experiences]
        log["truncated"] = [given.truncated for given in experiences]
        allowed = self._all_actions[None]
        if any(step.allowed is not None for step in steps):
            allowed = np.array([self._all_actions if step.allowed is None else step.allowed for step in steps])
        return self._learn(log, [step.decision.state for step in steps], [step.next_state for step in steps], allowed)

    def history(self, page: slice) -> Reply:
        return views.history(self, page)

    def refusal(self, operation: str) -> InvalidInput:
        if operation == "report":
            detail = tr("`{operation}` is for a bandit. For this session, see `history`.", operation=operation)
            return InvalidInput(detail, code="wrong_kind")
        if not self.world.is_external:
            detail = tr(
                "`{operation}` needs a transition table, and this world has none. Use `evaluate`.", operation=operation
            )
        else:
            detail = tr(
                "`{operation}` needs a world with a transition table, and an external one has none. "
                "Run the world in the client, with `act` and `learn`.",
                operation=operation,
            )
        return InvalidInput(detail, code="no_transition_table")

    def require_own_world(self, operation: str) -> None:
        if self.world.is_external:
            raise self.refusal(operation)

    def position(self) -> Reply:
        """Returns what must be stored beside the learner's arrays and the decisions."""
        return {}

    def restore(self, position: Reply) -> None:
        """Takes back what `position` gave."""

    @abstractmethod
    def _state(self, given: Observation, unseen: Unseen) -> State: ...

    def _acting_state(self, given: Observation, unseen: Unseen) -> State:
        """Reads a state in which an action must be taken."""
        return self._state(given, unseen)

    def _add_states(self, unseen: Unseen) -> None:
        """Adds the states that a request has brought, or refuses them all."""

    def _column(self, state: State, action: Label) -> int:
        return self.world.column(action)

    def _check_allowed(self, state: State, allowed: Mask) -> None:
        """Refuses a state that offers none of the allowed actions."""

    @abstractmethod
    def _tiles(self, states: list[State]) -> Indexes: ...

    @abstractmethod
    def _current_state(self) -> Observation | None: ...

    @abstractmethod
    def _start_in(self, state: State | None) -> None:
        """Puts a new episode in a state, or else at the world's start."""

    def _take_steps(self, count: int, action: int) -> Reply:
        raise self.refusal("step")

    @abstractmethod
    def _learn(self, log: Records, states: list[State], next_states: list[State | None], allowed: Mask) -> Reply:
        """Learns from a log whose states are given beside it."""

    def _mask(self, actions: list[Label]) -> Mask:
        mask = np.zeros(len(self.world.actions), bool)
        mask[[self.world.column(action) for action in actions]] = True
        return mask

    def _greedy(self, tiles: Indexes, allowed: Mask) -> Reply:
        fixed = {"decision_id": None, "probability": 1.0, "explored": False}
        if tiles[0] >= self.learner.n_states:
            return fixed | {"action": self.world.actions[int(allowed.argmax())]}
        column, value = loop.greedy(self.learner.tables.cells, tiles, allowed)
        return fixed | {"action": self.world.actions[column], "value": value}

    def _decide(self, state: State, tiles: Indexes, allowed: Mask) -> Reply:
        column, explored, probability = loop.decide(self.learner.tables.cells, self.learner.clock, tiles, allowed)
        return {
            "decision_id": self.decisions.open(Decision(state, column, explored), self.limits.max_rl_pending_decisions),
            "action": self.world.actions[column],
            "probability": probability,
            "explored": explored,
        }

    def _read_experience(self, given: Experience, unseen: Unseen, rewarded: set[int]) -> _Step:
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
            state = self._acting_state(given.state, unseen)
            decision = Decision(state, self._column(state, given.action), explored=False)
        allowed = None if given.next_actions is None else self._mask(given.next_actions)
        if given.next_state is None or given.terminated:
            next_state = None if given.next_state is None else self._state(given.next_state, unseen)
            return _Step(decision, next_state, True, None)
        next_state = self._acting_state(given.next_state, unseen)
        if allowed is not None:
            self._check_allowed(next_state, allowed)
        return _Step(decision, next_state, False, allowed)

    def _check_batch(self, count: int) -> None:
        # An update reads the values of every action, and Dyna-Q makes many updates for each step.
        reads = (1 + self.rule.planning_steps) * len(self.world.actions) * self.tiles_of_a_state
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

    def _transitions(self, log: Records, states: list[Any], next_states: list[Any]) -> Reply:
        steps = [dict(zip(TRANSITION.names or (), row, strict=True)) for row in log.tolist()]
        for step, state, next_state in zip(steps, states, next_states, strict=True):
            step.update(state=state, action=self.world.actions[step["action"]], next_state=next_state)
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


def _in_transition(index: int, detail: str) -> Message:
    return tr("Transition {index}: {detail}", index=index, detail=detail)


class At(NamedTuple):
    """Adds the cause's JSON pointer to a refusal, and a `prefix` that names item `item` of a list."""

    pointer: str | None
    prefix: Callable[[int, str], Message] | None = None
    item: int = 0

    def __enter__(self) -> None:
        pass

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        if isinstance(error, LearndError):
            detail = self.prefix(self.item, error.detail) if self.prefix else error.detail
            raise type(error)(detail, code=error.code, pointer=self.pointer) from None
