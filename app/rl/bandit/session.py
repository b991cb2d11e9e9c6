"""A bandit's session. A method that raises a refusal has changed nothing."""

import math
import time
from collections.abc import Sequence
from functools import partial
from hashlib import blake2b

import numpy as np

from app.errors import Conflict, InvalidInput, LearndError, OverLimit, listed, shown
from app.limits import Limits
from app.messages import tr
from app.rl.bandit import kernels
from app.rl.bandit.arms import MOST_ARMS, Arms, assigned
from app.rl.bandit.budgets import Budgets
from app.rl.bandit.features import MOST_COLUMNS, MOST_LEVELS, Features, ranked_values
from app.rl.bandit.logs import LearnedLog, Log
from app.rl.bandit.memory import Memory
from app.rl.bandit.model import Policy
from app.rl.bandit.requests import (
    BanditAct,
    BanditBatch,
    BanditChange,
    BanditEnvironment,
    BanditReward,
    NewBandit,
    State,
)
from app.rl.bandit.scoring import score
from app.rl.bandit.tally import REWARDS, TOTAL
from app.rl.base import Analysis, BaseSession
from app.rl.fields import Label, Reply
from app.rl.records import Floats

_LOGS_REMEMBERED = 100
_LEAST_BATCH, _CHEAP_DECISION = 1_000, 100_000


