"""The interface of an algorithm that mines association rules."""

from abc import abstractmethod
from typing import TypeVar

from app.limits import Limits
from app.ml.baskets.layouts import Baskets
from app.ml.rules.rules import RuleParams, Rules
from app.ml.training.algorithm import Algorithm

Params = TypeVar("Params", bound=RuleParams)


class RuleMiner(Algorithm[Params]):
    family = "ruleset"

    @abstractmethod
    def mine(self, params: Params, baskets: Baskets, limits: Limits) -> Rules: ...
