"""The requests that a bandit takes."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from app.messages import tr
from app.rl.fields import MOST_ITEMS, Actions, Amount, Label, examples
from app.rl.requests import ActFields
from app.schema import FieldError, Input, Name, Seed

_Text = Annotated[str, Field(max_length=200)]
Value = bool | Annotated[int, Field(gt=-(2**63), lt=2**63)] | float | Annotated[str, Field(max_length=2_000)] | None
State = dict[_Text, Value]
_Budget = Annotated[int, Field(ge=0, le=10**15)]
_Horizon = Annotated[int, Field(ge=1, le=10**15)]
_Window = Annotated[float, Field(ge=0, le=10**9)]


class BanditEnvironment(Input):
    """Choices that the client makes, through `act` and `learn`, each with one reward. A state is an object."""

    model_config = examples({"kind": "bandit", "actions": ["shoes", "books"], "budgets": {"shoes": 2000}})

    kind: Literal["bandit"]
    actions: Actions
    budgets: dict[_Text, _Budget] = Field(default_factory=dict)
    """The most decisions that an action may get in the session's life."""
    horizon: _Horizon | None = None
    """The decisions expected in the session's life. With it, a budget is saved for the states where it gains most."""
    reward_window_s: _Window = 600.0
    """The seconds after which a decision with no reward counts as `default_reward`."""
    default_reward: Amount = 0.0


class BanditAgent(Input):
    algorithm: Literal["linear_thompson"] = "linear_thompson"
    exploration: float = Field(0.15, ge=0, le=100)
    """Multiplies the uncertainty of each action's estimated reward. The textbook's Thompson sampling has 1."""
    optimism: float = Field(0.7, ge=0, le=100)
    """The standard errors that are added to each estimate before sampling. The textbook's Thompson sampling has 0."""
    epsilon: float = Field(0.002, ge=1e-6, le=1)
    """The share of decisions that is spread evenly, so that every allowed action keeps a chance."""
    half_life: float | None = Field(None, ge=1, le=1e15)
    """The decisions after which a reward counts half. Null never forgets."""


class NewBandit(Input):
    model_config = examples({"name": "adverts", "environment": {"kind": "bandit", "actions": ["shoes", "books"]}})

    name: Name | None = None
    environment: BanditEnvironment
    agent: BanditAgent = BanditAgent()
    seed: Seed = 0


class BanditEnvironmentChange(Input):
    """A field that is left out keeps its value."""

    actions: Actions | None = None
    """All the actions from now on. One that is left out is retired."""
    budgets: dict[_Text, _Budget | None] = Field(default_factory=dict)
    """New totals, which include what is spent. Null removes a budget, and an action that is left out keeps its own."""
    horizon: _Horizon | None = None
    reward_window_s: _Window | None = None


class BanditChange(Input):
    model_config = examples({"environment": {"actions": ["shoes", "toys"], "budgets": {"toys": 500}}})

    name: Name | None = None
    """The new name, which is taken from any session that has it. Null removes the name."""
    environment: BanditEnvironmentChange | None = None
    agent: BanditAgent | None = None
    """A field that is left out keeps its value."""


class BanditAct(ActFields[State]):
    model_config = examples({"state": {"age": 41, "device": "phone"}})


class BanditReward(Input):
    """The reward of a decision, or of an action that was chosen elsewhere."""

    model_config = examples({"state": {"age": 41, "device": "phone"}, "action": "shoes", "reward": 1})

    decision_id: str | None = Field(None, max_length=200)
    """The id that `act` returned. It replaces `state` and `action`."""
    state: State | None = None
    action: Label | None = None
    reward: Amount | None = None

    @model_validator(mode="before")
    @classmethod
    def _has_no_next_state(cls, given: Any) -> Any:
        for name in ("next_state", "next_actions", "terminated", "truncated"):
            if isinstance(given, dict) and name in given:
                detail = tr("a bandit's decision ends with its reward. For episodes, use the kind `external`")
                raise FieldError(detail, name)
        return given

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if {self.state is None, self.action is None} != {self.decision_id is not None}:
            raise ValueError(tr("send either `decision_id`, or both `state` and `action`"))
        if self.reward is None:
            raise ValueError(tr("`reward` is required; send 0 for none"))
        return self


class BanditBatch(Input):
    transitions: list[BanditReward] = Field(max_length=MOST_ITEMS)
    """If one is refused, none is applied."""


class BanditLog(Input):
    """A dataset with a row for each past decision."""

    model_config = examples({"dataset": "last-month", "action": "advert", "reward": "click", "probability": "p"})

    dataset: str
    """An id or a name."""
    action: str
    """The column of the action that was taken."""
    reward: str
    """The column of its reward. A missing value is `default_reward`."""
    probability: str | None = None
    """The column of the chance that the action had. `evaluate` needs it."""
    features: list[str] | None = Field(None, max_length=10_000)
    """The columns of the state. If left out, all the others."""
