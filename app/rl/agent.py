"""An agent's settings, as a request gives them."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from app.errors import InvalidInput
from app.messages import tr
from app.rl.fields import Amount, Probability, needs_tag
from app.rl.records import DYNA_Q, EXPECTED_SARSA, Q_LEARNING, Rule
from app.schema import Input

_ALGORITHMS = {"q_learning": Q_LEARNING, "expected_sarsa": EXPECTED_SARSA, "dyna_q": DYNA_Q}
_PLANNING_STEPS = 10


class _Schedule(Input):
    start: Probability = 1.0
    end: Probability = 0.05

    @model_validator(mode="after")
    def _falls(self) -> Self:
        if self.end > self.start:
            raise ValueError(
                tr(
                    "epsilon can only fall, but `end` ({end}) is above `start` ({start})",
                    end=self.end,
                    start=self.start,
                )
            )
        return self


class ExponentialSchedule(_Schedule):
    """After e finished episodes, ε is max(end, start · decayᵉ)."""

    schedule: Literal["exponential"]
    decay: float = Field(0.9995, gt=0, le=1)


class LinearSchedule(_Schedule):
    """ε falls evenly from `start` to `end`, which it reaches after `episodes`."""

    schedule: Literal["linear"]
    episodes: int = Field(ge=1, le=10**12)


Algorithm = Literal["q_learning", "expected_sarsa", "dyna_q"]
Alpha = Annotated[float, Field(gt=0, le=1)] | Literal["visits", "average"]
Schedule = Annotated[
    ExponentialSchedule | LinearSchedule,
    Field(discriminator="schedule"),
    needs_tag("schedule", "exponential", "linear"),
]
Epsilon = Probability | Schedule
InitialQ = Amount | Literal["random"]
PlanningSteps = Annotated[int, Field(ge=0, le=1_000)]


class AgentChange(Input):
    """New settings for an agent. A field that is left out keeps its value."""

    algorithm: Algorithm | None = None
    alpha: Alpha | None = None
    gamma: Probability | None = None
    epsilon: Epsilon | None = None
    """A schedule counts all of the session's episodes, not those since this change."""
    initial_q: InitialQ | None = None
    """The initial value for states that an external world has not seen yet."""
    planning_steps: PlanningSteps | None = None


class Agent(Input):
    algorithm: Algorithm = "q_learning"
    alpha: Alpha = "visits"
    """The learning rate. `visits` is n^−0.6 at a pair's nth visit. `average`, the default in an external world, is
    1/n for as long as all of the pair's steps are terminated, which gives the mean of its rewards, and then `visits`.
    On tiles the default is 0.3, and in a game without chance 1.
    """
    gamma: Probability = 0.99
    """The discount factor."""
    epsilon: Epsilon = ExponentialSchedule(schedule="exponential")
    """The chance of exploring: a number, or a schedule over finished episodes. Tiles and two players have default
    schedules of their own.
    """
    initial_q: InitialQ = 0.0
    """The initial value of every state and action. `random` draws each between −0.01 and 0.01."""
    planning_steps: PlanningSteps | None = None
    """For `dyna_q`: remembered steps that are replayed after each real one, 10 if left out."""

    def changed(self, change: AgentChange) -> "Agent":
        update = {name: value for name, value in change if value is not None}
        if change.algorithm not in (None, self.algorithm):
            update.setdefault("planning_steps", None)
        return self.model_copy(update=update).completed()

    def completed(self) -> "Agent":
        """Returns the agent with the default of `planning_steps`, which depends on the algorithm."""
        if self.algorithm == "dyna_q" and self.planning_steps is None:
            return self.model_copy(update={"planning_steps": _PLANNING_STEPS})
        if self.algorithm != "dyna_q" and self.planning_steps:
            detail = tr(
                "planning_steps is for the algorithm dyna_q; {algorithm} does not plan.", algorithm=self.algorithm
            )
            raise InvalidInput(detail, pointer="/agent/planning_steps")
        return self

    def rule(self, max_steps: int | None, players: int) -> Rule:
        schedule = self.epsilon
        start, end = (schedule.start, schedule.end) if isinstance(schedule, _Schedule) else (schedule, schedule)
        return Rule(
            algorithm=_ALGORITHMS[self.algorithm],
            alpha=0.0 if isinstance(self.alpha, str) else float(self.alpha),
            averages=self.alpha == "average",
            gamma=float(self.gamma),
            sign=-1.0 if players == 2 else 1.0,
            planning_steps=self.planning_steps or 0,
            epsilon_start=float(start),
            epsilon_end=float(end),
            epsilon_decay=float(schedule.decay) if isinstance(schedule, ExponentialSchedule) else 1.0,
            epsilon_episodes=schedule.episodes if isinstance(schedule, LinearSchedule) else 0,
            max_steps=max_steps or 2**62,
        )


# A client reports rewards in any order, often the clicks before the zeros.
EXTERNAL_DEFAULTS = {"alpha": "average"}
# An opponent can lead anywhere, so self-play must go on visiting the positions that good play avoids.
SELF_PLAY_DEFAULTS = {"epsilon": ExponentialSchedule(schedule="exponential", end=0.8)}
# Where nothing is left to chance, there is nothing to average.
CERTAIN_GAME_DEFAULTS = SELF_PLAY_DEFAULTS | {"alpha": 1.0}
# A tile is visited so often that a falling rate would soon stop learning, and episodes are long and few.
TILE_DEFAULTS = {"alpha": 0.3, "epsilon": ExponentialSchedule(schedule="exponential", end=0.01, decay=0.994)}
