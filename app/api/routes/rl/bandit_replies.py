"""A bandit's replies, as OpenAPI describes them."""

from typing import Literal

from pydantic import Field

from app.api.routes.rl.replies import Label
from app.rl.bandit.requests import BanditAgent, BanditEnvironment
from app.schema import Notice, Output


class BanditSession(Output):
    id: str
    name: str | None
    created_at: str
    environment: BanditEnvironment
    agent: BanditAgent
    seed: int
    actions: list[Label] = Field(examples=[["shoes", "books"]])
    features: dict[str, Literal["number", "category"]] = Field(examples=[{"age": "number", "device": "category"}])
    decisions: int
    pending_decisions: int
    """The decisions that have no reward and are still in their window."""
    training: bool
    warnings: list[Notice]


class RewardUpdate(Output):
    decision_id: str | None
    action: Label
    reward: float
    q_before: float
    """The estimated reward of this action in this state, before the call."""
    td_error: float
    """`reward` − `q_before`."""
    q_after: float
    """The estimate after all of the call's rewards."""
    held: bool
    """Whether the reward will be learned when its window ends, along with the defaults of the same time."""


class Rewards(Output):
    transitions: list[RewardUpdate]
    session: BanditSession


class LearnedLog(Output):
    n_rows: int
    features: list[str]
    """The columns that were taken as the state."""
    warnings: list[Notice]
    session: BanditSession


class LogEvaluation(Output):
    mean_return: float | None
    """The estimated mean reward of the greedy policy on the log's states. Null if no row took its action."""
    standard_error: float | None
    logged_return: float
    """The mean reward in the log."""
    n_rows: int
    effective_rows: float
    """The number of equally weighted rows that those which took the policy's action are worth."""
    warnings: list[Notice]


class ActionReport(Output):
    action: Label
    decisions: int
    mean_reward: float | None
    """Over its decisions that are not pending. Null if there are none."""
    budget_left: int | None
    """Null without a budget."""
    pending_decisions: int
    logged: int
    """The rewards that came with a `state` or in a log. They are not among `decisions`, and spend no budget."""
    logged_mean_reward: float | None
    retired: bool
