"""The requests that a session takes, over HTTP or its WebSocket."""

from typing import Generic, Self, TypeVar

from pydantic import Field, model_validator

from app.messages import tr
from app.rl.agent import Agent, AgentChange
from app.rl.environments import Environment
from app.rl.fields import MOST_ACTIONS, MOST_ITEMS, Actions, Amount, Label, Observation, examples
from app.schema import Input, Name, Seed

State = TypeVar("State")


class NewSession(Input):
    model_config = examples(
        {"environment": {"kind": "line", "length": 5}, "agent": {"alpha": 0.5, "gamma": 0.9}},
        {"name": "lake", "environment": {"kind": "gymnasium", "id": "FrozenLake-v1"}},
    )

    name: Name | None = None
    environment: Environment
    agent: Agent = Agent()
    max_steps: int | None = Field(None, ge=1, le=1_000_000)
    """An episode is truncated after so many steps: 1,000, a Gymnasium world's own limit, or never if external."""
    seed: Seed = 0

    @model_validator(mode="after")
    def _has_the_worlds_defaults(self) -> Self:
        given = self.agent.model_fields_set
        defaults = {name: value for name, value in self.environment.agent_defaults().items() if name not in given}
        self.agent = self.agent.model_copy(update=defaults)
        return self


class SessionChange(Input):
    model_config = examples({"agent": {"epsilon": 0.05}})

    name: Name | None = None
    """The new name, which is taken from any session that has it. Null removes the name."""
    agent: AgentChange | None = None


class StepRequest(Input):
    model_config = examples({"count": 10}, {"action": "right"})

    count: int = Field(1, ge=1)
    action: Label | None = None
    """An action to take instead of the agent's choice, by name or by number."""

    @model_validator(mode="after")
    def _forces_one_step(self) -> Self:
        if self.action is not None and self.count > 1:
            raise ValueError(tr("a forced `action` is one step. Send `count` or `action`, not both"))
        return self


class TrainRequest(Input):
    model_config = examples({"episodes": 1000}, {})

    episodes: int | None = Field(None, ge=1, le=10**12)
    """The episodes to run. If left out, at most 100,000, or a million for two players: with a `tolerance` of 0.0001,
    or until a control world is solved.
    """
    tolerance: float | None = Field(None, ge=0)
    """Stop once ε has stopped falling, the reward was found, and 1,000 episodes in a row changed no value by more."""
    max_seconds: float = Field(30.0, gt=0)
    snapshot_every: int | None = Field(None, ge=1, le=10**12)
    """Adds a copy of the table to the reply after every so many episodes."""


class ResetRequest(Input):
    model_config = examples({}, {"forget": True})

    state: Observation | None = None
    """Where the new episode begins, instead of the world's start."""
    forget: bool = False
    """Return to the session as it was created: its table, counts, history, agent and random numbers."""


class CellValue(Input):
    state: Observation
    action: Label
    value: Amount


class TableEdit(Input):
    model_config = examples({"cells": [{"state": 0, "action": "right", "value": 10}]})

    cells: list[CellValue] = Field(max_length=MOST_ITEMS)


class EvaluateRequest(Input):
    model_config = examples({"episodes": 1000})

    episodes: int = Field(100, ge=1, le=MOST_ITEMS)
    seed: Seed | None = None
    """The random seed. If left out, the session's."""


class ActFields(Input, Generic[State]):
    state: State | None = None
    states: list[State] | None = Field(None, max_length=MOST_ITEMS)
    """Several states, instead of `state`. The reply is then `{decisions}`, in the same order."""
    actions: Actions | None = None
    """The actions that are allowed now, in each of the states. If left out, all."""
    explore: bool = True
    """False gives the greedy action, and stores and spends nothing."""

    @model_validator(mode="after")
    def _has_state_or_states(self) -> Self:
        if (self.state is None) == (self.states is None):
            raise ValueError(tr("send either `state` or `states`"))
        return self

    @property
    def all_states(self) -> list[State]:
        return self.states or [] if self.state is None else [self.state]


class ActRequest(ActFields[Observation]):
    model_config = examples({"state": "young"})


class _ExperienceFields(Input):
    decision_id: str | None = Field(None, max_length=200)
    """The id that `act` returned. It replaces `state` and `action`."""
    state: Observation | None = None
    action: Label | None = None
    reward: Amount | None = None
    next_state: Observation | None = None
    """The state after the step. If left out, the step ended its episode."""
    next_actions: list[Label] | None = Field(None, max_length=MOST_ACTIONS)
    """The actions that are allowed in `next_state`. If left out, all."""
    terminated: bool | None = None
    """The world ended the episode, so the next state has no value."""
    truncated: bool = False
    """The episode was cut short, and the next state keeps its value."""

    def _check_one_step(self) -> None:
        if {self.state is None, self.action is None} != {self.decision_id is not None}:
            raise ValueError(tr("send either `decision_id`, or both `state` and `action`"))
        if self.reward is None:
            raise ValueError(tr("`reward` is required; send 0 for none"))
        if self.next_state is None and not self.terminated and (self.truncated or self.terminated is False):
            raise ValueError(tr("a step that is not terminated needs its `next_state`"))
        if self.next_actions == [] and self.next_state is not None and not self.terminated:
            raise ValueError(tr("a step that leaves no `next_actions` must be `terminated`"))


class Experience(_ExperienceFields):
    """One step that the client took."""

    @model_validator(mode="after")
    def _is_one_step(self) -> Self:
        self._check_one_step()
        return self


class LearnRequest(_ExperienceFields):
    """One step that the client took, or a batch of them as `transitions`."""

    model_config = examples({"state": "s", "action": "right", "reward": 5, "next_state": "t"})

    transitions: list[Experience] | None = Field(None, max_length=MOST_ITEMS)
    """A batch of steps, applied in order. If one is refused, none is applied."""

    @model_validator(mode="after")
    def _is_a_step_or_a_batch(self) -> Self:
        if self.transitions is None:
            self._check_one_step()
        elif beside := sorted(self.model_dump(exclude_defaults=True, exclude={"transitions"})):
            raise ValueError(tr("`{field}` belongs inside each of `transitions`, not beside them", field=beside[0]))
        return self

    def experiences(self) -> list[Experience]:
        if self.transitions is None:
            return [Experience.model_construct(**{name: getattr(self, name) for name in Experience.model_fields})]
        return self.transitions
