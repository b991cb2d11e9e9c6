"""The replies of the RL routes, as OpenAPI describes them."""

from typing import Any, Literal

from pydantic import Field

from app.api.http.paging import Page
from app.rl.agent import Agent
from app.schema import Notice, Output

Label = str | int
State = Label | list[float]
Values = list[list[float | None]]


def _is_none(value: object) -> bool:
    return value is None


class EnvironmentKind(Output):
    kind: str
    description: str
    json_schema: dict[str, Any] = Field(alias="schema")


class Session(Output):
    id: str
    name: str | None
    created_at: str
    environment: dict[str, Any] = Field(examples=[{"kind": "line", "length": 5, "goal_reward": 10, "step_reward": 0}])
    """The environment with its defaults. One over 4 KB omits its lists and objects; `/environment` has them."""
    agent: Agent
    max_steps: int | None
    seed: int
    n_states: int
    """The rows of the table, or the tiles if the states are vectors."""
    actions: list[Label] = Field(examples=[["left", "right"]])
    shape: tuple[int, int] | None
    """Rows and columns, if the states are the squares of a map."""
    state: State | None
    """Where the next step begins. Null between the episodes of an external world."""
    episodes: int
    steps: int
    epsilon: float
    """The current chance of exploring."""
    pending_decisions: int
    training: bool
    warnings: list[Notice]


class Transition(Output):
    state: State = Field(examples=["s"])
    action: Label = Field(examples=["right"])
    explored: bool
    """Whether the agent picked the action at random, rather than for its value or because it was told to."""
    reward: float = Field(examples=[5])
    next_state: State | None = Field(examples=["t"])
    terminated: bool
    truncated: bool
    q_before: float = Field(examples=[10])
    target: float = Field(examples=[15.8])
    """The reward, plus γ times the value of the next state unless the step is terminated. With two players, minus."""
    td_error: float = Field(examples=[5.8])
    """`target` − `q_before`."""
    q_after: float = Field(examples=[11.16])
    """`q_before` + α × `td_error`, before any planning."""


class Steps(Output):
    transitions: list[Transition]
    session: Session


class Snapshot(Output):
    episode: int
    values: Values


class Trained(Output):
    episodes: int
    """The episodes that finished in this call."""
    steps: int
    stopped: Literal["episodes", "converged", "solved", "time", "request"]
    snapshots: list[Snapshot] | None
    warnings: list[Notice]
    session: Session


class QTable(Output):
    states: list[Label]
    actions: list[Label]
    values: Values = Field(examples=[[[6.561, 7.29], [6.561, 8.1]]])
    """A row per state. Null is an action that an `mdp` state does not offer; goals and walls hold 0."""
    visits: list[list[int]]


class PolicyItem(Output):
    state: Label
    action: Label | None
    """The best action, or the first of those that tie. Null for goals, holes and walls."""
    value: float
    probabilities: dict[str, float] = Field(examples=[{"up": 0.8, "down": 0.1, "left": 0.1}])
    """The probability of each action under the current ε."""


class PolicyEvaluation(Output):
    episodes: int
    mean_return: float
    """The mean of the episodes' total rewards, without discounting. With two players, those of the first to move."""
    standard_error: float | None
    """The standard error of `mean_return`. Null for a single episode."""
    mean_steps: float
    truncated: int
    """Episodes that `max_steps` cut short."""
    route: list[State] = Field(examples=[[0, 1, 2, 3, 4]])
    """The states of the first episode, from its start to its end."""


class Optimum(Output):
    values: Values
    """The exact Q table. Null is an action that is not offered, or a value without bound under γ = 1."""
    optimal_value: float | None
    """The discounted value of the best policy, from the start and with no limit on steps."""
    policy_value: float | None
    """The discounted value of the current greedy policy, from the start and with no limit on steps. With two players,
    it moves first, against the opponent that does it most harm.
    """
    second_policy_value: float | None = Field(None, exclude_if=_is_none)
    """With two players: the same when the policy moves second. The best policy then gets −`optimal_value`."""
    warnings: list[Notice]


class Episode(Output):
    episode: int
    """The episode's number, counted from 1."""
    total_reward: float = Field(alias="return")
    steps: int
    epsilon: float
    max_change: float
    """The largest change that one update made to a value."""


class History(Page[Episode]):
    every: int
    """The spacing of the episodes that are kept. The latest is always kept too."""


class Decision(Output):
    decision_id: str | None
    """Null with `explore: false`."""
    action: Label
    probability: float
    """The probability with which this action was chosen."""
    explored: bool
    value: float | None = Field(None, exclude_if=_is_none)
    """With `explore: false`, the action's learned value. Left out for a state that is not in the table."""


class Decisions(Output):
    decisions: list[Decision]