class BanditSession(BaseSession):
    def __init__(self, request: NewBandit, limits: Limits) -> None:
        self.request, self.limits, self.agent = request, limits, request.agent
        self.memory = Memory(len(request.environment.actions), request.environment.default_reward)
        self.logs: list[str] = []
        """The ids of the latest datasets that were learned."""
        self.needs_snapshot = True
        """Whether something has changed that the journal does not hold."""
        self.configure(request.environment, Arms(request.environment.actions, request.environment))

    @classmethod
    def create(cls, request: NewBandit, limits: Limits) -> "BanditSession":
        assigned([], request.environment.actions, MOST_ARMS, set())
        return cls(request, limits)

    def as_created(self) -> "BanditSession":
        return BanditSession(self.request, self.limits)

    def configure(self, settings: BanditEnvironment, arms: Arms) -> None:
        self.settings, self.arms, self.environment = settings, arms, settings.model_dump()
        self.budgets = Budgets(arms, self.memory, settings.horizon)

    def describe(self) -> Reply:
        memory = self.memory
        return {
            "environment": self.environment,
            "agent": self.agent.model_dump(),
            "seed": self.request.seed,
            "actions": self.settings.actions,
            "features": memory.model.features.types,
            "decisions": memory.ledger.issued,
            "pending_decisions": memory.ledger.issued - memory.n_rewarded - memory.n_defaulted,
            "warnings": self._warnings(),
        }

    def refusal(self, operation: str) -> InvalidInput:
        detail = tr(
            "A bandit has no `{operation}`. Call `act` for each state and `learn` for each reward; then see `report`, "
            "or `evaluate` on a log. `reset` with `forget` starts it again.",
            operation=operation,
        )
        return InvalidInput(detail, code="wrong_kind")

    def update(self, request: BanditChange) -> None:
        if change := request.environment:
            given = {name: value for name, value in change if name in change.model_fields_set}
            # Only `horizon` can be null.
            given = {name: value for name, value in given.items() if value is not None or name == "horizon"}
            self._change_settings(self.settings.model_copy(update=given), change.budgets)
        if request.agent:
            self.agent = self.agent.model_copy(update=request.agent.model_dump(exclude_unset=True))
        self.needs_snapshot = True

    def act(self, request: BanditAct) -> list[Reply]:
        states, allowed = request.all_states, self.arms.allowed(request.actions)
        self._check_batch(len(states))
        self.budgets.check(allowed, len(states) if request.explore else 1)
        pointer = "/state" if request.states is None else "/states/{}"
        if not request.explore:
            rows = self.memory.model.features.matrix(self._rows(states, pointer)[0])
            arms = self._policy(allowed).greedy(rows)[0].tolist()
            return [_decision(None, self.arms.labels[arm], 1.0, False) for arm in arms]
        rows_to_add, now = self._admit(states, pointer), max(time.time(), self.memory.time)
        return [self._decide(row, allowed, now) for row in rows_to_add]

    def learn(self, request: BanditReward | BanditBatch) -> Reply:
        is_batch = isinstance(request, BanditBatch)
        given = request.transitions if isinstance(request, BanditBatch) else [request]
        self._check_batch(len(given))
        numbers, arms = self._read_rewards(given, is_batch)
        states = [each.state or {} for each in given]
        new_rows = self._admit(states, "/transitions/{}/state" if is_batch else "/state", in_any_order=True)
        self.close_windows()

        memory, ledger, model = self.memory, self.memory.ledger, self.memory.model
        rows = model.features.matrix(new_rows)
        rows[list(numbers.values()), : ledger.rows.shape[1]] = ledger.rows[[each - ledger.first for each in numbers]]
        rewards, before = [each.reward or 0.0 for each in given], self._estimates(rows, arms)
        # Where most decisions take the default, the rewards that come early are the good ones. Learned before the
        # defaults of the same minutes, they would favour whichever action is being shown.
        hold = 10 * memory.n_defaulted > ledger.closed
        if numbers:
            memory.happen("reward", list(numbers), [rewards[index] for index in numbers.values()], hold)
        if others := [index for index, each in enumerate(given) if each.decision_id is None]:
            examples = model.fenced_examples(rows[others]).tolist()
            memory.happen("examples", examples, [arms[index] for index in others], [rewards[index] for index in others])
        held = {index for number, index in numbers.items() if hold and number > ledger.closed}
        updates = zip(given, arms, rewards, before, self._estimates(rows, arms), strict=True)
        transitions = [
            {
                "decision_id": each.decision_id,
                "action": self.arms.labels[arm],
                "reward": reward,
                "q_before": q_before,
                "td_error": reward - q_before,
                "q_after": q_after,
                "held": index in held,
            }
            for index, (each, arm, reward, q_before, q_after) in enumerate(updates)
        ]
        return {"transitions": transitions}

    def prepare_log(self, log: Log) -> "partial[LearnedLog]":
        """Returns the slow part of learning a log, which needs no turn."""
        features, default = self.memory.model.features, self.memory.default_reward
        return partial(LearnedLog.of, log.suited_to(features), features, self.arms, default, self._most_columns)

    def learn_log(self, learned: LearnedLog) -> Reply:
        memory, log = self.memory, learned.log
        if learned.before is not memory.model.features or learned.labels != self.arms.labels:
            learned = self.prepare_log(log)()
        warnings = list(log.warnings)
        if log.id in self.logs:
            detail = tr("This dataset was learned before, so its rows now count twice.")
            warnings.append({"code": "log_learned_before", "detail": detail})
        memory.model.merge(learned.model, 2 ** (memory.age - memory.discounted_at))
        memory.tally.add_logged(learned.arms, log.rewards_or(memory.default_reward))
        self.logs, self.needs_snapshot = [*self.logs, log.id][-_LOGS_REMEMBERED:], True
        return {"n_rows": len(learned.arms), "features": list(log.features), "warnings": warnings}

    def prepare_evaluation(self, request: Log) -> Analysis:
        self.budgets.check(self.arms.active, 1)
        policy = self._policy(self.arms.active)
        log = request.suited_to(policy.features)
        return partial(score, log, policy, self.arms, self.memory.default_reward, log.id in self.logs)

    def report(self) -> list[Reply]:
        self.close_windows()
        arms, spent, tally = self.arms, self.memory.spent, self.memory.tally
        totals, retired = tally.periods.sum(axis=0), sorted(set(range(len(arms.labels))) - set(arms.active))
        return [
            {
                "action": arms.labels[arm],
                "decisions": spent[arm],
                "mean_reward": _mean(totals[arm]),
                "budget_left": self.budgets.left(arm) if arm in arms.budgets else None,
                "pending_decisions": spent[arm] - int(totals[arm, REWARDS]),
                "logged": int(tally.logged[arm, REWARDS]),
                "logged_mean_reward": _mean(tally.logged[arm]),
                "retired": arm in retired,
            }
            for arm in arms.active + retired
        ]

    def close_windows(self, now: float | None = None, at_least: int = 1) -> None:
        """Gives the default to the decisions whose window has ended, if there are `at_least` so many.

        The clock alone decides this, so a call that saves nothing may do it.
        """
        ledger, made_by = self.memory.ledger, (now or time.time()) - self.settings.reward_window_s
        if ledger.is_older(ledger.closed + at_least, made_by):
            self.memory.happen("close", ledger.last_by(made_by))

    def _decide(self, row: list[float], allowed: list[int], now: float) -> Reply:
        memory, ledger, model = self.memory, self.memory.ledger, self.memory.model
        # Learning a default means solving its arm again, so a busy session learns them in blocks.
        kept = self.limits.max_rl_pending_decisions
        self.close_windows(now, 1 + min(ledger.closed // 1_000, 100))
        if ledger.issued + 1 - kept > ledger.closed:
            memory.happen("close", ledger.issued + 1 - kept + min(kept // 1_000, 100))

        fit, agent = model.fit(), self.agent
        prior = model.prior = fit.prior
        arms, paces, fenced = np.array(self.budgets.affordable(allowed)), self.budgets.paces(), np.array(row, float)
        kernels.clip(fenced, prior.fences)
        means, errors = fit.posterior(model.features, fenced, arms)
        # While clicks are all that has come in, the least known arm is the least clicked, and deserves no favour.
        varies = prior.deviation > 0
        optimism = agent.optimism * varies
        least = kernels.floors(fit.weights, arms, paces, agent.epsilon, varies and agent.exploration > 0)
        draw = _uniform(self.request.seed, ledger.issued)
        index, chances, explored = kernels.choose(
            means, errors, optimism, agent.exploration, prior.unit, arms, memory.prices, least, draw
        )
        if self.settings.horizon:
            self.budgets.adjust_prices(dict(zip(arms.tolist(), chances.tolist(), strict=True)), paces)

        arm, age = int(arms[index]), memory.age + 1 / (agent.half_life or math.inf)
        memory.happen("decide", now, age, arm, fenced.tolist())
        if ledger.issued - kept > ledger.expired:
            memory.happen("expire", ledger.issued - kept)
        return _decision(f"{ledger.prefix}-{ledger.issued}", self.arms.labels[arm], float(chances[index]), explored)

    def _policy(self, allowed: list[int]) -> Policy:
        self.close_windows()
        return self.memory.model.policy(self.budgets.affordable(allowed))

    def _estimates(self, rows: Floats, arms: list[int]) -> list[float]:
        distinct, indexes = np.unique(np.array(arms, np.int64), return_inverse=True)
        estimates = self.memory.model.policy(distinct.tolist()).estimates(rows)
        return estimates[np.arange(len(rows)), indexes].tolist()  # type: ignore[no-any-return]

    @property
    def _most_columns(self) -> int:
        return min(MOST_COLUMNS, math.isqrt(self.limits.max_rl_bandit_values // len(self.arms.labels)))

    def _admit(self, states: Sequence[State], pointer: str, in_any_order: bool = False) -> list[list[float]]:
        """Adds the states' new features and levels, and returns their rows."""
        model = self.memory.model
        rows, new = self._rows(states, pointer)
        if not new:
            return rows
        features = model.features
        if in_any_order:
            features = features.extended(ranked_values(new), self._most_columns)
        else:
            for state in new:
                if features.row(state)[1]:
                    features = features.extended(state.items(), self._most_columns)
        rows = self._rows(states, pointer, features)[0]
        model.set_features(features)
        return rows

    def _rows(
        self, states: Sequence[State], pointer: str, features: Features | None = None
    ) -> tuple[list[list[float]], list[State]]:
        """Returns the states' rows, and the states that have a new feature or level."""
        features = features or self.memory.model.features
        rows: list[list[float]] = []
        new = []
        for state in states:
            try:
                row, is_new = features.row(state)
            except InvalidInput as error:
                raise InvalidInput(error.detail, code=error.code, pointer=pointer.format(len(rows))) from None
            rows.append(row)
            if is_new:
                new.append(state)
        return rows, new

    def _read_rewards(self, given: list[BanditReward], is_batch: bool) -> tuple[dict[int, int], list[int]]:
        """Returns the index in `given` of each decision's number, and the arm of each reward."""
        ledger = self.memory.ledger
        numbers: dict[int, int] = {}
        arms = []
        for index, each in enumerate(given):
            try:
                if each.decision_id is None:
                    assert each.action is not None
                    arms.append(self.arms.find(each.action, "/action"))
                elif numbers.setdefault(number := ledger.find(each.decision_id), index) == index:
                    arms.append(int(ledger.records["arm"][number - ledger.first]))
                else:
                    detail = tr("Decision {id} is rewarded twice.", id=shown(each.decision_id))
                    raise Conflict(detail, code="decision_rewarded")
            except LearndError as error:
                if not is_batch:
                    raise
                detail = tr("Transition {index}: {detail}", index=index, detail=error.detail)
                raise type(error)(detail, code=error.code, pointer=f"/transitions/{index}") from None
        return numbers, arms

    def _change_settings(self, settings: BanditEnvironment, changed_budgets: dict[str, int | None]) -> None:
        memory, old = self.memory, self.arms.labels
        records = memory.ledger.records[memory.ledger.kept]
        busy = set(records["arm"][~(records["rewarded"] & records["learned"])].tolist())
        most = min(MOST_ARMS, self.limits.max_rl_bandit_values // memory.model.features.n_columns**2)
        labels = assigned(old, settings.actions, most, busy)
        names = set(map(str, labels))
        budgets = {name: budget for name, budget in self.settings.budgets.items() if name in names} | changed_budgets
        # A null for an unknown action is refused too.
        Arms(labels, settings.model_copy(update={"budgets": budgets}))
        settings.budgets = {name: budget for name, budget in budgets.items() if budget is not None}
        self.configure(settings, Arms(labels, settings))
        for arm, label in enumerate(labels):
            if arm >= len(old) or str(old[arm]) != str(label):
                memory.clear_arm(arm)
            if arm not in self.arms.budgets or not settings.horizon:
                memory.prices[arm] = 0

    def _check_batch(self, count: int) -> None:
        most = self.limits.max_rl_batch
        if count > min(most, _LEAST_BATCH):
            cost = max(len(self.arms.labels) * self.memory.model.features.n_columns**2, _CHEAP_DECISION)
            if count > (most := min(most, max(most * _CHEAP_DECISION // cost, _LEAST_BATCH))):
                detail = tr(
                    "One call takes at most {limit:,} states or rewards of this bandit (the limit max_rl_batch), "
                    "not {count:,}. Send several calls, or a log as a dataset.",
                    limit=most,
                    count=count,
                )
                raise OverLimit(detail)

    def _warnings(self) -> list[Reply]:
        memory, warnings = self.memory, []
        if full := memory.model.features.full:
            detail = tr(
                "Further levels of {names} count as missing: a feature keeps its first {limit} levels, and all share "
                "{columns:,} columns. Send a coarser category, or leave an id out.",
                names=listed(full),
                limit=MOST_LEVELS,
                columns=self._most_columns,
            )
            warnings.append({"code": "too_many_levels", "detail": detail})
        if memory.n_defaulted and not memory.n_rewarded:
            detail = tr("No decision has had a reward reported. Send each to `learn`, with its `decision_id`.")
            warnings.append({"code": "reward_never_found", "detail": detail})
        if self.settings.horizon and self.arms.budgets and memory.ledger.issued > self.settings.horizon:
            detail = tr(
                "The `horizon` has passed, so budgets are no longer saved for the best states. PATCH a later one."
            )
            warnings.append({"code": "horizon_passed", "detail": detail})
        return warnings


def _decision(decision_id: str | None, action: Label, probability: float, explored: bool) -> Reply:
    return {"decision_id": decision_id, "action": action, "probability": probability, "explored": explored}


def _mean(counts: Floats) -> float | None:
    return float(counts[TOTAL] / counts[REWARDS]) if counts[REWARDS] else None


def _uniform(seed: int, number: int) -> float:
    """Draws from [0, 1) as a function of the decision's number, so that no random state needs storing."""
    return (int.from_bytes(blake2b(b"%d %d" % (seed, number), digest_size=8).digest()) >> 11) * 2.0**-53
