"""What is left of the arms' budgets, and the prices that make a budget last until the horizon."""

import math
from dataclasses import dataclass

import numpy as np

from app.errors import Conflict, InvalidInput, listed
from app.messages import tr
from app.rl.bandit.arms import Arms
from app.rl.bandit.memory import Memory
from app.rl.records import Floats

_PRICE_STEP = 0.5


@dataclass(frozen=True)
class Budgets:
    arms: Arms
    memory: Memory
    horizon: int | None

    def left(self, arm: int) -> int:
        return max(self.arms.budgets[arm] - self.memory.spent[arm], 0)

    def affordable(self, allowed: list[int]) -> list[int]:
        budgets = self.arms.budgets
        return [arm for arm in allowed if arm not in budgets or self.left(arm)] if budgets else allowed

    def check(self, allowed: list[int], count: int) -> None:
        """Refuses `count` decisions that the `allowed` arms cannot pay for."""
        if not allowed:
            raise InvalidInput(
                tr("Each of these actions is retired. PATCH the session to bring one back."), pointer="/actions"
            )
        if all(arm in self.arms.budgets for arm in allowed) and (left := sum(map(self.left, allowed))) < count:
            detail = tr(
                "The budgets of {actions} have {left:,} decisions left, and this call needs {count:,}. "
                "Raise a budget with PATCH, or allow an action that has none.",
                actions=listed(self.arms.labels[arm] for arm in allowed),
                left=left,
                count=count,
            )
            raise Conflict(detail, code="budget_spent")

    def paces(self) -> Floats:
        """Returns the share of the decisions until the horizon that each arm can pay for."""
        paces = np.ones(len(self.arms.labels))
        if (to_come := (self.horizon or 0) - self.memory.ledger.issued) > 0:
            for arm in self.arms.budgets:
                paces[arm] = min(self.left(arm) / to_come, 1)
        return paces

    def adjust_prices(self, chances: dict[int, float], paces: Floats) -> None:
        """Raises the price of an arm that is chosen faster than its pace, and lowers that of one chosen slower."""
        prices = self.memory.prices
        for arm in self.arms.budgets:
            step = _PRICE_STEP / math.sqrt(self.left(arm) + 10)
            prices[arm] = max(prices[arm] + step * (chances.get(arm, 0) - paces[arm]), 0) if paces[arm] < 1 else 0
