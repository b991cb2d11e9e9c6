"""All that a bandit remembers, and the events that change it. The journal stores the events, and replays them."""

from typing import Any

import numpy as np

from app.rl.bandit.ledger import Ledger
from app.rl.bandit.model import Model
from app.rl.bandit.tally import Tally
from app.rl.records import Indexes

_DISCOUNT_EVERY = 1 / 16
"""In half-lives. Between two discounts of the sums, new rewards get weights a little over 1 instead."""


class Memory:
    def __init__(self, n_arms: int, default_reward: float) -> None:
        self.model, self.ledger, self.tally = Model(n_arms), Ledger(), Tally(n_arms)
        self.default_reward = default_reward
        self.spent = [0] * n_arms
        self.prices = np.zeros(n_arms)
        """What a decision's use of an arm's budget costs, in standard deviations of the reward."""
        self.time = self.age = self.discounted_at = 0.0
        self.n_rewarded = self.n_defaulted = 0
        """The decisions with a reported reward, and those whose window closed and that still have none."""
        self.unsaved: list[tuple[Any, ...]] = []

    def happen(self, event: str, *arguments: Any) -> None:
        """Applies an event, and notes it for the journal. Its arguments are JSON."""
        self.apply(event, *arguments)
        self.unsaved.append((event, *arguments))

    def apply(self, event: str, *arguments: Any) -> None:
        _EVENTS[event](self, *arguments)

    def clear_arm(self, arm: int) -> None:
        """Forgets an arm, or adds it if it is the next."""
        self.model.clear_arm(arm)
        self.tally.clear_arm(arm)
        self.spent[arm : arm + 1] = [0]
        self.prices = np.concatenate([self.prices[:arm], [0], self.prices[arm + 1 :]])

    def _decide(self, time: float, age: float, arm: int, row: list[float]) -> None:
        self.time, self.age = time, age
        if age - self.discounted_at >= _DISCOUNT_EVERY:
            self.model.discount(2 ** (self.discounted_at - age))
            self.discounted_at = age
        self.ledger.append(time, age, self.default_reward, arm, row)
        self.tally.add_decision(self.ledger.issued, arm)
        self.spent[arm] += 1

    def _close(self, last: int) -> None:
        """Ends the windows up to decision `last`. Replicas may each do so, and a second time changes nothing."""
        ledger = self.ledger
        if len(indexes := ledger.close(last)):
            self._learn(indexes)
            defaulted = indexes[~ledger.records["rewarded"][indexes]]
            self._count(defaulted)
            self.n_defaulted += len(defaulted)

    def _expire(self, last: int) -> None:
        self.ledger.expired = last

    def _reward(self, numbers: list[int], rewards: list[float], hold: bool) -> None:
        """Sets decisions' rewards. With `hold`, those still in their window are learned when it closes."""
        records, indexes = self.ledger.records, np.array(numbers) - self.ledger.first
        if len(late := indexes[records["learned"][indexes]]):
            self._learn(late, -1)
            self._count(late, -1)
            self.n_defaulted -= len(late)
        records["reward"][indexes], records["rewarded"][indexes] = rewards, True
        self.n_rewarded += len(indexes)
        self._count(indexes)
        self._learn(late if hold else indexes)

    def _learn_examples(self, rows: list[list[float]], arms: list[int], rewards: list[float]) -> None:
        weights = np.full(len(arms), 2 ** (self.age - self.discounted_at))
        self.model.add(np.array(rows, float), np.array(arms), np.array(rewards, float), weights)
        self.tally.add_logged(np.array(arms), np.array(rewards, float))

    def _learn(self, indexes: Indexes, sign: int = 1) -> None:
        records = self.ledger.records[indexes]
        weights = sign * 2 ** (records["age"] - self.discounted_at)
        self.model.add(self.ledger.rows[indexes], records["arm"].copy(), records["reward"].copy(), weights)
        self.ledger.records["learned"][indexes] = True

    def _count(self, indexes: Indexes, sign: int = 1) -> None:
        records = self.ledger.records[indexes]
        self.tally.add_rewards(indexes + self.ledger.first, records["arm"], records["reward"], sign)


_EVENTS: dict[str, Any] = {
    "decide": Memory._decide,
    "close": Memory._close,
    "expire": Memory._expire,
    "reward": Memory._reward,
    "examples": Memory._learn_examples,
}
